//! Places in a device's work.
//!
//! A device runs its work on a few *lanes*, each an in-order stream. Work is numbered as it is enqueued,
//! by one count for all the lanes.

use std::array;
use std::sync::atomic::{AtomicU64, Ordering};

/// The most lanes that run kernels. They come first.
pub(crate) const KERNEL_LANES: usize = 4;
/// The lane of large copies from pinned memory.
pub(crate) const INBOUND_LANE: usize = KERNEL_LANES;
/// The lane of large copies to pinned memory.
pub(crate) const OUTBOUND_LANE: usize = KERNEL_LANES + 1;
pub(crate) const LANES: usize = KERNEL_LANES + 2;

/// A piece of work on some device. The default stands for none, and is always done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) lane: usize,
    pub(crate) number: u64,
}

/// The work on each lane up to a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Frontier(pub(crate) [u64; LANES]);

impl Frontier {
    #[inline]
    pub(crate) fn of(stamp: Stamp) -> Self {
        Self(array::from_fn(|lane| if lane == stamp.lane { stamp.number } else { 0 }))
    }

    #[inline]
    pub(crate) fn has(&self, stamp: Stamp) -> bool {
        stamp.number <= self.0[stamp.lane]
    }

    #[inline]
    pub(crate) fn include(&mut self, stamp: Stamp) {
        self.0[stamp.lane] = self.0[stamp.lane].max(stamp.number);
    }

    #[inline]
    pub(crate) fn merge(&mut self, other: &Self) {
        self.0 = array::from_fn(|lane| self.0[lane].max(other.0[lane]));
    }

    /// The last work of each lane.
    #[inline]
    pub(crate) fn stamps(self) -> impl Iterator<Item = Stamp> {
        (0..LANES).map(move |lane| Stamp { lane, number: self.0[lane] })
    }
}

/// A frontier that is written under its device's lock, so that it only grows, and read without.
#[derive(Default)]
pub(crate) struct SharedFrontier([AtomicU64; LANES]);

impl SharedFrontier {
    #[inline]
    pub(crate) fn has(&self, stamp: Stamp) -> bool {
        stamp.number <= self.0[stamp.lane].load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn advance(&self, stamp: Stamp) {
        self.0[stamp.lane].store(stamp.number, Ordering::Release);
    }

    pub(crate) fn has_all(&self, work: &Frontier) -> bool {
        work.stamps().all(|stamp| self.has(stamp))
    }

    pub(crate) fn get(&self) -> Frontier {
        Frontier(self.0.each_ref().map(|number| number.load(Ordering::Acquire)))
    }
}
