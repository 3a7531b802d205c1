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
use crate::diagnostic::Result;
use crate::llvm::Module;
use crate::target::Code;

pub(super) fn translate(module: &Module, cfg: &Cfg<'_>) -> Result<Code> {
    let structure = structure::of(cfg)?;
    let asm = Assembler::new(Flavour::Vulkan);
    let interface = Interface::new(&asm, module);
    let kernel = asm.procedure(0, |_| {
        let memory = Memory::new(&asm, &interface, cfg)?;
        Body::new(&asm, &interface, &memory, cfg, &structure).write()
    })?;
    Ok(interface.finish(kernel))
}
