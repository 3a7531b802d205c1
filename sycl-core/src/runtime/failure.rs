//! Whether work has failed, once that is known.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::ticket::{Attempt, Stall, Ticket};
use crate::{Error, Result};

/// Whether one launch, replay or host task failed.
pub(super) struct Outcome {
    /// The work whose retirement decides it, if it was ever pending.
    pub(super) ticket: Option<Ticket>,
    /// Where launches on that device can watch it while it is pending; zero if they cannot.
    pub(super) slot: u16,
    pub(super) verdict: OnceLock<Result<()>>,
}

impl Outcome {
    pub(super) fn failed(error: Error) -> Arc<Self> {
        Arc::new(Self { ticket: None, slot: 0, verdict: OnceLock::from(Err(error)) })
    }

    /// The work that will decide it, if it is undecided.
    #[inline]
    pub(super) fn pending(&self) -> Option<Ticket> {
        self.ticket.filter(|_| self.verdict.get().is_none())
    }

    #[inline]
    pub(super) fn has_succeeded(&self) -> bool {
        matches!(self.verdict.get(), Some(Ok(())))
    }

    /// The error, if it is known to have failed.
    #[inline]
    pub(super) fn error(&self) -> Option<&Error> {
        self.verdict.get()?.as_ref().err()
    }

    /// The verdict, or a stall until there is one.
    pub(super) fn require(&self) -> Attempt<()> {
        match self.pending() {
            Some(ticket) => Err(Stall::Behind(ticket)),
            None => self.error().map_or(Ok(()), |error| Err(error.clone().into())),
        }
    }
}

/// The outcomes that decide whether something is good: it fails if any of them does.
#[derive(Clone, Default)]
pub(super) struct Fate(pub(super) SmallVec<[Arc<Outcome>; 2]>);

impl Fate {
    pub(super) fn failed(error: Error) -> Self {
        Self::of(Some(Outcome::failed(error)))
    }

    #[inline]
    pub(super) fn of(outcome: Option<Arc<Outcome>>) -> Self {
        let mut fate = Self::default();
        if let Some(outcome) = outcome {
            fate.0.push(outcome);
        }
        fate
    }

    pub(super) fn add(&mut self, outcome: &Arc<Outcome>) {
        if !outcome.has_succeeded() && !self.0.iter().any(|known| Arc::ptr_eq(known, outcome)) {
            self.0.push(Arc::clone(outcome));
        }
    }

    /// The first failure that is known.
    #[inline]
    pub(super) fn error(&self) -> Option<&Error> {
        self.0.iter().find_map(|outcome| outcome.error())
    }

    /// Keeps one outcome that has failed, and says so, or else those that are pending. A verdict frees
    /// its slot, so they can be watched only while their device stays locked.
    #[inline]
    pub(super) fn settle(&mut self) -> bool {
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
