//! Arithmetic that gives up exactness for speed.
//!
//! Without these, a kernel's arithmetic is the host's: nothing is fused, reordered or approximated.

pub mod fast;

use sycl_abi::{intrinsics, on_device};

/// Lets a device trade the last bits of this kernel's float arithmetic for speed.
///
/// - A product and a sum may be fused, and then round once.
/// - An `f32` division or square root may be as coarse as [`fast::divide`] and [`fast::sqrt`].
/// - A division may become a product with the divisor's reciprocal.
/// - An atomic addition of an `f32` may flush subnormals to zero.
///
/// It holds for the whole kernel and all that the kernel calls, wherever in it the call stands. Sums are
/// still not reordered, and `sin`, `exp`, `%` and the like keep their accuracy. On the host it does nothing.
#[inline]
pub fn relax() {
    if on_device() {
        // SAFETY: this is a device.
        unsafe { intrinsics::relax_arithmetic() }
    }
}
