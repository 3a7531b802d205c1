//! Sets the size of a kernel's stack for recursion.

use sycl_abi::{intrinsics, on_device};

/// Gives the kernel that this is called in room for recursions of `DEPTH` nested calls.
///
/// A work-item's stack has a fixed size. By default a recursion gets 4 KiB, or room for 32 calls if that
/// is more; one that runs out of room fails the launch with a `KernelPanic`. This call works when the kernel
/// is built, wherever in the kernel it stands, and of several the largest depth counts. It does nothing on
/// the `host` device, where a kernel runs on an ordinary stack.
#[inline]
pub fn recursion_depth<const DEPTH: usize>() {
    const { assert!(DEPTH > 0, "a recursion's depth counts its first call, so it is at least 1") };
    if on_device() {
        // SAFETY: this is a device, and the depth is a constant.
        unsafe { intrinsics::recursion_depth(DEPTH) }
    }
}
