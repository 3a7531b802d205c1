//! The entry point for every command: issues it at once if it can, and otherwise defers it to
//! the graph.

use std::sync::{Arc, OnceLock};

use super::host_task;
use super::recording::check_open_recordings;
use crate::error::{ErrorKind, Result, error};
use crate::runtime::base::{ISSUE_THREADS, TASK_THREADS, ignore_panic, thread_pool};
use crate::runtime::command::{
    Action, CommandGroup, Completion, Dependency, EventState, QueueState,
};
use crate::runtime::device::{Outcomes, Stall, StallResult, retry_on_worker};
use crate::runtime::graph::{self, NodeId, Suspended};
use crate::runtime::issue::{LaunchParts, LockedBuffers, parts, try_issue};

/// Submits `group`. A typical launch of an image allocates nothing, records no marker and wakes no
/// thread.
pub(crate) fn submit(group: &mut CommandGroup, queue: &Arc<QueueState>) -> Result<EventState> {
    let _span = tracing::trace_span!("submit", device = %queue.context.device()).entered();
    if group.after.iter().any(|dependence| dependence.on.is_recorded()) {
        return Err(error!(
            Unsupported,
            "a recorded command runs only in a replay: depend on that"
        ));
    }
    check_open_recordings(group.accesses())?;
    // A command that is invalid changes nothing. One that the driver refuses has failed.
    if let Err(error) = group.prepare(queue) {
        if matches!(error.kind(), ErrorKind::Driver | ErrorKind::OutOfMemory) {
            group.operations.clear();
            group.after.push(Dependency {
                on: EventState::Issued(Completion::failed(error.clone())),
                inherits_failure: true,
            });
            // Schedule it as if an input had failed, which spoils its outputs. Only the caller gets
            // the error, so it goes to another queue.
            issue_or_defer(group, &queue.sibling(false, false))?;
        }
        return Err(error);
    }
    let state = match &queue.latest {
        None => issue_or_defer(group, queue)?,
        Some(latest) => {
            let mut latest = latest.lock();
            group.after.extend(latest.clone().map(|on| Dependency { on, inherits_failure: false }));
            latest.insert(issue_or_defer(group, queue)?).clone()
        }
    };
    if matches!(state, EventState::Deferred(..)) {
        graph::throttle();
    }
    Ok(state)
}

#[inline]
fn issue_or_defer(group: &mut CommandGroup, queue: &Arc<QueueState>) -> Result<EventState> {
    let mut buffers = LockedBuffers::default();
    buffers.lock(group.accesses());
    let is_blocked = group.after.iter().any(|it| it.on.node().is_some()) || buffers.is_blocked();
    let is_long = parts::are_needed(group, queue.context.info());
    if !is_blocked && !is_long && !matches!(group.action, Action::HostTask(_)) {
        match try_issue(group, &mut buffers, queue) {
            Ok(completion) => return Ok(EventState::Issued(completion)),
            Err(Stall::WouldBlock(_)) => {}
            Err(Stall::Failed(error)) => {
                buffers.spoil_outputs(&Outcomes::failed(error.clone()));
                return Err(error);
            }
        }
    }
    drop(buffers);
    defer(std::mem::take(group), queue)
}

/// Adds `group` to the graph, for a pool's thread to run. Later conflicting commands wait for its
/// node.
#[cold]
fn defer(group: CommandGroup, queue: &Arc<QueueState>) -> Result<EventState> {
    let pool =
        if matches!(group.action, Action::HostTask(_)) { &TASK_THREADS } else { &ISSUE_THREADS };
    pool.prepare()?;
    let (id, completion_cell, accesses) =
        (NodeId::new(), Arc::new(OnceLock::new()), group.accesses().to_vec());
    let state = EventState::Deferred(id, Arc::clone(&completion_cell));
    queue.deferred.lock().insert(id);

    let mut buffers = LockedBuffers::default();
    buffers.lock(&accesses);
    let mut blockers = buffers.blockers();
    blockers.extend(group.after.iter().filter_map(|it| it.on.node()));
    buffers.add_pending(id);
    let parts = LaunchParts::default();
    let deferred = DeferredCommand { id, group, parts, queue: Arc::clone(queue), completion_cell };
    graph::add_job(id, blockers, pool, Box::new(|| deferred.run()));
    Ok(state)
}

/// A deferred command or host task: the job of its graph node.
struct DeferredCommand {
    id: NodeId,
    group: CommandGroup,
    parts: LaunchParts,
    queue: Arc<QueueState>,
    completion_cell: Arc<OnceLock<Completion>>,
}

impl DeferredCommand {
    fn run(mut self) -> Option<Suspended> {
        let attempt = match &self.group.action {
            Action::HostTask(task) => host_task::run(self.id, task, &self.group.after, &self.queue),
            _ => self.issue(),
        };
        match attempt {
            Ok(completion) => self.finish(Ok(completion)),
            Err(Stall::Failed(error)) => self.finish(Err(error)),
            Err(Stall::WouldBlock(sync_point)) => {
                return Some(Suspended(sync_point, Box::new(|| self.run())));
            }
        }
        None
    }

    fn issue(&mut self) -> StallResult<Completion> {
        let Self { group, parts, queue, .. } = self;
        let _driver_guard = thread_pool::driver_guard();
        let _span = tracing::trace_span!("issue", device = %queue.context.device()).entered();
        let attempt = retry_on_worker(|| {
            // Its kernels may have been timed since it was submitted.
            if parts.have_begun() || parts::are_needed(group, queue.context.info()) {
                return parts.issue(group, queue);
            }
            let mut buffers = LockedBuffers::default();
            buffers.lock(group.accesses());
            try_issue(group, &mut buffers, queue)
        });
        // A failure has no sync point for later commands to follow, so wait for its dependences
        // here.
        if let Err(Stall::Failed(_)) = attempt {
            group.after.iter().filter_map(|it| it.on.completion()).for_each(|it| _ = it.wait());
        }
        attempt
    }

    fn finish(self, result: Result<Completion>) {
        let Self { id, group, queue, completion_cell, .. } = self;
        let mut buffers = LockedBuffers::default();
        buffers.lock(group.accesses());
        let completion = result.unwrap_or_else(|error| {
            queue.record_host_failure(&error);
            let completion = Completion::failed(error);
            buffers.spoil_outputs(&completion.outcomes);
            completion
        });
        buffers.remove_pending(id);
        drop(buffers);
        // Dropping a buffer may free memory, and dropping a task that never ran is the user's code,
        // which may wait for this very command.
        graph::take_ownership(id);
        let driver_guard = thread_pool::driver_guard();
        ignore_panic(|| drop(group));
        drop(driver_guard);
        completion_cell.get_or_init(|| completion);
        queue.deferred.lock().remove(&id);
    }
}
