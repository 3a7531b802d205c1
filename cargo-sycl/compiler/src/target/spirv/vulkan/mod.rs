//! The Vulkan flavour: a compute shader, which has no one kind of pointer.

mod body;
mod interface;
mod memory;
#[cfg(test)]
mod tests;

use sycl_abi::table::ImageFormat;

use self::body::Body;
use self::interface::Interface;
use self::memory::{Memory, Storage};
use super::assembler::{Assembler, Flavour};
use super::flow::Flow;
use crate::analysis::cfg::Cfg;
use crate::builtin;
use crate::diagnostic::Result;
use crate::llvm::Module;
use crate::target::Code;

pub(crate) fn may_use_scratch(module: &Module) -> bool {
    Storage::of(module) != Storage::Arrays
}

/// Translates a kernel with so many `parameters`.
pub(super) fn translate(module: &Module, parameters: usize) -> Result<Code> {
    let (cfg, storage) = (&Cfg::of(builtin::kernel(module)), Storage::of(module));
    let has_room = parameters < ImageFormat::SpirvVulkan.max_parameters();
    let storage = if has_room { storage } else { Storage::Arrays };
    let asm = Assembler::new(Flavour::Vulkan);
    let interface =
        Interface::new(&asm, module, (storage != Storage::Arrays).then_some(parameters));
    let kernel = asm.procedure(0, |_| {
        let mut memory = Memory::new(&asm, &interface, cfg)?;
        if storage == Storage::Arrays {
            memory.keep_variables_in_arrays();
            return write(&asm, &interface, &memory, cfg);
        }
        let is_scratch = storage.is_scratch(&asm);
        if storage == Storage::Either {
            memory.keep_variables_in_arrays();
            asm.when(!is_scratch, || write(&asm, &interface, &memory, cfg))?;
        }
        asm.when(is_scratch, || {
            memory.keep_variables_in_scratch();
            write(&asm, &interface, &memory, cfg)
        })
    })?;
    Ok(interface.finish(kernel))
}

fn write<'a, 'm>(
    asm: &'a Assembler,
    interface: &'a Interface<'a>,
    memory: &Memory<'a, 'm>,
    cfg: &'a Cfg<'m>,
) -> Result<()> {
    let flow = Flow::new(asm, cfg);
    flow.write(&Body { asm, interface, memory, flow: &flow })
}
