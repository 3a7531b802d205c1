//! One command's use of one range of a buffer.

use std::ops::Range;
use std::sync::Arc;

use super::storage::Storage;
use crate::runtime::base::StridedRange;

/// A use of a byte range of a buffer. The range covers whole elements.
///
/// Ordering and coherence go by the range. Conflicts within a command, and failures, go by the bytes
/// that are used, which for a view may be fewer.
#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) storage: Arc<Storage>,
    pub(crate) range: Range<usize>,
    /// The bytes that are used, if the range has *gaps*, which must keep their contents.
    pub(crate) strided: Option<Arc<StridedRange>>,
    /// The alignment of the elements, if a kernel has them.
    pub(crate) align: usize,
    /// Whether the elements have no size.
    pub(crate) is_zero_sized: bool,
    pub(crate) mode: AccessMode,
}

impl Access {
    #[inline]
    pub(crate) fn new(storage: Arc<Storage>, range: Range<usize>, mode: AccessMode) -> Self {
        Self { storage, range, strided: None, align: 1, is_zero_sized: false, mode }
    }

    /// The same kind of access to other bytes of the buffer.
    pub(crate) fn with_bytes(&self, bytes: StridedRange) -> Self {
        let strided = bytes.has_gaps().then(|| Arc::new(bytes));
        Self { range: bytes.bounds(), strided, ..self.clone() }
    }

    /// The bytes that are used.
    #[inline]
    pub(crate) fn bytes(&self) -> StridedRange {
        self.strided.as_deref().map_or_else(|| self.range.clone().into(), |&bytes| bytes)
    }

    /// Whether the range's old contents must be in the copy that is used.
    #[inline]
    pub(crate) fn needs_contents(&self) -> bool {
        self.mode.reads() || self.strided.is_some()
    }

    /// Whether the two use some of the same elements. Elements without a size are all the same.
    #[inline]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && (self.is_zero_sized || self.bytes().common_len(&other.bytes()) != 0)
    }

    /// The parts of the range whose old contents are not needed: it discards them, and none of
    /// `others` needs them.
    pub(crate) fn discarded(&self, others: &[Self]) -> Vec<Range<usize>> {
        let discards = self.mode == AccessMode::Discard && !self.needs_contents();
        let mut parts = Vec::from_iter(discards.then(|| self.range.clone()));
        let keeps =
            |other: &&Self| other.needs_contents() && Arc::ptr_eq(&other.storage, &self.storage);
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
