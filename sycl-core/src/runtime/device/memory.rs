//! Device memory that returns to the pool when it is dropped, and enqueued uploads and fills of it.

use std::mem::ManuallyDrop;
use std::ops::Range;

use sycl_hal::host_memory::BorrowedBlock;
use sycl_hal::{Allocation, Step, Stream};

use super::context::Context;
use crate::error::{Error, Result, error};
use crate::runtime::base::{VectorClock, freeze, repeated_word};
use crate::runtime::driver::time_limit;
use crate::runtime::memory::{Block, ExternalOwner, HostMemory, Reuse, UsmKind};

/// What every back end aligns an allocation to.
const BASE_ALIGNMENT: usize = 256;

/// Drivers fill only with 32-bit words. Any other pattern is uploaded for about this many bytes,
/// and then doubled by copies on the device.
const SEED_BYTES: usize = 16 << 10;

/// A driver takes longer to import less than this than the host takes to copy it.
const MIN_IMPORTED_BYTES: u64 = 64 << 10;

/// An aligned range of a device's memory.
pub(crate) struct DeviceMemory {
    pub(crate) context: &'static Context,
    pub(crate) kind: UsmKind,
    block: ManuallyDrop<Block>,
    /// `None` if the memory is the pool's.
    owner: Option<ExternalOwner>,
    /// Where the range starts in the block.
    start: u64,
    pub(crate) address: u64,
    pub(crate) bytes: usize,
}

impl DeviceMemory {
    /// Takes memory from the pool. This may wait for the device; see [`Context::allocate`].
    pub(crate) fn new(
        context: &'static Context,
        kind: UsmKind,
        (bytes, align): (usize, usize),
        reuse: Reuse,
    ) -> Result<Self> {
        let block = context.allocate(kind, padded(context, bytes, align)?, reuse)?;
        // The last owner may have left undefined padding, which a write-only accessor could read.
        block.allocation.host_pointer().into_iter().for_each(|start| freeze(start.as_ptr()));
        Ok(Self::within(context, kind, block, bytes, align))
    }

    /// Allocates straight from the driver, so no submission has used the memory and nothing waits.
    pub(crate) fn fresh(context: &'static Context, bytes: usize, align: usize) -> Result<Self> {
        let block =
            Block::allocate(context.driver(), UsmKind::Device, padded(context, bytes, align)?)?;
        Ok(Self::within(context, UsmKind::Device, block, bytes, align))
    }

    /// Wraps device memory that other code has allocated, and that is valid while `owner` lives.
    pub(crate) fn import(
        context: &'static Context,
        address: u64,
        bytes: usize,
        owner: Box<dyn Send + Sync>,
    ) -> Result<Self> {
        let allocation = context.driver().import(address).ok_or_else(|| {
            error!(
                Unsupported,
                "{} cannot use memory of which it has only the address",
                context.device()
            )
        })?;
        Ok(Self::owned_by(context, allocation, bytes, ExternalOwner { bytes, _value: owner }))
    }

    /// Has the device use a buffer's host copy in place, or gives that back if it cannot.
    pub(crate) fn in_place(
        context: &'static Context,
        host: HostMemory,
        (bytes, align): (usize, usize),
    ) -> Result<Self, HostMemory> {
        let (driver, info) = (context.driver(), context.info());
        let allocation: Option<Box<dyn Allocation>> = if driver.shares_host_memory() {
            Some(Box::new(BorrowedBlock::new(host.start)))
        } else if info.has_unified_memory
            && (MIN_IMPORTED_BYTES..=info.max_allocation).contains(&(bytes as u64))
        {
            // SAFETY: the copy has so many bytes, and the pool drops it after the allocation.
            let imported = unsafe { driver.import_host(host.start, bytes) };
            imported.filter(|it| it.address().is_multiple_of(align as u64))
        } else {
            None
        };
        let Some(allocation) = allocation else { return Err(host) };
        driver.note_host_write(allocation.address(), bytes as u64);
        let owner = ExternalOwner { bytes: host.layout.size(), _value: Box::new(host) };
        Ok(Self::owned_by(context, allocation, bytes, owner))
    }

    fn owned_by(
        context: &'static Context,
        allocation: Box<dyn Allocation>,
        bytes: usize,
        owner: ExternalOwner,
    ) -> Self {
        let block = Block { allocation, size: bytes, last_use: VectorClock::default() };
        let mut memory = Self::within(context, UsmKind::Device, block, bytes, 1);
        memory.owner = Some(owner);
        memory
    }

    fn within(
        context: &'static Context,
        kind: UsmKind,
        block: Block,
        bytes: usize,
        align: usize,
    ) -> Self {
        let address = block.allocation.address().next_multiple_of(align as u64);
        let start = address - block.allocation.address();
        Self { context, kind, block: ManuallyDrop::new(block), owner: None, start, address, bytes }
    }

    /// The submissions that used it under earlier owners.
    pub(crate) fn last_use(&self) -> VectorClock {
        self.block.last_use
    }

    /// Records that `work` uses the memory, so that the pool neither frees it nor reuses it
    /// unordered.
    pub(crate) fn used_by(&mut self, work: &VectorClock) {
        self.block.last_use.merge(work);
    }

    /// A position in it, as a stream's methods take one.
    pub(crate) fn at(&self, offset: usize) -> (&dyn Allocation, u64) {
        (&*self.block.allocation, self.start + offset as u64)
    }

    /// Its host pointer, if it is mapped.
    pub(crate) fn on_host(&self) -> Option<*mut u8> {
        Some(self.block.allocation.host_pointer()?.as_ptr().wrapping_add(self.start as usize))
    }

    /// Fails if the checker (`SYCL_CHECK`) objects to the host reading `range`.
    pub(crate) fn check_read(&self, range: &Range<usize>) -> Result<()> {
        let (address, bytes) = (self.address + range.start as u64, range.len() as u64);
        let finding = self.context.driver().check_host_read(address, bytes);
        finding.map_or(Ok(()), |finding| Err(error!(InvalidAccess, "{finding}")))
    }

    /// Enqueues a copy of the bytes at `from`, which may change once this returns.
    ///
    /// # Safety
    /// `stream` is this device's, the range is within this memory, and `from` is readable. As for each
    /// method that takes a stream, the caller tells [`used_by`](Self::used_by) of the work.
    pub(crate) unsafe fn upload(
        &self,
        stream: &mut dyn Stream,
        range: &Range<usize>,
        from: *const u8,
    ) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let (to, offset) = self.at(range.start);
        // SAFETY: the caller's promise.
        unsafe { stream.upload(from, to, offset, range.len()) }
            .map_err(self.context.driver().lost_during("an upload"))
    }

    /// Enqueues a copy of the `bytes` at `from` to a position in memory of the same device.
    ///
    /// # Safety
    /// `stream` is this device's, and the ranges are within their memory, not empty, and apart.
    pub(crate) unsafe fn copy(
        &self,
        stream: &mut dyn Stream,
        from: usize,
        (target, to): (&Self, usize),
        bytes: usize,
    ) -> sycl_hal::Result<()> {
        // SAFETY: the caller's promise.
        time_limit::in_pieces(
            self.context.info(),
            stream,
            bytes as u64,
            |stream, at, bytes| unsafe {
                stream.copy(self.at(from + at as usize), target.at(to + at as usize), bytes)
            },
        )
    }

    /// The single 32-bit fill that repeats `pattern` over `range`, if there is one.
    pub(crate) fn fill_step(&self, range: &Range<usize>, pattern: &[u8]) -> Option<Step<'_>> {
        let (to, offset) = self.at(range.start);
        // The last word may run on into the block's padding.
        let bytes = range.len().next_multiple_of(4);
        let ends_well = bytes == range.len()
            || range.end == self.bytes && offset as usize + bytes <= self.block.size;
        let is_words = ends_well && (to.address() + offset).is_multiple_of(4);
        let word = repeated_word(pattern).filter(|_| is_words)?;
        Some(Step::Fill { to, offset, bytes: bytes as u64, word })
    }

    /// Repeats `pattern`. The last may be cut short.
    ///
    /// # Safety
    /// `stream` is this device's, and the range is within this memory.
    pub(crate) unsafe fn fill(
        &self,
        stream: &mut dyn Stream,
        range: &Range<usize>,
        pattern: &[u8],
    ) -> Result<()> {
        let (start, bytes, failed) =
            (range.start, range.len(), self.context.driver().error_during("a fill"));
        if bytes == 0 {
            return Ok(());
        }
        if let Some(Step::Fill { to, offset, bytes, word }) = self.fill_step(range, pattern) {
            // SAFETY: the caller's promise, and the step and its pieces are of whole, aligned words.
            let fill = |stream: &mut dyn Stream, at, bytes| unsafe {
                stream.fill(to, offset + at, bytes, word)
            };
            return time_limit::in_pieces(self.context.info(), stream, bytes, fill).map_err(failed);
        }
        let mut seed = pattern.repeat(SEED_BYTES.min(bytes).div_ceil(pattern.len()));
        seed.truncate(bytes);
        // SAFETY: the seed is no longer than the range.
        unsafe { self.upload(stream, &(start..start + seed.len()), seed.as_ptr()) }?;
        let mut done = seed.len();
        while done < bytes {
            let more = done.min(bytes - done);
            // SAFETY: the source ends where the target starts, or before, and that ends in the range.
            unsafe { self.copy(stream, start, (self, start + done), more) }.map_err(&failed)?;
            done += more;
        }
        Ok(())
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        self.context.free(self.kind, block, self.owner.take());
    }
}

/// The size of a block that holds `bytes`, with room for alignment and rounded up to whole words.
fn padded(context: &Context, bytes: usize, align: usize) -> Result<usize> {
    let slack = align.saturating_sub(BASE_ALIGNMENT);
    let size = bytes.max(1).checked_next_multiple_of(4).and_then(|n| n.checked_add(slack));
    let size = size.filter(|&size| size as u64 <= context.info().max_allocation);
    size.ok_or_else(|| too_large(context, bytes))
}

#[cold]
fn too_large(context: &Context, bytes: usize) -> Error {
    let (device, limit) = (context.device(), context.info().max_allocation);
    let more = if bytes == usize::MAX { " or more" } else { "" };
    error!(
        OutOfMemory,
        "a buffer of {bytes} bytes{more} is too large for {device}, which allocates at most {limit} \
         bytes at once: split it into smaller buffers. {}",
        (device.alternatives)(&|other| bytes as u64 <= other.max_allocation)
    )
}
