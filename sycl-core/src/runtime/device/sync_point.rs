//! Points that the host can wait for.

use super::context::Context;
use crate::error::{Error, Result};
use crate::runtime::base::{Stamp, WATCHERS, workers};

/// A piece of work, and its device.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub(crate) context: &'static Context,
    pub(crate) stamp: Stamp,
}

impl Ticket {
    /// Waits until the work is done, and its outcomes are known. This needs nothing of any host thread.
    pub(crate) fn wait(self) -> Result<()> {
        self.context.wait(self.stamp)
    }

    /// Stalls unless the work is known to be done.
    pub(crate) fn require(self) -> Attempt<()> {
        if self.context.retired().has(self.stamp) { Ok(()) } else { Err(Stall::Behind(self)) }
    }
}

/// The result of a step that never waits for a device, since it holds locks.
pub(crate) type Attempt<T> = Result<T, Stall>;

/// Why a step was not taken.
pub(crate) enum Stall {
    /// It can be tried again once this work is done.
    Behind(Ticket),
    Failed(Error),
}

impl From<Error> for Stall {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Tries `step` until it is taken or fails, and waits for what stalls it.
pub(crate) fn persist<T>(mut step: impl FnMut() -> Attempt<T>) -> Result<T> {
    // A wait that fails may show its device to be lost, so the step gets a chance to do without that.
    let mut failed: Vec<&Context> = Vec::new();
    loop {
        match step() {
            Ok(value) => return Ok(value),
            Err(Stall::Behind(ticket)) => match ticket.wait() {
                Ok(()) => {}
                Err(error) if failed.iter().any(|it| it.is(ticket.context)) => return Err(error),
                Err(_) => failed.push(ticket.context),
            },
            Err(Stall::Failed(error)) => return Err(error),
        }
    }
}

/// As [`persist`], but stalls rather than tie up a worker that other jobs may need. While there are
/// enough it does wait, which saves the job a change of threads.
pub(crate) fn persist_as_worker<T>(mut step: impl FnMut() -> Attempt<T>) -> Attempt<T> {
    let must_pause = |Ticket { context, stamp }| {
        workers::are_short()
            && matches!(context.poll(stamp), Ok(false))
            && WATCHERS.prepare().is_ok()
    };
    let taken = persist(|| match step() {
        Err(Stall::Behind(ticket)) if must_pause(ticket) => Ok(Err(Stall::Behind(ticket))),
        other => other.map(Ok),
    });
    taken?
}
