//! Makes a kernel's variants, and has each target compile them.
//!
//! The runtime launches the first that suits the launch and the device: a guarded variant, a cautious one, the general one, or
//! the fallback for devices without matrix units.

use sycl_abi::features::DeviceFeature;
use sycl_abi::guard::Guard;
use sycl_abi::table::{Image, ImageFormat, Variant};

use crate::analysis::atomics;
use crate::analysis::group_sizes::GroupSize;
use crate::codegen::{self, PreparedVariant, StageCache, Target};
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::capabilities::{Capabilities, IndexRange};
use crate::ir::local_memory::Layout;
use crate::job::Job;
use crate::llvm::{Machine, Module};
use crate::passes::import::extract::Extracted;
use crate::passes::kernel::{collective_memory, heap, hierarchy, line_info, matrices};
use crate::passes::lower::failures;
use crate::passes::optimise::gpu::{AccessTuning, Demands};
use crate::passes::optimise::{guard, hints, prepare};
use crate::stages::Stages;

/// Needs the kernel's calls flattened. `group_size` is the one that the host's code launches it with, if constant.
pub(crate) fn compile(
    kernel: &mut Extracted,
    group_size: Option<GroupSize>,
    job: &Job,
    stages: &Stages,
) -> Result<Vec<Variant>> {
    let targets: Vec<_> = job.formats.iter().map(|&format| codegen::target(format)).collect();
    let targets: Vec<_> = targets.iter().map(Box::as_ref).collect();
    let prepare = |module: &mut Module, prefix| -> Result<_> {
        let mut layout = hierarchy::run(module)?;
        heap::memory::place_in_item(module);
        collective_memory::run(module, &mut layout)?;
        stages.done(&format!("{prefix}hierarchy"), module)?;
        match job.lines {
            true => line_info::keep(module),
            false => module.strip_debug_info(),
        }
        prepare::run(module, &Machine::nvptx()?, kernel.argument_size, kernel.argument_align)?;
        stages.done(&format!("{prefix}prepare"), module)?;
        Ok(Prepared { layout, group_size, stages })
    };
    let module = &mut kernel.module;
    let having = |has: fn(Capabilities) -> bool| {
        let targets = targets.iter().copied().filter(|target| has(target.capabilities()));
        Some(targets.collect::<Vec<_>>()).filter(|targets| !targets.is_empty())
    };
    let mut variants = Vec::new();
    failures::catch::run(module)?;
    let mut fallback = if let Some(fallback) = matrices::fork(module, Builtin::HasSm90a) {
        if let Some(targets) = having(|it| it.sm90a) {
            failures::catch::assume_no_others(module);
            variants.push(prepare(module, "")?.unrolled(module, &targets)?);
        }
        matrices::require(&mut variants, DeviceFeature::Sm90a);
        fallback
    } else if let Some(fallback) = matrices::fork(module, Builtin::HasMatrixUnits) {
        if let Some(targets) = having(|it| it.matrix_units) {
            variants = prepare(module, "")?.variants(module, &targets)?;
        }
        matrices::require(&mut variants, DeviceFeature::JointMatrices);
        fallback
    } else if let Some(fallback) = matrices::fork(module, Builtin::HasBf16MatrixUnits) {
        if let Some(targets) = having(|it| it.bf16_matrix_units) {
            variants = prepare(module, "")?.variants(module, &targets)?;
        }
        matrices::require(&mut variants, DeviceFeature::Bf16Matrices);
        fallback
    } else {
        return prepare(module, "")?.variants(module, &targets);
    };
    // The fallback has no guarded variant, since that would unroll loops around every matrix
    // product.
    variants.push(
        prepare(&mut fallback, "fallback-")?.general(&fallback, &targets, "fallback")?.variant,
    );
    Ok(variants)
}

/// What the variants of a prepared kernel have in common.
#[derive(Clone, Copy)]
struct Prepared<'a> {
    layout: Layout,
    group_size: Option<GroupSize>,
    stages: &'a Stages,
}

/// A kernel with its checks removed as far as a guard proves them.
struct Guarded {
    wide: Module,
    narrow: Module,
    guard: Guard,
    is_optimistic: bool,
}

/// A variant, and the formats in which it has become a dispatch loop.
struct Built {
    variant: Variant,
    dispatch_loops: Vec<ImageFormat>,
}

impl Built {
    /// Drops the images that are dispatch loops although those of `general` are not. The optimiser can cost one variant
    /// the proof that its control flow is uniform. That makes it many times larger, and a driver may take minutes over it.
    /// CUDA does not, and still runs it faster than the general one.
    fn where_faster_than(self, general: &Self) -> Option<Variant> {
        let Self { mut variant, dispatch_loops } = self;
        variant.images.retain(|Image { format, .. }| {
            *format == ImageFormat::Ptx
                || !dispatch_loops.contains(format)
                || general.dispatch_loops.contains(format)
        });
        (!variant.images.is_empty()).then_some(variant)
    }
}

impl Prepared<'_> {
    /// The guarded variants for each kind of index that a target wants, and the general one.
    fn variants(&self, module: &Module, targets: &[&dyn Target]) -> Result<Vec<Variant>> {
        let mut guarded = Vec::new();
        for (indices, suffix) in [(IndexRange::Unsigned, ""), (IndexRange::Signed, "-signed")] {
            let mut targets = targets.to_vec();
            targets.retain(|target| target.capabilities().indices == indices);
            if !targets.is_empty() {
                guarded.push(self.guarded(module, &targets, indices, suffix)?);
            }
        }
        let (mut variants, general) = (Vec::new(), self.general(module, targets, "general")?);
        for mut pair in guarded.into_iter().map(Vec::into_iter) {
            variants.extend(pair.next().map(|first| first.variant));
            variants.extend(pair.next().and_then(|cautious| cautious.where_faster_than(&general)));
        }
        variants.push(general.variant);
        Ok(variants)
    }

    /// The guarded variant, if there is a guard. If that makes claims which many launches fail, a cautious one follows
    /// it, so that those launches do not fall to the general variant.
    fn guarded(
        &self,
        module: &Module,
        targets: &[&dyn Target],
        indices: IndexRange,
        suffix: &str,
    ) -> Result<Vec<Built>> {
        let guard = |is_optimistic| {
            let (narrow, mut wide) = (module.clone(), None);
            let options = guard::Options { group_size: self.group_size, indices, is_optimistic };
            let guard::Guarded { guard, is_optimistic } =
                guard::run(&narrow, options, |it| wide = Some(it.clone()))?;
            Some(Guarded { wide: wide?, narrow, guard, is_optimistic })
        };
        let compile = |kernel: &Guarded, targets: &[_], tuning, name| {
            let (modules, guard) = ([&kernel.wide, &kernel.narrow], Some(kernel.guard.clone()));
            self.variant(modules, guard, tuning, targets, &format!("{name}{suffix}"))
        };
        let (tuned, others): (Vec<_>, Vec<_>) =
            targets.iter().partition(|it| it.capabilities().tunes_accesses);
        let tuning = |tuning| if tuned.is_empty() { AccessTuning::None } else { tuning };
        let Some(kernel) = guard(true) else { return Ok(Vec::new()) };
        let first = compile(&kernel, targets, tuning(AccessTuning::UnrollAndWiden), "guarded")?;
        let second = if kernel.is_optimistic {
            guard(false)
                .map(|it| compile(&it, targets, tuning(AccessTuning::Unroll), "cautious"))
                .transpose()?
        } else if first.variant.guard.as_ref() != Some(&kernel.guard) {
            // Only the tuning differs, so the other targets' images are the same.
            let mut second = compile(&kernel, &tuned, AccessTuning::Unroll, "cautious")?;
            let is_other =
                |image: &&Image| others.iter().any(|it: &&dyn Target| it.format() == image.format);
            let (from, to) = (&first.variant, &mut second.variant);
            to.images.extend(from.images.iter().filter(is_other).cloned());
            to.local_bytes = to.local_bytes.max(from.local_bytes);
            to.can_fail |= from.can_fail;
            Some(second)
        } else {
            None
        };
        Ok([first].into_iter().chain(second).collect())
    }

    fn general(&self, module: &Module, targets: &[&dyn Target], name: &str) -> Result<Built> {
        hints::run(module, false);
        self.variant([module, module], None, AccessTuning::None, targets, name)
    }

    /// The one variant of a kernel whose operations need their loops unrolled, whatever the launch.
    fn unrolled(&self, module: &Module, targets: &[&dyn Target]) -> Result<Variant> {
        hints::run(module, true);
        Ok(self.variant([module, module], None, AccessTuning::None, targets, "unrolled")?.variant)
    }

    fn variant(
        &self,
        [wide, narrow]: [&Module; 2],
        guard: Option<Guard>,
        tuning: AccessTuning,
        targets: &[&dyn Target],
        name: &str,
    ) -> Result<Built> {
        let (Self { layout, stages, .. }, is_guarded) = (*self, guard.is_some());
        let group_size = self.group_size.filter(|_| is_guarded);
        let source =
            PreparedVariant { wide, narrow, layout, is_guarded, group_size, tuning, stages, name };
        let mut variant = Variant { guard, atomics: atomics::of(wide), ..Variant::default() };
        let (mut cache, mut demands, mut dispatch_loops) =
            (StageCache::default(), None, Vec::new());
        for target in targets {
            let compiled = target.compile(&source, target.workarounds(), &mut cache)?;
            let local_bytes = compiled.layout.bytes().try_into().unwrap_or(u32::MAX);
            variant.local_bytes = variant.local_bytes.max(local_bytes);
            variant.can_fail |= compiled.can_fail;
            // They come from the optimiser that all GPU targets share, so they agree.
            demands = demands.or(compiled.demands);
            dispatch_loops.extend(compiled.is_dispatch_loop.then_some(compiled.image.format));
            variant.images.push(compiled.image);
        }
        let Demands { specialised, aligned, .. } = demands.unwrap_or_default();
        if let Some(guard) = &mut variant.guard {
            guard.aligned = aligned.into_iter().map(|(at, bytes)| (at, bytes as u8)).collect();
        }
        Ok(Built { variant: Variant { specialised, ..variant }, dispatch_loops })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GPUS: [ImageFormat; 2] = [ImageFormat::Ptx, ImageFormat::SpirvVulkan];

    fn built(dispatch_loops: &[ImageFormat]) -> Built {
        let images = GPUS.map(|format| Image::new(format, Vec::new(), Vec::new())).into();
        Built {
            variant: Variant { images, ..Variant::default() },
            dispatch_loops: dispatch_loops.into(),
        }
    }

    #[test]
    fn spirv_is_dropped_where_only_the_cautious_variant_is_a_dispatch_loop() {
        let kept = |cautious, general| {
            let variant = built(cautious).where_faster_than(&built(general)).unwrap();
            variant.images.iter().map(|it| it.format).collect::<Vec<_>>()
        };
        assert_eq!(kept(&GPUS, &[]), [ImageFormat::Ptx]);
        assert_eq!(kept(&GPUS, &GPUS), GPUS);
        assert_eq!(kept(&[], &[]), GPUS);
    }
}
