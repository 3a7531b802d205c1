//! Integers of 8 to 64 bits.

use sycl_tests::prelude::*;

use super::pairs;

/// A test of every operation on each type, for all pairs of edge and random values.
macro_rules! every_operation {
    ($($name:ident: $ty:ty;)*) => {$(
        #[test]
        fn $name() {
            const BITS: $ty = <$ty>::BITS as $ty;
            let (min, max) = (<$ty>::MIN, <$ty>::MAX);
            let mut values = vec![0, 1, 2, 7, BITS - 1, BITS, BITS + 1, !0, !1, !6];
            values.extend([768u32 as $ty, min, min + 1, max, max - 1, max / 2, max / 2 + 1]);
            let wide = |word: u64| u128::from(word) * u128::from(word.swap_bytes());
            values.extend($crate::language::random_words(8).map(|word| (wide(word) >> (word % 9)) as $ty));
            values.extend($crate::language::random_words(8).map(|word| wide(word) as $ty >> (word % BITS as u64)));
            agrees_with_host($crate::language::pairs(&values), |(a, b): ($ty, $ty)| {
                let n = b as u32;
                let wrapping = [
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                    a.wrapping_shl(n), a.wrapping_shr(n), a.wrapping_pow(n % 7),
                    a.unbounded_shl(n), a.unbounded_shr(n), a & b, a | !b, a ^ b,
                ];
                let saturating = [
                    a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                    a.min(b), a.max(b), a.midpoint(b), a.abs_diff(b) as $ty, a / 7, a % 10,
                ];
                let checked = [
                    a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b),
                    a.checked_rem(b), a.checked_div_euclid(b), a.checked_rem_euclid(b),
                    a.checked_shl(n), (b != 0).then(|| a.wrapping_div(b)),
                    (b != 0).then(|| a.wrapping_rem(b)),
                ];
                let bits = [a.rotate_left(n), a.rotate_right(n), a.swap_bytes(), a.reverse_bits()];
                let counts = [a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones()];
                let order = (a.cmp(&b), a < b, a >= b, a == b, a.checked_ilog2());
                let casts = (a as u8, a as i16, a as u32, a as i64, u16::try_from(a).ok(), a as f32);
                (wrapping, saturating, checked, bits, counts, order, casts)
            });
        }
    )*};
}
pub(super) use every_operation;

every_operation! {
    every_operation_on_u8: u8;
    every_operation_on_i8: i8;
    every_operation_on_u16: u16;
    every_operation_on_i16: i16;
    every_operation_on_u32: u32;
    every_operation_on_i32: i32;
    every_operation_on_u64: u64;
    every_operation_on_i64: i64;
}

#[test]
fn a_remainder_has_the_sign_of_its_dividend() {
    on_each_device(|queue| {
        let input = Buffer::from_slice(&[(-1, 768), (1, -768), (-769, -768), (i32::MIN, 3)]);
        let remainders = sycl_tests::library::map(queue, &input, |(a, b): (i32, i32)| {
            (a % b, i64::from(a) % i64::from(b), a as i16 % b as i16, a % 768)
        })?;
        assert_holds(
            &remainders,
            [(-1, -1, -1, -1), (1, 1, 1, 1), (-1, -1, -1, -1), (-2, -2, 0, -512)],
        )
    });
}

/// Each result is used further, and each has an operand of its own so that LLVM merges none.
#[test]
fn the_least_i16_is_its_own_negation() {
    let zero = Specialised::new(0u32);
    on_each_device(|queue| {
        let input = Buffer::from_slice(&[[i16::MIN; 4], [-16; 4]]);
        let found = sycl_tests::library::map(queue, &input, move |[a, b, c, d]: [i16; 4]| {
            let difference = (zero.get() as i16).wrapping_sub(d);
            let shifted = [a.wrapping_neg() >> 3, b.wrapping_abs() >> 3, difference >> 3];
            (shifted, i64::from(c.wrapping_neg()))
        })?;
        assert_holds(&found, [([-4096; 3], -32768), ([2; 3], 16)])
    });
}

#[test]
fn the_least_integer_is_its_own_absolute_value() {
    let zero = Specialised::new(0i64);
    agrees_with_host([[i32::MIN, -133], [-7, 5]], |[a, b]| a.wrapping_abs().wrapping_rem(b | 1));
    agrees_with_host([i64::MIN, i64::MIN + 1, -1], move |x| x.wrapping_abs() < zero.get());
}

#[test]
fn the_least_integer_is_negative_when_negated() {
    let factor = Specialised::new(-1i64);
    agrees_with_host([[i64::MIN; 4], [5; 4], [-7; 4]], move |[a, b, c, d]| {
        let sum = b.wrapping_neg().saturating_add(-5);
        let signs = [a.wrapping_neg(), d.wrapping_mul(factor.get())].map(i64::signum);
        (signs, sum, c.overflowing_mul(factor.get()).1)
    });
}

/// Only a driver sees these constants. It goes wrong on them only beside other code, such as a `%` of floats.
#[test]
fn a_specialised_divisor_of_one_and_shift_to_the_top_bit() {
    let (zero, top) = (Specialised::new(0u64), Specialised::new(7u32));
    agrees_with_host(super::random_words(64).map(|word| [word; 4]), move |[a, b, c, d]| {
        let remainders = ((a % (zero.get() | 1)).min(255), (b as i64) % (zero.get() as i64 | 1));
        let beside = (d as u16 as f32 % f32::from((d >> 16) as u8 | 1)) as u32;
        (remainders, (c as u8).wrapping_shl(top.get()).wrapping_mul(3), beside)
    });
}

#[test]
fn a_narrow_maximum_is_compared_with_its_specialised_operand() {
    let floor = Specialised::new(0u8);
    agrees_with_host([0.0, 4.0, 1e9, -3.0], move |x: f32| {
        u32::from((x as u8).max(floor.get())).trailing_zeros() as f32
    });
}

#[test]
fn bools_and_chars() {
    agrees_with_host([0, 0x39, 0x41, 0x7a, 0xe9, 0xd800, 0x1f600, 0x110000], |code: u32| {
        let letter = char::from_u32(code);
        let (odd, small) = (code & 1 == 1, code < 100);
        let logic = [odd & small, odd | small, odd ^ small, odd == small, odd.cmp(&small).is_lt()];
        let classes = letter.map(|c| (c.to_digit(36), c.to_ascii_uppercase(), c.len_utf8()));
        (letter, logic, classes, -i8::from(odd), u64::from(small))
    });
}

/// A driver that finds the swap in its shifts may get it wrong, but only where the result is used further.
#[test]
fn two_swapped_bytes_are_used_further() {
    agrees_with_host(
        [0, 1, 0x1eab, 0x4816, 0xc7c1, u16::MAX].map(|a| [a; 3]),
        |[a, b, c]: [u16; 3]| {
            let words = [a, b.rotate_left(8), c];
            (
                u64::from(a.swap_bytes()) * 77,
                words[usize::from(c.swap_bytes()) % 3],
                b.swap_bytes() > c,
            )
        },
    );
}

/// Only the driver sees that these shifts swap two bytes. It goes wrong only beside other code, such as a `%` of floats.
#[test]
fn two_bytes_are_swapped_by_specialised_shifts() {
    let eight = Specialised::new(8u32);
    let inputs = (1..20u64).map(|n| [n, n + 20].map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    agrees_with_host(inputs, move |[a, b]| {
        let half = a as u32 & 0xffff;
        let swapped = (half.wrapping_shl(eight.get()) | half.wrapping_shr(eight.get())) & 0xffff;
        let rotated = (b as u16).rotate_right(eight.get()).swap_bytes();
        (u64::from(swapped) * 77, rotated, (a as f32 % 7.0) as u64 / (a | 1))
    });
}

/// These become swaps of bytes at widths that no type has.
#[test]
fn a_few_bytes_are_reversed() {
    let inputs = (0..20u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    agrees_with_host(inputs, |word| {
        let mut bytes: [u8; 6] = std::array::from_fn(|i| word.to_le_bytes()[i]);
        bytes[word as usize % 6] ^= 1;
        bytes.reverse();
        (bytes[word as usize % 5], word.swap_bytes() >> 16, (word << 16).swap_bytes())
    });
}

/// A driver may load these with their sign, and then work on all 32 bits.
#[test]
fn narrow_integers_straight_from_memory() {
    let inputs = [(i8::MIN, i16::MIN), (-1, -1), (-4, -6), (5, 2597)];
    agrees_with_host(inputs, |(byte, _)| i64::from(byte.wrapping_neg()));
    agrees_with_host(inputs, |(byte, half)| (byte.count_ones(), half.count_ones() as i16));
    agrees_with_host(super::pairs(&inputs), |((a, c), (b, d))| {
        ((a ^ b).count_ones(), (c ^ d).count_ones() as i16)
    });
    agrees_with_host(super::pairs(&inputs), |((a, _), (b, _))| i64::from((a ^ b).wrapping_neg()));
}

/// A reciprocal is furthest off just beside a power of two, and where it has few bits.
#[test]
fn long_division_at_the_edges() {
    let around = |middle: u64| [middle.wrapping_sub(1), middle, middle.wrapping_add(1)];
    let middles = (1..64).map(|bit| 1 << bit).chain((1..12).map(|parts| u64::MAX / parts));
    let divisors = middles.flat_map(around).filter(|&divisor| divisor != 0);
    let inputs = divisors.flat_map(|divisor| {
        let dividends = [0, divisor, u64::MAX / divisor * divisor, 1 << 63].into_iter();
        dividends.flat_map(around).map(move |dividend| (dividend, divisor))
    });
    agrees_with_host(inputs, |(a, b): (u64, u64)| {
        let (c, d) = (a as i64, b as i64);
        let by_constants = (a / 3, a % 24, a % (u64::MAX / 2), c / -7, c % 10, c / 8);
        (a / b, a % b, !a % b, c.wrapping_div(d), c.wrapping_rem(d), by_constants)
    });
}

#[test]
fn a_signed_word_times_2_to_the_31_keeps_its_sign() {
    let factor = Specialised::new(1i64 << 31);
    agrees_with_host(pairs(&[i32::MIN, -77, 0, 5, i32::MAX]), move |(a, b)| {
        let (x, y) = (i64::from(a), i64::from(b));
        let rotated = (a.wrapping_mul(b) as u128).rotate_left(31) as u64;
        ([(x << 31) + y, y * factor.get() + x], rotated, (a as f32 % 3.5) / (b | 1) as f32)
    });
}

#[test]
fn the_absolute_value_of_the_least_integer_is_extended_with_its_sign() {
    agrees_with_host(pairs(&[i32::MIN, -128, 5]), |(a, b)| {
        let absolute = (i32::from(a as i8) & b).wrapping_abs();
        (i64::from(absolute).leading_zeros(), (a as f32 % 3.5) / (b | 1) as f32)
    });
}

/// NVIDIA's Vulkan driver loses the sign, but only in a kernel with other code such as this division.
#[test]
fn a_shifted_integer_is_compared_with_its_sign() {
    let special = Specialised::new([32768i64, 32]);
    agrees_with_host([i64::MIN, -1, 3, 1 << 26, 1 << 58, i64::MAX], move |x| {
        let [bound, factor] = special.get();
        let wide = [(x << 5) < 32768, (x << 6) < bound, x.wrapping_mul(factor) > 64];
        let narrow = [((x as i32) << 5) < 32768, ((x as i16) << 3) < 64];
        (wide, narrow, (x as f32 % 3.5) / (x | 1) as f32)
    });
}
