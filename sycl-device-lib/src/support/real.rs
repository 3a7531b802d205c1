//! Fused multiply-add, rounding and polynomials, from which the math functions are built.

use sycl_abi::{intrinsics, on_device};

// `core` has none of these. The device compiler turns each into an instruction.
unsafe extern "C" {
    safe fn fmaf(a: f32, b: f32, c: f32) -> f32;
    safe fn fma(a: f64, b: f64, c: f64) -> f64;
    safe fn truncf(x: f32) -> f32;
    safe fn trunc(x: f64) -> f64;
    pub(super) safe fn sqrtf(x: f32) -> f32;
}

/// `f32` or `f64`.
pub(super) trait Real: Copy {
    /// `self * b + c`, rounded once. A device that cannot do that is slow at it.
    fn fused(self, b: Self, c: Self) -> Self;

    /// `self * b + c`, rounded once or twice, whichever is faster.
    fn mad(self, b: Self, c: Self) -> Self;

    /// The whole part.
    fn whole(self) -> Self;

    /// The whole number nearest to `self * factor`, as a float and as an integer. It must fit both.
    fn nearest_multiple(self, factor: Self) -> (Self, i32);
}

macro_rules! real {
    ($ty:ident, $fused:ident, $mad:ident, $whole:ident) => {
        impl Real for $ty {
            #[inline]
            fn fused(self, b: Self, c: Self) -> Self {
                $fused(self, b, c)
            }

            #[inline]
            fn mad(self, b: Self, c: Self) -> Self {
                // SAFETY: this is a device.
                if on_device() { unsafe { intrinsics::$mad(self, b, c) } } else { self * b + c }
            }

            #[inline]
            fn whole(self) -> Self {
                $whole(self)
            }

            #[inline]
            fn nearest_multiple(self, factor: Self) -> (Self, i32) {
                // Floats of this size are one apart, so the sum's last bits are the integer.
                const SHIFT: $ty = 1.5 / $ty::EPSILON;
                let sum = self.mad(factor, SHIFT);
                (sum - SHIFT, sum.to_bits().wrapping_sub(SHIFT.to_bits()) as i32)
            }
        }
    };
}

real!(f32, fmaf, multiply_add_f32, truncf);
real!(f64, fma, multiply_add_f64, trunc);

/// A polynomial in `x` by Horner's rule, from its constant term upwards.
macro_rules! polynomial {
    ($x:ident; $last:expr) => { $last };
    ($x:ident; $first:expr, $($rest:expr),+) => { $x.mad(polynomial!($x; $($rest),+), $first) };
}
pub(super) use polynomial;

/// Two to a power from -126 to 127.
#[inline]
pub(super) const fn two_to(power: i32) -> f32 {
    f32::from_bits((power.wrapping_add(127) as u32) << 23)
}
