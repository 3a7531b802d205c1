//! Code generators, a folder for each.
//!
//! A target is given an optimised module with one definition, [`kernel`](crate::builtin::kernel), a
//! `void ()` function that ends only by returning. It calls LLVM's intrinsics and the builtins that are
//! marked "for targets". Its one global is [`LOCAL_MEMORY`](crate::builtin::LOCAL_MEMORY); its
//! `alloca`s are of constant size and in the entry block; device memory is reached by `inttoptr`.

mod nvptx;
mod spirv;

use sycl_abi::needs::Needs;
use sycl_abi::table::ImageFormat;

use crate::diagnostic::Result;
use crate::llvm::{Machine, Module};
use crate::stages::Stages;

/// What a target makes of a kernel.
pub(crate) struct Code {
    pub(crate) bytes: Vec<u8>,
    pub(crate) needs: Needs,
}

/// Translates a kernel with so many `parameters`. The names of its stages start with `name`.
pub(crate) fn translate(
    format: ImageFormat,
    module: Module,
    machine: &Machine,
    parameters: usize,
    stages: &Stages,
    name: &str,
) -> Result<Code> {
    let done = |stage: &str, module: &Module| stages.done(&format!("{name}-{stage}"), module);
    let (code, extension) = match format {
        ImageFormat::Ptx => (nvptx::translate(module, machine, parameters, &done)?, "ptx"),
        ImageFormat::SpirvVulkan => (spirv::translate(module, machine, &done)?, "spv"),
    };
    stages.write(&format!("{name}.{extension}"), || code.bytes.clone())?;
    Ok(code)
}
