//! The translator from LLVM's IR to SPIR-V. `docs/spirv.md` describes its design.
//!
//! [`assembler`] writes SPIR-V, [`flow`] structures control flow, and [`scalar`] and [`atomic`] translate
//! operations, for both flavours. Memory and the entry point are each flavour's own.

mod assembler;
mod atomic;
mod float;
mod flow;
mod integer;
mod kernel;
mod library;
mod origin;
mod scalar;
mod sharing;
mod sub_group;
#[cfg(test)]
mod testing;
mod variables;
mod vulkan;

use sycl_abi::table::ImageFormat;

pub(super) use self::vulkan::may_use_scratch;
use super::Code;
use crate::diagnostic::{Diagnostic, Frame, Result};
use crate::llvm::{Machine, Module, Value};
use crate::passes::{legalise, races};

/// Translates a kernel to each of `formats`. `done` is called after each stage.
pub(super) fn translate(
    formats: &[ImageFormat],
    mut module: Module,
    machine: &Machine,
    parameters: usize,
    done: &dyn Fn(ImageFormat, &str, &Module) -> Result<()>,
) -> Result<Vec<Code>> {
    legalise::scalars(&mut module, machine)?;
    races::deciding_loads(&module).into_iter().for_each(|load| load.set_volatile(true));
    done(formats[0], "scalars", &module)?;

    let flavour = |&format| {
        let mut module = module.clone();
        if format == ImageFormat::SpirvVulkan {
            legalise::disguise(&mut module, machine)?;
            done(format, "disguises", &module)?;
        }
        module.run("function(lower-switch,unreachableblockelim)", Some(machine))?;
        done(format, "branches", &module)?;
        match format {
            ImageFormat::SpirvKernel => kernel::translate(&module, parameters),
            _ => vulkan::translate(&module, parameters),
        }
    };
    formats.iter().map(flavour).collect()
}

/// Earlier stages should have removed `value`.
fn untranslatable(value: Value<'_>) -> Diagnostic {
    let calls = if value.is_instruction() { Frame::chain(value) } else { Vec::new() };
    Diagnostic { calls, ..Diagnostic::internal(format!("`{value:?}` has no form in SPIR-V")) }
}
