//! What has become of a submitted command.

use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use sycl_hal::Marker;

use crate::error::{Error, Result, error};
use crate::runtime::base::WATCHERS;
use crate::runtime::device::{Fate, Ticket, callbacks};
use crate::runtime::graph::{self, NodeId};

#[derive(Clone)]
pub(crate) struct Progress(pub(crate) Stage);

#[derive(Clone)]
pub(crate) enum Stage {
    Issued(Receipt),
    /// It went to the graph, and has a receipt by the time it leaves.
    Held(NodeId, Arc<OnceLock<Receipt>>),
    /// It went into a recording, and so never runs by itself.
    Recorded,
}

/// A command that is on its device, or over.
#[derive(Clone, Default)]
pub(crate) struct Receipt {
    pub(crate) ticket: Option<Ticket>,
    pub(crate) fate: Fate,
    /// Only on a queue made for profiling.
    pub(crate) timing: Option<Arc<Timing>>,
}

pub(crate) enum Timing {
    /// The markers before and after the command.
    Device([Arc<dyn Marker>; 2]),
    Host(Duration),
}

/// The waker of a future for which a thread is watching a device.
#[derive(Default)]
pub(crate) struct Alarm(Option<Arc<Mutex<Waker>>>);

impl Receipt {
    pub(crate) fn failed(error: Error) -> Self {
        Self { fate: Fate::failed(error), ..Self::default() }
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.ticket.map_or(Ok(()), Ticket::wait)
    }

    /// The verdict on a command that is over.
    pub(crate) fn verdict(&self) -> Result<()> {
        self.fate.error().cloned().map_or(Ok(()), Err)
    }
}

impl Progress {
    pub(crate) fn is_recorded(&self) -> bool {
        matches!(self.0, Stage::Recorded)
    }

    #[inline]
    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        match &self.0 {
            Stage::Issued(receipt) => Some(receipt),
            Stage::Held(_, receipt) => receipt.get(),
            Stage::Recorded => None,
        }
    }

    /// Its node, while it has no receipt.
    #[inline]
    pub(crate) fn node(&self) -> Option<NodeId> {
        match &self.0 {
            Stage::Held(id, receipt) if receipt.get().is_none() => Some(*id),
            _ => None,
        }
    }

    fn final_receipt(&self) -> Result<&Receipt> {
        self.receipt().ok_or_else(|| {
            error!(
                Unsupported,
                "a recorded command runs only in a replay: wait for the replay's event"
            )
        })
    }

    pub(crate) fn wait(&self) -> Result<()> {
        graph::wait_for(self.node().as_slice())?;
        let receipt = self.final_receipt()?;
        receipt.wait()?;
        receipt.verdict()
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub(crate) fn is_over(&self) -> bool {
        let is_running = |ticket: Ticket| matches!(ticket.context.poll(ticket.stamp), Ok(false));
        self.node().is_none() && !self.receipt().and_then(|it| it.ticket).is_some_and(is_running)
    }

    pub(crate) fn poll(&self, waker: &Waker, alarm: &mut Alarm) -> Poll<Result<()>> {
        if let Some(node) = self.node()
            && graph::wake_after(node, waker)?
        {
            return Poll::Pending;
        }
        let receipt = self.final_receipt()?;
        // The watcher wakes only after the work is retired, so it finds this waker or the poll succeeds.
        alarm.0.iter().for_each(|known| known.lock().clone_from(waker));
        match receipt.ticket {
            Some(ticket) if !ticket.context.poll(ticket.stamp)? => {
                if alarm.0.is_none() {
                    WATCHERS.prepare()?;
                    let waker = Arc::clone(alarm.0.insert(Arc::new(Mutex::new(waker.clone()))));
                    callbacks::wake_after(ticket, Box::new(move || wake(&waker)));
                }
                Poll::Pending
            }
            _ => Poll::Ready(receipt.verdict()),
        }
    }

    pub(crate) fn elapsed(&self) -> Result<Duration> {
        self.wait()?;
        let Receipt { ticket, timing, .. } = self.final_receipt()?;
        match (timing.as_deref(), ticket) {
            (Some(Timing::Host(duration)), _) => Ok(*duration),
            (Some(Timing::Device([start, end])), Some(ticket)) => {
                end.since(&**start).map_err(ticket.context.driver().failed("timing a command"))
            }
            _ => Err(error!(Unsupported, "only a queue from `Queue::profiling` times commands")),
        }
    }
}

/// A waker may poll at once, so it is unlocked first.
fn wake(waker: &Mutex<Waker>) {
    let waker = waker.lock().clone();
    waker.wake();
}
