//! The translator from LLVM's IR to SPIR-V. `docs/spirv.md` describes its design.
//!
//! [`assembler`] writes SPIR-V, and [`scalar`] and [`atomic`] translate operations, for both flavours.
//! Control flow, memory and the entry point are each flavour's own.

mod assembler;
mod atomic;
mod float;
mod integer;
mod library;
mod scalar;
mod sub_group;
mod vulkan;

pub(crate) use self::vulkan::translate;
use crate::diagnostic::{Diagnostic, Frame};
use crate::llvm::Value;

/// Earlier stages should have removed `value`.
fn untranslatable(value: Value<'_>) -> Diagnostic {
    let calls = if value.is_instruction() { Frame::chain(value) } else { Vec::new() };
    Diagnostic { calls, ..Diagnostic::internal(format!("`{value:?}` has no form in SPIR-V")) }
}
