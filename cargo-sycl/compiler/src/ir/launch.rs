//! Reads the launch block: the [header](sycl_abi::launch::LaunchHeader), followed by the kernel's arguments.

use super::builtin::Builtin;
use crate::llvm::{Builder, Opcode, Space, Value};

/// The word at this offset in the launch block.
pub(crate) fn launch_word<'m>(builder: &Builder<'m>, offset: u32) -> Value<'m> {
    Builtin::LaunchWord.call(builder, &[builder.module().u32(offset)])
}

/// Loads the field of `bits` bits at this offset in the header.
pub(crate) fn header_field<'m>(builder: &Builder<'m>, offset: usize, bits: u32) -> Value<'m> {
    let module = builder.module();
    let word = launch_word(builder, offset as u32 / 8 * 8);
    builder.resize(
        builder.binary(Opcode::LShr, word, module.u64(offset as u64 % 8 * 8)),
        module.int(bits),
    )
}

/// The generic pointer to an address in device memory.
pub(crate) fn global_address<'m>(builder: &Builder<'m>, address: Value<'m>) -> Value<'m> {
    let module = builder.module();
    let global = builder.cast(Opcode::IntToPtr, address, module.pointer(Space::Global));
    builder.cast(Opcode::AddrSpaceCast, global, module.pointer(Space::Generic))
}
