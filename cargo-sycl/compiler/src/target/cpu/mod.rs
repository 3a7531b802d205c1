//! Machine code for the host's processor, in which a thread runs whole work-groups.
//!
//! Neighbouring work-items of a row are the lanes of vector registers, and together are a *run*. The
//! kernel is [vectorised](vectorise) into the code of one run, and then cut at its barriers into loops
//! over the group's [`runs`]. A sub-group is a run.
//!
//! What a GPU wants of the optimiser (narrow indices, address spaces) is in the way here, so this target
//! is given the kernel as [`optimise::prepare`](crate::passes::optimise::prepare) left it, less the
//! checks that its guard proves.

mod atomics;
mod folds;
mod items;
mod link;
mod prepare;
mod rounds;
mod runs;
#[cfg(test)]
mod tests;
mod variables;
mod vectorise;

use sycl_abi::table::cpu::InstructionSet;
use sycl_abi::table::{Image, ImageFormat};

use self::items::Rows;
use crate::analysis::causes;
use crate::analysis::group_sizes::GroupSize;
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::llvm::{Machine, Module};
use crate::passes::constants::Constants;
use crate::passes::local_memory::Layout;
use crate::passes::waits;
use crate::stages::Stages;

/// Takes what is the same for all runs out of the loops over them. A short loop over a group of known
/// size is unrolled, which settles its tests of ids.
const TIDY_LOOPS: &str = "function(sroa,early-cse,simplifycfg,loop-mssa(licm<allowspeculation>),\
    instcombine<no-verify-fixpoint>,vector-combine,loop(loop-deletion),\
    loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,sccp,simplifycfg,\
    early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

/// One variant of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) module: &'a Module,
    pub(crate) layout: Layout,
    /// The extent of every work-group, if the variant's guard fixes it.
    pub(crate) group_size: Option<GroupSize>,
    pub(crate) stages: &'a Stages,
    /// What the names of its stages start with.
    pub(crate) name: &'a str,
}

/// An image for each of `sets`, which are of one architecture, and whether any of them can fail.
pub(crate) fn translate(source: Source<'_>, sets: &[InstructionSet]) -> Result<(Vec<Image>, bool)> {
    let (mut images, mut can_fail) = (Vec::new(), false);
    let has_sub_groups = items::has_sub_groups(source.module);
    // Only the width of a sub-group makes the code of one work-item differ between sets.
    for sets in sets.chunks(if has_sub_groups { 1 } else { sets.len().max(1) }) {
        let (mut scalar, constants) = prepare::run(source, sets[0])?;
        waits::mark(&mut scalar)?;
        source.stages.done(&format!("{}-{}-optimise", source.name, sets[0].target()), &scalar)?;
        let is_wide = has_sub_groups || vectorise::pays(&scalar);
        for &set in sets {
            let lanes = if is_wide { set.lanes() } else { 1 };
            let rows = Rows::new(lanes, source.group_size, has_sub_groups);
            let (image, fails) = image(source, scalar.clone(), &constants, rows, set)?;
            images.push(image);
            can_fail |= fails;
        }
    }
    Ok((images, can_fail))
}

fn image(
    Source { module: original, stages, name, .. }: Source<'_>,
    mut module: Module,
    constants: &Constants,
    rows: Rows,
    set: InstructionSet,
) -> Result<(Image, bool)> {
    let needs = causes::needs(original);
    let (machine, format) = (Machine::cpu(set)?, ImageFormat::Cpu(set));
    let done =
        |stage: &str, module: &Module| stages.done(&format!("{name}-{format}-{stage}"), module);

    match rows.lanes {
        1 => waits::unmark(&module),
        _ => waits::lower(&mut module)?,
    }
    let is_together = rounds::groups_stay_together(&module);
    let variables = variables::place(&module, rows.lanes)?;
    rows.assign_ids(&module);
    if !is_together || rows.lanes > 1 && !vectorise::runs_stay_together(&mut module)? {
        rounds::run(&mut module, rows.lanes)?;
    }
    rounds::keep_only_barriers(&module);
    if rows.lanes > 1 {
        vectorise::run(&mut module, rows, set, &machine)?;
    }
    atomics::unlock_local(&module);
    done("vectorise", &module)?;

    let can_fail = Builtin::Fail.is_called_in(&module);
    let (header, parameters) = runs::run(&module, rows, variables, format);
    module.run(TIDY_LOOPS, Some(&machine))?;
    folds::run(&module);
    done("runs", &module)?;

    let assembly = || machine.assembly(module.clone()).unwrap_or_else(|error| error.0).into_bytes();
    stages.write(&format!("{name}-{format}.s"), assembly)?;
    let code = link::run(&machine.object(module)?, header)?;
    let Constants { bytes, relocations } = constants;
    let (constants, relocations) = (bytes.clone(), relocations.clone());
    Ok((Image { format, code, needs, parameters, constants, relocations }, can_fail))
}
