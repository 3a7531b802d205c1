//! A queue, as the scheduler knows it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::event::Progress;
use crate::error::{Error, Result};
use crate::runtime::base::{KERNEL_LANES, SharedFrontier, Stamp};
use crate::runtime::device::{Context, FirstFailure, Route};
use crate::runtime::graph::{self, NodeId};
use crate::runtime::kernel::Programs;

/// A queue's properties, and what its next `wait` waits for and reports.
pub(crate) struct Ledger {
    pub(crate) context: &'static Context,
    pub(crate) programs: &'static Programs,
    pub(crate) is_timed: bool,
    /// The latest command, if the queue is in order.
    pub(crate) latest: Option<Mutex<Option<Progress>>>,
    /// Its commands that are still in the graph.
    pub(crate) held: Mutex<BTreeSet<NodeId>>,
    issued: SharedFrontier,
    /// The lane of its last kernel.
    lane: AtomicUsize,
    pub(crate) first_failure: Arc<FirstFailure>,
}

impl Ledger {
    /// An out-of-order queue that does not time its commands.
    pub(crate) fn new(context: &'static Context, programs: &'static Programs) -> Self {
        Self {
            context,
            programs,
            is_timed: false,
            latest: None,
            held: Mutex::default(),
            issued: SharedFrontier::default(),
            lane: AtomicUsize::new(0),
            first_failure: Arc::default(),
        }
    }

    /// A new queue on the same device.
    pub(crate) fn sibling(&self, is_in_order: bool, is_timed: bool) -> Arc<Self> {
        let latest = is_in_order.then(Mutex::default);
        Arc::new(Self { is_timed, latest, ..Self::new(self.context, self.programs) })
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.latest.is_some()
    }

    #[inline]
    pub(crate) fn route(&self) -> Route {
        Route::Near(self.lane.load(Ordering::Relaxed))
    }

    /// Call this under the device's lock.
    #[inline]
    pub(crate) fn note_issued(&self, stamp: Stamp) {
        self.issued.advance(stamp);
        if stamp.lane < KERNEL_LANES {
            self.lane.store(stamp.lane, Ordering::Relaxed);
        }
    }

    /// Notes the failure of a command that never reached the device.
    pub(crate) fn note_failure_on_host(&self, error: &Error) {
        let latest = self.issued.get().0.into_iter().max();
        self.first_failure.record(latest.unwrap_or(0) + 1, error);
    }

    /// Waits for the commands so far, and gives the first failure since the last call.
    pub(crate) fn settle(&self) -> Result<()> {
        let held: Vec<_> = self.held.lock().iter().copied().collect();
        graph::wait_for(&held)?;
        self.context.wait_for_all(&self.issued.get())?;
        self.context.collect_garbage();
        self.first_failure.take()
    }
}
