//! Logarithms of `f32`.

use core::f32::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::real::{Real, polynomial, two_to};

// Each head has so few bits that its product with an exponent is exact.
pub(super) const LN_2_HEAD: f32 = 22713.0 / 32768.0;
pub(super) const LN_2_TAIL: f32 = 1.4286068e-6;
const LOG10_2_HEAD: f32 = 9864.0 / 32768.0;
const LOG10_2_TAIL: f32 = 4.605039e-6;

/// The rounding error of [`LOG2_E`].
pub(super) const LOG2_E_TAIL: f32 = 1.925963e-8;
/// The rounding error of [`LOG10_E`].
const LOG10_E_TAIL: f32 = -1.010305e-8;

pub(super) fn ln(x: f32) -> f32 {
    let (exponent, f) = split(x);
    or_special(x, exponent.mad(LN_2_HEAD, f + exponent.mad(LN_2_TAIL, excess(f))))
}

pub(super) fn log2(x: f32) -> f32 {
    let (exponent, f) = split(x);
    or_special(x, exponent + f.mad(LOG2_E, excess(f).mad(LOG2_E, f * LOG2_E_TAIL)))
}

pub(super) fn log10(x: f32) -> f32 {
    let (exponent, f) = split(x);
    let small = excess(f).mad(LOG10_E, f.mad(LOG10_E_TAIL, exponent * LOG10_2_TAIL));
    or_special(x, exponent.mad(LOG10_2_HEAD, f.mad(LOG10_E, small)))
}

/// The binary logarithm of a positive, finite `x` to about 30 bits, as a head and a tail.
pub(super) fn log2_as_sum(x: f32) -> (f32, f32) {
    // ln(1 + f) = 2 atanh(s), where s = f / (2 + f).
    let (exponent, f) = split(x);
    let reciprocal = 1.0 / (2.0 + f);
    let s = f * reciprocal;
    let (twice, z) = (s + s, s * s);
    let s_tail = reciprocal * s.fused(-f, f - twice);
    // |s| <= 0.1716
    let series = polynomial!(z; 0.6666666, 0.40000334, 0.28537303, 0.23582281);
    let rest = (s * z).mad(series, s_tail * z.mad(2.0, 2.0));

    let head = twice.fused(LOG2_E, exponent);
    let tail = twice.fused(LOG2_E, exponent - head) + rest.mad(LOG2_E, twice * LOG2_E_TAIL);
    let sum = head + tail;
    (sum, tail - (sum - head))
}

/// `(exponent, f)` such that a positive `x` is `2^exponent * (1 + f)`, with `1 + f` from 1/√2 to √2.
fn split(x: f32) -> (f32, f32) {
    let (normal, offset) = if x < f32::MIN_POSITIVE { (x * two_to(23), -23.0) } else { (x, 0.0) };
    let exponent = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) & 0xff80_0000;
    let near_one = f32::from_bits(normal.to_bits().wrapping_sub(exponent));
    ((exponent.cast_signed() as f32).mad(two_to(-23), offset), near_one - 1.0)
}

/// `ln(1 + f) - f`, for an `f` from [`split`].
fn excess(f: f32) -> f32 {
    let series = polynomial!(
        f; -0.5, 0.3333333, -0.2500082, 0.20001227, -0.16623358, 0.14201757, -0.13160165, 0.12761581,
        -0.07634553
    );
    f * f * series
}

/// `logarithm` if `x` is positive and finite.
fn or_special(x: f32, logarithm: f32) -> f32 {
    let finite = if x < f32::INFINITY { logarithm } else { x };
    let real = if x < 0.0 { f32::NAN } else { finite };
    if x == 0.0 { f32::NEG_INFINITY } else { real }
}
