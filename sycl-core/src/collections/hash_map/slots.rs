//! The layout of a map's slots, and the order in which a key probes them.
//!
//! This is open addressing with linear probing, at a load of one half. A slot is 32-bit words: a key's, and then a
//! value's. A key's word changes once, from zero. An insertion claims those words in their order, each by
//! compare-and-swap, and goes on to the next slot if one has another key's. Whoever gets the last has matched all
//! the others, so a slot always ends with a whole key, and nobody waits.
//!
//! - **No key is reserved.** Each word is stored xor the number of its slot. A key skips a slot where that would give
//!   zero, so it loses at most one slot for each word.
//! - **The last word, the *tag*, has a bit to spare,** which says that the value is set. The hash is a bijection of
//!   the key's last word, and the tag has the hash in place of that. The top bit is left out, since it only says in
//!   which half of the map probing starts, and no key probes more than half.

use std::marker::PhantomData;

use crate::tiling::words::words_of;
use crate::{PodElement, unroll};

/// The bit of a tag that says that the slot's value is set.
pub(super) const IS_SET: u32 = 1;

/// The most slots that a key probes. At a load of one half, the chance that so many in a row are taken is 2^-142.
const MAX_PROBES: usize = 512;

/// All that a kernel knows of a map, but for its memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Shape<K, V> {
    /// Half the number of slots.
    half: u32,
    seed: u32,
    types: PhantomData<(K, V)>,
}

/// What a slot's words say of a key.
#[derive(Clone, Copy)]
pub(super) enum Sight {
    /// It will never be here.
    Other,
    /// It is not in the map, and may come here.
    Free,
    /// It is here.
    Found { is_set: bool },
}

impl<K: PodElement, V: PodElement> Shape<K, V> {
    /// The index of the tag in a slot.
    pub(super) const TAG: usize = words_of::<K>().saturating_sub(1);

    /// Whether one atomic operation moves a value.
    pub(super) const IS_NARROW: bool =
        size_of::<V>() <= 4 || size_of::<V>() == 8 && align_of::<V>() == 8;

    /// The index of a narrow value in a slot. A wide one has its version there, and follows that.
    pub(super) const VALUE: usize = (Self::TAG + 1)
        .next_multiple_of(if Self::IS_NARROW && size_of::<V>() == 8 { 2 } else { 1 });

    /// The words in a slot.
    pub(super) const SLOT: usize = Self::VALUE + !Self::IS_NARROW as usize + words_of::<V>();

    /// Whether a slot is whole 64-bit words, each of which an insertion can store at once.
    pub(super) const HAS_DOUBLE_WORDS: bool = Self::IS_NARROW && Self::SLOT.is_multiple_of(2);

    /// It leaves room for the slots that a key skips, and keeps their numbers within a tag's 31 bits.
    pub(super) const MAX_CAPACITY: usize = 1_000_000_000;

    pub(super) fn new(capacity: usize, seed: u32) -> Self {
        const { assert!(Self::TAG < MAX_PROBES / 8, "a key of a hash map has at most 256 bytes") };
        Self { half: (capacity + Self::TAG + 1) as u32, seed, types: PhantomData }
    }

    #[inline]
    pub(super) fn capacity(self) -> u32 {
        self.half.wrapping_sub(Self::TAG as u32 + 1)
    }

    #[inline]
    pub(super) fn slots(self) -> u32 {
        self.half.wrapping_mul(2)
    }

    /// The words of the whole map.
    pub(super) fn words(self) -> usize {
        (self.slots() as usize).saturating_mul(Self::SLOT)
    }

    /// The place in the map of a slot's word.
    #[inline]
    pub(super) fn place(slot: u32, index: usize) -> usize {
        (slot as usize).wrapping_mul(Self::SLOT).wrapping_add(index)
    }

    /// The hash of all but the last of a key's words.
    #[inline]
    fn hash_of_start(self, word: impl Fn(usize) -> u32) -> u32 {
        let mut hash = self.seed;
        unroll(Self::TAG, |index| hash = mix(hash ^ word(index)));
        hash
    }

    /// The first slot that a key of this `hash` probes.
    #[inline]
    fn home(self, hash: u32) -> u32 {
        (u64::from(hash).wrapping_mul(self.slots().into()) >> 32) as u32
    }

    #[inline]
    pub(super) fn hash(self, key: K) -> u32 {
        mix(self.hash_of_start(|index| word(key, index)) ^ word(key, Self::TAG))
    }

    /// The places of the first and the last word in the first few `slots` that `key` probes, if they do not wrap.
    #[inline]
    pub(super) fn first_places(self, key: K, slots: usize) -> [usize; 2] {
        [0, slots * Self::SLOT - 1].map(|index| Self::place(self.home(self.hash(key)), index))
    }

    /// Shows `visit` each slot in which `key` may be, until it has a result. The compiler sees that the loop is
    /// short, and so does not take it for a spin loop.
    #[inline]
    pub(super) fn probe<R>(
        self,
        key: K,
        mut visit: impl FnMut(Probe<K>) -> Option<R>,
    ) -> Option<R> {
        let (hash, mut left) = (self.hash(key), self.half.min(MAX_PROBES as u32));
        let mut probe = Probe { key, hash, slot: self.home(hash) };
        loop {
            let result = visit(probe);
            left = left.wrapping_sub(1);
            if result.is_some() || left == 0 {
                return result;
            }
            let next = probe.slot.wrapping_add(1);
            probe.slot = if next == self.slots() { 0 } else { next };
        }
    }

    /// The key in a `slot` that has one, and whose words `load` gives.
    #[inline]
    pub(super) fn key_in(self, slot: u32, load: impl Fn(usize) -> u32) -> K {
        let low = load(Self::TAG) >> 1 ^ slot;
        let is_in_first_half = slot.wrapping_sub(self.home(low)) < self.half;
        let hash = if is_in_first_half { low } else { low | 1 << 31 };
        let last = unmix(hash) ^ self.hash_of_start(|index| load(index) ^ slot);
        from_words(|index| if index == Self::TAG { last } else { load(index) ^ slot })
    }
}

/// A key at one of its slots.
#[derive(Clone, Copy)]
pub(super) struct Probe<K> {
    key: K,
    hash: u32,
    pub(super) slot: u32,
}

impl<K: PodElement> Probe<K> {
    const TAG: usize = Shape::<K, ()>::TAG;

    /// A word of the key, as this slot would have it while its value is not set.
    #[inline]
    pub(super) fn word(self, index: usize) -> u32 {
        if index == Self::TAG {
            (self.hash ^ self.slot) << 1
        } else {
            word(self.key, index) ^ self.slot
        }
    }

    /// Whether the key cannot be in this slot, as one of its words would be zero.
    #[inline]
    pub(super) fn is_skipped(self) -> bool {
        let mut has_zero = false;
        unroll(Self::TAG + 1, |index| has_zero |= self.word(index) == 0);
        has_zero
    }

    /// Compares the key with the slot, whose words `load` gives. No load waits for another.
    #[inline]
    pub(super) fn look(self, load: impl Fn(usize) -> u32) -> Sight {
        let (mut is_other, mut is_free, tag) = (self.is_skipped(), false, load(Self::TAG));
        unroll(Self::TAG + 1, |index| {
            let found = if index == Self::TAG { tag & !IS_SET } else { load(index) };
            is_other |= (found != 0) & (found != self.word(index));
            is_free |= found == 0;
        });
        match (is_other, is_free) {
            (true, _) => Sight::Other,
            (false, true) => Sight::Free,
            (false, false) => Sight::Found { is_set: tag & IS_SET != 0 },
        }
    }
}

/// A value, and zeros up to a whole word.
#[repr(C)]
struct Padded<T> {
    value: T,
    zeros: [u8; 4],
    alignment: [u32; 0],
}

/// A word of `value`, with zeros for the bytes beyond it. A value of no bytes has one word.
#[inline]
pub(super) fn word<T: PodElement>(value: T, index: usize) -> u32 {
    assert!(index <= size_of::<T>() / 4, "the word is within the value");
    let padded = Padded { value, zeros: [0; 4], alignment: [] };
    // SAFETY: the word is aligned, and lies in `value` and `zeros`, which have no padding in or between them.
    unsafe { (&raw const padded).cast::<u32>().add(index).read() }
}

/// The value whose words `word` gives.
#[inline]
pub(super) fn from_words<T: PodElement>(mut word: impl FnMut(usize) -> u32) -> T {
    let mut padded = Padded { value: T::zeroed(), zeros: [0; 4], alignment: [] };
    for index in 0..words_of::<T>() {
        // SAFETY: the word is aligned, and lies in `value` and `zeros`, for which any bits are valid.
        unsafe { (&raw mut padded).cast::<u32>().add(index).write(word(index)) };
    }
    padded.value
}

/// The factors of MurmurHash3's finaliser.
const FACTORS: [u32; 2] = [0x85eb_ca6b, 0xc2b2_ae35];

/// A bijection in which each bit changes about half of the result's.
#[inline]
fn mix(word: u32) -> u32 {
    let word = (word ^ word >> 16).wrapping_mul(FACTORS[0]);
    let word = (word ^ word >> 13).wrapping_mul(FACTORS[1]);
    word ^ word >> 16
}

#[inline]
fn unmix(word: u32) -> u32 {
    let word = (word ^ word >> 16).wrapping_mul(const { inverse(FACTORS[1]) });
    let word = (word ^ word >> 13 ^ word >> 26).wrapping_mul(const { inverse(FACTORS[0]) });
    word ^ word >> 16
}

/// The inverse modulo 2^32, in whose odd numbers each has an order that divides 2^30.
const fn inverse(odd: u32) -> u32 {
    odd.wrapping_pow((1 << 30) - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In so small a map, keys of small words often meet a slot that they must skip.
    #[test]
    fn each_slot_that_a_key_probes_gives_it_back_or_is_skipped() {
        let mut rng = fastrand::Rng::with_seed(1);
        for capacity in [0, 1, 2, 7, 510, 511, 70_000, Shape::<u64, ()>::MAX_CAPACITY] {
            for round in 0..400 {
                let shape = Shape::<u64, ()>::new(capacity, rng.u32(..));
                let key = if round % 2 == 0 { rng.u64(..) } else { rng.u64(..8) };
                let mut usable = 0;
                shape.probe(key, |probe| {
                    assert!(probe.slot < shape.slots());
                    if let Sight::Free = probe.look(|_| 0) {
                        assert_eq!(shape.key_in(probe.slot, |index| probe.word(index)), key);
                        usable += 1;
                    }
                    None::<()>
                });
                assert!(usable >= capacity.min(MAX_PROBES - 2));
            }
        }
    }

    #[test]
    fn a_key_skips_the_slot_in_which_its_tag_would_be_zero() {
        let probe = Probe { key: 0u32, hash: 5 | 1 << 31, slot: 5 };
        assert!(matches!(probe.look(|_| 0), Sight::Other));
    }
}
