//! Sets the size of a kernel's heap.

use sycl_abi::heap::MAX_BYTES;
use sycl_abi::{intrinsics, on_device};

/// Gives each work-item of the kernel that this is called in a heap of `BYTES` bytes, at most 256 KiB.
///
/// A heap has a fixed size, by default 16 KiB. An allocation that does not fit fails the launch with a
/// `KernelPanic`. This call works when the kernel is built, wherever in the kernel it stands, and of several the
/// largest size counts. It does nothing on the `host` device, which uses the program's allocator.
///
/// In a hierarchical kernel, a call in an item loop sizes the items' heaps. A call in group scope sizes the group's
/// own, by default 8 KiB, and also the items' if no item loop has a call.
#[inline]
pub fn heap_size<const BYTES: usize>() {
    const { assert!(BYTES <= MAX_BYTES, "a kernel's heap has at most 256 KiB") };
    if on_device() {
        // SAFETY: this is a device, and the size is a constant within the limit.
        unsafe { intrinsics::heap_size(BYTES) }
    }
}
