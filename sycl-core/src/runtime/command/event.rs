//! The state behind an `Event`: waiting for a command, polling it, and reading its result and time.

use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use sycl_hal::Marker;

use crate::error::{Error, Result, error};
use crate::runtime::base::CALLBACK_THREADS;
use crate::runtime::device::{Outcomes, SyncPoint, callbacks};
use crate::runtime::graph::{self, NodeId};

#[derive(Clone)]
pub(crate) enum EventState {
    /// It went to its device during `submit`.
    Issued(Completion),
    /// It was deferred in the graph. Its completion is set before its node is removed.
    Deferred(NodeId, Arc<OnceLock<Completion>>),
    /// It went into a recording, and so never runs by itself.
    Recorded,
}

/// How to wait for a command that is on its device or has ended, and where to find its result.
#[derive(Clone, Default)]
pub(crate) struct Completion {
    /// `None` if it never reached a device, as for a host task.
    pub(crate) sync_point: Option<SyncPoint>,
    pub(crate) outcomes: Outcomes,
    /// Only on a queue made for profiling.
    pub(crate) timing: Option<Arc<Timing>>,
}

pub(crate) enum Timing {
    /// The markers before and after the command.
    Device([Arc<dyn Marker>; 2]),
    Host(Duration),
}

/// Holds a future's latest waker, once a callback has been registered to wake it.
#[derive(Default)]
pub(crate) struct WakerSlot(Option<Arc<Mutex<Waker>>>);

impl Completion {
    pub(crate) fn failed(error: Error) -> Self {
        Self { outcomes: Outcomes::failed(error), ..Self::default() }
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.sync_point.map_or(Ok(()), SyncPoint::wait)
    }

    /// The result of a command that has ended.
    pub(crate) fn result(&self) -> Result<()> {
        self.outcomes.error().cloned().map_or(Ok(()), Err)
    }
}

impl EventState {
    pub(crate) fn is_recorded(&self) -> bool {
        matches!(self, Self::Recorded)
    }

    #[inline]
    pub(crate) fn completion(&self) -> Option<&Completion> {
        match self {
            Self::Issued(completion) => Some(completion),
            Self::Deferred(_, completion) => completion.get(),
            Self::Recorded => None,
        }
    }

    /// Its graph node, while it is deferred.
    #[inline]
    pub(crate) fn node(&self) -> Option<NodeId> {
        match self {
            Self::Deferred(id, completion) if completion.get().is_none() => Some(*id),
            _ => None,
        }
    }

    fn final_completion(&self) -> Result<&Completion> {
        self.completion().ok_or_else(|| {
            error!(
                Unsupported,
                "a recorded command runs only in a replay: wait for the replay's event"
            )
        })
    }

    pub(crate) fn wait(&self) -> Result<()> {
        graph::wait_for(self.node().as_slice())?;
        let completion = self.final_completion()?;
        completion.wait()?;
        completion.result()
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub(crate) fn is_over(&self) -> bool {
        let is_running =
            |sync_point: SyncPoint| matches!(sync_point.context.poll(sync_point.index), Ok(false));
        self.node().is_none()
            && !self.completion().and_then(|it| it.sync_point).is_some_and(is_running)
    }

    pub(crate) fn poll(&self, waker: &Waker, waker_slot: &mut WakerSlot) -> Poll<Result<()>> {
        if let Some(node) = self.node()
            && graph::wake_after(node, waker)?
        {
            return Poll::Pending;
        }
        let completion = self.final_completion()?;
        // The callback runs only after retirement, so it finds this waker or else the poll
        // succeeds.
        waker_slot.0.iter().for_each(|known| known.lock().clone_from(waker));
        match completion.sync_point {
            Some(sync_point) if !sync_point.context.poll(sync_point.index)? => {
                if waker_slot.0.is_none() {
                    CALLBACK_THREADS.prepare()?;
                    let waker =
                        Arc::clone(waker_slot.0.insert(Arc::new(Mutex::new(waker.clone()))));
                    callbacks::add_waker(sync_point, Box::new(move || wake(&waker)));
                }
                Poll::Pending
            }
            _ => Poll::Ready(completion.result()),
        }
    }

    pub(crate) fn elapsed(&self) -> Result<Duration> {
        self.wait()?;
        let Completion { sync_point, timing, .. } = self.final_completion()?;
        match (timing.as_deref(), sync_point) {
            (Some(Timing::Host(duration)), _) => Ok(*duration),
            (Some(Timing::Device([start, end])), Some(sync_point)) => end
                .elapsed_since(&**start)
                .map_err(sync_point.context.driver().error_during("timing a command")),
            _ => Err(error!(Unsupported, "only a queue from `Queue::profiling` times commands")),
        }
    }
}

/// A waker may poll at once, so the lock is released first.
fn wake(waker: &Mutex<Waker>) {
    let waker = waker.lock().clone();
    waker.wake();
}
