//! Lets a loop that [waits](crate::analysis::spin_loops) for another work-item end.
//!
//! - [`mark`] finds such loops, and has them give up once the launch has failed, since the item that they
//!   wait for may be the one that did.
//! - [`may_hold_lock`] and [`may_be_awaited`] tell the passes that add votes where a lane must not pause.
//! - [`lower`] has them take [`turns`] with the other lanes.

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

/// How often a loop that waits asks whether the launch has failed. A power of two.
const TURNS_PER_CHECK: u32 = 256;

/// Needs the optimised kernel, with its failures still calls. Leaves a [`Builtin::Wait`] at each entry of
/// each loop that waits.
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
    // A region ends with a block and a vote starts one, and each is best just after a release.
    for signal in builtin::kernel(module).instructions().into_iter().filter(|&it| is_signal(it)) {
        signal.next().map(Value::start_block);
    }
    unchecked.into_iter().for_each(give_up_after_failure);
    Ok(module.run("function(mem2reg)", None)?)
}

fn give_up_after_failure(wait: Value<'_>) {
    let (module, kernel) = (wait.module(), wait.block().function());
    let turns = counter(kernel);
    let (head, rest) = (wait.split_before(), wait.block());
    let [check, give_up] = [(); 2].map(|()| kernel.append_block());

    let builder = Builder::at_end(head);
    let turn = builder.binary(Opcode::Add, turns.load(&builder), module.u32(1));
    turns.store(&builder, turn);
    let phase = builder.binary(Opcode::And, turn, module.u32(TURNS_PER_CHECK - 1));
    builder.branch(builder.compare(IntPredicate::Eq, phase, module.u32(0)), check, rest);

    let builder = Builder::at_end(check);
    builder.branch(failure_record::has_failed(&builder), give_up, rest);

    fail_again(give_up);
}

/// Has a failed item write its record before it meets its lanes, which may be waiting until they see that.
pub(crate) fn record_failures_at_once(module: &Module) {
    if any_spins(module) && Builtin::Fail.is_called_in(module) {
        fail_again(failure_record::gather_failures(module, &builtin::kernel(module).blocks()));
    }
}

/// Ends `block` with a failure whose site is never read, since the record is taken.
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

/// Whether this could end another item's wait.
fn is_signal(instruction: Value<'_>) -> bool {
    instruction.ordering().is_some()
        && !matches!(instruction.opcode(), Opcode::Load | Opcode::Fence)
}

fn is_wait(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction) == Some(Builtin::Wait)
}

/// A barrier, or a step of a collective.
fn is_stop(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction).is_some_and(Builtin::is_convergent)
}

/// Whether an item can get from `start` to a `goal` without passing a stop.
fn reaches<'m>(start: Value<'m>, goal: impl Fn(Value<'m>) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some(at) = pending.pop() {
        match at.next() {
            _ if goal(at) => return true,
            _ if is_stop(at) || !seen.insert(at) => {}
            Some(next) => pending.push(next),
            None => pending.extend(at.block().successors().iter().filter_map(|to| to.first())),
        }
    }
    false
}

/// Whether a lane can go round this wait alone. Otherwise the lanes rejoin in each turn.
fn spins(wait: Value<'_>) -> bool {
    wait.next().is_some_and(|next| reaches(next, |at| at == wait))
}

/// Whether [`lower`] will have lanes take turns.
pub(crate) fn any_spins(module: &Module) -> bool {
    Builtin::Wait.calls(module).into_iter().any(spins)
}

/// Whether other lanes may be spinning until one that is about to run `instruction` has gone on.
pub(crate) fn may_be_awaited(instruction: Value<'_>) -> bool {
    any_spins(instruction.module()) && reaches(instruction, is_signal)
}

/// Whether that lane may also have waited itself.
pub(crate) fn may_hold_lock(instruction: Value<'_>) -> bool {
    let mut waits = Builtin::Wait.calls(instruction.module()).into_iter();
    waits.any(|wait| spins(wait) && reaches(wait, |at| at == instruction))
        && reaches(instruction, is_signal)
}

/// In place of [`lower`], for a target that runs one work-item at a time.
pub(crate) fn unmark(module: &Module) {
    Builtin::Wait.calls(module).into_iter().for_each(Value::erase);
}

/// Leaves no [`Builtin::Wait`]. No later pass may lead a failure out of a loop, unless that ends all lanes.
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

/// Mesa reuses the result of an earlier relaxed load from the same address, even in a loop. So the
/// address seems to change in each turn.
fn keep_loads_in_loops(kernel: Value<'_>) {
    let (cfg, module, zero) = (Cfg::of(kernel), kernel.module(), HiddenZero::new(kernel));
    let mut repeats = vec![false; cfg.blocks.len()];
    for wait in Builtin::Wait.calls(module) {
        let Some(block) = cfg.number(wait.block()) else { continue };
        zero.renew(&Builder::before(wait));
        let (before, after) = (cfg.reaching(&[block]), cfg.reachable_after(block, |_| false));
        (0..repeats.len()).for_each(|at| repeats[at] |= before[at] && after[at]);
    }
    let blocks = cfg.blocks.iter().zip(repeats).filter(|&(_, repeats)| repeats);
    for load in blocks.flat_map(|(block, _)| block.instructions()) {
        if load.opcode() == Opcode::Load && load.ordering() == Some(Ordering::Relaxed) {
            let builder = Builder::before(load);
            let index = builder.resize(zero.0.load(&builder), module.int(64));
            load.set_operand(0, builder.element(load.ty(), load.operand(0), index));
        }
    }
}

/// A zero of which a driver knows no bit, nor that it stays the same from one turn of a loop to the next.
#[derive(Clone, Copy)]
struct HiddenZero<'m>(Slot<'m>);

impl<'m> HiddenZero<'m> {
    fn new(kernel: Value<'m>) -> Self {
        Self(counter(kernel))
    }

    /// Adds a field of the header that is zero in every launch that runs its items.
    fn renew(self, builder: &Builder<'m>) -> Value<'m> {
        let step = header_field(builder, offset_of!(LaunchHeader, relay), 32);
        let zero = builder.binary(Opcode::Add, self.0.load(builder), step);
        self.0.store(builder, zero);
        zero
    }
}

#[cfg(test)]
mod tests;
