//! The `cpu` targets: machine code for the host's processor, in which one thread runs whole work-groups.
//!
//! Adjacent work-items of a row run in the lanes of vector registers, and form a *packet*, like a gang in ISPC. The
//! kernel is [vectorised](vectorise) into the code of one packet, and then split at its barriers into loops over the
//! work-group's [`packets`]. A sub-group is a packet.
//!
//! What helps a GPU (32-bit indices, address spaces) only hinders here, so this target starts from the kernel as
//! [`optimise::prepare`](crate::passes::optimise::prepare) left it, without the checks that its guard proves.

mod atomics;
mod dispatch_loop;
mod fold_loads;
mod link;
mod packet_layout;
mod packets;
mod prefetch;
mod prepare;
#[cfg(test)]
mod tests;
mod variables;
mod vectorise;

use sycl_abi::table::cpu::InstructionSet;
use sycl_abi::table::{Constants, Image, ImageFormat};

use self::packet_layout::PacketLayout;
use crate::analysis::feature_uses;
use crate::codegen::{Compiled, PreparedVariant, StageCache, Target};
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::capabilities::{Capabilities, IndexRange, NativeOps};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Machine, Module};
use crate::passes::lower::spin_loops;

/// Hoists packet-invariant code out of the loops over packets. A short loop over a work-group of known size is
/// unrolled, which folds its tests of ids.
const TIDY_LOOPS: &str = "function(sroa,early-cse,simplifycfg,loop-mssa(licm<allowspeculation>),\
    instcombine<no-verify-fixpoint>,vector-combine,loop(loop-deletion),\
    loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,sccp,simplifycfg,\
    early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

/// LLVM's loop vectoriser, for a work-item's own loops.
const VECTORISE_LOOPS: &str = "function(loop-mssa(loop-rotate,licm<allowspeculation>),loop(indvars),\
    loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,loop-unroll<O2>,\
    instcombine<no-verify-fixpoint>,loop-mssa(licm<allowspeculation>),adce)";

/// The host's processor, with one instruction set.
pub(super) struct Cpu(pub(super) InstructionSet);

/// The optimised code of one work-item.
pub(super) struct Optimised {
    /// Set if the kernel has sub-groups. Nothing else makes this code differ between the instruction sets of an
    /// architecture.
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
            native_ops: NativeOps { sub_group_width: Some(self.0.lanes()), ..NativeOps::default() },
            matrix_units: false,
            bf16_matrix_units: false,
            sm90a: false,
            indices: IndexRange::Unsigned,
            tunes_accesses: false,
            max_compiled_text: None,
        }
    }

    fn workarounds(&self) -> Workarounds {
        Workarounds::FREEZE_MASKED_LOADS
    }

    fn compile(
        &self,
        variant: &PreparedVariant<'_>,
        workarounds: Workarounds,
        cache: &mut StageCache,
    ) -> Result<Compiled> {
        let sub_group_width = packet_layout::has_sub_groups(variant.wide).then(|| self.0.lanes());
        let optimised = match cache.cpu.take().filter(|it| it.sub_group_width == sub_group_width) {
            Some(optimised) => optimised,
            None => {
                let (mut module, constants) = prepare::run(variant, self, workarounds)?;
                spin_loops::mark(&mut module)?;
                variant.done(self.format(), "optimise", &module)?;
                let is_vectorised = sub_group_width.is_some()
                    || !has_serial_items(variant) && vectorise::is_profitable(&module);
                Optimised { sub_group_width, module, constants, is_vectorised }
            }
        };
        self.emit(variant, cache.cpu.insert(optimised), workarounds)
    }
}

fn has_serial_items(variant: &PreparedVariant<'_>) -> bool {
    Builtin::ExpectSerialItems.is_called_in(variant.wide)
}

impl Cpu {
    fn emit(
        &self,
        variant: &PreparedVariant<'_>,
        kernel: &Optimised,
        workarounds: Workarounds,
    ) -> Result<Compiled> {
        let (set, format) = (self.0, self.format());
        let (mut module, machine) = (kernel.module.clone(), Machine::cpu(set)?);
        let lanes = if kernel.is_vectorised { set.lanes() } else { 1 };
        let packet_layout =
            PacketLayout::new(lanes, variant.group_size, kernel.sub_group_width.is_some());

        prefetch::lower(&module, lanes);
        match lanes {
            1 => spin_loops::unmark(&module),
            _ => spin_loops::lower(
                &mut module,
                workarounds.contains(Workarounds::VARY_POLLED_ADDRESSES),
            )?,
        }
        let is_uniform = dispatch_loop::barriers_are_uniform(&module);
        let variables = variables::allocate(&module, lanes)?;
        packet_layout.assign_ids(&module);
        if !is_uniform || lanes > 1 && !vectorise::convergence_points_are_uniform(&mut module)? {
            dispatch_loop::run(&mut module, lanes)?;
        }
        dispatch_loop::keep_only_barriers(&module);
        if lanes > 1 {
            vectorise::run(&mut module, packet_layout, set, &machine, workarounds)?;
        }
        atomics::unlock_local(&module);
        variant.done(format, "vectorise", &module)?;

        let can_fail = Builtin::Fail.is_called_in(&module);
        let (header, parameters) =
            packets::run(&module, packet_layout, variables, format.max_parameters());
        if set == InstructionSet::Neon {
            // Apple's calling convention never lets x29 hold anything else.
            module.definitions()[0].add_string_attribute("frame-pointer", "all");
        }
        module.run(TIDY_LOOPS, Some(&machine))?;
        if lanes == 1 && has_serial_items(variant) {
            module.run(VECTORISE_LOOPS, Some(&machine))?;
        }
        fold_loads::run(&module);
        variant.done(format, "packets", &module)?;

        let assembly =
            || machine.assembly(module.clone()).unwrap_or_else(|error| error.0).into_bytes();
        variant.stages.write(&format!("{}-{format}.s", variant.name), assembly)?;
        let code = link::run(&machine.object(module)?, header)?;
        let (needs, constants) = (feature_uses::needs(variant.wide), kernel.constants.clone());
        let image = Image { needs, constants, ..Image::new(format, code, parameters) };
        Ok(Compiled {
            image,
            can_fail,
            layout: variant.layout,
            demands: None,
            is_dispatch_loop: false,
        })
    }
}
