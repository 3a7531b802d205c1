//! Ensures forward progress for [spin loops](crate::analysis::spin_loops), in which one work-item waits for another.
//!
//! - [`mark`] finds them, and makes them exit once the launch has failed, since the awaited work-item may be the one
//!   that failed.
//! - [`may_hold_lock`] and [`may_be_awaited`] tell the passes that add votes where a lane must not block.
//! - [`lower`] delays [`reconvergence`], so that spinning lanes yield to the others.

mod reconvergence;

use std::collections::HashSet;
use std::mem::offset_of;

use sycl_abi::launch::LaunchHeader;

use super::failure_record;
use crate::analysis::cfg::Cfg;
use crate::analysis::spin_loops::polling_loops;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::launch::header_field;
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Ordering, Value};
use crate::transform::demote::Slot;

/// How often a spin loop checks whether the launch has failed. A power of two.
const ITERATIONS_PER_CHECK: u32 = 256;

/// Needs the optimised kernel, with its failures still calls. Leaves a [`Builtin::Wait`] at each entry of each spin
/// loop.
pub(crate) fn mark(module: &mut Module) -> Result<()> {
    let cfg = Cfg::of(builtin::kernel(module));
    let can_fail = Builtin::Fail.is_called_in(module);
    let mut unchecked = Vec::new();
    for found in polling_loops(&cfg).into_iter().filter(|found| found.is_spin_loop()) {
        for &entry in &found.cycle.entries {
            let code = cfg.blocks[entry].instructions();
            let first = code[cfg.blocks[entry].phis().len()];
            let wait = Builtin::Wait.call(&Builder::before(first), &[]);
            unchecked.extend((can_fail && !found.polls_launch_status()).then_some(wait));
        }
    }
    if !any_spins(module) && unchecked.is_empty() {
        return Ok(());
    }
    // Split blocks after each atomic write. A dispatch loop's region ends, and a vote starts, only at a block boundary,
    // and both are best just after a release.
    for write in
        builtin::kernel(module).instructions().into_iter().filter(|&it| is_atomic_write(it))
    {
        write.next().map(Value::start_block);
    }
    unchecked.into_iter().for_each(exit_after_failure);
    Ok(module.run("function(mem2reg)", None)?)
}

fn exit_after_failure(wait: Value<'_>) {
    let (module, kernel) = (wait.module(), wait.block().function());
    let iterations = counter(kernel);
    let (head, rest) = (wait.split_before(), wait.block());
    let [check, give_up] = [(); 2].map(|()| kernel.append_block());

    let builder = Builder::at_end(head);
    let iteration = builder.binary(Opcode::Add, iterations.load(&builder), module.u32(1));
    iterations.store(&builder, iteration);
    let phase = builder.binary(Opcode::And, iteration, module.u32(ITERATIONS_PER_CHECK - 1));
    builder.branch(builder.compare(IntPredicate::Eq, phase, module.u32(0)), check, rest);

    let builder = Builder::at_end(check);
    builder.branch(failure_record::has_failed(&builder), give_up, rest);

    fail_again(give_up);
}

/// Makes a failed lane write its record before it reconverges, since the other lanes may spin until they see it.
pub(super) fn record_failures_at_once(module: &Module) {
    if any_spins(module) && Builtin::Fail.is_called_in(module) {
        fail_again(failure_record::gather_failures(module, &builtin::kernel(module).blocks()));
    }
}

/// Terminates `block` with a failure whose site is never read, since the record is already claimed.
fn fail_again(block: Block<'_>) {
    let builder = Builder::at_end(block);
    Builtin::Fail.call(&builder, &[builder.module().u32(0)]);
    builder.unreachable();
}

/// A 32-bit variable that starts at zero.
fn counter(kernel: Value<'_>) -> Slot<'_> {
    let (start, module) = (Builder::at_start(kernel.entry_block()), kernel.module());
    let slot = Slot::new(kernel, module.int(32));
    slot.store(&start, module.u32(0));
    slot
}

/// Whether this is an atomic write, which could end another work-item's spin loop.
fn is_atomic_write(instruction: Value<'_>) -> bool {
    instruction.ordering().is_some()
        && !matches!(instruction.opcode(), Opcode::Load | Opcode::Fence)
}

fn is_wait(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction) == Some(Builtin::Wait)
}

/// Whether this is a barrier or a step of a collective.
fn is_convergent(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction).is_some_and(Builtin::is_convergent)
}

/// Whether a work-item can get from `start` to a `goal` without passing a convergence point.
fn reaches<'m>(start: Value<'m>, goal: impl Fn(Value<'m>) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some(at) = pending.pop() {
        match at.next() {
            _ if goal(at) => return true,
            _ if is_convergent(at) || !seen.insert(at) => {}
            Some(next) => pending.push(next),
            None => pending.extend(at.block().successors().iter().filter_map(|to| to.first())),
        }
    }
    false
}

/// Whether the loop of this marker has a cycle with no convergence point. Otherwise lanes reconverge in each iteration
/// anyway.
fn spins(wait: Value<'_>) -> bool {
    wait.next().is_some_and(|next| reaches(next, |at| at == wait))
}

/// Whether [`lower`] has a spin loop to rewrite.
pub(crate) fn any_spins(module: &Module) -> bool {
    Builtin::Wait.calls(module).into_iter().any(spins)
}

/// Whether other lanes may be spinning on an atomic write that follows `instruction`.
pub(super) fn may_be_awaited(instruction: Value<'_>) -> bool {
    any_spins(instruction.module()) && reaches(instruction, is_atomic_write)
}

/// Whether, besides [`may_be_awaited`], a lane at `instruction` may have come through a spin loop itself.
pub(super) fn may_hold_lock(instruction: Value<'_>) -> bool {
    let mut waits = Builtin::Wait.calls(instruction.module()).into_iter();
    waits.any(|wait| spins(wait) && reaches(wait, |at| at == instruction))
        && reaches(instruction, is_atomic_write)
}

/// Replaces [`lower`] for a target that runs one work-item at a time.
pub(crate) fn unmark(module: &Module) {
    Builtin::Wait.calls(module).into_iter().for_each(Value::erase);
}

/// Leaves no [`Builtin::Wait`]. No later pass may add a failure exit to a loop, unless it ends all lanes.
pub(crate) fn lower(module: &mut Module, vary_polled_addresses: bool) -> Result<()> {
    if !Builtin::Wait.is_called_in(module) {
        return Ok(());
    }
    let kernel = builtin::kernel(module);
    if vary_polled_addresses {
        keep_loads_in_loops(kernel);
    }
    Builtin::Wait.calls(module).into_iter().filter(|&wait| !spins(wait)).for_each(Value::erase);
    reconvergence::run(kernel);
    Ok(module.run("function(sroa,instsimplify,adce,simplifycfg)", None)?)
}

/// Implements [`VARY_POLLED_ADDRESSES`](crate::ir::workarounds::Workarounds::VARY_POLLED_ADDRESSES).
fn keep_loads_in_loops(kernel: Value<'_>) {
    let (cfg, module, zero) = (Cfg::of(kernel), kernel.module(), OpaqueCounter::new(kernel));
    let mut in_loop = vec![false; cfg.blocks.len()];
    for wait in Builtin::Wait.calls(module) {
        let Some(block) = cfg.number(wait.block()) else { continue };
        zero.renew(&Builder::before(wait));
        let (before, after) = (cfg.reaching(&[block]), cfg.reachable_after(block, |_| false));
        (0..in_loop.len()).for_each(|at| in_loop[at] |= before[at] && after[at]);
    }
    let blocks = cfg.blocks.iter().zip(in_loop).filter(|&(_, in_loop)| in_loop);
    for load in blocks.flat_map(|(block, _)| block.instructions()) {
        if load.opcode() == Opcode::Load && load.ordering() == Some(Ordering::Relaxed) {
            let builder = Builder::before(load);
            let index = builder.resize(zero.0.load(&builder), module.int(64));
            load.set_operand(0, builder.element(load.ty(), load.operand(0), index));
        }
    }
}

/// An opaque zero in a variable. A driver knows none of its bits, nor that it is loop-invariant.
#[derive(Clone, Copy)]
struct OpaqueCounter<'m>(Slot<'m>);

impl<'m> OpaqueCounter<'m> {
    fn new(kernel: Value<'m>) -> Self {
        Self(counter(kernel))
    }

    /// Adds to it a header field that is zero in every launch that runs its work-items, and returns the sum.
    fn renew(self, builder: &Builder<'m>) -> Value<'m> {
        let step = header_field(builder, offset_of!(LaunchHeader, relay), 32);
        let zero = builder.binary(Opcode::Add, self.0.load(builder), step);
        self.0.store(builder, zero);
        zero
    }
}

#[cfg(test)]
mod tests;
