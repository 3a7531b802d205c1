//! The Kernel flavour, for OpenCL and Level Zero. It has pointers, so LLVM's instructions are
//! translated one for one.

mod body;
mod exits;
mod interface;
mod memory;
mod pointers;
#[cfg(test)]
mod tests;

use sycl_abi::needs::Need;

use self::body::Body;
use self::interface::Interface;
use super::assembler::{Assembler, Flavour};
use super::flow::Flow;
use crate::analysis::cfg::Cfg;
use crate::builtin;
use crate::diagnostic::Result;
use crate::llvm::Module;
use crate::target::Code;

/// Translates a kernel with so many `parameters`.
pub(super) fn translate(module: &Module, cfg: &Cfg<'_>, parameters: usize) -> Result<Code> {
    let asm = Assembler::new(Flavour::Kernel);
    let interface = Interface::new(&asm);
    let kernel = asm.procedure(parameters, |parameters| {
        // No device that takes this flavour meets the need, so the image only states it.
        if builtin::uses_matrices(module) {
            interface.need(Need::JointMatrices);
            return Ok(());
        }
        let flow = Flow::new(&asm, cfg);
        let body = Body::new(&asm, &interface, &flow, cfg, parameters);
        if builtin::uses_sub_groups(module) {
            flow.write(&body)
        } else {
            flow.write_unstructured(&body)
        }
    })?;
    Ok(interface.finish(kernel))
}
