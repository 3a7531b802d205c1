//! The heap. Each size comes from a kernel's input, so that the allocation is not turned into a variable.

mod collections;
mod empty;
mod groups;
mod limits;
mod variables;

use std::alloc::{GlobalAlloc, Layout, System};

/// A kernel must not call this: it has no way to the system's allocator.
#[global_allocator]
static ALLOCATOR: OwnAllocator = OwnAllocator;

struct OwnAllocator;

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for OwnAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Depends on each value and on their order.
fn digest<T: Into<u64>>(values: impl IntoIterator<Item = T>) -> u64 {
    values.into_iter().fold(7, |hash, value| hash.wrapping_mul(1_000_003) ^ value.into())
}

/// So many scattered numbers below 1000.
fn numbers(seed: u32, count: u32) -> impl Iterator<Item = u32> {
    (0..count).map(move |k| (seed + k).wrapping_mul(2_654_435_761) % 1000)
}
