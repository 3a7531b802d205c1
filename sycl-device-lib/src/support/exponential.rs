//! Exponentials of `f32`.

use core::f32::consts::{LN_2, LOG2_E};

use sycl_abi::{intrinsics, on_device};

use super::logarithm::{LN_2_HEAD, LN_2_TAIL, LOG2_E_TAIL};
use super::real::{Real, polynomial, two_to};

/// Two to this power overflows and its reciprocal underflows, yet [`scale`] takes both.
pub(super) const BEYOND_RANGE: f32 = 200.0;

pub(super) fn exp(x: f32) -> f32 {
    if let Some(result) = by_hardware(x, LOG2_E, LOG2_E_TAIL) {
        return result;
    }
    let x = limit(x, BEYOND_RANGE * LN_2);
    let (whole, power) = x.nearest_multiple(LOG2_E);
    let r = whole.mad(-LN_2_TAIL, whole.mad(-LN_2_HEAD, x));
    // |r| <= ln(2) / 2
    let near_one =
        polynomial!(r; 1.0, 1.0, 0.49999994, 0.1666652, 0.041668393, 0.008368781, 0.0013814449);
    scale(near_one, power)
}

pub(super) fn exp2(x: f32) -> f32 {
    by_hardware(x, 1.0, 0.0).unwrap_or_else(|| exp2_of_sum(limit(x, BEYOND_RANGE), -0.0))
}

/// Two to the power `x * (head + tail)`, on a device that has an accurate instruction for that.
#[inline(always)]
fn by_hardware(x: f32, head: f32, tail: f32) -> Option<f32> {
    // Floats of this size are one apart, so the last bits of a sum with it are a biased exponent.
    const SHIFT: f32 = 1.5 / f32::EPSILON + 127.0;
    // SAFETY: this is a device.
    if !on_device() || !unsafe { intrinsics::has_accurate_exp2() } {
        return None;
    }
    // What does not fit the exponent of a normal number stays in the rest, so that the product overflows or is subnormal.
    let [least, sum, most] = [SHIFT - 126.0, x.mad(head, SHIFT), SHIFT + 127.0];
    let bits = |x: f32| x.to_bits().cast_signed();
    let sum = bits(sum).max(bits(least)).min(bits(most)).cast_unsigned();
    let rest = x.mad(head, SHIFT - f32::from_bits(sum));
    let rest = if tail == 0.0 { rest } else { x.mad(tail, rest) };
    // SAFETY: as above.
    Some(unsafe { intrinsics::approximate_exp2(rest) } * f32::from_bits(sum << 23))
}

/// Two to the power `head + tail`, for a head within [`BEYOND_RANGE`] and a tiny tail.
pub(super) fn exp2_of_sum(head: f32, tail: f32) -> f32 {
    let (whole, power) = head.nearest_multiple(1.0);
    let r = head - whole + tail;
    // |r| <= 1/2
    let near_one =
        polynomial!(r; 1.0, LN_2, 0.24022648, 0.05550332, 0.009618439, 0.0013399003, 0.00015353241);
    scale(near_one, power)
}

pub(super) fn tanh(x: f32) -> f32 {
    let (size, z) = (x.abs(), x * x);
    let result = if size < 0.625 {
        let series = polynomial!(z; -0.33333284, 0.13331491, -0.053743504, 0.02065061, -0.00571707);
        size.mad(z * series, size)
    } else {
        // Beyond the limit the result is one, and a finite divisor keeps the division on its fast path.
        1.0 - 2.0 / (exp(2.0 * limit(size, 10.0)) + 1.0)
    };
    result.copysign(x)
}

/// Clamps `x` to `±bound`. NaN stays.
fn limit(x: f32, bound: f32) -> f32 {
    if x.abs() > bound { bound.copysign(x) } else { x }
}

/// Multiplies by two to a power, in two steps so that the result may overflow or be subnormal.
fn scale(x: f32, power: i32) -> f32 {
    let half = power >> 1;
    x * two_to(half) * two_to(power.wrapping_sub(half))
}
