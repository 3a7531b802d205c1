//! Exponentials and logarithms of `f64`.
//!
//! Most GPUs are slow at `f64`, so these test their arguments as integers, and avoid division.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

use super::real::{Real, polynomial};

// Each head has so few bits that its product with an exponent is exact.
const LN_2_HEAD: f64 = 0.6931471805592082;
const LN_2_TAIL: f64 = 7.371002565167799e-13;
const LOG10_2_HEAD: f64 = 0.301029995663157;
const LOG10_2_TAIL: f64 = 8.241712586023572e-13;

/// The rounding error of [`LOG2_E`].
const LOG2_E_TAIL: f64 = 2.0355273740931033e-17;
/// The rounding error of [`LOG10_E`].
const LOG10_E_TAIL: f64 = 1.098319650216765e-17;

/// Where the exponent starts in [`high_word`].
const EXPONENT_SHIFT: u32 = 20;

pub(super) fn exp(x: f64) -> f64 {
    let (whole, power) = x.nearest_multiple(LOG2_E);
    let near_one = small_exp(whole.mad(-LN_2_TAIL, whole.mad(-LN_2_HEAD, x)));
    scale(near_one, power, x, [704.0, 768.0])
}

pub(super) fn exp2(x: f64) -> f64 {
    let (whole, power) = x.nearest_multiple(1.0);
    scale(small_exp((x - whole) * LN_2), power, x, [1020.0, 1088.0])
}

pub(super) fn tanh(x: f64) -> f64 {
    let (size, z) = (x.abs(), x * x);
    let result = if size < 0.625 {
        let series = polynomial!(
            z; -0.3333333333333311, 0.1333333333328716, -0.053968253939841136, 0.021869487719057813,
            -0.00886322233613856, 0.0035919965300402115, -0.0014549828360705722, 0.000586358832233566,
            -0.0002285906349044694, 7.711962690949596e-5, -1.603844347362816e-5
        );
        size.mad(z * series, size)
    } else {
        // Beyond the limit the result is one, and a finite divisor keeps the division on its fast path.
        1.0 - 2.0 / (exp(2.0 * if size > 20.0 { 20.0 } else { size }) + 1.0)
    };
    result.copysign(x)
}

/// For `|r| <= ln(2) / 2`.
fn small_exp(r: f64) -> f64 {
    polynomial!(
        r; 1.0, 1.0, 0.5000000000000008, 0.16666666666666433, 0.041666666666550764,
        0.008333333333489224, 0.0013888888938798135, 0.0001984126950616786, 2.48014976646232e-5,
        2.7557594514614986e-6, 2.76287410904581e-7, 2.499557988652006e-8
    )
}

/// `near_one * 2^power`, the exponential of `x`. It is a normal number if `|x|` is below `normal`, and zero or infinite
/// from `beyond_range` on.
#[inline(always)]
fn scale(near_one: f64, power: i32, x: f64, [normal, beyond_range]: [f64; 2]) -> f64 {
    let size = high_word(x) & i32::MAX;
    if size < high_word(normal) {
        return add_to_exponent(near_one, power);
    }
    core::hint::cold_path();
    if size < high_word(beyond_range) {
        let half = power >> 1;
        add_to_exponent(near_one, half) * add_to_exponent(1.0, power.wrapping_sub(half))
    } else if x < 0.0 {
        0.0
    } else {
        x + f64::INFINITY
    }
}

pub(super) fn ln(x: f64) -> f64 {
    logarithm(x, |exponent, f, excess| exponent.mad(LN_2_HEAD, f + exponent.mad(LN_2_TAIL, excess)))
}

pub(super) fn log2(x: f64) -> f64 {
    logarithm(x, |exponent, f, excess| {
        exponent + f.mad(LOG2_E, excess.mad(LOG2_E, f * LOG2_E_TAIL))
    })
}

pub(super) fn log10(x: f64) -> f64 {
    logarithm(x, |exponent, f, excess| {
        let small = excess.mad(LOG10_E, f.mad(LOG10_E_TAIL, exponent * LOG10_2_TAIL));
        exponent.mad(LOG10_2_HEAD, f.mad(LOG10_E, small))
    })
}

/// Writes `x` as `2^exponent * (1 + f)`, with `1 + f` from 1/√2 to √2, and gives `combine` the exponent, `f` and
/// `ln(1 + f) - f`.
#[inline(always)]
fn logarithm(x: f64, combine: impl Fn(f64, f64, f64) -> f64) -> f64 {
    let (mut normal, mut offset) = (x, 0);
    if !(high_word(f64::MIN_POSITIVE)..high_word(f64::INFINITY)).contains(&high_word(x)) {
        core::hint::cold_path();
        if x == 0.0 {
            return f64::NEG_INFINITY;
        } else if x < 0.0 {
            return f64::NAN;
        } else if !x.is_finite() {
            return x;
        }
        (normal, offset) = (x * add_to_exponent(1.0, 64), 64);
    }
    let exponent = high_word(normal).wrapping_sub(high_word(FRAC_1_SQRT_2)) >> EXPONENT_SHIFT;
    let f = add_to_exponent(normal, exponent.wrapping_neg()) - 1.0;

    // ln(1 + f) = 2 atanh(s), where s = f / (2 + f), and 2s = f - sf.
    let (s, half_square) = (f * reciprocal_of_two_plus(f), 0.5 * f * f);
    let z = s * s;
    // |s| <= 0.1716
    let series = polynomial!(
        z; 0.6666666666666711, 0.3999999999951908, 0.2857142872881123, 0.2222219918934151,
        0.18183564480824901, 0.15313382130782208, 0.14808065006632193
    );
    combine(
        exponent.wrapping_sub(offset).into(),
        f,
        s.mad(z.mad(series, half_square), -half_square),
    )
}

/// `1 / (2 + f)` for such an `f`. The estimate has 9 bits. The first correction triples them, and the second doubles them.
fn reciprocal_of_two_plus(f: f64) -> f64 {
    let (negated, estimate) = (-2.0 - f, polynomial!(f; 0.5003189, -0.2549895, 0.1168664));
    let error = negated.mad(estimate, 1.0);
    let better = estimate.mad(error.mad(error, error), estimate);
    better.mad(negated.mad(better, 1.0), better)
}

/// The sign, the exponent and the first bits of the fraction.
#[inline]
const fn high_word(x: f64) -> i32 {
    (x.to_bits() >> 32) as i32
}

/// `x * 2^power`, if that and `x` are normal numbers.
#[inline]
fn add_to_exponent(x: f64, power: i32) -> f64 {
    let high = high_word(x).wrapping_add(power << EXPONENT_SHIFT).cast_unsigned();
    f64::from_bits(u64::from(high) << 32 | u64::from(x.to_bits() as u32))
}
