//! The Kernel flavour, for OpenCL and Level Zero. It has pointers, so LLVM's instructions are
//! translated one for one.

mod body;
mod interface;
mod memory;
mod pointers;
#[cfg(test)]
mod tests;

use self::body::Body;
use self::interface::Interface;
use super::assembler::{Assembler, Flavour};
use super::flow::Flow;
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::target::Code;

/// Translates a kernel with so many `parameters`.
pub(super) fn translate(cfg: &Cfg<'_>, parameters: usize) -> Result<Code> {
    let asm = Assembler::new(Flavour::Kernel);
    let interface = Interface::new(&asm);
    let kernel = asm.procedure(parameters, |parameters| {
        let flow = Flow::new(&asm, cfg)?;
        flow.write(&Body::new(&asm, &interface, &flow, cfg, parameters))
    })?;
    Ok(interface.finish(kernel))
}
