//! Whether work has failed, once that is known.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::sync_point::{Attempt, Stall, Ticket};
use crate::error::{Error, Result};

/// Whether one launch, replay or host task failed.
pub(crate) struct Outcome {
    /// The work whose retirement decides it, if it was ever pending.
    pub(crate) ticket: Option<Ticket>,
    /// Where launches on that device can watch it while it is pending; zero if they cannot.
    pub(crate) slot: u16,
    pub(crate) verdict: OnceLock<Result<()>>,
}

impl Outcome {
    pub(crate) fn failed(error: Error) -> Arc<Self> {
        Arc::new(Self { ticket: None, slot: 0, verdict: OnceLock::from(Err(error)) })
    }

    /// The work that will decide it, if it is undecided.
    #[inline]
    pub(crate) fn pending(&self) -> Option<Ticket> {
        self.ticket.filter(|_| self.verdict.get().is_none())
    }

    #[inline]
    pub(crate) fn has_succeeded(&self) -> bool {
        matches!(self.verdict.get(), Some(Ok(())))
    }

    /// The error, if it is known to have failed.
    #[inline]
    pub(crate) fn error(&self) -> Option<&Error> {
        self.verdict.get()?.as_ref().err()
    }

    /// The verdict, or a stall until there is one.
    pub(crate) fn require(&self) -> Attempt<()> {
        match self.pending() {
            Some(ticket) => Err(Stall::Behind(ticket)),
            None => self.error().map_or(Ok(()), |error| Err(error.clone().into())),
        }
    }
}

/// The outcomes that decide whether something is good: it fails if any of them does.
#[derive(Clone, Default)]
pub(crate) struct Fate(pub(crate) SmallVec<[Arc<Outcome>; 2]>);

impl Fate {
    pub(crate) fn failed(error: Error) -> Self {
        Self::of(Some(Outcome::failed(error)))
    }

    #[inline]
    pub(crate) fn of(outcome: Option<Arc<Outcome>>) -> Self {
        let mut fate = Self::default();
        if let Some(outcome) = outcome {
            fate.0.push(outcome);
        }
        fate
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

    /// Keeps one outcome that has failed, and says so, or else those that are pending. A verdict frees
    /// its slot, so they can be watched only while their device stays locked.
    #[inline]
    pub(crate) fn settle(&mut self) -> bool {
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
