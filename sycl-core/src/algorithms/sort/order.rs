//! The direction of a radix sort, and the bits that it looks at.

use std::ops::Range;

use super::key::{RadixKey, Unsigned};
use crate::Result;
use crate::error::error;

/// The order of [`sort_with`](super::sort_with) and [`sort_pairs_with`](super::sort_pairs_with).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RadixOrder {
    is_descending: bool,
    bits: Option<(u32, u32)>,
}

impl RadixOrder {
    /// The least key first.
    pub const ASCENDING: Self = Self { is_descending: false, bits: None };

    /// The greatest key first.
    pub const DESCENDING: Self = Self { is_descending: true, bits: None };

    /// Compares only these bits, of which 0 is the lowest. On a GPU, each 8 bits take one pass over the keys.
    ///
    /// They are the bits of an unsigned integer that is in the same order as the keys. So a signed integer or
    /// a positive float has its sign flipped, and a negative float all its bits.
    #[must_use]
    pub const fn bits(self, bits: Range<u32>) -> Self {
        Self { bits: Some((bits.start, bits.end)), ..self }
    }

    pub(super) fn ranking<K: RadixKey>(self, algorithm: &str) -> Result<Ranking<K>> {
        let all = 8 * size_of::<K>() as u32;
        let (low, high) = self.bits.unwrap_or((0, all));
        if low > high || high > all {
            return Err(error!(
                InvalidLaunch,
                "`{algorithm}` is given the bits {low}..{high}, but its keys have 0..{all}"
            ));
        }
        let mask = K::Rank::truncate(((1u128 << high) - (1 << low)) as u64);
        let flip = K::Rank::truncate(if self.is_descending { u64::MAX } else { 0 });
        Ok(Ranking { flip, mask, low, high })
    }
}

/// A [`RadixOrder`] that has been checked for keys of `K`.
#[derive(Clone, Copy)]
pub(super) struct Ranking<K: RadixKey> {
    flip: K::Rank,
    mask: K::Rank,
    pub(super) low: u32,
    pub(super) high: u32,
}

impl<K: RadixKey> Ranking<K> {
    /// An integer that ascends as the sorted keys do.
    #[inline]
    pub(super) fn rank(self, key: K) -> K::Rank {
        (K::rank_of(key) ^ self.flip) & self.mask
    }

    /// The rank that `key` would have in an ascending sort.
    #[inline]
    pub(super) fn ascending_rank(self, key: K) -> K::Rank {
        K::rank_of(key) & self.mask
    }

    #[inline]
    pub(super) fn is_descending(self) -> bool {
        self.flip.into() != 0
    }
}
