//! The state of one byte range of a buffer: which copies are current, which submissions use them,
//! and which writes to it have failed.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::access::AccessMode;
use crate::runtime::base::{AtomicVectorClock, SubmissionIndex, VectorClock};
use crate::runtime::device::{Outcome, Outcomes};

/// The state of a range throughout which it is the same.
#[derive(Clone)]
pub(crate) struct Segment {
    pub(crate) on_host: HostState,
    /// One for each of the buffer's replicas, in their order.
    pub(crate) replicas: SmallVec<[ReplicaState; 1]>,
    pub(crate) failed_writes: SmallVec<[FailedWrite; 1]>,
}

/// The state of a segment in the host's copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HostState {
    Stale,
    /// The contents are still the pattern that the buffer was made with.
    Pattern,
    Current,
}

/// The state of a segment in one device's copy.
#[derive(Clone, Copy)]
pub(crate) struct ReplicaState {
    pub(crate) is_current: bool,
    /// Whether it was [initialised](Segment::is_initialised) before the last write, or cleared since.
    pub(crate) is_initialised: bool,
    /// The last write, which a read must wait for.
    pub(crate) written: SubmissionIndex,
    /// The last write and the reads since, which a write must wait for.
    pub(crate) used: VectorClock,
}

/// A write that has failed, or is in flight and still may. Only a write that covers all of its
/// range clears it.
#[derive(Clone)]
pub(crate) struct FailedWrite {
    pub(crate) outcome: Arc<Outcome>,
    range: Range<usize>,
}

impl ReplicaState {
    #[inline]
    pub(crate) fn record_use(&mut self, mode: AccessMode, index: SubmissionIndex) {
        if mode.writes() {
            (self.written, self.used) = (index, VectorClock::of(index));
        } else {
            self.used.include(index);
        }
    }

    fn can_merge(&self, other: &Self, retired: &AtomicVectorClock) -> bool {
        let same = |a, b| a == b || retired.contains(a) && retired.contains(b);
        self.is_current == other.is_current
            && same(self.written, other.written)
            && self.used.indices().zip(other.used.indices()).all(|(a, b)| same(a, b))
    }
}

impl Segment {
    pub(crate) fn new(on_host: HostState) -> Self {
        Self { on_host, replicas: SmallVec::new(), failed_writes: SmallVec::new() }
    }

    /// Whether a replica is certain to hold no bytes left by the driver or by another buffer. A
    /// failed write may have left such bytes in place, so only contents known to be good count.
    #[inline]
    pub(crate) fn is_initialised(&self, replica: usize) -> bool {
        let here = &self.replicas[replica];
        here.is_initialised
            || here.is_current
                && self.failed_writes.iter().all(|write| write.outcome.has_succeeded())
    }

    /// Records a write to one replica, or for `None` to the host's copy. All other copies become
    /// stale.
    #[inline]
    pub(crate) fn invalidate_others(&mut self, written: Option<usize>) {
        self.on_host = if written.is_some() { HostState::Stale } else { HostState::Current };
        for replica in 0..self.replicas.len() {
            self.replicas[replica].is_initialised = self.is_initialised(replica);
            self.replicas[replica].is_current = Some(replica) == written;
        }
    }

    pub(crate) fn forget_contents(&mut self) {
        self.invalidate_others(None);
        self.on_host = HostState::Stale;
    }

    /// Records the `outcomes` of a write to `range`. If `mode` also reads, they include the old
    /// ones.
    #[inline]
    pub(crate) fn track_failures(
        &mut self,
        range: &Range<usize>,
        mode: AccessMode,
        outcomes: &Outcomes,
    ) {
        if !self.failed_writes.is_empty() {
            let survives = |old: &mut FailedWrite| {
                let is_covered = range.start <= old.range.start && old.range.end <= range.end;
                !mode.reads() && !is_covered && !old.outcome.has_succeeded()
            };
            self.failed_writes.retain(survives);
        }
        for outcome in &outcomes.0 {
            self.failed_writes
                .push(FailedWrite { outcome: Arc::clone(outcome), range: range.clone() });
        }
    }

    /// Whether two segments differ only in retired submissions. `retired` yields the clock of each
    /// replica's device.
    pub(super) fn can_merge<'a>(
        &self,
        other: &Self,
        retired: impl Iterator<Item = &'a AtomicVectorClock>,
    ) -> bool {
        fn not_succeeded(
            segment: &Segment,
        ) -> impl Iterator<Item = (*const Outcome, &Range<usize>)> {
            let writes =
                segment.failed_writes.iter().filter(|write| !write.outcome.has_succeeded());
            writes.map(|write| (Arc::as_ptr(&write.outcome), &write.range))
        }
        let mut replicas = self.replicas.iter().zip(&other.replicas).zip(retired);
        self.on_host == other.on_host
            && replicas.all(|((a, b), retired)| a.can_merge(b, retired))
            && not_succeeded(self).eq(not_succeeded(other))
            && (0..self.replicas.len())
                .all(|it| self.is_initialised(it) == other.is_initialised(it))
    }
}
