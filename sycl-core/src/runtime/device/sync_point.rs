//! Waiting for a submission, and retrying operations that cannot wait because they hold locks.

use super::context::Context;
use crate::error::{Error, Result};
use crate::runtime::base::{CALLBACK_THREADS, SubmissionIndex, thread_pool};

/// A submission, and its device.
#[derive(Clone, Copy)]
pub(crate) struct SyncPoint {
    pub(crate) context: &'static Context,
    pub(crate) index: SubmissionIndex,
}

impl SyncPoint {
    /// Waits until the submission is retired. It is on its device, so this depends on no other host
    /// thread.
    pub(crate) fn wait(self) -> Result<()> {
        self.context.wait(self.index)
    }

    /// Stalls unless the submission is retired.
    pub(crate) fn require_done(self) -> StallResult<()> {
        if self.context.retired().contains(self.index) {
            Ok(())
        } else {
            Err(Stall::WouldBlock(self))
        }
    }
}

/// The result of an operation that holds locks, and so *stalls* rather than wait for a device.
pub(crate) type StallResult<T> = Result<T, Stall>;

/// Why an operation did not complete.
pub(crate) enum Stall {
    /// It can be retried once this submission is retired.
    WouldBlock(SyncPoint),
    Failed(Error),
}

impl From<Error> for Stall {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Calls `step` until it succeeds or fails, waiting each time for the submission that it stalls on.
pub(crate) fn retry<T>(mut step: impl FnMut() -> StallResult<T>) -> Result<T> {
    // A failed wait may mark its device as lost, so the step gets one more try, to avoid that
    // device.
    let mut failed: Vec<&Context> = Vec::new();
    loop {
        match step() {
            Ok(value) => return Ok(value),
            Err(Stall::WouldBlock(sync_point)) => match sync_point.wait() {
                Ok(()) => {}
                Err(error) if failed.iter().any(|it| it.is(sync_point.context)) => {
                    return Err(error);
                }
                Err(_) => failed.push(sync_point.context),
            },
            Err(Stall::Failed(error)) => return Err(error),
        }
    }
}

/// As [`retry`], on a pool's thread. If the pool is busy it returns the stall, so that the job can
/// be suspended. Otherwise it waits, which saves a thread switch.
pub(crate) fn retry_on_worker<T>(mut step: impl FnMut() -> StallResult<T>) -> StallResult<T> {
    let must_suspend = |SyncPoint { context, index }| {
        thread_pool::is_busy()
            && matches!(context.poll(index), Ok(false))
            && CALLBACK_THREADS.prepare().is_ok()
    };
    let taken = retry(|| match step() {
        Err(Stall::WouldBlock(sync_point)) if must_suspend(sync_point) => {
            Ok(Err(Stall::WouldBlock(sync_point)))
        }
        other => other.map(Ok),
    });
    taken?
}
