//! The set of lanes that a ballot returns.

use core::fmt;
use core::ops::{BitAnd, BitOr, BitXor, Sub};

/// A set of a sub-group's lanes, from [`SubGroup::ballot`](super::SubGroup::ballot).
///
/// `&`, `|`, `^` and `-` are intersection, union, symmetric difference and difference.
// Words, and no loops, so that those beyond the device's width fold away.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct LaneMask(pub(super) [u32; 4]);

impl LaneMask {
    /// The set as an integer, in which lane 0 is the lowest bit.
    #[inline]
    pub fn bits(self) -> u128 {
        let [a, b, c, d] = self.0;
        u128::from(a) | u128::from(b) << 32 | u128::from(c) << 64 | u128::from(d) << 96
    }

    /// How many lanes it has.
    #[inline]
    pub fn count(self) -> usize {
        let [a, b, c, d] = self.0;
        let pair = |a: u32, b: u32| a.count_ones().wrapping_add(b.count_ones());
        pair(a, b).wrapping_add(pair(c, d)) as usize
    }

    /// Whether it has no lane.
    #[inline]
    pub fn is_empty(self) -> bool {
        let [a, b, c, d] = self.0;
        a | b | c | d == 0
    }

    /// Whether it has `lane`.
    #[inline]
    pub fn contains(self, lane: usize) -> bool {
        !self.keep(|start| if lane.wrapping_sub(start) < 32 { bit(lane) } else { 0 }).is_empty()
    }

    /// Those of its lanes that are below `lane`. Their count is a lane's rank in the set.
    #[inline]
    #[must_use]
    pub fn below(self, lane: usize) -> Self {
        self.keep(|start| match lane.saturating_sub(start) {
            bits @ ..32 => bit(bits).wrapping_sub(1),
            _ => u32::MAX,
        })
    }

    /// Its lowest lane.
    #[inline]
    pub fn first(self) -> Option<usize> {
        let (start, word) = match self.0 {
            [0, 0, 0, 0] => return None,
            [0, 0, 0, word] => (96, word),
            [0, 0, word, _] => (64, word),
            [0, word, ..] => (32, word),
            [word, ..] => (0, word),
        };
        Some((start | word.trailing_zeros()) as usize)
    }

    /// Its highest lane.
    #[inline]
    pub fn last(self) -> Option<usize> {
        let (start, word) = match self.0 {
            [0, 0, 0, 0] => return None,
            [word, 0, 0, 0] => (0, word),
            [_, word, 0, 0] => (32, word),
            [.., word, 0] => (64, word),
            [.., word] => (96, word),
        };
        Some((start | word.leading_zeros() ^ 31) as usize)
    }

    /// Keeps, of each word, the bits that `of` gives for the word's first lane.
    #[inline]
    fn keep(self, of: impl Fn(usize) -> u32) -> Self {
        self & Self([of(0), of(32), of(64), of(96)])
    }
}

/// The bit of `lane` in its word.
#[inline]
fn bit(lane: usize) -> u32 {
    1u32.wrapping_shl(lane as u32)
}

macro_rules! operators {
    ($($operator:ident::$method:ident = $word:expr;)*) => {$(
        impl $operator for LaneMask {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                let word = |index: usize| $word(self.0[index], other.0[index]);
                Self([word(0), word(1), word(2), word(3)])
            }
        }
    )*};
}

operators! {
    BitAnd::bitand = u32::bitand;
    BitOr::bitor = u32::bitor;
    BitXor::bitxor = u32::bitxor;
    Sub::sub = without;
}

#[inline]
fn without(word: u32, other: u32) -> u32 {
    word & !other
}

impl fmt::Debug for LaneMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries((0..128).filter(|&lane| self.contains(lane))).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(bits: u128) -> LaneMask {
        LaneMask([0, 32, 64, 96].map(|start| (bits >> start) as u32))
    }

    #[test]
    fn each_method_agrees_with_the_integer() {
        let pattern = 0x8123_4567_89ab_cdef_f0e1_d2c3_b4a5_9687u128;
        for bits in (0..128).flat_map(|n| [pattern << n, pattern >> n, 1 << n]).chain([0]) {
            let (set, other) = (mask(bits), mask(pattern));
            assert_eq!((set.bits(), set.count()), (bits, bits.count_ones() as usize));
            assert_eq!(set.first(), (bits != 0).then(|| bits.trailing_zeros() as usize));
            assert_eq!(set.last(), bits.checked_ilog2().map(|lane| lane as usize));
            for lane in 0..128 {
                assert_eq!(set.contains(lane), bits >> lane & 1 == 1);
                assert_eq!(set.below(lane).bits(), bits & ((1 << lane) - 1));
            }
            assert!(!set.contains(1 << 32) && set.below(1 << 32) == set);
            assert_eq!(
                [set & other, set | other, set ^ other, set - other].map(LaneMask::bits),
                [bits & pattern, bits | pattern, bits ^ pattern, bits & !pattern]
            );
        }
    }
}
