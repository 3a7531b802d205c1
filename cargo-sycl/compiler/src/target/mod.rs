//! Code generators, a folder for each.
//!
//! [`cpu`] optimises a kernel for itself. Any other target is given an optimised module with one definition, [`kernel`](crate::builtin::kernel), a
//! `void ()` function that ends only by returning. It calls LLVM's intrinsics and the builtins that are
//! marked "for targets". Its one global is [`LOCAL_MEMORY`](crate::builtin::LOCAL_MEMORY); its
//! `alloca`s are of constant size and in the entry block; device memory is reached by `inttoptr`.

pub(crate) mod cpu;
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

/// Whether two formats are made from the same IR, so that the passes before them run once.
pub(crate) fn share_passes(a: &ImageFormat, b: &ImageFormat) -> bool {
    a.is_spirv() && b.is_spirv()
}

/// How many parameters the kernel may have. The address of scratch memory takes the place of one.
pub(crate) fn room_for_parameters(module: &Module, format: ImageFormat) -> usize {
    format.max_parameters() - usize::from(format.is_spirv() && spirv::may_use_scratch(module))
}

/// Translates a kernel with so many `parameters` to `formats`, which [`share_passes`]. The names of
/// its stages start with `name`.
pub(crate) fn translate(
    formats: &[ImageFormat],
    module: Module,
    machine: &Machine,
    parameters: usize,
    stages: &Stages,
    name: &str,
) -> Result<Vec<Code>> {
    let done = |format: ImageFormat, stage: &str, module: &Module| {
        stages.done(&format!("{name}-{format}-{stage}"), module)
    };
    let (codes, extension) = match formats {
        [ImageFormat::Ptx] => {
            let done = |stage: &str, module: &Module| done(ImageFormat::Ptx, stage, module);
            (vec![nvptx::translate(module, machine, parameters, &done)?], "ptx")
        }
        _ => (spirv::translate(formats, module, machine, parameters, &done)?, "spv"),
    };
    for (format, code) in formats.iter().zip(&codes) {
        stages.write(&format!("{name}-{format}.{extension}"), || code.bytes.clone())?;
    }
    Ok(codes)
}
