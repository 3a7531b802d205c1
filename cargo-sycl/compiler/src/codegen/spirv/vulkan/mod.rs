//! The Vulkan flavour of SPIR-V: a compute shader. It has no generic pointers, so [`memory`] emulates them.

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
use crate::codegen::gpu::{Code, Gpu, Kernel};
use crate::diagnostic::Result;
use crate::ir::builtin;
use crate::ir::capabilities::{Capabilities, IndexRange, NativeOps};
use crate::ir::workarounds::Workarounds;
use crate::llvm::Module;
use crate::passes::kernel::text;
use crate::passes::workarounds;

/// Any GPU with Vulkan 1.2. One image serves all drivers, so it has the workarounds for each.
pub(crate) struct SpirvVulkan;

impl Gpu for SpirvVulkan {
    const FORMAT: ImageFormat = ImageFormat::SpirvVulkan;
    const EXTENSION: &str = "spv";
    const IS_SPECIALISABLE: bool = true;

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            native_ops: NativeOps::default(),
            matrix_units: true,
            bf16_matrix_units: false,
            sm90a: false,
            indices: IndexRange::Unsigned,
            tunes_accesses: true,
            max_compiled_text: Some(text::HIGH_COST),
        }
    }

    fn workarounds(&self) -> Workarounds {
        Workarounds::HIDE_SIGNED_ZEROS
            | Workarounds::SEPARATE_CONVERSIONS
            | Workarounds::ABS_AS_MAX
            | Workarounds::HIDE_INTEGER_IDIOMS
            | Workarounds::EXPAND_64_BIT_DIVISION
            | Workarounds::HIDE_SINGLE_BITS
            | Workarounds::HIDE_NARROW_LOADS
            | Workarounds::HIDE_NARROW_NEGATIONS
            | Workarounds::HIDE_WRAPPING_SUMS
            | Workarounds::HIDE_64_BIT_CONVERSIONS
            | Workarounds::HIDE_LARGE_FACTORS
            | Workarounds::HIDE_SHIFT_BOUNDS
            | Workarounds::HIDE_STORE_INDICES
            | Workarounds::SIGN_EXTEND_PRIVATE_INDICES
            | Workarounds::HIDE_PARTIAL_SUB_GROUP_WIDTH
            | Workarounds::VARIABLES_IN_SCRATCH_MEMORY
            | Workarounds::HIDE_UNWRITTEN_LOCAL_MEMORY
            | Workarounds::VARY_POLLED_ADDRESSES
            | Workarounds::SCATTER_UNIFORM_LOADS
            | Workarounds::LOOP_SHORT_COPIES
            | Workarounds::EXPAND_F64_ROUNDING
    }

    /// The address of scratch memory takes up one parameter.
    fn max_parameters(&self, module: &Module) -> usize {
        Self::FORMAT.max_parameters() - usize::from(Storage::of(module) != Storage::Arrays)
    }

    fn emit(&self, mut kernel: Kernel<'_>) -> Result<Code> {
        super::legalise(&mut kernel)?;
        workarounds::floats(&kernel.module, kernel.workarounds);
        workarounds::integers(&mut kernel.module, kernel.machine, kernel.workarounds)?;
        (kernel.done)("workarounds", &kernel.module)?;
        super::lower_switches(&mut kernel)?;
        translate(&kernel)
    }
}

fn translate(&Kernel { ref module, parameters, workarounds, .. }: &Kernel<'_>) -> Result<Code> {
    let (cfg, storage) = (&Cfg::of(builtin::kernel(module)), Storage::of(module));
    let has_room = parameters < ImageFormat::SpirvVulkan.max_parameters();
    let may_use_scratch =
        has_room && workarounds.contains(Workarounds::VARIABLES_IN_SCRATCH_MEMORY);
    let storage = if may_use_scratch { storage } else { Storage::Arrays };
    let asm = Assembler::new(Flavour::Vulkan, workarounds);
    let interface =
        Interface::new(&asm, module, (storage != Storage::Arrays).then_some(parameters));
    let kernel = asm.void_function(0, |_| {
        let mut memory = Memory::new(&asm, &interface, cfg)?;
        if storage == Storage::Arrays {
            memory.keep_variables_in_arrays();
            return write(&asm, &interface, &memory, cfg);
        }
        let is_scratch = storage.is_scratch(&asm);
        if storage == Storage::Either {
            memory.keep_variables_in_arrays();
            asm.if_then(!is_scratch, || write(&asm, &interface, &memory, cfg))?;
        }
        asm.if_then(is_scratch, || {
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
