//! The device's memory, which is the host's.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{Advice, MmapMut};
use sycl_hal::{Allocation, Error, Result};

const ALIGNMENT: usize = 256;

/// From this size a block has pages of its own, which the system zeroes when they are first used.
const LARGE: usize = 1 << 20;

/// Large blocks take turns at so many offsets. Arrays that all start on a page would compete for the
/// same sets of the caches.
const OFFSETS: usize = 16;

/// Zeroed memory.
pub(crate) struct Block {
    start: NonNull<u8>,
    owner: Owner,
}

enum Owner {
    Heap(Layout),
    Pages { _mapping: MmapMut },
}

// SAFETY: a block owns its bytes and only hands out raw pointers to them.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub(crate) fn zeroed(bytes: u64) -> Result<Self> {
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let (start, owner) = if bytes < LARGE as u64 {
            let layout = Layout::from_size_align(bytes.max(1) as usize, ALIGNMENT)
                .expect("a small size is valid");
            // SAFETY: the size is not zero.
            (unsafe { alloc::alloc_zeroed(layout) }, Owner::Heap(layout))
        } else {
            let offset = TURN.fetch_add(5, Ordering::Relaxed) % OFFSETS * ALIGNMENT;
            let mut mapping = pages(bytes.saturating_add(offset as u64))?;
            // Without large pages it only runs a little slower.
            let _ = mapping.advise(Advice::HugePage);
            (mapping[offset..].as_mut_ptr(), Owner::Pages { _mapping: mapping })
        };
        let exhausted = || Error::OutOfMemory { call: "alloc", code: "no address".into() };
        Ok(Self { start: NonNull::new(start).ok_or_else(exhausted)?, owner })
    }
}

/// At least so many bytes of new, zeroed pages.
pub(crate) fn pages(bytes: u64) -> Result<MmapMut> {
    MmapMut::map_anon(bytes.max(1).try_into().unwrap_or(usize::MAX))
        .map_err(|cause| Error::OutOfMemory { call: "mmap", code: cause.to_string() })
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
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: `zeroed` allocated this pointer with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}

/// The memory at an address within a [`Block`].
pub(crate) fn at<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}
