//! The state of one byte range of a buffer: which copies are current, which submissions use them,
//! and which writes to it have failed.

use std::sync::Arc;

use smallvec::SmallVec;

use super::access::{Access, AccessMode};
use crate::runtime::base::{AtomicVectorClock, StridedRange, SubmissionIndex, VectorClock};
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
    /// The contents are still those of the slice that the buffer was made over.
    Borrowed,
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
/// bytes clears it.
#[derive(Clone)]
pub(crate) struct FailedWrite {
    pub(crate) outcome: Arc<Outcome>,
    bytes: StridedRange,
    /// Whether the bytes are [initialised](Segment::is_initialised) even if it fails.
    is_initialised: bool,
}

impl FailedWrite {
    /// Whether `access`, whose range has some of this write's, also uses some of its bytes.
    #[inline]
    fn reaches(&self, access: &Access) -> bool {
        !self.bytes.has_gaps() && access.strided.is_none()
            || self.bytes.common_len(&access.bytes()) != 0
    }

    #[inline]
    fn is_covered_by(&self, access: &Access) -> bool {
        self.bytes.common_len(&access.bytes()) == self.bytes.len()
    }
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

    /// The outcomes that decide whether the bytes of `access` in this segment are good.
    #[inline]
    pub(crate) fn outcomes_for(&self, access: &Access) -> impl Iterator<Item = &Arc<Outcome>> {
        self.failed_writes.iter().filter(|write| write.reaches(access)).map(|write| &write.outcome)
    }

    /// Those of them whose failure would leave bytes of another buffer.
    pub(crate) fn uninitialised_outcomes_for(
        &self,
        access: &Access,
    ) -> impl Iterator<Item = &Arc<Outcome>> {
        let writes = self.failed_writes.iter().filter(|write| !write.is_initialised);
        writes.filter(|write| write.reaches(access)).map(|write| &write.outcome)
    }

    /// Records that the last write to a replica may bring such bytes with it, if it fails.
    pub(crate) fn mark_uninitialised(&mut self, replica: usize) {
        self.replicas[replica].is_initialised = false;
        self.failed_writes.iter_mut().for_each(|write| write.is_initialised = false);
    }

    /// Records the `outcomes` of a write. If it also reads, they include the old ones of its bytes.
    #[inline]
    pub(crate) fn track_failures(&mut self, access: &Access, outcomes: &Outcomes) {
        let is_initialised = match access.strided {
            _ if outcomes.0.is_empty() => true,
            Some(_) => self.uninitialised_outcomes_for(access).all(|it| it.has_succeeded()),
            None => self.replicas.iter().all(|it| it.is_initialised || !it.is_current),
        };
        if !self.failed_writes.is_empty() {
            let survives = |old: &mut FailedWrite| {
                let is_inherited =
                    access.mode.reads() && access.strided.is_none() && old.reaches(access);
                !is_inherited && !old.outcome.has_succeeded() && !old.is_covered_by(access)
            };
            self.failed_writes.retain(survives);
        }
        for outcome in &outcomes.0 {
            self.failed_writes.push(FailedWrite {
                outcome: Arc::clone(outcome),
                bytes: access.bytes(),
                is_initialised,
            });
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
        ) -> impl Iterator<Item = (*const Outcome, &StridedRange)> {
            let writes =
                segment.failed_writes.iter().filter(|write| !write.outcome.has_succeeded());
            writes.map(|write| (Arc::as_ptr(&write.outcome), &write.bytes))
        }
        let mut replicas = self.replicas.iter().zip(&other.replicas).zip(retired);
        self.on_host == other.on_host
            && replicas.all(|((a, b), retired)| a.can_merge(b, retired))
            && not_succeeded(self).eq(not_succeeded(other))
            && (0..self.replicas.len())
                .all(|it| self.is_initialised(it) == other.is_initialised(it))
    }
}
