//! The Vulkan flavour: a compute shader, which has neither free control flow nor one kind of pointer.

mod body;
mod interface;
mod loops;
mod memory;
mod structure;
#[cfg(test)]
mod tests;

use self::body::Body;
use self::interface::Interface;
use self::memory::Memory;
use super::assembler::{Assembler, Flavour};
use crate::analysis::cfg::Cfg;
use crate::builtin;
use crate::diagnostic::Result;
use crate::llvm::{Machine, Module};
use crate::passes::legalise;
use crate::target::Code;

/// `done` is called after each stage.
pub(crate) fn translate(
    mut module: Module,
    machine: &Machine,
    done: &dyn Fn(&str, &Module) -> Result<()>,
) -> Result<Code> {
    legalise::scalars(&mut module, machine)?;
    done("scalars", &module)?;
    module.run("function(lower-switch,unreachableblockelim)", Some(machine))?;
    done("branches", &module)?;

    let cfg = Cfg::of(builtin::kernel(&module));
    let structure = structure::of(&cfg)?;
    let asm = Assembler::new(Flavour::Vulkan);
    let interface = Interface::new(&asm, &module);
    let kernel = asm.procedure(|| {
        let memory = Memory::new(&asm, &interface, &cfg)?;
        Body::new(&asm, &interface, &memory, &cfg, &structure).write()
    })?;
    Ok(interface.finish(kernel))
}
