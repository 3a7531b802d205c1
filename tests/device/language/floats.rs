//! The float operations whose results are the host's bit for bit.

use sycl_tests::expect::host_comparison;
use sycl_tests::library;
use sycl_tests::prelude::*;

use super::{pairs, random_words};

macro_rules! float_tests {
    ($module:ident: $ty:ident, $aspects:expr) => {
        mod $module {
            use super::*;

            /// NaNs may differ in sign and payload.
            fn bits(x: $ty) -> Option<u64> {
                (!x.is_nan()).then_some(x.to_bits().into())
            }

            /// Values of 2^-20 to 2^20, so that no result is subnormal.
            fn ordinary(count: usize) -> impl Iterator<Item = $ty> {
                random_words(count).map(|word| {
                    word as i64 as $ty / (1u64 << 43) as $ty / (1u64 << (word % 32)) as $ty
                })
            }

            fn edges() -> Vec<$ty> {
                let magnitudes = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 0.1, 1e10, $ty::INFINITY, $ty::NAN];
                magnitudes.into_iter().flat_map(|x| [x, -x]).collect()
            }

            #[test]
            fn arithmetic_is_correctly_rounded() {
                let values: Vec<_> = edges().into_iter().chain(ordinary(60)).collect();
                let extremes =
                    [($ty::MAX, 0.5), ($ty::MAX, 3.0), ($ty::MAX, $ty::MAX), (1e-15, 1e15)];
                let test = host_comparison(pairs(&values).chain(extremes), |(a, b)| {
                    let fused = a.mul_add(b, -(a * b));
                    let (unfused, constant) = (a * b - b * (a + 1.0), a / 3.0);
                    [a + b, a - b, a * b, a / b, -a, a.sqrt(), b.recip(), fused, unfused, constant]
                        .map(|x| {
                            bits(if x.abs() < $ty::MIN_POSITIVE && x != 0.0 { 0.0 } else { x })
                        })
                });
                on_devices_with($aspects, test);
            }

            #[test]
            fn comparisons_signs_and_rounding() {
                // Large values with a fraction, up to the last.
                let large = [1.0, 3.0, 1024.0].map(|part| 1.0 / $ty::EPSILON / part);
                let large =
                    large.into_iter().flat_map(|x| [x.next_down(), -x.next_up(), x.floor() - 1.5]);
                let edges: Vec<_> = edges().into_iter().chain(large).collect();
                let test = host_comparison(pairs(&edges), |(a, b)| {
                    let order = ([a < b, a <= b, a == b, a != b, a > b, a >= b], a.partial_cmp(&b));
                    let classes = (a.classify(), a.is_finite(), b.total_cmp(&a));
                    // Either zero may come out of `min` and `max`; adding zero settles the sign.
                    let limits = [a.min(b) + 0.0, a.max(b) + 0.0, a.clamp(-1.0, 2.0)];
                    let signs = [a.abs(), a.copysign(b), a.signum(), a * 0.0, 0.0 - a, a + 0.0];
                    let whole = [a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even()];
                    (order, classes, limits.map(bits), signs.map(bits), whole.map(bits))
                });
                on_devices_with($aspects, test);
            }

            #[test]
            fn casts_saturate() {
                let limits = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| (1u128 << power) as $ty);
                let near = limits
                    .into_iter()
                    .flat_map(|x| [x.next_down(), x, x.next_up(), -x, -x.next_up()]);
                let test = host_comparison(near.chain(edges()).chain(ordinary(50)), |x: $ty| {
                    let narrow = (x as u8, x as i8, x as u16, x as i16);
                    (narrow, x as u32, x as i32, x as u64, x as i64, bits(x as f32 as $ty))
                });
                on_devices_with($aspects, test);
            }

            /// Each cast has an operand of its own, so that only its low bits are used.
            #[test]
            fn the_low_bits_of_a_cast() {
                let values = random_words(200).map(|word| (word as i64 >> (word % 64)) as $ty);
                let test = host_comparison(values.map(|x| [x; 12]), |x| {
                    [
                        x[0] as u64 as u32,
                        x[1] as i64 as u32,
                        (x[2] as u64 as u16).into(),
                        (x[3] as i64 as u8).into(),
                        (x[4] as u32 as u16).into(),
                        (x[5] as i32 as u16).into(),
                        (x[6] as u32 as u8).into(),
                        (x[7] as i32 as i8) as u32,
                        (x[8] as u16 as u8).into(),
                        (x[9] as u64 as u16).trailing_zeros(),
                        (x[10] as u64 % 1024) as u32,
                        (x[11] as u64 as u32).wrapping_mul(3) ^ 5,
                    ]
                });
                on_devices_with($aspects, test);
            }

            #[test]
            fn integers_round_to_nearest_even() {
                let ties = [24, 25, 39, 53, 54, 63].into_iter().flat_map(|top: u32| {
                    let half = 1u64 << top.saturating_sub($ty::MANTISSA_DIGITS);
                    [half, half + 1, 3 * half, 3 * half - 1].map(|low| (1 << top) + low)
                });
                let test =
                    host_comparison(ties.chain(random_words(200)).chain([0, u64::MAX]), |x| {
                        [
                            x as $ty,
                            x as i64 as $ty,
                            x as u32 as $ty,
                            x as i32 as $ty,
                            x as i8 as $ty,
                        ]
                        .map(bits)
                    });
                on_devices_with($aspects, test);
            }

            #[test]
            fn a_compensated_sum_is_not_simplified() {
                let test = host_comparison(ordinary(20), |step: $ty| {
                    let (mut sum, mut lost) = (1e6 as $ty, 0.0);
                    for i in 0..100 {
                        let term = step * i as $ty - lost;
                        let next = sum + term;
                        (sum, lost) = (next, (next - sum) - term);
                    }
                    [sum, lost].map(bits)
                });
                on_devices_with($aspects, test);
            }
        }
    };
}

float_tests!(single: f32, &[]);
float_tests!(double: f64, &[Aspect::Fp64]);

#[test]
fn a_negative_a_huge_and_a_nan_cast_to_u32() {
    on_each_device(|queue| {
        let input = Buffer::from_slice(&[-5.0, 1e20, f32::NAN]);
        assert_holds(&library::map(queue, &input, |x: f32| x as u32)?, [0, u32::MAX, 0])
    });
}

/// NVIDIA's drivers merge the two conversions, but only beside other code such as this division.
#[test]
fn the_bits_of_a_converted_boolean_are_widened() {
    agrees_with_host(pairs(&[i32::MAX, i32::MIN, 0, 5]), |(a, b)| {
        let flags = [a.overflowing_add(b).1, a.overflowing_mul(b).1, (a as u8) < (b as u8)];
        let bits = flags.map(|flag| u64::from(f32::from(flag).to_bits()) | 1 << 40);
        let quotient = (0..a as u8 % 4).fold(7.0f32, |x, _| x / (b as u8 | 1) as f32);
        (bits, (a as u32 as f32).clamp(0.0, 1.0).to_bits() as f32, quotient)
    });
}

/// NVIDIA's drivers give +0, but only in a kernel with other code such as this remainder and division.
#[test]
fn false_as_a_float_is_negated_to_minus_zero() {
    agrees_with_host([[0u64, 0, 9], [5; 3]], |[a, b, c]| {
        let negated = [-(a as f32).clamp(0.0, 1.0), -f32::from(b > 3)];
        (negated.map(|x| u64::from(x.to_bits())), (c as u16 as f32 % 3.5) / (c | 1) as f32)
    });
}

/// As above, where the float is chosen by a comparison.
#[test]
fn a_choice_of_one_or_zero_is_negated_to_minus_zero() {
    let special = Specialised::new([-1.0f32, -0.0]);
    agrees_with_host([[3i64, 5], [500, 7], [9, 9]], move |[a, b]| {
        let (x, y, [one, zero]) = (a as f32, b as f32, special.get());
        let literal = -(if x < y { 1.0f32 } else { 0.0 });
        let specialised = if x > y { one } else { zero };
        ([literal, specialised].map(|it| u64::from(it.to_bits())), (x % 3.5) / y)
    });
}

#[test]
fn specialised_integers_with_one_low_word_become_different_floats() {
    let wide = Specialised::new([-1, i64::MAX, 5 << 32 | 7, 9 << 32 | 7]);
    agrees_with_host([3u16, 500], move |x| {
        let rest = (f32::from(x) % 3.5) / f32::from(x | 1);
        (wide.get().map(|it| f32::from(x) - it as f32), rest)
    });
}

#[test]
fn specialised_integers_of_128_bits_become_different_floats() {
    let wide = Specialised::new([3u128, 5, 7, 9]);
    agrees_with_host([3u16, 500], move |x| {
        let rest = (f32::from(x) % 3.5) / f32::from(x | 1);
        (wide.get().map(|it| f32::from(x) - it as f32), rest)
    });
}

#[test]
fn subnormals_are_kept_where_the_device_says_so() {
    let single = host_comparison([1e-39f32, 3e-38, 1e-45], |x| {
        [x * 0.5, x + x, x / 3.0, x.sqrt(), x.mul_add(2.0, x), 1e-30 / x].map(f32::to_bits)
    });
    on_devices_with(&[Aspect::Fp32Subnormals], single);
}

#[test]
fn f64_subnormals_are_kept_where_the_device_says_so() {
    let double = host_comparison([1e-310f64, 3e-308, 5e-324], |x| {
        [x * 0.5, x + x, x / 3.0, x.sqrt(), x.mul_add(2.0, x), 1e-300 / x].map(f64::to_bits)
    });
    on_devices_with(&[Aspect::Fp64, Aspect::Fp64Subnormals], double);
}

#[test]
fn f64_by_accident_runs_or_names_its_line() {
    on_each_device(|queue| {
        let grey = library::map(queue, &Buffer::from_slice(&[[10u8, 200, 30]]), |pixel| {
            let [r, g, b] = pixel;
            (0.3 * f64::from(r) + 0.59 * f64::from(g) + 0.11 * f64::from(b)) as u8 // fails: f64
        });
        if queue.device().has(Aspect::Fp64) {
            return assert_holds(&grey?, [124]);
        }
        error_of(grey, ErrorKind::Unsupported, &["f64_by_accident", marked!("f64"), "`f64`"]);
        Ok(())
    });
}
