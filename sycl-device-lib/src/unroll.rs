//! Fully unrolled loops.

use sycl_abi::{intrinsics, on_device};

/// Calls `body` with each index below `count`, and asks that the loop be fully unrolled.
///
/// An array lives in a GPU's registers only if every index into it is a constant, so use this for loops
/// over such an array. It has an effect if `count` is a constant, in launches whose bounds checks are
/// proved beforehand.
#[inline]
pub fn unroll(count: usize, mut body: impl FnMut(usize)) {
    let mut index = 0;
    while index < count {
        if on_device() {
            // SAFETY: this is an image.
            unsafe { intrinsics::unroll(index) };
        }
        body(index);
        index = index.wrapping_add(1);
    }
}
