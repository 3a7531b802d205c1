//! Unrolls inner loops that load from read-only buffers, so that their checks leave them and their loads overlap.
//!
//! A GPU hides latency only if several loads are in flight. Drivers unroll a plain counted loop for that, but no loop
//! with a check, and they move no load above a branch. This pass puts an unrolled copy before the loop:
//!
//! ```text
//! while the next n iterations neither end the loop nor fail a check {
//!     the loads of all n
//!     the rest of all n, without those tests
//! }
//! the original loop
//! ```
//!
//! The original runs the last few iterations, and any that fails, so a failure is reported exactly as before. Where a
//! check needs a loaded index, the test has stages: it loads all n indices, and then checks them together.
//!
//! Needs the kernel optimised, with [`Builtin::BoundedAddress`](crate::ir::builtin::Builtin::BoundedAddress) not yet
//! lowered.

mod affine;
mod coarsen;
mod emit;
mod likely;
mod plan;

pub(crate) use self::coarsen::coarsen;
use self::plan::{Iterations, Plan};
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::diagnostic::Result;
use crate::ir::builtin;
use crate::llvm::{Block, Machine, Module};

/// Unrolling stops when the kernel has this many instructions, since drivers are slow to compile more.
const LARGEST_KERNEL: usize = 2500;

/// Each factor, with the most instructions that an iteration may have, and the most bytes that it may load. Those stay
/// in registers, and a kernel that needs more of them has fewer work-items in flight.
const FACTORS: [(u32, usize, u64); 3] = [(8, 24, 12), (4, 80, 24), (2, 160, 48)];

pub(crate) fn run(module: &mut Module, machine: &Machine) -> Result<()> {
    if headers(module).is_empty() {
        return Ok(());
    }
    module.run("function(loop-simplify,lcssa)", Some(machine))?;
    let mut is_changed = false;
    for header in headers(module) {
        is_changed |= unroll(module, header, Iterations::Sequential, |plan| {
            let fits =
                |&(_, size, bytes): &(_, _, _)| plan.size() <= size && plan.loaded_bytes() <= bytes;
            match FACTORS.into_iter().find(fits).filter(|_| plan.loaded_bytes() > 0) {
                // Seven iterations are too many to leave to the original loop.
                Some((8, ..)) => vec![8, 4],
                other => other.map(|(factor, ..)| factor).into_iter().collect(),
            }
        });
    }
    if is_changed { clean_up(module, machine) } else { Ok(()) }
}

/// The headers of the kernel's loops.
fn headers(module: &Module) -> Vec<Block<'_>> {
    let cfg = Cfg::of(builtin::kernel(module));
    let is_header = |&block: &usize| cfg.predecessors[block].iter().any(|&from| from >= block);
    (0..cfg.blocks.len()).filter(is_header).map(|block| cfg.blocks[block]).collect()
}

/// Gives the loop a copy for each of its `factors`, and returns whether there was one. Only the first copy repeats.
fn unroll<'m>(
    module: &'m Module,
    header: Block<'m>,
    iterations: Iterations,
    factors: impl FnOnce(&Plan<'m>) -> Vec<u32>,
) -> bool {
    let kernel = builtin::kernel(module);
    if kernel.instructions().len() > LARGEST_KERNEL {
        return false;
    }
    let cfg = Cfg::of(kernel);
    let fails: Vec<_> =
        cfg.post_dominators().iter().map(|&next| next == PostDominator::NeverReturns).collect();
    let Some(plan) =
        cfg.number(header).and_then(|header| Plan::of(&cfg, &fails, header, iterations))
    else {
        return false;
    };
    let factors = factors(&plan);
    let mut entry = plan.preheader;
    for (index, &factor) in factors.iter().enumerate() {
        entry =
            emit::copy(&plan, entry, factor, index == 0 && iterations == Iterations::Sequential);
    }
    !factors.is_empty()
}

fn clean_up(module: &mut Module, machine: &Machine) -> Result<()> {
    let passes = "function(simplifycfg,early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),early-cse,adce)";
    Ok(module.run(passes, Some(machine))?)
}
