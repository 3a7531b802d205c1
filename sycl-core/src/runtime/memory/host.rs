//! A buffer's copy in ordinary host memory.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use sycl_hal::host_memory::prefer_huge_pages;

use crate::error::{Error, error};

/// The least alignment of a buffer, so that it can be cast to any number. `malloc` gives this much.
pub(crate) const MIN_ALIGNMENT: usize = 16;

/// Bytes from the global allocator.
pub(crate) struct HostMemory {
    pub(crate) start: NonNull<u8>,
    pub(crate) layout: Layout,
}

// SAFETY: it owns its bytes, which hold elements that are `Send`.
unsafe impl Send for HostMemory {}
// SAFETY: it only hands out their address.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub(crate) fn from_vec<T: Copy + Send>(elements: Vec<T>) -> Self {
        if !elements.as_ptr().addr().is_multiple_of(MIN_ALIGNMENT) {
            return Self::from_slice(&elements);
        }
        let mut elements = std::mem::ManuallyDrop::new(elements);
        let layout = Layout::array::<T>(elements.capacity()).expect("the vector has this layout");
        Self {
            start: NonNull::new(elements.as_mut_ptr().cast()).expect("no vector is at null"),
            layout,
        }
    }

    /// A copy that starts on a cache line, so that no vector that a CPU loads from it straddles two.
    pub(crate) fn from_slice<T: Copy + Send>(elements: &[T]) -> Self {
        const CACHE_LINE: usize = 64;
        let memory = Self::uninitialised(size_of_val(elements), align_of::<T>().max(CACHE_LINE));
        let memory =
            memory.unwrap_or_else(|| alloc::handle_alloc_error(Layout::for_value(elements)));
        // SAFETY: the memory is new, aligned, and as large as the slice.
        unsafe {
            memory
                .start
                .cast::<T>()
                .as_ptr()
                .copy_from_nonoverlapping(elements.as_ptr(), elements.len())
        };
        memory
    }

    pub(crate) fn uninitialised(bytes: usize, align: usize) -> Option<Self> {
        let layout = Layout::from_size_align(bytes.max(1), align).ok()?;
        // SAFETY: the size is not zero.
        let memory = Self { start: NonNull::new(unsafe { alloc::alloc(layout) })?, layout };
        prefer_huge_pages(ptr::slice_from_raw_parts_mut(memory.start.as_ptr(), bytes));
        Some(memory)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if self.layout.size() != 0 {
            // SAFETY: the global allocator gave this pointer for this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
        }
    }
}

#[cold]
pub(crate) fn no_host_memory(bytes: usize) -> Error {
    error!(OutOfMemory, "the host has no room for the {bytes} bytes of a buffer")
}
