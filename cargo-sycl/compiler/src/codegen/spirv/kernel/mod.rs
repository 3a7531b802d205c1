//! The Kernel flavour of SPIR-V, for OpenCL and Level Zero. It has physical pointers, so LLVM's instructions are
//! translated one for one.

mod body;
mod divergent_joins;
mod divergent_loop_conditions;
mod divergent_nest_exits;
mod interface;
mod memory;
mod negations;
mod pointers;
#[cfg(test)]
mod tests;
mod whole_groups;

use rspirv::spirv::ExecutionMode;
use sycl_abi::table::ImageFormat;

use self::body::Body;
use self::interface::Interface;
use super::assembler::{Assembler, Flavour};
use super::flow::Flow;
use super::variables;
use crate::analysis::cfg::Cfg;
use crate::analysis::cycles::irreducible_convergent_loop;
use crate::codegen::gpu::{Code, Gpu, Kernel};
use crate::diagnostic::Result;
use crate::ir::builtin;
use crate::ir::capabilities::{Capabilities, IndexRange, NativeOps};
use crate::ir::workarounds::Workarounds;
use crate::llvm::Opcode;

/// `int4`, as `VecTypeHint` encodes it.
const INT4_HINT: u32 = 4 << 16 | 2;

/// The devices of OpenCL and Level Zero.
pub(crate) struct SpirvKernel;

impl Gpu for SpirvKernel {
    const FORMAT: ImageFormat = ImageFormat::SpirvKernel;
    const EXTENSION: &str = "spv";

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            native_ops: NativeOps::default(),
            matrix_units: false,
            bf16_matrix_units: false,
            sm90a: false,
            indices: IndexRange::Signed,
            tunes_accesses: false,
            max_compiled_text: None,
        }
    }

    fn workarounds(&self) -> Workarounds {
        Workarounds::HIDE_UNWRITTEN_LOCAL_MEMORY
            | Workarounds::VARY_POLLED_ADDRESSES
            | Workarounds::AVOID_LOGICAL_NOT
            | Workarounds::DIVERGENT_PRIVATE_INDICES
            | Workarounds::DIVERGENT_NEST_EXITS
            | Workarounds::DIVERGENT_LOOP_CONDITIONS
            | Workarounds::DIVERGENT_JOINS
            | Workarounds::HIDE_FLOAT_NEGATIONS
            | Workarounds::HIDE_INTEGER_NEGATIONS
            | Workarounds::FINITE_LOOPS
            | Workarounds::START_LIFETIMES
            | Workarounds::ESCAPE_SELECTED_VARIABLES
            | Workarounds::ESCAPE_LOCAL_MEMORY
    }

    fn emit(&self, mut kernel: Kernel<'_>) -> Result<Code> {
        super::legalise(&mut kernel)?;
        super::lower_switches(&mut kernel)?;
        translate(&kernel)
    }
}

fn translate(&Kernel { ref module, parameters, workarounds, .. }: &Kernel<'_>) -> Result<Code> {
    let has_sub_groups = builtin::uses_sub_groups(module);
    if !has_sub_groups {
        whole_groups::run(module);
    } else if workarounds.contains(Workarounds::DIVERGENT_LOOP_CONDITIONS) {
        divergent_loop_conditions::run(module);
    }
    module.verify()?;
    let cfg = &Cfg::of(builtin::kernel(module));
    let is_structured = has_sub_groups || irreducible_convergent_loop(cfg).is_some();
    let asm = Assembler::new(Flavour::Kernel, workarounds);
    let interface = Interface::new(&asm);
    let kernel = asm.void_function(parameters, |parameters| {
        let flow = Flow::new(&asm, cfg);
        let body = Body::new(&asm, &interface, &flow, cfg, parameters, has_sub_groups);
        if is_structured { flow.write(&body) } else { flow.write_unstructured(&body) }
    })?;
    // This hint makes Intel's CPU runtime leave the kernel scalar. Its vectoriser would take the indices of private
    // arrays from inactive lanes.
    let has_variables = cfg.blocks[0].instructions().iter().any(|it| it.opcode() == Opcode::Alloca);
    if has_variables && !has_sub_groups && asm.works_around(Workarounds::DIVERGENT_PRIVATE_INDICES)
    {
        asm.mode(kernel, ExecutionMode::VecTypeHint, &[INT4_HINT]);
    }
    variables::declare(&asm, variables::bytes(module));
    Ok(interface.finish(kernel))
}
