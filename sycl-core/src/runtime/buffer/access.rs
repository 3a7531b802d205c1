//! One command's use of one range of a buffer.

use std::ops::Range;
use std::sync::Arc;

use super::storage::Storage;

/// A use of a byte range of a buffer. The range covers whole elements.
#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) storage: Arc<Storage>,
    pub(crate) range: Range<usize>,
    pub(crate) mode: AccessMode,
}

impl Access {
    /// The parts of the range whose old contents are not needed: it discards them, and none of
    /// `others` reads them.
    pub(crate) fn discarded(&self, others: &[Self]) -> Vec<Range<usize>> {
        let mut parts =
            Vec::from_iter((self.mode == AccessMode::Discard).then(|| self.range.clone()));
        let keeps =
            |other: &&Self| other.mode.reads() && Arc::ptr_eq(&other.storage, &self.storage);
        for Self { range: kept, .. } in others.iter().filter(keeps) {
            let around = |part: &Range<usize>| {
                [part.start..part.end.min(kept.start), part.start.max(kept.end)..part.end]
            };
            parts = parts.iter().flat_map(around).filter(|part| !part.is_empty()).collect();
        }
        parts
    }
}

/// How a command uses a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AccessMode {
    Read,
    /// Reads and writes, through any number of accessors.
    Write,
    /// As `Write`, but the old contents are not needed. It may leave elements unset.
    Discard,
    /// Reads and writes, and no other accessor of the command overlaps it.
    Exclusive,
    /// As `Exclusive`, but writes all of the range before it reads, unless it fails.
    Replace,
}

impl AccessMode {
    #[inline]
    pub(crate) fn reads(self) -> bool {
        !matches!(self, Self::Discard | Self::Replace)
    }

    #[inline]
    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }
}
