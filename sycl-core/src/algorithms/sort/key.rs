//! The types that a radix sort can order.

use std::cmp::Ordering;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use crate::{Element, PodElement};

/// What [`sort`](super::sort) can order: an integer of up to 64 bits, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key that a radix sort can order",
    note = "give a comparison to `sort_by` or another `_by` form, or make an integer or a float of each \
            element, and move the elements with `sort_pairs`"
)]
pub trait RadixKey: PodElement + Ranked {}

pub(super) use self::sealed::{Ranked, Unsigned};

mod sealed {
    use super::*;

    pub trait Ranked: Sized {
        type Rank: Unsigned;

        /// The least key and the greatest: no bit of the one's rank is set, and all of the other's are.
        const EXTREMES: [Self; 2];

        /// An unsigned integer that is in the same order as the keys, and has no more bits than they.
        fn rank_of(key: Self) -> Self::Rank;

        /// The order of the ranks, in a form that may be cheaper.
        fn order_of(a: Self, b: Self) -> Ordering;
    }

    /// `u32` or `u64`.
    pub trait Unsigned:
        Element
        + Ord
        + Into<u64>
        + Not<Output = Self>
        + BitAnd<Output = Self>
        + BitOr<Output = Self>
        + BitXor<Output = Self>
    {
        fn truncate(bits: u64) -> Self;

        fn wrapping_sub(self, other: Self) -> Self;

        /// The 32 bits from `first` up, which is one of its bits.
        fn bits_from(self, first: u32) -> u32;
    }
}

macro_rules! unsigned {
    ($($integer:ty),*) => {$(
        impl Unsigned for $integer {
            #[inline]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }

            #[inline]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline]
            fn bits_from(self, first: u32) -> u32 {
                self.wrapping_shr(first) as u32
            }
        }
    )*};
}

unsigned!(u32, u64);

macro_rules! integers {
    ($($key:ty as $unsigned:ty => $rank:ty),*) => {$(
        impl RadixKey for $key {}

        impl Ranked for $key {
            type Rank = $rank;
            const EXTREMES: [Self; 2] = [Self::MIN, Self::MAX];

            #[inline]
            fn rank_of(key: Self) -> $rank {
                (key ^ Self::MIN) as $unsigned as $rank
            }

            #[inline]
            fn order_of(a: Self, b: Self) -> Ordering {
                a.cmp(&b)
            }
        }
    )*};
}

integers! {
    u8 as u8 => u32, u16 as u16 => u32, u32 as u32 => u32, u64 as u64 => u64, usize as usize => u64,
    i8 as u8 => u32, i16 as u16 => u32, i32 as u32 => u32, i64 as u64 => u64, isize as usize => u64
}

macro_rules! floats {
    ($($key:ty => $rank:ty),*) => {$(
        impl RadixKey for $key {}

        impl Ranked for $key {
            type Rank = $rank;
            const EXTREMES: [Self; 2] = [Self::from_bits(<$rank>::MAX), Self::from_bits(<$rank>::MAX >> 1)];

            /// A negative float has all its bits flipped, and any other its sign.
            #[inline]
            fn rank_of(key: Self) -> $rank {
                let (bits, sign) = (key.to_bits(), <$rank>::BITS - 1);
                bits ^ ((bits.cast_signed() >> sign).cast_unsigned() | 1 << sign)
            }

            #[inline]
            fn order_of(a: Self, b: Self) -> Ordering {
                a.total_cmp(&b)
            }
        }
    )*};
}

floats!(f32 => u32, f64 => u64);

/// The order in which [`sort`](super::sort) puts keys.
#[inline]
pub(in crate::algorithms) fn compare<K: RadixKey>(a: &K, b: &K) -> Ordering {
    K::order_of(*a, *b)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending<K: RadixKey>(keys: &[K]) {
        let rank = |key: K| -> u64 { K::rank_of(key).into() };
        assert!(keys.is_sorted_by(|a, b| rank(*a) < rank(*b) && compare(a, b).is_lt()));
        assert_eq!(K::EXTREMES.map(rank), [0, u64::MAX >> (64 - 8 * size_of::<K>())]);
    }

    #[test]
    fn ranks_are_in_the_order_of_their_keys() {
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
