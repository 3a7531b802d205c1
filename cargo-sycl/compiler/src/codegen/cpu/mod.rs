//! Machine code for the host's processor, in which a thread runs whole work-groups.
//!
//! Neighbouring work-items of a row are the lanes of vector registers, and together are a *run*. The
//! kernel is [vectorised](vectorise) into the code of one run, and then cut at its barriers into loops
//! over the group's [`runs`]. A sub-group is a run.
//!
//! What a GPU wants of the optimiser (narrow indices, address spaces) is in the way here, so this target
//! is given the kernel as [`optimise::prepare`](crate::passes::optimise::gpu::prepare) left it, less the
//! checks that its guard proves.

mod atomics;
mod dispatch_loop;
mod folds;
mod items;
mod link;
mod packets;
mod prepare;
#[cfg(test)]
mod tests;
mod variables;
mod vectorise;

use sycl_abi::table::cpu::InstructionSet;
use sycl_abi::table::{Image, ImageFormat};

use self::items::Rows;
use crate::analysis::causes;
use crate::codegen::{Compiled, Shared, Source, Target};
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::capabilities::{Capabilities, Indices, Instructions};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Machine, Module};
use crate::passes::lower::constants::Constants;
use crate::passes::lower::waits;

/// Takes what is the same for all runs out of the loops over them. A short loop over a group of known
/// size is unrolled, which settles its tests of ids.
const TIDY_LOOPS: &str = "function(sroa,early-cse,simplifycfg,loop-mssa(licm<allowspeculation>),\
    instcombine<no-verify-fixpoint>,vector-combine,loop(loop-deletion),\
    loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,sccp,simplifycfg,\
    early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

/// The host's processor, with one instruction set.
pub(super) struct Cpu(pub(super) InstructionSet);

/// The optimised code of one work-item.
pub(super) struct Optimised {
    /// If the kernel has sub-groups. Nothing else makes this code differ between the sets of an architecture.
    sub_group_width: Option<u32>,
    module: Module,
    constants: Constants,
    is_vectorised: bool,
}

impl Target for Cpu {
    fn format(&self) -> ImageFormat {
        ImageFormat::Cpu(self.0)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            instructions: Instructions {
                sub_group_width: Some(self.0.lanes()),
                ..Instructions::default()
            },
            matrix_units: false,
            indices: Indices::Unsigned,
            max_compiled_text: None,
        }
    }

    fn workarounds(&self) -> Workarounds {
        Workarounds::FREEZE_MASKED_LOADS
    }

    fn compile(
        &self,
        source: &Source<'_>,
        workarounds: Workarounds,
        shared: &mut Shared,
    ) -> Result<Compiled> {
        let sub_group_width = items::has_sub_groups(source.wide).then(|| self.0.lanes());
        let optimised = match shared.cpu.take().filter(|it| it.sub_group_width == sub_group_width) {
            Some(optimised) => optimised,
            None => {
                let (mut module, constants) = prepare::run(source, self, workarounds)?;
                waits::mark(&mut module)?;
                source.done(self.format(), "optimise", &module)?;
                let is_vectorised = sub_group_width.is_some() || vectorise::pays(&module);
                Optimised { sub_group_width, module, constants, is_vectorised }
            }
        };
        self.emit(source, shared.cpu.insert(optimised), workarounds)
    }
}

impl Cpu {
    fn emit(
        &self,
        source: &Source<'_>,
        kernel: &Optimised,
        workarounds: Workarounds,
    ) -> Result<Compiled> {
        let (set, format) = (self.0, self.format());
        let (mut module, machine) = (kernel.module.clone(), Machine::cpu(set)?);
        let lanes = if kernel.is_vectorised { set.lanes() } else { 1 };
        let rows = Rows::new(lanes, source.group_size, kernel.sub_group_width.is_some());

        match lanes {
            1 => waits::unmark(&module),
            _ => {
                waits::lower(&mut module, workarounds.contains(Workarounds::VARY_POLLED_ADDRESSES))?
            }
        }
        let is_together = dispatch_loop::groups_stay_together(&module);
        let variables = variables::place(&module, lanes)?;
        rows.assign_ids(&module);
        if !is_together || lanes > 1 && !vectorise::packets_stay_together(&mut module)? {
            dispatch_loop::run(&mut module, lanes)?;
        }
        dispatch_loop::keep_only_barriers(&module);
        if lanes > 1 {
            vectorise::run(&mut module, rows, set, &machine, workarounds)?;
        }
        atomics::unlock_local(&module);
        source.done(format, "vectorise", &module)?;

        let can_fail = Builtin::Fail.is_called_in(&module);
        let (header, parameters) = packets::run(&module, rows, variables, format.max_parameters());
        module.run(TIDY_LOOPS, Some(&machine))?;
        folds::run(&module);
        source.done(format, "packets", &module)?;

        let assembly =
            || machine.assembly(module.clone()).unwrap_or_else(|error| error.0).into_bytes();
        source.stages.write(&format!("{}-{format}.s", source.name), assembly)?;
        let code = link::run(&machine.object(module)?, header)?;
        let (needs, Constants { bytes: constants, relocations }) =
            (causes::needs(source.wide), kernel.constants.clone());
        let image = Image { format, code, needs, parameters, constants, relocations };
        Ok(Compiled { image, can_fail, layout: source.layout, specialised: Vec::new() })
    }
}
