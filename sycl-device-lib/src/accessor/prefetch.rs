//! Hints that let a CPU overlap its cache misses. They do nothing on any other device, and take any index.

use sycl_abi::{intrinsics, on_device};

use super::{Read, Write};

/// Says that the item will soon read an element.
#[inline]
pub fn prefetch_read<T>(read: &Read<'_, T>, index: usize) {
    prefetch::<T, false>(read.handle, index);
}

/// Says that the item will soon write an element. A load and then a write would ask other cores for it twice.
#[inline]
pub fn prefetch_write<T>(write: &Write<'_, T>, index: usize) {
    prefetch::<T, true>(write.handle, index);
}

#[inline]
fn prefetch<T, const FOR_WRITE: bool>(handle: u64, index: usize) {
    if on_device() {
        let address = handle.wrapping_add(index.wrapping_mul(size_of::<T>()) as u64);
        // SAFETY: this is an image.
        unsafe { intrinsics::prefetch(address, FOR_WRITE) }
    }
}
