//! Computes how much private memory a kernel takes, and records it in the image for the back end.

use sycl_abi::table::spirv::PRIVATE_BYTES_CONSTANT;

use super::assembler::Assembler;
use crate::ir::builtin;
use crate::llvm::{Module, Opcode};

/// The bytes of a work-item's variables, each rounded up to whole 32-bit words.
pub(super) fn bytes(module: &Module) -> u64 {
    let instructions = builtin::kernel(module).entry_block().instructions().into_iter();
    let sizes = instructions.filter(|it| it.opcode() == Opcode::Alloca).map(|variable| {
        let count = variable.operand(0).as_u64().unwrap_or(1);
        variable.allocated_type().size().saturating_mul(count).max(1).next_multiple_of(4)
    });
    sizes.fold(0, u64::saturating_add)
}

/// Records a work-item's private `bytes` as the default of a specialisation constant.
pub(super) fn declare(asm: &Assembler, bytes: u64) {
    if bytes > 0 {
        asm.specialised(PRIVATE_BYTES_CONSTANT, bytes.try_into().unwrap_or(u32::MAX));
    }
}
