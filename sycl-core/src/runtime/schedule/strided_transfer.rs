//! Reads and writes of a view on the host.
//!
//! A transfer costs far more than a few bytes do, so runs that lie close together move as one *batch*,
//! gaps and all, through a temporary vector. To write a batch is to read it, change its runs, and write it
//! back, with the buffer locked throughout.

use std::iter;

use super::recording::check_open_recordings;
use crate::error::Result;
use crate::runtime::base::StridedRange;
use crate::runtime::buffer::{Access, LockedStorage};
use crate::runtime::device::{Outcomes, StallResult};

/// A gap of this size takes about as long to move as another transfer takes to start.
const MAX_GAP: usize = 32 << 10;
const MAX_BATCH: usize = 4 << 20;

impl Access {
    /// Copies the bytes that are used out, in the order of their addresses and with no gaps.
    ///
    /// # Safety
    /// `to` is writable for as many.
    pub(crate) unsafe fn gather(&self, mut to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise, as each byte is in one batch. The scratch has room for a batch.
        unsafe {
            if self.strided.is_none() {
                return self.read(to);
            }
            self.in_batches(|locked, batch, scratch| {
                locked.read(batch, scratch.unwrap_or(to))?;
                for run in batch.bytes().runs() {
                    if let Some(scratch) = scratch {
                        to.copy_from_nonoverlapping(
                            scratch.add(run.start - batch.range.start),
                            run.len(),
                        );
                    }
                    to = to.add(run.len());
                }
                Ok(())
            })
        }
    }

    /// The reverse of [`gather`](Self::gather).
    ///
    /// # Safety
    /// `from` holds valid elements for those bytes, and the mode is `Replace`.
    pub(crate) unsafe fn scatter(&self, mut from: *const u8) -> Result<()> {
        // SAFETY: as for `gather`, and the gaps get the bytes that they had.
        unsafe {
            if self.strided.is_none() {
                return self.write(from);
            }
            self.in_batches(|locked, batch, scratch| {
                if let Some(scratch) = scratch {
                    locked.read_unchecked(&batch.range, scratch)?;
                    let mut next = from;
                    for run in batch.bytes().runs() {
                        scratch
                            .add(run.start - batch.range.start)
                            .copy_from_nonoverlapping(next, run.len());
                        next = next.add(run.len());
                    }
                }
                locked.write(batch, scratch.map_or(from, <*mut u8>::cast_const))?;
                from = from.add(batch.bytes().len());
                // A failed write may be covered by the whole, but by no one batch.
                if batch.range.end == self.range.end {
                    locked.track_failures(self, &Outcomes::default());
                }
                Ok(())
            })
        }
    }

    /// Calls `step` with each batch until it does not stall, and with room for the batch's range if that
    /// has gaps.
    fn in_batches(
        &self,
        mut step: impl FnMut(&mut LockedStorage<'_>, &Self, Option<*mut u8>) -> StallResult<()>,
    ) -> Result<()> {
        check_open_recordings(std::slice::from_ref(self))?;
        let (mut batches, mut scratch) = (batches(self.bytes()).peekable(), Vec::<u8>::new());
        self.run_in_order(|locked| {
            while let Some(&batch) = batches.peek() {
                let scratch = batch.has_gaps().then(|| {
                    scratch.reserve(batch.bounds().len());
                    scratch.as_mut_ptr()
                });
                step(locked, &self.with_bytes(batch), scratch)?;
                batches.next();
            }
            Ok(())
        })
    }
}

/// Halves `bytes` until each part is one run, or is short and has short gaps.
fn batches(bytes: StridedRange) -> impl Iterator<Item = StridedRange> {
    let mut rest = vec![bytes];
    iter::from_fn(move || {
        let mut batch = rest.pop()?;
        while batch.has_gaps()
            && (batch.bounds().len() > MAX_BATCH || batch.longest_gap() > MAX_GAP)
        {
            let [first, second] = batch.halves();
            rest.push(second);
            batch = first;
        }
        Some(batch)
    })
}
