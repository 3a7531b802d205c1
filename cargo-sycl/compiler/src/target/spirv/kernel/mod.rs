//! The Kernel flavour, for OpenCL and Level Zero. It has pointers, so LLVM's instructions are
//! translated one for one.

mod body;
mod conditions;
mod exits;
mod interface;
mod joins;
mod memory;
mod negations;
mod pointers;
#[cfg(test)]
mod tests;
mod whole_groups;

use rspirv::spirv::ExecutionMode;

use self::body::Body;
use self::interface::Interface;
use super::assembler::{Assembler, Flavour};
use super::flow::Flow;
use super::variables;
use crate::analysis::cfg::Cfg;
use crate::analysis::cycles::irreducible_with_meeting;
use crate::builtin;
use crate::diagnostic::Result;
use crate::llvm::{Module, Opcode};
use crate::target::Code;

/// A type as `VecTypeHint` names it.
const FOUR_INTEGERS: u32 = 4 << 16 | 2;

/// Translates a kernel with so many `parameters`, and may change `module`.
pub(super) fn translate(module: &Module, parameters: usize) -> Result<Code> {
    let has_sub_groups = builtin::uses_sub_groups(module);
    match has_sub_groups {
        true => conditions::run(module),
        false => whole_groups::run(module),
    }
    module.verify()?;
    let cfg = &Cfg::of(builtin::kernel(module));
    let is_structured = has_sub_groups || irreducible_with_meeting(cfg).is_some();
    let asm = Assembler::new(Flavour::Kernel);
    let interface = Interface::new(&asm);
    let kernel = asm.procedure(parameters, |parameters| {
        let flow = Flow::new(&asm, cfg);
        let body = Body::new(&asm, &interface, &flow, cfg, parameters, has_sub_groups);
        if is_structured { flow.write(&body) } else { flow.write_unstructured(&body) }
    })?;
    // Intel's CPU runtime then leaves the kernel scalar. Its vectoriser would take the indices of
    // variables from lanes that are not running.
    let has_variables = cfg.blocks[0].instructions().iter().any(|it| it.opcode() == Opcode::Alloca);
    if has_variables && !has_sub_groups {
        asm.mode(kernel, ExecutionMode::VecTypeHint, &[FOUR_INTEGERS]);
    }
    variables::declare(&asm, variables::bytes(module));
    Ok(interface.finish(kernel))
}
