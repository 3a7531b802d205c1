//! Issues one command: collects its dependencies, moves its inputs, and enqueues its operations.

use std::sync::Arc;
use std::time::Duration;
use std::{mem, slice};

use super::buffers::{Dependencies, LockedBuffers};
use super::dispatch::Dispatch;
use crate::error::Result;
use crate::runtime::base::catch_task_failure;
use crate::runtime::buffer::Access;
use crate::runtime::command::{
    Action, CommandGroup, Completion, Dependency, NativeWork, Operation, QueueState, Timing,
};
use crate::runtime::device::{Context, Outcomes, Stall, StallResult, StreamHint, Submission};
use crate::runtime::driver::{Activity, time_limit};
use crate::runtime::memory::UsmKind;

/// A smaller copy from or to pinned memory takes less time than synchronising two streams.
const MIN_OVERLAPPED_COPY: usize = 64 << 10;

/// Issues `group`, which no graph node blocks and whose `buffers` are locked. Stalls if it depends
/// on something that the device cannot wait for or watch, such as another device's work.
#[inline]
pub(crate) fn try_issue(
    group: &CommandGroup,
    buffers: &mut LockedBuffers<'_>,
    queue: &QueueState,
) -> StallResult<Completion> {
    let (context, mut dependencies) = (queue.context, Dependencies::default());
    for dependence in &group.after {
        add_event_dependency(context, dependence, &mut dependencies)?;
    }
    buffers.collect_dependencies(context, &mut dependencies);
    let Dependencies { mut work, inputs: mut outcomes, lacks_inputs } = dependencies;
    let recording = match &group.action {
        Action::Replay(recorded) if fits_one_submission(&recorded.operations, context) => {
            recorded.in_driver.as_ref().map(|it| it.reserve()).transpose()?
        }
        _ => None,
    };
    // A launch can watch any slot of its own device, but a driver's recording has fixed parameters.
    for outcome in &outcomes.0 {
        let Some(sync_point) = outcome.pending() else { continue };
        let can_watch = match &recording {
            Some(recording) => recording.can_watch(outcome),
            None => sync_point.context.is(context) && outcome.slot != 0,
        };
        if !can_watch {
            return Err(Stall::WouldBlock(sync_point));
        }
        work.include(sync_point.index);
    }
    if let Some(last_replay) = recording.as_ref().and_then(|it| it.unfinished()) {
        work.include(last_replay.index);
    }
    let lacks_inputs = lacks_inputs && outcomes.error().is_none();
    if lacks_inputs {
        buffers.transfer_inputs(context)?;
    }

    let stream_hint = stream_hint(group, queue);
    let mut submission = Submission::begin(context, &work, stream_hint)?;
    let mut timing = None;
    let enqueue = || {
        if lacks_inputs {
            // SAFETY: the submission follows the command's dependencies.
            unsafe { buffers.enqueue_inputs(&mut submission) }?;
        }
        let mark = |submission: &mut Submission| {
            submission
                .stream()
                .raw
                .mark(true)
                .map_err(context.driver().error_during("timing a command"))
        };
        let start =
            if queue.is_timed || group.is_timed { Some(mark(&mut submission)?) } else { None };
        match (recording, &group.action) {
            _ if outcomes.prune() => {}
            (Some(recording), _) => {
                reserve_time(&mut submission, group.operations())?;
                outcomes = recording.replay(&mut submission, mem::take(&mut outcomes))?
            }
            (None, Action::Native(work)) => {
                work.take().map_or(Ok(()), |work| run_native(&mut submission, work))?
            }
            (None, _) => enqueue_operations(&mut submission, group.operations(), &mut outcomes)?,
        }
        if let Some(start) = start {
            timing = Some(Arc::new(Timing::Device([start, mark(&mut submission)?])));
        }
        if submission.follows_a_transfer
            || matches!(stream_hint, StreamHint::Upload | StreamHint::Download)
        {
            submission
                .stream()
                .mark_fork_point()
                .map_err(context.driver().error_during("ending a transfer"))?;
        }
        Ok(())
    };
    let enqueued: Result<()> = enqueue();
    // Some operations may be on the stream even if the driver refused the rest.
    let sync_point = submission.sync_point;
    queue.record_issued(sync_point.index);
    if enqueued.is_ok() {
        submission.streams.slots.report(sync_point.index, &outcomes, &queue.first_failure);
    }
    drop(submission);
    if let Err(error) = &enqueued {
        outcomes = Outcomes::failed(error.clone());
    }
    buffers.record_use(sync_point, &outcomes);
    if !outcomes.0.is_empty() {
        buffers.track_uninitialised_copies(context, group.operations());
    }
    enqueued?;
    Ok(Completion { sync_point: Some(sync_point), outcomes, timing })
}

/// Whether the device's time limit, if it has one, lets the driver run all of these as one.
#[inline]
fn fits_one_submission(operations: &[Operation], context: &Context) -> bool {
    time_limit::budget(context.info()).is_none_or(|budget| {
        let times = operations.iter().map(|operation| operation.expected_time(context, budget));
        times.fold(Duration::ZERO, Duration::saturating_add) <= time_limit::extended(budget)
    })
}

/// Keeps `operations`, which are about to be enqueued, out of a submission of the driver's that has no time for them.
#[inline]
fn reserve_time(submission: &mut Submission, operations: &[Operation]) -> Result<()> {
    let (context, mut total) = (submission.context(), Duration::ZERO);
    let Some(budget) = time_limit::budget(context.info()) else { return Ok(()) };
    for operation in operations {
        let time = operation.expected_time(context, budget);
        if let Operation::Launch(launch) = operation
            && let Some((run_time, _)) = launch.run_time()
        {
            run_time.count(time, budget);
        }
        total = total.saturating_add(time);
    }
    let reserved = submission.stream().reserve_time(total, budget);
    reserved.map_err(context.driver().lost_during("submitting work"))
}

fn add_event_dependency(
    context: &Context,
    dependence: &Dependency,
    dependencies: &mut Dependencies,
) -> StallResult<()> {
    let Some(completion) = dependence.on.completion() else { return Ok(()) };
    match completion.sync_point {
        Some(sync_point) if sync_point.context.is(context) => {
            dependencies.work.include(sync_point.index)
        }
        Some(sync_point) => sync_point.require_done()?,
        None => {}
    }
    if dependence.inherits_failure {
        completion.outcomes.0.iter().for_each(|outcome| dependencies.inputs.add(outcome));
    }
    Ok(())
}

#[inline]
fn stream_hint(group: &CommandGroup, queue: &QueueState) -> StreamHint {
    let is_pinned =
        |access: &Access| access.storage.replica_on(queue.context).1.kind == UsmKind::Host;
    let prints = |operation: &Operation| operation.executable().is_some_and(|it| it.prints);
    match (&group.action, &group.operations[..]) {
        (Action::Replay(recorded), _) if recorded.in_driver.is_some() => queue.stream_hint(),
        (_, [Operation::Copy { from, to }])
            if from.range.len() >= MIN_OVERLAPPED_COPY && !queue.is_in_order() =>
        {
            match (is_pinned(from), is_pinned(to)) {
                (true, false) => StreamHint::Upload,
                (false, true) => StreamHint::Download,
                _ => queue.stream_hint(),
            }
        }
        _ if group.operations().iter().any(prints) => StreamHint::Printing,
        _ => queue.stream_hint(),
    }
}

/// Enqueues the operations, each watching the one before. `outcomes` holds the inputs' pending
/// outcomes at first, and the command's own afterwards.
#[inline]
fn enqueue_operations(
    submission: &mut Submission,
    operations: &[Operation],
    outcomes: &mut Outcomes,
) -> Result<()> {
    for (index, operation) in operations.iter().enumerate() {
        if index > 0 {
            submission.begin_next()?;
            if outcomes.prune() {
                break;
            }
        }
        reserve_time(submission, slice::from_ref(operation))?;
        match operation {
            Operation::Launch(launch) => Dispatch { submission, launch }.run(outcomes)?,
            // These take no slot: they fail exactly if their inputs do, and are harmless on any
            // bytes.
            other => enqueue_transfer(submission, other)?,
        }
    }
    Ok(())
}

fn enqueue_transfer(submission: &mut Submission, operation: &Operation) -> Result<()> {
    let context = submission.context();
    match operation {
        Operation::Fill { to: Access { storage, range, .. }, pattern } => {
            // SAFETY: the stream is of the memory's device, and the caller records this use of the
            // buffer.
            submission.stream().measure(Activity::Fill(range.len() as u64), |stream| unsafe {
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
            // SAFETY: as above, and the handler checked that the ranges are of one size and apart.
            let copied = submission.stream().measure(activity, |stream| unsafe {
                source.copy(stream, from.range.start, (target, to.range.start), from.range.len())
            });
            copied.map_err(context.driver().error_during("a copy"))
        }
        Operation::Prefetch(Access { storage, range, .. }) if !range.is_empty() => {
            let (allocation, offset) = storage.replica_on(context).1.at(range.start);
            // SAFETY: as for a fill.
            unsafe { submission.stream().raw.prefetch(allocation, offset, range.len() as u64) }
                .map_err(context.driver().error_during("a prefetch"))
        }
        _ => Ok(()),
    }
}

fn run_native(submission: &mut Submission, work: NativeWork) -> Result<()> {
    let (context, mut work, mut result) = (submission.context(), Some(work), Ok(()));
    let mut call = |native| {
        result = work
            .take()
            .map_or(Ok(()), |work| catch_task_failure("a native command", || work(native)));
    };
    let lent = submission
        .stream()
        .measure(Activity::Kernel("native command"), |stream| stream.with_native(&mut call));
    lent.map_err(context.driver().error_during("a native command")).and(result)
}
