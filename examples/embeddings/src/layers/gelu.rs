//! BERT's activation function.

use std::f32::consts::FRAC_1_SQRT_2;

use sycl::math::fast;

/// `x` times the normal distribution's integral up to `x`. This is the exact GELU, not the one with `tanh`.
#[inline]
pub(super) fn gelu(x: f32) -> f32 {
    let tail = 0.5 * erfc(x.abs() * FRAC_1_SQRT_2);
    x * if x < 0.0 { tail } else { 1.0 - tail }
}

/// Formula 7.1.26 of Abramowitz and Stegun, for `x >= 0`. It is within 1.5e-7, and has no branches.
#[inline]
fn erfc(x: f32) -> f32 {
    let t = fast::divide(1.0, x.mul_add(0.327_591_1, 1.0));
    let series = t
        .mul_add(1.061_405_4, -1.453_152_1)
        .mul_add(t, 1.421_413_8)
        .mul_add(t, -0.284_496_72)
        .mul_add(t, 0.254_829_6);
    series * t * fast::exp(-x * x)
}
