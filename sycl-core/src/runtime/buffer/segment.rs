//! What is known of a range of a buffer: where its contents are, who uses them, and whether they are good.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::access::Mode;
use crate::runtime::base::{Frontier, SharedFrontier, Stamp};
use crate::runtime::device::{Fate, Outcome};

#[derive(Clone)]
pub(crate) struct Segment {
    pub(crate) on_host: OnHost,
    /// One for each of the buffer's replicas, in their order.
    pub(crate) on_devices: SmallVec<[OnDevice; 1]>,
    pub(crate) taints: SmallVec<[Taint; 1]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnHost {
    Stale,
    /// The contents are still the pattern that the buffer was made with.
    Pattern,
    Current,
}

#[derive(Clone, Copy)]
pub(crate) struct OnDevice {
    pub(crate) is_current: bool,
    /// Whether it was [initialised](Segment::is_initialised) before the last write, or cleared since.
    pub(crate) is_initialised: bool,
    /// What a read must follow.
    pub(crate) written: Stamp,
    /// What a write must follow: that, and the reads since.
    pub(crate) used: Frontier,
}

/// A write that has failed, or still may. Only a write over all of its range removes it.
#[derive(Clone)]
pub(crate) struct Taint {
    pub(crate) outcome: Arc<Outcome>,
    range: Range<usize>,
}

impl OnDevice {
    #[inline]
    pub(crate) fn note(&mut self, mode: Mode, stamp: Stamp) {
        if mode.writes() {
            (self.written, self.used) = (stamp, Frontier::of(stamp));
        } else {
            self.used.include(stamp);
        }
    }

    fn is_like(&self, other: &Self, retired: &SharedFrontier) -> bool {
        let same = |a, b| a == b || retired.has(a) && retired.has(b);
        self.is_current == other.is_current
            && same(self.written, other.written)
            && self.used.stamps().zip(other.used.stamps()).all(|(a, b)| same(a, b))
    }
}

impl Segment {
    pub(crate) fn new(on_host: OnHost) -> Self {
        Self { on_host, on_devices: SmallVec::new(), taints: SmallVec::new() }
    }

    /// Whether a replica is sure to hold nothing that the driver or an earlier owner left in its memory.
    /// A write that fails may leave that as it was, so only contents that are known to be good count.
    #[inline]
    pub(crate) fn is_initialised(&self, replica: usize) -> bool {
        let here = &self.on_devices[replica];
        here.is_initialised
            || here.is_current && self.taints.iter().all(|taint| taint.outcome.has_succeeded())
    }

    /// Notes a write to one replica, or for `None` to the host's copy.
    #[inline]
    pub(crate) fn keep_only(&mut self, replica: Option<usize>) {
        self.on_host = if replica.is_some() { OnHost::Stale } else { OnHost::Current };
        for index in 0..self.on_devices.len() {
            self.on_devices[index].is_initialised = self.is_initialised(index);
            self.on_devices[index].is_current = Some(index) == replica;
        }
    }

    pub(crate) fn forget_contents(&mut self) {
        self.keep_only(None);
        self.on_host = OnHost::Stale;
    }

    /// Notes that a write of `range` has this `fate`. If it reads too, that includes the old one.
    #[inline]
    pub(crate) fn retaint(&mut self, range: &Range<usize>, mode: Mode, fate: &Fate) {
        if !self.taints.is_empty() {
            let survives = |old: &mut Taint| {
                let is_covered = range.start <= old.range.start && old.range.end <= range.end;
                !mode.reads() && !is_covered && !old.outcome.has_succeeded()
            };
            self.taints.retain(survives);
        }
        for outcome in &fate.0 {
            self.taints.push(Taint { outcome: Arc::clone(outcome), range: range.clone() });
        }
    }

    /// Whether they differ only in work that is over. `retired` has that of each replica's device.
    pub(crate) fn is_like<'a>(
        &self,
        other: &Self,
        retired: impl Iterator<Item = &'a SharedFrontier>,
    ) -> bool {
        fn open(segment: &Segment) -> impl Iterator<Item = (*const Outcome, &Range<usize>)> {
            let open = segment.taints.iter().filter(|taint| !taint.outcome.has_succeeded());
            open.map(|taint| (Arc::as_ptr(&taint.outcome), &taint.range))
        }
        let mut replicas = self.on_devices.iter().zip(&other.on_devices).zip(retired);
        self.on_host == other.on_host
            && replicas.all(|((a, b), retired)| a.is_like(b, retired))
            && open(self).eq(open(other))
            && (0..self.on_devices.len())
                .all(|it| self.is_initialised(it) == other.is_initialised(it))
    }
}
