//! Puts a command on its device at once if it can, and otherwise into the graph.

use std::sync::{Arc, OnceLock};

use super::host_task;
use crate::error::{ErrorKind, Result, error};
use crate::runtime::base::{ISSUERS, TASKS, shield, workers};
use crate::runtime::command::{Action, CommandGroup, Dependence, Ledger, Progress, Receipt, Stage};
use crate::runtime::device::{Attempt, Fate, Stall, persist_as_worker};
use crate::runtime::graph::{self, NodeId, Pause};
use crate::runtime::issue::{Buffers, Parts, parts, try_issue};

/// Submits `group`. The usual launch of an image allocates nothing, places no marker and wakes no thread.
pub(crate) fn submit(group: &mut CommandGroup, ledger: &Arc<Ledger>) -> Result<Progress> {
    let _span = tracing::trace_span!("submit", device = %ledger.context.device()).entered();
    if group.after.iter().any(|dependence| dependence.on.is_recorded()) {
        return Err(error!(
            Unsupported,
            "a recorded command runs only in a replay: depend on that"
        ));
    }
    group.check_drafts()?;
    // A command that is invalid changes nothing. One that the driver refuses has failed.
    if let Err(error) = group.prepare(ledger) {
        if matches!(error.kind(), ErrorKind::Driver | ErrorKind::OutOfMemory) {
            group.operations.clear();
            group.after.push(Dependence {
                on: Progress(Stage::Issued(Receipt::failed(error.clone()))),
                inherits: true,
            });
            // It takes its turn like a command whose input has failed, but only its caller hears of it.
            place(group, &ledger.sibling(false, false))?;
        }
        return Err(error);
    }
    let progress = match &ledger.latest {
        None => place(group, ledger)?,
        Some(latest) => {
            let mut latest = latest.lock();
            group.after.extend(latest.clone().map(|on| Dependence { on, inherits: false }));
            latest.insert(place(group, ledger)?).clone()
        }
    };
    if matches!(progress.0, Stage::Held(..)) {
        graph::throttle();
    }
    Ok(progress)
}

#[inline]
fn place(group: &mut CommandGroup, ledger: &Arc<Ledger>) -> Result<Progress> {
    let mut buffers = Buffers::default();
    buffers.lock(group.accesses());
    let is_blocked = group.after.iter().any(|it| it.on.node().is_some()) || buffers.are_claimed();
    let is_long = parts::are_needed(group, ledger.context.info());
    if !is_blocked && !is_long && !matches!(group.action, Action::HostTask(_)) {
        match try_issue(group, &mut buffers, ledger) {
            Ok(receipt) => return Ok(Progress(Stage::Issued(receipt))),
            Err(Stall::Behind(_)) => {}
            Err(Stall::Failed(error)) => {
                buffers.spoil_outputs(&Fate::failed(error.clone()));
                return Err(error);
            }
        }
    }
    drop(buffers);
    hold(std::mem::take(group), ledger)
}

/// Leaves `group` to a worker, and claims its ranges so that later commands stay behind it.
#[cold]
fn hold(group: CommandGroup, ledger: &Arc<Ledger>) -> Result<Progress> {
    let workers = if matches!(group.action, Action::HostTask(_)) { &TASKS } else { &ISSUERS };
    workers.prepare()?;
    let (id, promise, accesses) =
        (NodeId::new(), Arc::new(OnceLock::new()), group.accesses().to_vec());
    let progress = Progress(Stage::Held(id, Arc::clone(&promise)));
    ledger.held.lock().insert(id);

    let mut buffers = Buffers::default();
    buffers.lock(&accesses);
    let mut blockers = buffers.blockers();
    blockers.extend(group.after.iter().filter_map(|it| it.on.node()));
    buffers.claim(id);
    let parts = parts::are_needed(&group, ledger.context.info()).then(Parts::default);
    let held = Held { id, group, parts, ledger: Arc::clone(ledger), promise };
    graph::add_job(id, blockers, workers, Box::new(|| held.run()));
    Ok(progress)
}

/// A command in the graph.
struct Held {
    id: NodeId,
    group: CommandGroup,
    parts: Option<Parts>,
    ledger: Arc<Ledger>,
    promise: Arc<OnceLock<Receipt>>,
}

impl Held {
    fn run(mut self) -> Option<Pause> {
        let attempt = match &self.group.action {
            Action::HostTask(task) => {
                host_task::run(self.id, task, &self.group.after, &self.ledger)
            }
            _ => self.issue(),
        };
        match attempt {
            Ok(receipt) => self.finish(Ok(receipt)),
            Err(Stall::Failed(error)) => self.finish(Err(error)),
            Err(Stall::Behind(ticket)) => return Some(Pause(ticket, Box::new(|| self.run()))),
        }
        None
    }

    fn issue(&mut self) -> Attempt<Receipt> {
        let Self { group, parts, ledger, .. } = self;
        let _in_drivers = workers::enter_drivers();
        let _span = tracing::trace_span!("issue", device = %ledger.context.device()).entered();
        let attempt = persist_as_worker(|| {
            if let Some(parts) = parts {
                return parts.issue(group, ledger);
            }
            let mut buffers = Buffers::default();
            buffers.lock(group.accesses());
            try_issue(group, &mut buffers, ledger)
        });
        // A failure has no ticket, so what follows this command would not otherwise follow these.
        if let Err(Stall::Failed(_)) = attempt {
            group.after.iter().filter_map(|it| it.on.receipt()).for_each(|it| _ = it.wait());
        }
        attempt
    }

    fn finish(self, result: Result<Receipt>) {
        let Self { id, group, ledger, promise, .. } = self;
        let mut buffers = Buffers::default();
        buffers.lock(group.accesses());
        let receipt = result.unwrap_or_else(|error| {
            ledger.note_failure_on_host(&error);
            let receipt = Receipt::failed(error);
            buffers.spoil_outputs(&receipt.fate);
            receipt
        });
        buffers.release(id);
        drop(buffers);
        // Dropping a buffer may free memory, and dropping a task that never ran is the user's code,
        // which may wait for this very command.
        graph::hold(id);
        let in_drivers = workers::enter_drivers();
        shield(|| drop(group));
        drop(in_drivers);
        promise.get_or_init(|| receipt);
        ledger.held.lock().remove(&id);
    }
}
