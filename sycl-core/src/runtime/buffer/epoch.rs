//! Tells whether a buffer was made before a recording began.

use std::sync::atomic::{AtomicU64, Ordering};

/// The number of recordings begun so far. It is global, since several threads may add to one
/// recording.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch(u64);

static EPOCH: AtomicU64 = AtomicU64::new(0);

impl Epoch {
    #[inline]
    pub(crate) fn now() -> Self {
        Self(EPOCH.load(Ordering::Relaxed))
    }

    pub(crate) fn begin() -> Self {
        Self(EPOCH.fetch_add(1, Ordering::Relaxed) + 1)
    }
}
