//! Code generation: a [`Target`] for each image format, and [`target`] to look it up.
//!
//! GPU targets share their optimiser and lowering, which are in [`gpu`]. [`cpu`] has its own.

mod cpu;
mod gpu;
pub(crate) mod nvptx;
mod spirv;

use sycl_abi::table::{Image, ImageFormat};

use crate::analysis::group_sizes::GroupSize;
use crate::diagnostic::Result;
use crate::ir::capabilities::Capabilities;
use crate::ir::local_memory::Layout;
use crate::ir::workarounds::Workarounds;
use crate::llvm::Module;
use crate::passes::optimise::gpu::{AccessTuning, Demands};
use crate::stages::Stages;

/// Compiles kernels to one image format.
pub(crate) trait Target {
    fn format(&self) -> ImageFormat;

    fn capabilities(&self) -> Capabilities;

    /// The workarounds for the drivers that load this format, and for the LLVM back end that generates it.
    fn workarounds(&self) -> Workarounds;

    /// Compiles one variant, with `workarounds`. Anything cached in `cache` must come from the same `variant`.
    fn compile(
        &self,
        variant: &PreparedVariant<'_>,
        workarounds: Workarounds,
        cache: &mut StageCache,
    ) -> Result<Compiled>;
}

/// The compiler's only `match` on a format.
pub(crate) fn target(format: ImageFormat) -> Box<dyn Target> {
    match format {
        ImageFormat::Ptx => Box::new(nvptx::Nvptx),
        ImageFormat::SpirvVulkan => Box::new(spirv::SpirvVulkan),
        ImageFormat::SpirvKernel => Box::new(spirv::SpirvKernel),
        ImageFormat::Cpu(set) => Box::new(cpu::Cpu(set)),
    }
}

/// One variant of a kernel, inlined into one function and [prepared](crate::passes::optimise::prepare), but not yet
/// optimised.
pub(crate) struct PreparedVariant<'a> {
    /// With 64-bit indices, as rustc wrote them.
    pub(crate) wide: &'a Module,
    /// The same, with 32-bit indices wherever the guard proves that they fit.
    pub(crate) narrow: &'a Module,
    pub(crate) layout: Layout,
    pub(crate) is_guarded: bool,
    /// The size of every work-group, if the guard fixes it.
    pub(crate) group_size: Option<GroupSize>,
    /// For the targets that [tune accesses](Capabilities::tunes_accesses).
    pub(crate) tuning: AccessTuning,
    pub(crate) stages: &'a Stages,
    /// The prefix of its stages' names.
    pub(crate) name: &'a str,
}

impl PreparedVariant<'_> {
    /// Verifies, and dumps if asked, the result of a stage that is specific to one format.
    fn done(&self, format: ImageFormat, stage: &str, module: &Module) -> Result<()> {
        self.stages.done(&format!("{}-{format}-{stage}", self.name), module)
    }
}

/// Caches the results of the stages that several targets share, so that those run once for each variant.
#[derive(Default)]
pub(crate) struct StageCache {
    gpu: Option<gpu::Optimised>,
    cpu: Option<cpu::Optimised>,
}

/// An image, and what it adds to its [`Variant`](sycl_abi::table::Variant).
pub(crate) struct Compiled {
    pub(crate) image: Image,
    pub(crate) can_fail: bool,
    pub(crate) layout: Layout,
    /// `None` if the target has no specialisation constants, and assumes no alignment.
    pub(crate) demands: Option<Demands>,
    /// Whether it has become a dispatch loop, since its convergence points were not proved uniform. Only for a GPU.
    pub(crate) is_dispatch_loop: bool,
}
