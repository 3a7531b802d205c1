//! Device memory, which is freed only when no work can be using it.

use std::mem::ManuallyDrop;

use parking_lot::Mutex;
use sycl_hal::{Allocation, Stream};

use super::Context;
use super::bytes::repeated_word;
use crate::device::alternatives;
use crate::error::error;
use crate::{Error, Result};

/// What every back end aligns an allocation to.
const BASE_ALIGNMENT: usize = 256;

/// About how much of a wide pattern is uploaded before the device doubles it.
const SEED_BYTES: usize = 16 << 10;

/// An aligned range of a device's memory, followed by enough to make it whole words.
pub(super) struct Memory {
    pub(super) context: &'static Context,
    allocation: ManuallyDrop<Box<dyn Allocation>>,
    /// The allocation's size.
    size: usize,
    /// Where the range starts in the allocation.
    start: u64,
    pub(super) address: u64,
    pub(super) bytes: usize,
}

impl Memory {
    /// Allocates, and waits for dropped buffers to be freed if they hold much or are in the way.
    pub(super) fn reclaiming(
        context: &'static Context,
        bytes: usize,
        align: usize,
    ) -> Result<Self> {
        match Self::new(context, bytes, align) {
            Ok(memory)
                if context.graveyard.bytes() as u64 > context.device.info().global_memory / 8 =>
            {
                context.latest().wait().map(|()| memory)
            }
            Err(_) if context.graveyard.bytes() > 0 => {
                context.latest().wait()?;
                context.free_buried();
                Self::new(context, bytes, align)
            }
            result => result,
        }
    }

    /// Allocates without touching the timeline.
    pub(super) fn new(context: &'static Context, bytes: usize, align: usize) -> Result<Self> {
        let slack = align.saturating_sub(BASE_ALIGNMENT);
        let size = bytes.max(1).checked_next_multiple_of(4).and_then(|n| n.checked_add(slack));
        let size = size.filter(|&size| size as u64 <= context.device.info().max_allocation);
        let size = size.ok_or_else(|| too_large(context, bytes))?;
        let allocation = match context.graveyard.reuse(size) {
            Some(allocation) => allocation,
            None => (context.driver.allocate(size as u64))
                .map_err(context.failed(format_args!("allocating {bytes} bytes")))?,
        };
        let address = allocation.address().next_multiple_of(align as u64);
        let start = address - allocation.address();
        Ok(Self { context, allocation: ManuallyDrop::new(allocation), size, start, address, bytes })
    }

    fn at(&self, offset: usize) -> (&dyn Allocation, u64) {
        (&**self.allocation, self.start + offset as u64)
    }

    /// # Safety
    /// `stream` is this device's, the range is within this memory, and `from` is readable.
    pub(super) unsafe fn upload(
        &self,
        stream: &mut dyn Stream,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let (to, offset) = self.at(offset);
        // SAFETY: the caller's promise; `Drop` keeps the allocation until the work is done.
        unsafe { stream.upload(from, to, offset, bytes) }.map_err(self.context.failed("an upload"))
    }

    /// # Safety
    /// `stream` is this device's, the range is within this memory, and `to` is writable.
    pub(super) unsafe fn download(
        &self,
        stream: &mut dyn Stream,
        offset: usize,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let (from, offset) = self.at(offset);
        // SAFETY: the caller's promise.
        unsafe { stream.download(from, offset, to, bytes) }
            .map_err(self.context.failed("a download"))
    }

    /// # Safety
    /// `stream` and `from` are this device's, and `from` is other memory of the same size.
    pub(super) unsafe fn copy_from(&self, stream: &mut dyn Stream, from: &Self) -> Result<()> {
        if self.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise; `Drop` keeps both allocations until the work is done.
        unsafe { stream.copy(from.at(0), self.at(0), self.bytes as u64) }
            .map_err(self.context.failed("a copy"))
    }

    /// Repeats `pattern`, whose length divides the memory's.
    ///
    /// # Safety
    /// `stream` is this device's.
    pub(super) unsafe fn fill(&self, stream: &mut dyn Stream, pattern: &[u8]) -> Result<()> {
        if self.bytes == 0 {
            return Ok(());
        }
        let failed = self.context.failed("a fill");
        if let Some(word) = repeated_word(pattern) {
            let (to, offset) = self.at(0);
            // SAFETY: the range starts aligned, and the allocation has room for whole words.
            return unsafe { stream.fill(to, offset, self.bytes.next_multiple_of(4) as u64, word) }
                .map_err(failed);
        }
        let seed = pattern.repeat(SEED_BYTES.min(self.bytes).div_ceil(pattern.len()));
        // SAFETY: the seed is a whole number of patterns, no more than the memory holds.
        unsafe { self.upload(stream, 0, seed.as_ptr(), seed.len()) }?;
        let mut done = seed.len();
        while done < self.bytes {
            let more = done.min(self.bytes - done);
            // SAFETY: the source ends where the target starts, or before, and that ends in the memory.
            unsafe { stream.copy(self.at(0), self.at(done), more as u64) }.map_err(&failed)?;
            done += more;
        }
        Ok(())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let allocation = unsafe { ManuallyDrop::take(&mut self.allocation) };
        if !self.context.is_idle() {
            let after = self.context.latest().number;
            self.context.graveyard.0.lock().push(Buried { after, size: self.size, allocation });
        }
    }
}

#[cold]
fn too_large(context: &Context, bytes: usize) -> Error {
    let (device, limit) = (&context.device, context.device.info().max_allocation);
    let more = if bytes == usize::MAX { " or more" } else { "" };
    error!(
        OutOfMemory,
        "a buffer of {bytes} bytes{more} is too large for {device}, which allocates at most {limit} \
         bytes at once: split it into smaller buffers. {}",
        alternatives(|other| bytes as u64 <= other.info().max_allocation)
    )
}

/// Memory that was dropped while its device was busy.
#[derive(Default)]
pub(super) struct Graveyard(Mutex<Vec<Buried>>);

struct Buried {
    /// The last ticket that may use it.
    after: u64,
    size: usize,
    allocation: Box<dyn Allocation>,
}

impl Graveyard {
    fn bytes(&self) -> usize {
        self.0.lock().iter().map(|buried| buried.size).sum()
    }

    /// An allocation of just this size. The stream is in order, so its old work ends before any new
    /// starts. A loop that makes and drops buffers then neither grows nor calls the driver, whose
    /// `free` may wait for the whole device.
    fn reuse(&self, size: usize) -> Option<Box<dyn Allocation>> {
        let mut buried = self.0.lock();
        let index = buried.iter().position(|buried| buried.size == size)?;
        Some(buried.swap_remove(index).allocation)
    }

    pub(super) fn free_up_to(&self, retired: u64) {
        // A driver may take long to free memory, and a buffer's `Drop` must not wait for that.
        let unused: Vec<_> =
            self.0.lock().extract_if(.., |buried| buried.after <= retired).collect();
        unused.into_iter().for_each(|buried| drop(buried.allocation));
    }
}
