//! Rewrites a kernel as a dispatch loop whose latch has the only barriers, so that every work-item reaches them
//! whatever path it takes.
//!
//! In each iteration a work-item runs from its resume point to its next barrier, return or failure. At the latch the
//! work-group votes. If a work-item has failed, if they stopped at different barriers, or if all have returned, it
//! exits together.

use super::BarrierForm;
use super::group_any::{Flags, GroupAny};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Value};
use crate::passes::lower::failure_record;
use crate::transform::demote::{self, Slot};
use crate::transform::dispatch::DispatchLoop;

/// The site of a work-item that has returned or failed. One that stopped at a barrier has that barrier's.
const FINISHED: u32 = u32::MAX;

/// `voting_barrier` is whether the target has [`Builtin::VotingBarrier`].
pub(super) fn run<'m>(module: &'m Module, form: BarrierForm, voting_barrier: bool) {
    let (kernel, barriers) = (builtin::kernel(module), super::barriers(module));
    let entry = failure_record::after_variables(module).start_block();
    let jumps: Vec<_> = barriers.iter().filter_map(|it| Some(it.next()?.start_block())).collect();
    let edges: Vec<_> =
        jumps.iter().map(|jump| (jump.block(), jump.block().successors()[0])).collect();
    demote::for_dispatch_loop(kernel);
    demote::pool_across(kernel, &edges);

    let (mut dispatch, failed) = (DispatchLoop::new(kernel), Slot::new(kernel, module.int(1)));
    let finish = |dispatch: &DispatchLoop<'m>, end, has_failed| {
        failed.store(&Builder::before(end), module.bool(has_failed));
        dispatch.finish(end, module.u32(FINISHED), module.u32(FINISHED));
    };
    for (barrier, jump) in barriers.into_iter().zip(jumps) {
        let site = barrier.arguments().first().copied().unwrap_or(module.u32(0));
        // Copies of one barrier share a key. Copies of a collective each get their own.
        let is_collective = Builtin::called_by(barrier) == Some(Builtin::GroupConvergence);
        let key = if is_collective { module.u32(FINISHED - dispatch.next_point()) } else { site };
        failed.store(&Builder::before(jump), module.bool(false));
        dispatch.suspend(jump, key, site);
        barrier.erase();
    }
    for end in kernel.instructions().into_iter().filter(|end| end.opcode() == Opcode::Ret) {
        finish(&dispatch, end, false);
    }

    let (header, leave) = (dispatch.enter(entry), kernel.append_block());
    let (start, latch) = (Builder::before(entry), dispatch.latch);
    let (end, must_exit) = match form {
        BarrierForm::Divergent => compare_keys(&dispatch, &start),
        _ => GroupAny::new(&start, voting_barrier).any(latch, failed.load(&Builder::at_end(latch))),
    };
    let finished = end.compare(IntPredicate::Eq, dispatch.site.load(&end), module.u32(FINISHED));
    end.branch(end.binary(Opcode::Or, must_exit, finished), leave, header);

    // A work-item that exits while it waits at a barrier reports that barrier as divergent. If the cause is another's
    // panic, that one has already claimed the record before the latch.
    let builder = Builder::at_end(leave);
    if form == BarrierForm::Divergent {
        let [blame, done] = [(); 2].map(|()| kernel.append_block());
        builder.branch(finished, done, blame);
        let builder = Builder::at_end(blame);
        Builder::at_end(failure_record::write(&builder, dispatch.site.load(&builder), &[]))
            .jump(done);
        Builder::at_end(done).ret(None);
    } else {
        builder.ret(None);
    }
    let reported = failure_record::gather_failures(module, &kernel.blocks());
    Builder::at_end(reported).ret(None);
    finish(&dispatch, reported.terminator(), true);
}

/// Tests whether all work-items have the same key, with two barriers. Before the first, each writes its key to one
/// shared word, and one write wins. A work-item that then reads a different key sets a flag, which all read after the
/// second.
fn compare_keys<'m>(dispatch: &DispatchLoop<'m>, start: &Builder<'m>) -> (Builder<'m>, Value<'m>) {
    let module = start.module();
    let flags = Flags::of(module);
    let [diverged, some_key] = [0, 1].map(|index| module.u32(index));
    flags.set(start, diverged, module.u32(0));

    let builder = Builder::at_end(dispatch.latch);
    let key = dispatch.key.load(&builder);
    flags.set(&builder, some_key, key);
    Builtin::Barrier.call(&builder, &[]);
    let differs = builder.compare(IntPredicate::Ne, flags.get(&builder, some_key), key);
    flags.any(dispatch.latch, diverged, differs)
}
