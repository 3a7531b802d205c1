//! Runs the user's code as a command.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use crate::runtime::base::{catch_task_failure, workers};
use crate::runtime::buffer::Access;
use crate::runtime::command::{Dependence, HostTask, Ledger, Receipt, Timing};
use crate::runtime::device::{Attempt, Stall, Ticket, persist_as_worker};
use crate::runtime::driver::{Activity, profile};
use crate::runtime::graph::{self, NodeId};

/// Runs the task of the node `id`, which nothing in the graph blocks any more. If it stalls, the task
/// has not started.
pub(crate) fn run(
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
    task.body.take().map_or(Ok(()), |body| catch_task_failure("a host task", body))?;
    let timing = ledger.is_timed.then(|| Arc::new(Timing::Host(started.elapsed())));
    Ok(Receipt { timing, ..Receipt::default() })
}
