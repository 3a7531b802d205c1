//! The host device's memory.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use sycl_hal::{Allocation, Error, Result};

const ALIGNMENT: usize = 256;

/// An allocation from the global allocator.
pub(crate) struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns its bytes and only hands out raw pointers to them.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub(crate) fn zeroed(bytes: u64) -> Result<Self> {
        let block = || {
            let layout = Layout::from_size_align(bytes.max(1).try_into().ok()?, ALIGNMENT).ok()?;
            // SAFETY: the size is not zero.
            Some(Self { start: NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout })
        };
        block().ok_or_else(|| Error::OutOfMemory { call: "alloc", code: "no address".into() })
    }
}

impl Allocation for Block {
    fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        Some(self.start)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated this pointer with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// The memory at an address within a [`Block`].
#[inline]
pub(crate) fn at<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}
