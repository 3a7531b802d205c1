//! The types that a radix sort can order.

use crate::PodElement;

/// What [`sort`](super::sort) can order: an integer of up to 64 bits, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key that a radix sort can order",
    note = "make an integer or a float of each element, and move the elements with `sort_pairs`"
)]
pub trait RadixKey: PodElement + Digits {}

pub(super) use self::sealed::Digits;

mod sealed {
    pub trait Digits {
        /// The greatest key: all its digits are 255.
        const LAST: Self;

        /// A byte of an unsigned integer that is in the same order as the keys. Digit 0 is the lowest.
        fn digit(self, index: usize) -> u8;
    }
}

macro_rules! keys {
    ($($key:ty: last $last:expr, order |$own:ident| $ordered:expr;)*) => {$(
        impl RadixKey for $key {}

        impl Digits for $key {
            const LAST: Self = $last;

            #[inline]
            fn digit(self, index: usize) -> u8 {
                let $own = self;
                $ordered.wrapping_shr((index as u32).wrapping_mul(8)) as u8
            }
        }
    )*};
}

keys! {
    u8: last Self::MAX, order |key| key;
    u16: last Self::MAX, order |key| key;
    u32: last Self::MAX, order |key| key;
    u64: last Self::MAX, order |key| key;
    usize: last Self::MAX, order |key| key;
    i8: last Self::MAX, order |key| (key ^ Self::MIN).cast_unsigned();
    i16: last Self::MAX, order |key| (key ^ Self::MIN).cast_unsigned();
    i32: last Self::MAX, order |key| (key ^ Self::MIN).cast_unsigned();
    i64: last Self::MAX, order |key| (key ^ Self::MIN).cast_unsigned();
    isize: last Self::MAX, order |key| (key ^ Self::MIN).cast_unsigned();
    // A negative float has all its bits flipped, and any other its sign.
    f32: last Self::from_bits(u32::MAX >> 1), order |key| {
        key.to_bits() ^ (key.to_bits().cast_signed() >> 31 | i32::MIN).cast_unsigned()
    };
    f64: last Self::from_bits(u64::MAX >> 1), order |key| {
        key.to_bits() ^ (key.to_bits().cast_signed() >> 63 | i64::MIN).cast_unsigned()
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending<K: RadixKey>(keys: &[K]) {
        let digits =
            |key: &K| (0..size_of::<K>()).rev().map(|index| key.digit(index)).collect::<Vec<_>>();
        assert!(keys.iter().map(digits).is_sorted_by(|a, b| a < b));
        assert!(digits(&K::LAST).iter().all(|&digit| digit == 255));
    }

    #[test]
    fn digits_are_in_the_order_of_their_keys() {
        macro_rules! check {
            ($($unsigned:ty),*; $($signed:ty),*; $($float:ty),*) => {
                $(assert_ascending::<$unsigned>(&[0, 1, 128, <$unsigned>::MAX]);)*
                $(assert_ascending::<$signed>(&[<$signed>::MIN, -1, 0, 1, <$signed>::MAX]);)*
                $(let (nan, infinity) = (<$float>::NAN.abs(), <$float>::INFINITY);
                assert_ascending(&[-nan, -infinity, -2.0, -1.5, -0.0, 0.0, 1e-40, 3.0, infinity, nan]);)*
            };
        }
        check!(u8, u16, u32, u64, usize; i8, i16, i32, i64, isize; f32, f64);
    }
}
