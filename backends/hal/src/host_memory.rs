//! Ordinary host memory as device memory, for the back ends that run kernels on the host's threads.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::slice;

pub use crate::os::prefer_huge_pages;
use crate::{ALLOCATION_ALIGNMENT, Allocation, Error, Result, os};

/// An allocation from the global allocator.
pub struct HeapBlock {
    /// A little before the block, which starts at the next aligned address.
    allocation: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns its bytes and only hands out raw pointers to them.
unsafe impl Send for HeapBlock {}
// SAFETY: as above.
unsafe impl Sync for HeapBlock {}

impl HeapBlock {
    /// Allocates so many bytes, which may be none.
    pub fn zeroed(bytes: u64) -> Result<Self> {
        let block = || {
            // `std` clears an over-aligned allocation itself. This one's pages cost nothing until they are used.
            let size = usize::try_from(bytes).ok()?.checked_add(ALLOCATION_ALIGNMENT)?;
            let layout = Layout::array::<u8>(size).ok()?;
            // SAFETY: the size is not zero.
            Some(Self { allocation: NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout })
        };
        block().ok_or_else(|| Error::OutOfMemory { call: "alloc", code: "no address".into() })
    }

    fn start(&self) -> NonNull<u8> {
        let padding = self.allocation.addr().get().wrapping_neg() % ALLOCATION_ALIGNMENT;
        // SAFETY: the allocation has room for the padding.
        unsafe { self.allocation.add(padding) }
    }
}

impl Allocation for HeapBlock {
    fn address(&self) -> u64 {
        self.start().as_ptr().expose_provenance() as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        Some(self.start())
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated this pointer with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) }
    }
}

/// Host memory that another owns, as an allocation of a device whose addresses are the host's.
pub struct BorrowedBlock(usize);

impl BorrowedBlock {
    /// The block that begins at `start`.
    pub fn new(start: NonNull<u8>) -> Self {
        Self(start.as_ptr().expose_provenance())
    }
}

impl Allocation for BorrowedBlock {
    fn address(&self) -> u64 {
        self.0 as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(at(self.address()))
    }
}

/// A pointer to the memory at an address within an [`Allocation`].
#[inline]
pub fn at<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// Copies the source of an upload that has to wait for earlier work.
///
/// # Safety
/// `from` is valid for reads of so many `bytes`, which may be uninitialised.
pub unsafe fn stage(from: *const u8, bytes: usize) -> Result<Vec<MaybeUninit<u8>>> {
    let mut staged = Vec::new();
    staged
        .try_reserve_exact(bytes)
        .map_err(|_| Error::OutOfMemory { call: "upload", code: "no address".into() })?;
    // SAFETY: the caller's promise.
    staged.extend_from_slice(unsafe { slice::from_raw_parts(from.cast(), bytes) });
    Ok(staged)
}

/// The host's physical memory in bytes, or the largest size of an allocation if the system does not say.
/// An allocator that overcommits would grant more, and the process would be killed for using it.
pub fn total_bytes() -> u64 {
    os::physical_memory().filter(|&bytes| bytes != 0).unwrap_or(isize::MAX as u64)
}
