//! Runs a host task on a pool's thread, once its dependencies are complete and its buffers are on
//! the host.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use crate::runtime::base::{catch_task_failure, thread_pool};
use crate::runtime::buffer::Access;
use crate::runtime::command::{Completion, Dependency, HostTask, QueueState, Timing};
use crate::runtime::device::{Stall, StallResult, SyncPoint, retry_on_worker};
use crate::runtime::driver::{Activity, profile};
use crate::runtime::graph::{self, NodeId};

/// Runs the task of the node `id`, which nothing in the graph blocks any more. If it stalls, the task
/// has not started.
pub(crate) fn run(
    id: NodeId,
    task: &HostTask,
    after: &[Dependency],
    queue: &QueueState,
) -> StallResult<Completion> {
    let driver_guard = thread_pool::driver_guard();
    let completions =
        || after.iter().filter_map(|it| Some((it.on.completion()?, it.inherits_failure)));
    for (completion, inherits_failure) in completions() {
        match retry_on_worker(|| completion.sync_point.map_or(Ok(()), SyncPoint::require_done)) {
            Err(Stall::Failed(_)) if !inherits_failure => {}
            waited => waited?,
        }
    }
    completions()
        .filter(|&(_, inherits_failure)| inherits_failure)
        .try_for_each(|(completion, _)| completion.result())?;
    // A task that is skipped is dropped when it no longer has its ranges, so set no pointer until
    // all are mapped.
    let map_to_host =
        |(access, _): &(Access, _)| retry_on_worker(|| access.storage.lock().map(access));
    let starts = task.views.iter().map(map_to_host).collect::<StallResult<Vec<_>>>()?;
    for ((_, view), start) in task.views.iter().zip(starts) {
        view.store(start, Ordering::Release);
    }
    drop(driver_guard);

    graph::take_ownership(id);
    let _span = tracing::debug_span!("host_task").entered();
    let (_timer, started) = (profile::on_host(Activity::HostTask), Instant::now());
    task.body.take().map_or(Ok(()), |body| catch_task_failure("a host task", body))?;
    let timing = queue.is_timed.then(|| Arc::new(Timing::Host(started.elapsed())));
    Ok(Completion { timing, ..Completion::default() })
}
