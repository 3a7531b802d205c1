//! Sine, cosine and tangent.
//!
//! `libm` reduces a large angle in arrays, which would give every kernel that takes a sine a stack in
//! slow memory. Here that is three products in registers.

use super::real::{Real, polynomial};

macro_rules! trigonometric {
    (
        $module:ident: $ty:ident in $bits:ty,
        small below $limit:expr,
        quarter turn beyond the constant [$middle:expr, $low:expr],
        sine [$($sine:expr),+],
        cosine [$($cosine:expr),+]
    ) => {
        pub(super) mod $module {
            use core::$ty::consts::{FRAC_2_PI, FRAC_PI_2};

            use super::*;

            pub(in super::super) fn sin(x: $ty) -> $ty {
                let (quarters, r) = reduce(x);
                if x == 0.0 { x } else { turned_sine(quarters, r) }
            }

            pub(in super::super) fn cos(x: $ty) -> $ty {
                let (quarters, r) = reduce(x);
                turned_sine(quarters.wrapping_add(1), r)
            }

            pub(in super::super) fn tan(x: $ty) -> $ty {
                let (quarters, r) = reduce(x);
                let (sine, cosine) = sine_and_cosine(r);
                let (rise, run) = if quarters & 1 == 0 { (sine, cosine) } else { (cosine, -sine) };
                if x == 0.0 { x } else { rise / run }
            }

            fn turned_sine(quarters: i32, r: $ty) -> $ty {
                let (sine, cosine) = sine_and_cosine(r);
                let size = if quarters & 1 == 0 { sine } else { cosine };
                if quarters & 2 == 0 { size } else { -size }
            }

            /// For `|r| <= π/4`.
            fn sine_and_cosine(r: $ty) -> ($ty, $ty) {
                let z = r * r;
                ((r * z).mad(polynomial!(z; $($sine),+), r), polynomial!(z; 1.0, -0.5, $($cosine),+))
            }

            /// Range reduction: `x` as a number of quarter turns, of which only the last two bits
            /// count, and a remainder.
            fn reduce(x: $ty) -> (i32, $ty) {
                if x.abs() >= $limit {
                    return reduce_large(x);
                }
                let (whole, quarters) = x.nearest_multiple(FRAC_2_PI);
                (quarters, whole.mad(-$low, whole.fused(-$middle, whole.fused(-FRAC_PI_2, x))))
            }

            fn reduce_large(x: $ty) -> (i32, $ty) {
                const FRACTION: u32 = $ty::MANTISSA_DIGITS - 1;
                let bits = x.abs().to_bits();
                let significand = u64::from(bits & ((1 << FRACTION) - 1) | 1 << FRACTION);
                let exponent = (bits >> FRACTION) as i32 - ($ty::MAX_EXP - 1) - FRACTION as i32;
                let angle = Reduced::of(significand, exponent);
                let scale = $ty::from_bits(($ty::MAX_EXP as $bits - 1 - <$bits>::from(angle.shift)) << FRACTION);
                let size = if x.is_finite() { angle.radians as $ty * scale } else { $ty::NAN };
                let r = if angle.is_negative == (x < 0.0) { size } else { -size };
                (if x < 0.0 { -angle.quarters } else { angle.quarters }, r)
            }
        }
    };
}

trigonometric! {
    single: f32 in u32,
    small below 1e5,
    quarter turn beyond the constant [-4.371139e-8, -1.7151245e-15],
    sine [-0.16666654, 0.008332084, -0.00019504319],
    cosine [0.04166664, -0.0013887185, 2.4418128e-5]
}

trigonometric! {
    double: f64 in u64,
    small below 1e9,
    quarter turn beyond the constant [6.123233995736766e-17, -1.4973849048591698e-33],
    sine [
        -0.16666666666666632, 0.008333333333322404, -0.00019841269829799413, 2.7557313688878654e-6,
        -2.5050757621176574e-8, 1.5896766023223343e-10
    ],
    cosine [
        0.041666666666666595, -0.0013888888888873025, 2.4801587288832375e-5, -2.7557314173550273e-7,
        2.0875700039833433e-9, -1.1358493945892134e-11
    ]
}

/// An angle as quarter turns, plus or minus `radians / 2^shift`.
struct Reduced {
    quarters: i32,
    is_negative: bool,
    radians: u64,
    shift: u8,
}

impl Reduced {
    /// Payne and Hanek's reduction of `significand * 2^exponent`, for an exponent from -62 to 972.
    fn of(significand: u64, exponent: i32) -> Self {
        // Earlier bits of 2/π give whole turns, and later ones than these 192 do not matter.
        let first = (exponent + 62) as u32;
        let (index, offset) = ((first / 64) as usize, first % 64);
        let word = |n: usize| {
            TWO_OVER_PI[index + n] << offset | TWO_OVER_PI[index + n + 1] >> 1 >> (63 - offset)
        };
        let product = |n| u128::from(significand) * u128::from(word(n));
        let turn = (product(0) << 64).wrapping_add(product(1)).wrapping_add(product(2) >> 64);

        let fraction = (turn << 2).cast_signed();
        // No float lies within 2^-63 of a quarter turn.
        let zeros = ((fraction.unsigned_abs() >> 64) as u64 | 1).leading_zeros();
        let leading = (fraction.unsigned_abs() << zeros >> 64) as u64;
        Self {
            quarters: (turn >> 126) as i32 + i32::from(fraction < 0),
            is_negative: fraction < 0,
            radians: ((u128::from(leading) * u128::from(PI_OVER_FOUR)) >> 64) as u64,
            shift: 63 + zeros as u8,
        }
    }
}

/// The first 64 bits after the point.
const PI_OVER_FOUR: u64 = 0xc90f_daa2_2168_c235;

/// 64 bits before the point, and those after it.
#[rustfmt::skip]
static TWO_OVER_PI: [u64; 20] = [
    0x0000_0000_0000_0000, 0xa2f9_836e_4e44_1529, 0xfc27_57d1_f534_ddc0, 0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561, 0xb724_6e3a_424d_d2e0, 0x0649_2eea_09d1_921c, 0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484, 0xe99c_7026_b45f_7e41, 0x3991_d639_8353_39f4, 0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f, 0xef2f_118b_5a0a_6d1f, 0x6d36_7ecf_27cb_09b7, 0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b, 0x3d07_39f7_8a52_92ea, 0x6bfb_5fb1_1f8d_5d08, 0x5603_3046_fc7b_6bab,
];
