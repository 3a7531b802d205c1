//! The state behind a `Queue`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::event::EventState;
use crate::error::{Error, Result};
use crate::runtime::base::{AtomicVectorClock, KERNEL_STREAMS, SubmissionIndex};
use crate::runtime::device::{Context, FirstFailure, StreamHint};
use crate::runtime::graph::{self, NodeId};
use crate::runtime::kernel::KernelCache;

/// A queue's properties, and what its next `wait` waits for and reports.
pub(crate) struct QueueState {
    pub(crate) context: &'static Context,
    pub(crate) kernels: &'static KernelCache,
    pub(crate) is_timed: bool,
    /// `Some` for an in-order queue, holding its latest command.
    pub(crate) latest: Option<Mutex<Option<EventState>>>,
    /// Its commands that are deferred in the graph.
    pub(crate) deferred: Mutex<BTreeSet<NodeId>>,
    /// Its submissions so far.
    issued: AtomicVectorClock,
    /// The stream of its last kernel.
    stream: AtomicUsize,
    pub(crate) first_failure: Arc<FirstFailure>,
}

impl QueueState {
    /// An out-of-order queue that does not time its commands.
    pub(crate) fn new(context: &'static Context, kernels: &'static KernelCache) -> Self {
        Self {
            context,
            kernels,
            is_timed: false,
            latest: None,
            deferred: Mutex::default(),
            issued: AtomicVectorClock::default(),
            stream: AtomicUsize::new(0),
            first_failure: Arc::default(),
        }
    }

    /// A new queue on the same device.
    pub(crate) fn sibling(&self, is_in_order: bool, is_timed: bool) -> Arc<Self> {
        let latest = is_in_order.then(Mutex::default);
        Arc::new(Self { is_timed, latest, ..Self::new(self.context, self.kernels) })
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.latest.is_some()
    }

    #[inline]
    pub(crate) fn stream_hint(&self) -> StreamHint {
        StreamHint::Prefer(self.stream.load(Ordering::Relaxed))
    }

    /// Call this with the device lock held.
    #[inline]
    pub(crate) fn record_issued(&self, index: SubmissionIndex) {
        self.issued.advance(index);
        if index.stream < KERNEL_STREAMS {
            self.stream.store(index.stream, Ordering::Relaxed);
        }
    }

    /// Records the failure of a command that never reached the device.
    pub(crate) fn record_host_failure(&self, error: &Error) {
        let latest = self.issued.get().0.into_iter().max();
        self.first_failure.record(latest.unwrap_or(0) + 1, error);
    }

    /// Waits for the commands so far, and returns the first failure since the last call.
    pub(crate) fn wait(&self) -> Result<()> {
        let deferred: Vec<_> = self.deferred.lock().iter().copied().collect();
        graph::wait_for(&deferred)?;
        self.context.wait_for_all(&self.issued.get())?;
        self.context.collect_garbage();
        self.first_failure.take()
    }
}
