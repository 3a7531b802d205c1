//! The Vulkan flavour: a compute shader, which has no one kind of pointer.

mod body;
mod interface;
mod memory;
#[cfg(test)]
mod tests;

use self::body::Body;
use self::interface::Interface;
use self::memory::Memory;
use super::assembler::{Assembler, Flavour};
use super::flow::Flow;
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::llvm::Module;
use crate::target::Code;

pub(super) fn translate(module: &Module, cfg: &Cfg<'_>) -> Result<Code> {
    let asm = Assembler::new(Flavour::Vulkan);
    let interface = Interface::new(&asm, module);
    let kernel = asm.procedure(0, |_| {
        let memory = Memory::new(&asm, &interface, cfg)?;
        let flow = Flow::new(&asm, cfg);
        flow.write(&Body { asm: &asm, interface: &interface, memory: &memory, flow: &flow })
    })?;
    Ok(interface.finish(kernel))
}
