//! Results of work that may still be in flight, by which failure passes from a command to its
//! dependents.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::sync_point::{Stall, StallResult, SyncPoint};
use crate::error::{Error, Result};

/// The result of one launch, replay or host task, which is *pending* until its submission is
/// retired.
pub(crate) struct Outcome {
    /// The submission whose retirement decides it. `None` if it was never pending.
    pub(crate) sync_point: Option<SyncPoint>,
    /// The status slot through which later launches on the device see it while it is pending, or
    /// zero.
    pub(crate) slot: u16,
    pub(crate) result: OnceLock<Result<()>>,
}

impl Outcome {
    pub(crate) fn failed(error: Error) -> Arc<Self> {
        Arc::new(Self { sync_point: None, slot: 0, result: OnceLock::from(Err(error)) })
    }

    /// The submission that will decide it, if it is pending.
    #[inline]
    pub(crate) fn pending(&self) -> Option<SyncPoint> {
        self.sync_point.filter(|_| self.result.get().is_none())
    }

    #[inline]
    pub(crate) fn has_succeeded(&self) -> bool {
        matches!(self.result.get(), Some(Ok(())))
    }

    /// The error, if it is known to have failed.
    #[inline]
    pub(crate) fn error(&self) -> Option<&Error> {
        self.result.get()?.as_ref().err()
    }

    /// The result, or a stall while it is pending.
    pub(crate) fn try_result(&self) -> StallResult<()> {
        match self.pending() {
            Some(sync_point) => Err(Stall::WouldBlock(sync_point)),
            None => self.error().map_or(Ok(()), |error| Err(error.clone().into())),
        }
    }
}

/// The outcomes that a command or a range depends on. It has failed if any of them has.
#[derive(Clone, Default)]
pub(crate) struct Outcomes(pub(crate) SmallVec<[Arc<Outcome>; 2]>);

impl Outcomes {
    pub(crate) fn failed(error: Error) -> Self {
        Self::of(Some(Outcome::failed(error)))
    }

    #[inline]
    pub(crate) fn of(outcome: Option<Arc<Outcome>>) -> Self {
        let mut outcomes = Self::default();
        if let Some(outcome) = outcome {
            outcomes.0.push(outcome);
        }
        outcomes
    }

    pub(crate) fn add(&mut self, outcome: &Arc<Outcome>) {
        if !outcome.has_succeeded() && !self.0.iter().any(|known| Arc::ptr_eq(known, outcome)) {
            self.0.push(Arc::clone(outcome));
        }
    }

    /// The first failure that is known.
    #[inline]
    pub(crate) fn error(&self) -> Option<&Error> {
        self.0.iter().find_map(|outcome| outcome.error())
    }

    /// If one has failed, keeps only that and returns true. Otherwise keeps only the pending ones.
    /// Retirement frees their slots, so those stay valid only while the device lock is held.
    #[inline]
    pub(crate) fn prune(&mut self) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let failed = self.0.iter().position(|outcome| outcome.error().is_some());
        match failed {
            Some(index) => *self = Self::of(Some(self.0.swap_remove(index))),
            None => self.0.retain(|outcome| !outcome.has_succeeded()),
        }
        failed.is_some()
    }
}

/// The earliest failure among a queue's commands since its last `wait`, with its submission number.
#[derive(Default)]
pub(crate) struct FirstFailure(Mutex<Option<(u64, Error)>>);

impl FirstFailure {
    pub(crate) fn record(&self, number: u64, error: &Error) {
        let mut first = self.0.lock();
        if first.as_ref().is_none_or(|&(earliest, _)| number < earliest) {
            *first = Some((number, error.clone()));
        }
    }

    pub(crate) fn take(&self) -> Result<()> {
        self.0.lock().take().map_or(Ok(()), |(_, error)| Err(error))
    }
}
