//! A kernel's access to a map that nothing changes meanwhile.

use std::fmt;
use std::hint::select_unpredictable;

use super::slots::{Shape, Sight, Stop, from_words};
use crate::{PodElement, Read};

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

    /// The first part of [`get`](Self::get) for several keys.
    #[inline]
    pub(super) fn probe_all<const N: usize>(&self, keys: &[K; N]) -> [Stop<K>; N] {
        self.shape.probe_all(|index| keys[index], |slot, index| self.load(slot, index))
    }

    /// The rest of it, for one of them. It loads a free slot's value too, which costs less than a branch.
    #[inline]
    pub(super) fn get_at(&self, stop: Stop<K>) -> Option<V> {
        assert!(stop.probe.slot < self.shape.slots(), "the slot is this map's");
        let value = Some(self.value_in(stop.probe.slot));
        select_unpredictable(matches!(stop.sight, Sight::Found { .. }), value, None)
    }

    /// The key and the value in a slot.
    #[inline]
    pub(super) fn pair_in(&self, slot: u32) -> Option<(K, V)> {
        let is_taken = slot < self.shape.slots() && self.load(slot, Shape::<K, V>::TAG) != 0;
        is_taken
            .then(|| (self.shape.key_in(slot, |index| self.load(slot, index)), self.value_in(slot)))
    }

    /// Between commands, each key has its value set.
    #[inline]
    fn find(&self, key: K) -> Option<u32> {
        let (slot, is_found) = self.shape.probe(key, |probe| {
            match probe.look(|index| self.load(probe.slot, index)) {
                Sight::Other => None,
                sight => Some((probe.slot, matches!(sight, Sight::Found { .. }))),
            }
        })?;
        is_found.then_some(slot)
    }

    #[inline]
    fn value_in(&self, slot: u32) -> V {
        let mut first = Shape::<K, V>::VALUE;
        if const { !Shape::<K, V>::IS_NARROW } {
            first = Shape::<K, V>::copy_of(self.load(slot, first));
        }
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
