//! A queue, as the scheduler knows it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::engine::Route;
use super::graph::{self, NodeId};
use super::ticket::{KERNEL_LANES, SharedFrontier, Stamp};
use super::{Context, Progress};
use crate::{Error, Result};

/// A queue's properties, and what its next `wait` waits for and reports.
pub(crate) struct Ledger {
    pub(crate) context: &'static Context,
    pub(crate) is_timed: bool,
    /// The latest command, if the queue is in order.
    pub(super) latest: Option<Mutex<Option<Progress>>>,
    /// Its commands that are still in the graph.
    pub(super) held: Mutex<BTreeSet<NodeId>>,
    issued: SharedFrontier,
    /// The lane of its last kernel.
    lane: AtomicUsize,
    /// With the number of the work that it followed on the device.
    first_failure: Mutex<Option<(u64, Error)>>,
}

impl Ledger {
    pub(crate) fn new(context: &'static Context, is_in_order: bool, is_timed: bool) -> Self {
        Self {
            context,
            is_timed,
            latest: is_in_order.then(Mutex::default),
            held: Mutex::default(),
            issued: SharedFrontier::default(),
            lane: AtomicUsize::new(0),
            first_failure: Mutex::new(None),
        }
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.latest.is_some()
    }

    #[inline]
    pub(super) fn route(&self) -> Route {
        Route::Near(self.lane.load(Ordering::Relaxed))
    }

    /// Call this under the device's lock.
    #[inline]
    pub(super) fn note_issued(&self, stamp: Stamp) {
        self.issued.advance(stamp);
        if stamp.lane < KERNEL_LANES {
            self.lane.store(stamp.lane, Ordering::Relaxed);
        }
    }

    pub(super) fn note_failure(&self, number: u64, error: &Error) {
        let mut first = self.first_failure.lock();
        if first.as_ref().is_none_or(|&(earliest, _)| number < earliest) {
            *first = Some((number, error.clone()));
        }
    }

    /// Notes the failure of a command that never reached the device.
    pub(super) fn note_failure_on_host(&self, error: &Error) {
        let latest = self.issued.get().0.into_iter().max();
        self.note_failure(latest.unwrap_or(0) + 1, error);
    }

    /// Waits for the commands so far, and gives the first failure since the last call.
    pub(crate) fn settle(&self) -> Result<()> {
        let held: Vec<_> = self.held.lock().iter().copied().collect();
        graph::wait_for(&held)?;
        self.context.wait_for_all(&self.issued.get())?;
        self.context.pool.tidy(self.context);
        self.first_failure.lock().take().map_or(Ok(()), |(_, error)| Err(error))
    }
}
