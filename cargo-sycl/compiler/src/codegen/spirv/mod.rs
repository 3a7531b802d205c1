//! The translator from LLVM IR to SPIR-V. `docs/internals/spirv.md` describes its design.
//!
//! Both flavours share [`assembler`], which builds the module, [`flow`], which structures control flow, and [`scalar`]
//! and [`atomic`], which translate operations. Memory and the entry point are specific to [`vulkan`] and [`kernel`].

mod assembler;
mod atomic;
mod coherence;
mod ext_inst;
mod float;
mod flow;
mod integer;
mod kernel;
mod origin;
mod scalar;
mod sub_group;
#[cfg(test)]
mod testing;
mod variables;
mod vulkan;

use super::gpu::Kernel;
use crate::analysis::racing_loads;
use crate::diagnostic::{Diagnostic, Frame, Result};
use crate::llvm::Value;
use crate::passes::legalise;

pub(super) use self::kernel::SpirvKernel;
pub(super) use self::vulkan::SpirvVulkan;

/// Leaves only scalars, and the operations that both flavours translate.
fn legalise(Kernel { module, machine, workarounds, done, .. }: &mut Kernel<'_>) -> Result<()> {
    legalise::scalars(module, machine, *workarounds)?;
    racing_loads::critical_loads(module).into_iter().for_each(|load| load.set_volatile(true));
    done("scalars", module)
}

/// Leaves only two-way branches.
fn lower_switches(Kernel { module, machine, done, .. }: &mut Kernel<'_>) -> Result<()> {
    module.run("function(lower-switch,unreachableblockelim)", Some(machine))?;
    done("branches", module)
}

/// The internal error for a `value` that earlier stages should have removed.
fn untranslatable(value: Value<'_>) -> Diagnostic {
    let calls = if value.is_instruction() { Frame::chain(value) } else { Vec::new() };
    Diagnostic { calls, ..Diagnostic::internal(format!("`{value:?}` has no form in SPIR-V")) }
}
