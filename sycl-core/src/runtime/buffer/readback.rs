//! Decides whether a read on the host can be a [`Readback`].

use std::ops::Range;

use super::access::AccessMode;
use super::segment::HostState;
use super::storage::LockedStorage;
use crate::runtime::base::VectorClock;
use crate::runtime::device::{Outcomes, Readback, SyncPoint};

impl LockedStorage<'_> {
    /// Enqueues a download of `range`, if that is small and one stream is still writing it. Otherwise,
    /// and after any error, [`read`](Self::read) does the work and reports the cause.
    ///
    /// # Safety
    /// No graph node blocks the read, and the caller calls [`Readback::finish`].
    pub(crate) unsafe fn start_readback(&mut self, range: &Range<usize>) -> Option<Readback> {
        if !(1..=Readback::MAX_BYTES).contains(&range.len()) {
            return None;
        }
        let mut replicas = self.storage.replicas().enumerate();
        let (replica, memory) = replicas.find(|&(replica, _)| self.is_current(replica, range))?;
        let context = memory.context;
        let (mut writes, mut outcomes) = (VectorClock::default(), Outcomes::default());
        let mut is_on_host = memory.on_host().is_some();
        self.state.segments.visit(range, |_, segment| {
            is_on_host |= segment.on_host != HostState::Stale;
            writes.include(segment.replicas[replica].written);
            segment.failed_writes.iter().for_each(|write| outcomes.add(&write.outcome));
        });
        let mut unfinished = writes.indices().filter(|&index| !context.retired().contains(index));
        let (Some(index), None) = (unfinished.next(), unfinished.next()) else { return None };
        let is_earlier = |it: SyncPoint| {
            it.context.is(context)
                && it.index.stream == index.stream
                && it.index.number <= index.number
        };
        if is_on_host
            || context.driver().is_lost()
            || !outcomes.0.iter().filter_map(|outcome| outcome.pending()).all(is_earlier)
        {
            return None;
        }
        let written = SyncPoint { context, index };
        // SAFETY: the conditions are checked above, and the use is recorded below.
        let readback = unsafe { Readback::start(memory, range, written, outcomes) }.ok()??;
        let index = readback.sync_point.index;
        self.update(range, |segment| segment.replicas[replica].record_use(AccessMode::Read, index));
        Some(readback)
    }
}
