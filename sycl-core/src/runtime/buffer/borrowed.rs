//! A slice of the program's as a buffer's first contents.
//!
//! The slice is only ever copied from and to, with the buffer locked. No device uses it in place, and no
//! accessor points into it. So the borrow can end at any time, whatever handles, commands and recordings
//! are left, and without waiting for any of them.

use std::ops::Range;

use super::access::Access;
use super::segment::{HostState, Segment};
use super::storage::LockedStorage;
use crate::runtime::device::StallResult;

/// The start of a borrowed slice.
pub(crate) struct BorrowedSlice(*mut u8);

// SAFETY: its elements are `Send` and `Sync`, and are used only under the buffer's lock.
unsafe impl Send for BorrowedSlice {}

impl BorrowedSlice {
    /// # Safety
    /// `start` points to the elements of the buffer that gets this. They stay readable, and nothing else
    /// writes them, until [`LockedStorage::end_borrow`].
    pub(crate) unsafe fn new(start: *mut u8) -> Self {
        Self(start)
    }

    pub(super) fn start(&self) -> *const u8 {
        self.0
    }
}

impl LockedStorage<'_> {
    /// The longest ranges whose segments are all `wanted`.
    fn ranges_where(&self, wanted: impl Fn(&Segment) -> bool) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        self.state.segments.visit(&(0..self.storage.bytes), |part, segment| {
            match ranges.last_mut() {
                _ if !wanted(segment) => {}
                Some(last) if last.end == part.start => last.end = part.end,
                _ => ranges.push(part),
            }
        });
        ranges
    }

    /// Copies what has changed to the slice, unless any of the buffer is spoiled. `whole` reads all of it.
    ///
    /// # Safety
    /// The slice is writable.
    pub(crate) unsafe fn write_back(&mut self, whole: &Access) -> StallResult<()> {
        let Some(&BorrowedSlice(start)) = self.state.borrowed.as_ref() else { return Ok(()) };
        self.check_failed_writes(whole)?;
        for range in self.ranges_where(|segment| segment.on_host != HostState::Borrowed) {
            // SAFETY: the caller's promise, and the source of this range is not the slice.
            unsafe { self.read(&whole.with_bytes(range.clone().into()), start.add(range.start)) }?;
        }
        Ok(())
    }

    /// Stops all use of the slice. If the buffer `lives_on`, it first copies what only the slice has.
    pub(crate) fn end_borrow(&mut self, lives_on: bool) {
        let is_borrowed = |segment: &Segment| segment.on_host == HostState::Borrowed;
        let is_only_copy =
            |it: &Segment| is_borrowed(it) && !it.replicas.iter().any(|it| it.is_current);
        for range in self.ranges_where(|segment| lives_on && is_only_copy(segment)) {
            // This cannot stall. If the host has no room, later reads of the range are errors.
            _ = self.bring_to_host(&range);
        }
        for segment in self.state.segments.values_mut().filter(|segment| is_borrowed(segment)) {
            segment.on_host = HostState::Stale;
        }
        self.state.borrowed = None;
    }
}
