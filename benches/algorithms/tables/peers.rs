//! Hash maps for the host: `std`'s with a fast hasher, and one of atomics for rayon.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rayon::prelude::*;
use sycl::PodElement;

/// The type of a map's keys and values.
pub(super) trait Word: PodElement + Eq + Hash {
    type Atomic: Default + Send + Sync;
    /// The peers reserve this key, and give this value for a key that they lack.
    const NONE: Self;

    /// Any other word.
    fn from_bits(bits: u32) -> Self;
    fn load(cell: &Self::Atomic) -> Self;
    fn store(self, cell: &Self::Atomic);
    /// Replaces `NONE`, and returns what is there now.
    fn claim(self, cell: &Self::Atomic) -> Self;
}

macro_rules! words {
    ($($word:ty: $atomic:ty),*) => {$(
        impl Word for $word {
            type Atomic = $atomic;
            const NONE: Self = Self::MAX;

            fn from_bits(bits: u32) -> Self {
                Self::from(bits).wrapping_mul(0x9e37_79b9_7f4a_7c15_u64 as Self).min(Self::NONE - 1)
            }

            fn load(cell: &$atomic) -> Self {
                cell.load(Relaxed)
            }

            fn store(self, cell: &$atomic) {
                cell.store(self, Relaxed);
            }

            fn claim(self, cell: &$atomic) -> Self {
                cell.compare_exchange(Self::NONE, self, Relaxed, Relaxed).err().unwrap_or(self)
            }
        }
    )*};
}

words!(u32: AtomicU32, u64: AtomicU64);

/// One folded multiplication, as in hashbrown's default hasher.
#[derive(Default)]
pub(super) struct Folded(u64);

impl Hasher for Folded {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word) * 0xd6e8_feb8_6659_fd93;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub(super) type SerialMap<W> = HashMap<W, W, BuildHasherDefault<Folded>>;

/// Linear probing at a load of one half. A value must not be read while keys are added.
pub(super) struct AtomicMap<W: Word>(Vec<[W::Atomic; 2]>);

impl<W: Word> AtomicMap<W> {
    /// It must be cleared before it is used.
    pub(super) fn new(capacity: usize) -> Self {
        Self((0..2 * capacity).into_par_iter().map(|_| Default::default()).collect())
    }

    pub(super) fn clear(&self) {
        self.0.par_iter().for_each(|[key, value]| {
            W::NONE.store(key);
            W::zeroed().store(value);
        });
    }

    /// The value in the first slot for which `found` gives `key`, unless one before is free.
    fn probe(&self, key: W, found: impl Fn(&W::Atomic) -> W) -> Option<&W::Atomic> {
        let hash = BuildHasherDefault::<Folded>::new().hash_one(key);
        let mut at = ((u128::from(hash) * self.0.len() as u128) >> 64) as usize;
        loop {
            match found(&self.0[at][0]) {
                found if found == key => return Some(&self.0[at][1]),
                found if found == W::NONE => return None,
                _ => at = if at + 1 == self.0.len() { 0 } else { at + 1 },
            }
        }
    }

    pub(super) fn entry(&self, key: W) -> &W::Atomic {
        let found = |cell: &_| {
            Some(W::load(cell)).filter(|&it| it != W::NONE).unwrap_or_else(|| key.claim(cell))
        };
        self.probe(key, found).expect("a free slot is claimed")
    }

    pub(super) fn get(&self, key: W) -> W {
        self.probe(key, W::load).map_or(W::NONE, W::load)
    }
}
