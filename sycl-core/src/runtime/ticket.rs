//! Places in a device's work.
//!
//! A device runs its work on a few *lanes*, each an in-order stream. Work is numbered as it is enqueued,
//! by one count for all the lanes.

use std::array;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Context;
use super::workers::{self, WATCHERS};
use crate::{Error, Result};

/// The most lanes that run kernels. They come first.
pub(super) const KERNEL_LANES: usize = 4;
/// The lane of large copies from pinned memory.
pub(super) const INBOUND_LANE: usize = KERNEL_LANES;
/// The lane of large copies to pinned memory.
pub(super) const OUTBOUND_LANE: usize = KERNEL_LANES + 1;
pub(super) const LANES: usize = KERNEL_LANES + 2;

/// A piece of work on some device. The default stands for none, and is always done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub(super) lane: usize,
    pub(super) number: u64,
}

/// The work on each lane up to a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Frontier(pub(super) [u64; LANES]);

impl Frontier {
    #[inline]
    pub(super) fn of(stamp: Stamp) -> Self {
        Self(array::from_fn(|lane| if lane == stamp.lane { stamp.number } else { 0 }))
    }

    #[inline]
    pub(super) fn has(&self, stamp: Stamp) -> bool {
        stamp.number <= self.0[stamp.lane]
    }

    #[inline]
    pub(super) fn include(&mut self, stamp: Stamp) {
        self.0[stamp.lane] = self.0[stamp.lane].max(stamp.number);
    }

    #[inline]
    pub(super) fn merge(&mut self, other: &Self) {
        self.0 = array::from_fn(|lane| self.0[lane].max(other.0[lane]));
    }

    /// The last work of each lane.
    #[inline]
    pub(super) fn stamps(self) -> impl Iterator<Item = Stamp> {
        (0..LANES).map(move |lane| Stamp { lane, number: self.0[lane] })
    }
}

/// A frontier that is written under its device's lock, so that it only grows, and read without.
#[derive(Default)]
pub(super) struct SharedFrontier([AtomicU64; LANES]);

impl SharedFrontier {
    #[inline]
    pub(super) fn has(&self, stamp: Stamp) -> bool {
        stamp.number <= self.0[stamp.lane].load(Ordering::Acquire)
    }

    #[inline]
    pub(super) fn advance(&self, stamp: Stamp) {
        self.0[stamp.lane].store(stamp.number, Ordering::Release);
    }

    pub(super) fn get(&self) -> Frontier {
        Frontier(self.0.each_ref().map(|number| number.load(Ordering::Acquire)))
    }
}

/// A piece of work, and its device.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub(super) context: &'static Context,
    pub(super) stamp: Stamp,
}

impl Ticket {
    /// Waits until the work is done, and its outcomes are known. This needs nothing of any host thread.
    pub(super) fn wait(self) -> Result<()> {
        self.context.wait(self.stamp)
    }

    /// Stalls unless the work is known to be done.
    pub(super) fn require(self) -> Attempt<()> {
        if self.context.retired.has(self.stamp) { Ok(()) } else { Err(Stall::Behind(self)) }
    }
}

/// The result of a step that never waits for a device, since it holds locks.
pub(super) type Attempt<T> = Result<T, Stall>;

/// Why a step was not taken.
pub(super) enum Stall {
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
pub(super) fn persist<T>(mut step: impl FnMut() -> Attempt<T>) -> Result<T> {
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
pub(super) fn persist_as_worker<T>(mut step: impl FnMut() -> Attempt<T>) -> Attempt<T> {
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
