//! Device memory, which is host memory: small allocations from the heap, and large ones from `mmap`.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;
use sycl_hal::host_memory::{HeapBlock, at, prefer_huge_pages};
use sycl_hal::{ALLOCATION_ALIGNMENT, Allocation, Error, Result};

/// From this size an allocation has pages of its own, which the system zeroes when they are first used.
const LARGE: u64 = 1 << 20;

/// Large allocations start at one of so many offsets in their first page. Arrays that all start on a page
/// would compete for the same cache sets.
const OFFSETS: usize = 16;

/// Zeroed memory.
pub(crate) fn allocate(bytes: u64) -> Result<Box<dyn Allocation>> {
    static NEXT_OFFSET: AtomicUsize = AtomicUsize::new(0);
    if bytes < LARGE {
        return Ok(Box::new(HeapBlock::zeroed(bytes)?));
    }
    let offset = NEXT_OFFSET.fetch_add(5, Ordering::Relaxed) % OFFSETS * ALLOCATION_ALIGNMENT;
    let mut mapping = pages(bytes.saturating_add(offset as u64))?;
    prefer_huge_pages(&raw mut mapping[..]);
    let address = mapping[offset..].as_mut_ptr().expose_provenance() as u64;
    Ok(Box::new(MappedBlock { _mapping: mapping, address }))
}

/// At least so many bytes of new, zeroed pages.
pub(crate) fn pages(bytes: u64) -> Result<MmapMut> {
    MmapMut::map_anon(bytes.max(1).try_into().unwrap_or(usize::MAX)).map_err(|cause| {
        Error::OutOfMemory { call: crate::os::MAPPING_CALL, code: cause.to_string() }
    })
}

struct MappedBlock {
    _mapping: MmapMut,
    address: u64,
}

impl Allocation for MappedBlock {
    fn address(&self) -> u64 {
        self.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(at(self.address))
    }
}
