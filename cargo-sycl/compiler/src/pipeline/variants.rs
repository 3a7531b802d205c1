//! Makes a kernel's variants, and has each target compile them.
//!
//! The runtime launches the first that suits the launch and the device: a guarded variant, the general one, or
//! the fallback for devices without matrix units.

use sycl_abi::guard::Guard;
use sycl_abi::table::Variant;

use crate::analysis::atomics;
use crate::analysis::group_sizes::GroupSize;
use crate::codegen::{self, PreparedVariant, StageCache, Target};
use crate::diagnostic::Result;
use crate::ir::capabilities::IndexRange;
use crate::ir::local_memory::Layout;
use crate::job::Job;
use crate::llvm::{Machine, Module};
use crate::passes::import::extract::Extracted;
use crate::passes::kernel::{collective_memory, hierarchy, line_info, matrices};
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
    let Some(mut fallback) = matrices::fork(module) else {
        return prepare(module, "")?.variants(module, &targets);
    };
    let mut with_units = targets.clone();
    with_units.retain(|target| target.capabilities().matrix_units);
    let mut variants = match with_units.is_empty() {
        true => Vec::new(),
        false => prepare(module, "")?.variants(module, &with_units)?,
    };
    matrices::require_units(&mut variants);
    // The fallback has no guarded variant, since that would unroll loops around every matrix
    // product.
    variants.push(prepare(&mut fallback, "fallback-")?.general(&fallback, &targets, "fallback")?);
    Ok(variants)
}

/// What the variants of a prepared kernel have in common.
#[derive(Clone, Copy)]
struct Prepared<'a> {
    layout: Layout,
    group_size: Option<GroupSize>,
    stages: &'a Stages,
}

impl Prepared<'_> {
    /// A guarded variant for each kind of index that a target wants, if there is a guard, and the general one.
    fn variants(&self, module: &Module, targets: &[&dyn Target]) -> Result<Vec<Variant>> {
        let mut variants = Vec::new();
        for (indices, name) in
            [(IndexRange::Unsigned, "guarded"), (IndexRange::Signed, "guarded-signed")]
        {
            let mut targets = targets.to_vec();
            targets.retain(|target| target.capabilities().indices == indices);
            if targets.is_empty() {
                continue;
            }
            let (narrow, mut wide) = (module.clone(), None);
            let guard = guard::run(&narrow, self.group_size, indices, |it| wide = Some(it.clone()));
            let Some((guard, wide)) = guard.zip(wide) else { break };
            variants.push(self.variant([&wide, &narrow], Some(guard), &targets, name)?);
        }
        variants.push(self.general(module, targets, "general")?);
        Ok(variants)
    }

    fn general(&self, module: &Module, targets: &[&dyn Target], name: &str) -> Result<Variant> {
        hints::run(module, false);
        self.variant([module, module], None, targets, name)
    }

    fn variant(
        &self,
        [wide, narrow]: [&Module; 2],
        guard: Option<Guard>,
        targets: &[&dyn Target],
        name: &str,
    ) -> Result<Variant> {
        let (Self { layout, stages, .. }, is_guarded) = (*self, guard.is_some());
        let group_size = self.group_size.filter(|_| is_guarded);
        let source = PreparedVariant { wide, narrow, layout, is_guarded, group_size, stages, name };
        let mut variant = Variant { guard, atomics: atomics::of(wide), ..Variant::default() };
        let mut cache = StageCache::default();
        for target in targets {
            let compiled = target.compile(&source, target.workarounds(), &mut cache)?;
            let local_bytes = compiled.layout.bytes().try_into().unwrap_or(u32::MAX);
            variant.local_bytes = variant.local_bytes.max(local_bytes);
            variant.can_fail |= compiled.can_fail;
            // All targets that specialise do so in the optimiser that they share, so their offsets
            // agree.
            if variant.specialised.is_empty() {
                variant.specialised = compiled.specialised;
            }
            variant.images.push(compiled.image);
        }
        Ok(variant)
    }
}
