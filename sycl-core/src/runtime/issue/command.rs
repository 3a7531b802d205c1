//! Puts a command on its device, after all that it depends on there.

use std::sync::Arc;

use super::buffers::{Buffers, Needs};
use super::dispatch::Dispatch;
use crate::error::Result;
use crate::runtime::base::catch_task_failure;
use crate::runtime::buffer::Access;
use crate::runtime::command::{
    Action, Code, CommandGroup, Dependence, Launch, Ledger, NativeWork, Operation, Receipt, Timing,
};
use crate::runtime::device::{Attempt, Context, Fate, Route, Stall, Turn};
use crate::runtime::driver::Activity;
use crate::runtime::memory::UsmKind;

/// A smaller copy from or to pinned memory is over before two lanes could have met.
const MIN_ROUTED_COPY: usize = 64 << 10;

/// Stalls if the command depends on something that the device cannot wait for or watch. Nothing in the
/// graph blocks it, and `buffers` are its own.
#[inline]
pub(crate) fn try_issue(
    group: &CommandGroup,
    buffers: &mut Buffers<'_>,
    ledger: &Ledger,
) -> Attempt<Receipt> {
    let (context, mut needs) = (ledger.context, Needs::default());
    for dependence in &group.after {
        follow(context, dependence, &mut needs)?;
    }
    buffers.gather(context, &mut needs);
    let Needs { mut work, inputs: mut fate, lacks_inputs } = needs;
    let recording = match &group.action {
        Action::Replay(plan) => plan.prepared.as_ref().map(|it| it.reserve()).transpose()?,
        _ => None,
    };
    // A launch can watch a slot of its own device. A driver's recording has its parameters fixed.
    for outcome in &fate.0 {
        match outcome.pending() {
            Some(ticket)
                if ticket.context.is(context) && outcome.slot != 0 && recording.is_none() =>
            {
                work.include(ticket.stamp);
            }
            Some(ticket) => return Err(Stall::Behind(ticket)),
            None => {}
        }
    }
    let lacks_inputs = lacks_inputs && fate.error().is_none();
    if lacks_inputs {
        buffers.fetch(context)?;
    }

    let route = route(group, ledger);
    let mut turn = Turn::take(context, &work, route)?;
    let mut timing = None;
    let enqueue = || {
        if lacks_inputs {
            // SAFETY: the turn follows the command's needs.
            unsafe { buffers.supply(&mut turn) }?;
        }
        let mark = |turn: &mut Turn| {
            turn.lane().stream.mark(true).map_err(context.driver().failed("timing a command"))
        };
        let start = if ledger.is_timed { Some(mark(&mut turn)?) } else { None };
        match (recording, &group.action) {
            _ if fate.settle() => {}
            (Some(recording), _) => fate = recording.replay(&mut turn)?,
            (None, Action::Native(work)) => {
                work.take().map_or(Ok(()), |work| lend(&mut turn, work))?
            }
            (None, _) => run(&mut turn, group.operations(), &mut fate)?,
        }
        if let Some(start) = start {
            timing = Some(Arc::new(Timing::Device([start, mark(&mut turn)?])));
        }
        if turn.follows_a_transfer || matches!(route, Route::Inbound | Route::Outbound) {
            turn.lane().offer_fork().map_err(context.driver().failed("ending a transfer"))?;
        }
        Ok(())
    };
    let enqueued: Result<()> = enqueue();
    // Some of it may be on the lane even if the driver refused the rest.
    let ticket = turn.ticket;
    ledger.note_issued(ticket.stamp);
    if enqueued.is_ok() {
        turn.engine.slots.report(ticket.stamp, &fate, &ledger.first_failure);
    }
    drop(turn);
    if let Err(error) = &enqueued {
        fate = Fate::failed(error.clone());
    }
    buffers.note(ticket, &fate);
    if !fate.0.is_empty() {
        buffers.note_copies(context, group.operations());
    }
    enqueued?;
    Ok(Receipt { ticket: Some(ticket), fate, timing })
}

fn follow(context: &Context, dependence: &Dependence, needs: &mut Needs) -> Attempt<()> {
    let Some(receipt) = dependence.on.receipt() else { return Ok(()) };
    match receipt.ticket {
        Some(ticket) if ticket.context.is(context) => needs.work.include(ticket.stamp),
        Some(ticket) => ticket.require()?,
        None => {}
    }
    if dependence.inherits {
        receipt.fate.0.iter().for_each(|outcome| needs.inputs.add(outcome));
    }
    Ok(())
}

#[inline]
fn route(group: &CommandGroup, ledger: &Ledger) -> Route {
    let is_pinned =
        |access: &Access| access.storage.replica_on(ledger.context).1.kind == UsmKind::Host;
    let prints = |operation: &Operation| matches!(operation, Operation::Launch(Launch { code: Code::Image { executable: Some(it), .. }, .. }) if it.prints);
    match (&group.action, &group.operations[..]) {
        (Action::Replay(plan), _) if plan.prepared.is_some() => ledger.route(),
        (_, [Operation::Copy { from, to }])
            if from.range.len() >= MIN_ROUTED_COPY && !ledger.is_in_order() =>
        {
            match (is_pinned(from), is_pinned(to)) {
                (true, false) => Route::Inbound,
                (false, true) => Route::Outbound,
                _ => ledger.route(),
            }
        }
        _ if group.operations().iter().any(prints) => Route::Printing,
        _ => ledger.route(),
    }
}

/// Enqueues the operations, each watching the one before. `fate` starts as that of the inputs, all pending.
#[inline]
fn run(turn: &mut Turn, operations: &[Operation], fate: &mut Fate) -> Result<()> {
    for (index, operation) in operations.iter().enumerate() {
        if index > 0 {
            turn.advance()?;
            if fate.settle() {
                break;
            }
        }
        match operation {
            Operation::Launch(launch) => Dispatch { turn, launch }.run(fate)?,
            // These fail exactly if their inputs do, and cannot go wrong on any bytes.
            other => transfer(turn, other)?,
        }
    }
    Ok(())
}

fn transfer(turn: &mut Turn, operation: &Operation) -> Result<()> {
    let context = turn.ticket.context;
    match operation {
        Operation::Fill { to: Access { storage, range, .. }, pattern } => {
            // SAFETY: the stream is the memory's own, and the command's work is noted in the buffer.
            turn.lane().measure(Activity::Fill(range.len() as u64), |stream| unsafe {
                storage.replica_on(context).1.fill(stream, range, pattern)
            })
        }
        Operation::Copy { from, to } if !from.range.is_empty() => {
            let [source, target] = [from, to].map(|access| access.storage.replica_on(context).1);
            let bytes = from.range.len() as u64;
            let activity = match [source, target].map(|memory| memory.kind == UsmKind::Host) {
                [true, false] => Activity::Upload(bytes),
                [false, true] => Activity::Download(bytes),
                _ => Activity::Copy(bytes),
            };
            let (from, to) = (source.at(from.range.start), target.at(to.range.start));
            // SAFETY: as above, and the handler checked that the ranges are of one size and apart.
            let copied =
                turn.lane().measure(activity, |stream| unsafe { stream.copy(from, to, bytes) });
            copied.map_err(context.driver().failed("a copy"))
        }
        Operation::Prefetch(Access { storage, range, .. }) if !range.is_empty() => {
            let (allocation, offset) = storage.replica_on(context).1.at(range.start);
            // SAFETY: as for a fill.
            unsafe { turn.lane().stream.prefetch(allocation, offset, range.len() as u64) }
                .map_err(context.driver().failed("a prefetch"))
        }
        _ => Ok(()),
    }
}

fn lend(turn: &mut Turn, work: NativeWork) -> Result<()> {
    let (context, mut work, mut result) = (turn.ticket.context, Some(work), Ok(()));
    let mut call = |native| {
        result = work
            .take()
            .map_or(Ok(()), |work| catch_task_failure("a native command", || work(native)));
    };
    let lent =
        turn.lane().measure(Activity::Kernel("native command"), |stream| stream.lend(&mut call));
    lent.map_err(context.driver().failed("a native command")).and(result)
}
