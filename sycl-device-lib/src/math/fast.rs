//! A GPU's own approximations, which take one or two instructions.
//!
//! Each bound is the one that Vulkan demands, and holds where arguments and results are normal numbers.
//! Subnormals may count as zero, and what lies outside a function's domain gives an unspecified float.
//! Results differ between devices. On the host these are the methods of `f32`.

use core::f32::consts::{LN_2, LOG2_E};

use sycl_abi::{intrinsics, on_device};

/// What `std`'s methods call.
mod host {
    unsafe extern "C" {
        pub(super) safe fn sinf(x: f32) -> f32;
        pub(super) safe fn cosf(x: f32) -> f32;
        pub(super) safe fn expf(x: f32) -> f32;
        pub(super) safe fn exp2f(x: f32) -> f32;
        pub(super) safe fn logf(x: f32) -> f32;
        pub(super) safe fn log2f(x: f32) -> f32;
        pub(super) safe fn powf(x: f32, y: f32) -> f32;
        pub(super) safe fn sqrtf(x: f32) -> f32;
    }
}

macro_rules! built_in {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident),+) = $intrinsic:ident or $host:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[must_use]
        pub fn $name($($argument: f32),+) -> f32 {
            // SAFETY: this is a device.
            if on_device() { unsafe { intrinsics::$intrinsic($($argument),+) } } else { $host }
        }
    )*};
}

built_in! {
    /// The sine, within 2⁻¹¹ for `x` from -π to π.
    fn sin(x) = approximate_sin or host::sinf(x);
    /// The cosine, within 2⁻¹¹ for `x` from -π to π.
    fn cos(x) = approximate_cos or host::cosf(x);
    /// Two to the power `x`, within `3 + 2|x|` ulp.
    fn exp2(x) = approximate_exp2 or host::exp2f(x);
    /// The binary logarithm, within 2⁻²¹ for `x` from 0.5 to 2 and 3 ulp elsewhere.
    fn log2(x) = approximate_log2 or host::log2f(x);
    /// The square root, within 4.5 ulp.
    fn sqrt(x) = approximate_sqrt or host::sqrtf(x);
    /// One over the square root, within 2 ulp.
    fn inverse_sqrt(x) = approximate_inverse_sqrt or 1.0 / host::sqrtf(x);
    /// `x / y`, within 2.5 ulp for `|y|` up to 2¹²⁶.
    fn divide(x, y) = approximate_divide or x / y;
}

/// e to the power `x`, as [`exp2`] of a product.
#[inline]
#[must_use]
pub fn exp(x: f32) -> f32 {
    if on_device() { exp2(x * LOG2_E) } else { host::expf(x) }
}

/// The natural logarithm, as a multiple of [`log2`].
#[inline]
#[must_use]
pub fn ln(x: f32) -> f32 {
    if on_device() { log2(x) * LN_2 } else { host::logf(x) }
}

/// A positive `x` to the power `y`, as `exp2(y * log2(x))`.
#[inline]
#[must_use]
pub fn powf(x: f32, y: f32) -> f32 {
    if on_device() { exp2(y * log2(x)) } else { host::powf(x, y) }
}
