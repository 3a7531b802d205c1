//! Lowers [`Builtin::Prefetch`], which stays a builtin until here since legalisation removes LLVM's own.

use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Module, Opcode, Space};

/// Operands of `llvm.prefetch`: the line is data, and goes to the nearest cache.
const DATA: u32 = 1;
const NEAREST: u32 = 3;

/// Needs the code of one work-item. Leaves no such builtin. Several `lanes` overlap their accesses without it.
pub(super) fn lower(module: &Module, lanes: u32) {
    for call in Builtin::Prefetch.calls(module) {
        if lanes == 1 {
            let (builder, pointer) = (Builder::before(call), module.pointer(Space::Generic));
            let address = builder.cast(Opcode::IntToPtr, call.operand(0), pointer);
            let for_write = u32::from(call.operand(1).as_u64() == Some(1));
            builder.call(
                module.intrinsic("llvm.prefetch", &[pointer]),
                &[address, module.u32(for_write), module.u32(NEAREST), module.u32(DATA)],
            );
        }
        call.erase();
    }
}
