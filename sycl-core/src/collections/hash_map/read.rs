//! A kernel's access to a map that nothing changes meanwhile.

use std::fmt;

use sycl_device_lib::accessor::prefetch_read;

use super::slots::{IS_SET, Shape, from_words};
use crate::{PodElement, Read, unroll};

/// A kernel's read-only access to a [`HashMap`](super::HashMap), from
/// [`Handler::read_map`](crate::Handler::read_map) or `.with(&map)`.
///
/// It finds keys faster than a [`MapWrite`](super::MapWrite), since it needs no atomics.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MapRead<'h, K, V> {
    words: Read<'h, u32>,
    shape: Shape<K, V>,
}

impl<'h, K: PodElement, V: PodElement> MapRead<'h, K, V> {
    const TAG: usize = Shape::<K, V>::TAG;

    /// # Safety
    /// In a command that runs, there are as many `words` as `shape` says.
    #[inline]
    pub(super) unsafe fn new(words: Read<'h, u32>, shape: Shape<K, V>) -> Self {
        Self { words, shape }
    }

    /// The value of `key`.
    #[inline]
    #[must_use]
    pub fn get(&self, key: K) -> Option<V> {
        self.find(key).map(|slot| self.value_in(slot))
    }

    /// Whether the map has `key`.
    #[inline]
    #[must_use]
    pub fn contains_key(&self, key: K) -> bool {
        self.find(key).is_some()
    }

    /// Lets a CPU fetch the slots in which most searches for `key` end.
    #[inline]
    pub(super) fn prefetch(&self, key: K) {
        for place in self.shape.first_places(key, 3) {
            prefetch_read(&self.words, place);
        }
    }

    /// The key and the value in a slot.
    #[inline]
    pub(super) fn pair_in(&self, slot: u32) -> Option<(K, V)> {
        let is_taken = slot < self.shape.slots() && self.load(slot, Self::TAG) != 0;
        is_taken
            .then(|| (self.shape.key_in(slot, |index| self.load(slot, index)), self.value_in(slot)))
    }

    /// Between commands a slot is free or has a whole key and a value, so its tag nearly always decides.
    #[inline]
    fn find(&self, key: K) -> Option<u32> {
        self.shape.probe(key, |probe| {
            let tag = self.load(probe.slot, Self::TAG);
            if tag != probe.word(Self::TAG) | IS_SET {
                return (tag == 0 && !probe.is_skipped()).then_some(None);
            }
            let mut is_equal = true;
            unroll(Self::TAG, |index| {
                is_equal &= self.load(probe.slot, index) == probe.word(index)
            });
            is_equal.then_some(Some(probe.slot))
        })?
    }

    #[inline]
    fn value_in(&self, slot: u32) -> V {
        let first = Shape::<K, V>::VALUE + usize::from(!Shape::<K, V>::IS_NARROW);
        from_words(|index| self.load(slot, first.wrapping_add(index)))
    }

    #[inline]
    fn load(&self, slot: u32, index: usize) -> u32 {
        // SAFETY: each caller here names a word of one of the shape's slots, and the promise of `new`.
        unsafe { self.words.get_unchecked(Shape::<K, V>::place(slot, index)) }
    }
}

impl<K, V> fmt::Debug for MapRead<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapRead").finish_non_exhaustive()
    }
}
