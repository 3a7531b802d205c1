//! Powers and roots.

use super::exp_log_f64;
use super::exponential::{BEYOND_RANGE, exp2, exp2_of_sum};
use super::logarithm::{log2, log2_as_sum};
use super::real::{Real, sqrtf, two_to};

pub(super) fn pow_f32(x: f32, y: f32) -> f32 {
    // This folds where the exponent is a constant, as it does on the host.
    if y == 2.0 {
        return x * x;
    }
    let base = x.abs();
    let size = if y == 0.0 || x == 1.0 {
        1.0
    } else if x.is_nan() || y.is_nan() {
        f32::NAN
    } else if base == 1.0 {
        1.0
    } else if base == 0.0 || base == f32::INFINITY {
        if (base > 1.0) == (y > 0.0) { f32::INFINITY } else { 0.0 }
    } else {
        positive_power(base, y)
    };
    let is_whole = |y: f32| y.whole() == y;
    if !is_whole(y) {
        if x < 0.0 && x.is_finite() { f32::NAN } else { size }
    } else if is_whole(y * 0.5) {
        size
    } else {
        size.copysign(x)
    }
}

fn positive_power(base: f32, y: f32) -> f32 {
    let (head, tail) = log2_as_sum(base);
    let product = head * y;
    let (product, error) = if product.abs() < BEYOND_RANGE {
        (product, tail.mad(y, head.fused(y, -product)))
    } else {
        (BEYOND_RANGE.copysign(product), 0.0)
    };
    exp2_of_sum(product, error)
}

/// `libm`'s, but for huge powers of numbers near one, where that is hundreds of ulp out.
pub(super) fn pow_f64(x: f64, y: f64) -> f64 {
    if y == 2.0 {
        return x * x;
    }
    let (rough, t) = (libm::pow(x, y), x.abs() - 1.0);
    let head = y * t;
    if !(y.abs() > 2e9 && head.abs() < 750.0) || rough.is_nan() {
        return rough;
    }
    // The power's logarithm is y (t - t²/2 + t³/3), since |t| < 2^-21.
    let tail = (head * t).mad(t.mad(1.0 / 3.0, -0.5), y.fused(t, -head));
    let sum = head + tail;
    (exp_log_f64::exp(sum) * (1.0 + (tail - (sum - head)))).copysign(rough)
}

/// Squares and multiplies in the order that the host does, which gives its bits.
macro_rules! integer_power {
    ($name:ident, $ty:ident) => {
        pub(super) fn $name(mut base: $ty, exponent: i32) -> $ty {
            let (mut product, mut left) = (1.0, exponent.unsigned_abs());
            while left != 0 {
                if left & 1 == 1 {
                    product *= base;
                }
                (base, left) = (base * base, left >> 1);
            }
            if exponent < 0 { 1.0 / product } else { product }
        }
    };
}

integer_power!(powi_f32, f32);
integer_power!(powi_f64, f64);

pub(super) fn cbrt(x: f32) -> f32 {
    // The residual of a tiny number would underflow.
    let (a, scale) =
        if x.abs() < 1.0 { (x.abs() * two_to(60), two_to(-20)) } else { (x.abs(), 1.0) };
    let estimate = exp2(log2(a) * (1.0 / 3.0));
    let square = estimate * estimate;
    let residual = estimate.fused(estimate, -square).mad(estimate, square.fused(estimate, -a));
    let root = (estimate - residual / (3.0 * square)) * scale;
    if x == 0.0 || !x.is_finite() { x } else { root.copysign(x) }
}

pub(super) fn hypot(x: f32, y: f32) -> f32 {
    let (long, short) = if x.abs() < y.abs() { (y.abs(), x.abs()) } else { (x.abs(), y.abs()) };
    // Keeps the squares in range.
    let (scale, back) = if long > two_to(40) {
        (two_to(-70), two_to(70))
    } else if long < two_to(-40) {
        (two_to(90), two_to(-90))
    } else {
        (1.0, 1.0)
    };
    let (a, b) = (long * scale, short * scale);
    if x.is_infinite() || y.is_infinite() { f32::INFINITY } else { sqrtf(a.mad(a, b * b)) * back }
}
