//! Submission indices, and vector clocks with one index for each stream.
//!
//! A device has a few in-order streams. A *submission* is a run of operations enqueued on one of
//! them, usually one command's. One counter numbers the submissions of all the device's streams.

use std::array;
use std::sync::atomic::{AtomicU64, Ordering};

/// The most streams that run kernels. They have the lowest indices.
pub(crate) const KERNEL_STREAMS: usize = 4;
/// The stream for large copies from pinned memory.
pub(crate) const UPLOAD_STREAM: usize = KERNEL_STREAMS;
/// The stream for large copies to pinned memory.
pub(crate) const DOWNLOAD_STREAM: usize = KERNEL_STREAMS + 1;
pub(crate) const STREAMS: usize = KERNEL_STREAMS + 2;

/// Identifies one submission of a device. The default is no submission, and always counts as
/// complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SubmissionIndex {
    pub(crate) stream: usize,
    pub(crate) number: u64,
}

/// A set of submissions: for each stream, all those up to a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct VectorClock(pub(crate) [u64; STREAMS]);

impl VectorClock {
    #[inline]
    pub(crate) fn of(index: SubmissionIndex) -> Self {
        Self(array::from_fn(|stream| if stream == index.stream { index.number } else { 0 }))
    }

    #[inline]
    pub(crate) fn contains(&self, index: SubmissionIndex) -> bool {
        index.number <= self.0[index.stream]
    }

    #[inline]
    pub(crate) fn include(&mut self, index: SubmissionIndex) {
        self.0[index.stream] = self.0[index.stream].max(index.number);
    }

    #[inline]
    pub(crate) fn merge(&mut self, other: &Self) {
        self.0 = array::from_fn(|stream| self.0[stream].max(other.0[stream]));
    }

    /// The last submission of each stream.
    #[inline]
    pub(crate) fn indices(self) -> impl Iterator<Item = SubmissionIndex> {
        (0..STREAMS).map(move |stream| SubmissionIndex { stream, number: self.0[stream] })
    }
}

/// A [`VectorClock`] that only grows. It is advanced under the device lock, and read without it.
#[derive(Default)]
pub(crate) struct AtomicVectorClock([AtomicU64; STREAMS]);

impl AtomicVectorClock {
    #[inline]
    pub(crate) fn contains(&self, index: SubmissionIndex) -> bool {
        index.number <= self.0[index.stream].load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn advance(&self, index: SubmissionIndex) {
        self.0[index.stream].store(index.number, Ordering::Release);
    }

    pub(crate) fn contains_all(&self, work: &VectorClock) -> bool {
        work.indices().all(|index| self.contains(index))
    }

    pub(crate) fn get(&self) -> VectorClock {
        VectorClock(self.0.each_ref().map(|number| number.load(Ordering::Acquire)))
    }
}
