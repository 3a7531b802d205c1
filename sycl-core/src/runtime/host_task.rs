//! Runs the user's code as a command.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::graph::{self, NodeId};
use super::profile::{self, Activity};
use super::progress::{Receipt, Timing};
use super::ticket::{Attempt, Stall, Ticket, persist_as_worker};
use super::{Access, Dependence, HostTask, Ledger, workers};
use crate::error::error;
use crate::{Result, TaskResult};

/// Runs the task of the node `id`, which nothing in the graph blocks any more. If it stalls, the task
/// has not started.
pub(super) fn run(
    id: NodeId,
    task: &HostTask,
    after: &[Dependence],
    ledger: &Ledger,
) -> Attempt<Receipt> {
    let in_drivers = workers::enter_drivers();
    let receipts = || after.iter().filter_map(|it| Some((it.on.receipt()?, it.inherits)));
    for (receipt, inherits) in receipts() {
        match persist_as_worker(|| receipt.ticket.map_or(Ok(()), Ticket::require)) {
            Err(Stall::Failed(_)) if !inherits => {}
            waited => waited?,
        }
    }
    receipts().filter(|&(_, inherits)| inherits).try_for_each(|(receipt, _)| receipt.verdict())?;
    // A task that does not run is dropped after its turn, so it must have none of its memory.
    let lend = |(access, _): &(Access, _)| {
        persist_as_worker(|| access.storage.lock().lend(&access.range, access.mode))
    };
    let starts = task.views.iter().map(lend).collect::<Attempt<Vec<_>>>()?;
    for ((_, view), start) in task.views.iter().zip(starts) {
        view.store(start, Ordering::Release);
    }
    drop(in_drivers);

    graph::hold(id);
    let _span = tracing::debug_span!("host_task").entered();
    let (_timer, started) = (profile::on_host(Activity::HostTask), Instant::now());
    task.body.take().map_or(Ok(()), |body| catch("a host task", body))?;
    let timing = ledger.is_timed.then(|| Arc::new(Timing::Host(started.elapsed())));
    Ok(Receipt { timing, ..Receipt::default() })
}

/// Turns the error or the panic of `body` into ours. What it could write is spoiled then, so nothing
/// sees broken state.
pub(super) fn catch(what: &str, body: impl FnOnce() -> TaskResult) -> Result<()> {
    let body = || body().map_err(|cause| error!(HostTask, "{what} failed: {cause}"));
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let error =
            error!(HostTask, "{what} panicked: {}", text.unwrap_or("a payload that is not text"));
        workers::shield(|| drop(payload));
        Err(error)
    })
}
