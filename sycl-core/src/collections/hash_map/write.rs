//! A kernel's access to a map that its work-items change.
//!
//! A narrow value is stored before its tag says that it is set, and is then replaced in one atomic operation.
//!
//! A wide one has a sequence lock: its *version* is odd while an item writes it. A second writer does not wait, and
//! its value counts as overwritten by the first's. So a reader must wait, or it could miss both after its own insert.

use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use sycl_device_lib::accessor;

use super::slots::{IS_SET, Probe, Shape, Sight, from_words, word};
use crate::tiling::words::words_of;
use crate::{Atomic, AtomicElement, MemoryScope, PodElement, Write, fence, unroll};

/// A kernel's access to a [`HashMap`](super::HashMap) that any work-item may change, from
/// [`Handler::write_map`](crate::Handler::write_map) or `.with(&mut map)`.
///
/// Work-items may use one key at once in any way, and never see a value that nobody stored. That orders none of
/// their other accesses to memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MapWrite<'h, K, V> {
    words: Write<'h, u32>,
    shape: Shape<K, V>,
}

/// The slot that has a key.
#[derive(Clone, Copy)]
struct Claim {
    slot: u32,
    /// Its tag, as the work-item left it or last saw it.
    tag: u32,
    /// Whether this work-item put the key there.
    is_new: bool,
}

impl<'h, K: PodElement, V: PodElement> MapWrite<'h, K, V> {
    const TAG: usize = Shape::<K, V>::TAG;
    const VALUE: usize = Shape::<K, V>::VALUE;

    /// # Safety
    /// `words` is all of a map of this `shape`.
    #[inline]
    pub(super) unsafe fn new(words: Write<'h, u32>, shape: Shape<K, V>) -> Self {
        Self { words, shape }
    }

    /// Gives `key` this `value`, and says whether the key is new. Of the work-items that add one key, just one
    /// adds it first, and the key ends with one of their values.
    ///
    /// A value of up to 4 bytes is stored in one atomic operation. So is one that has 8 and is aligned to 8, which
    /// needs [`Aspect::Atomic64`](crate::Aspect::Atomic64). Any other is *wide*, and takes several stores, for
    /// which a [`get`](Self::get) of that key waits. No other operation waits.
    ///
    /// # Panics
    /// If the map is full.
    #[inline]
    #[track_caller]
    pub fn insert(&self, key: K, value: V) -> bool {
        let has_value = size_of::<V>() > 0;
        if has_value {
            self.prefetch(key, 1);
        }
        let flags = if has_value { 0 } else { IS_SET };
        self.probe_and_store(key, |probe| {
            let claim = self.claim(probe, flags)?;
            self.store(claim.slot, value);
            if claim.tag & IS_SET == 0 {
                self.word(claim.slot, Self::TAG).store(claim.tag | IS_SET, Release);
            }
            Some(claim.is_new)
        })
    }

    /// As [`insert`](Self::insert), in a launch that reads no value, and so needs no order among its stores.
    #[inline]
    pub(super) fn insert_unread(&self, key: K, value: V) {
        self.probe_and_store(key, |probe| {
            self.claim(probe, IS_SET).map(|claim| self.store(claim.slot, value))
        });
    }

    /// As [`insert_unread`](Self::insert_unread), with half the atomic operations. The slots
    /// [have double words](Shape::HAS_DOUBLE_WORDS), and the launch uses the map in no other way.
    #[inline]
    pub(super) fn insert_by_double_words(&self, key: K, value: V, default: V) {
        // Whether the value shares a double word with the tag. If not, the half after a tag is padding.
        let is_packed = const { Self::TAG.is_multiple_of(2) && Self::VALUE == Self::TAG + 1 };
        let after_tag = |value| if is_packed { u64::from(word(value, 0)) << 32 } else { 0 };
        self.probe_and_store(key, |probe| {
            let word =
                |index| u64::from(probe.word(index) | if index == Self::TAG { IS_SET } else { 0 });
            let mut is_ours = !probe.is_skipped();
            unroll(Self::TAG / 2 + 1, |pair| {
                let (low, cell) = (2 * pair, self.cell::<u64>(probe.slot, 2 * pair));
                let (free, new, key_bits) = match low == Self::TAG {
                    true => (after_tag(default), after_tag(value) | word(low), u32::MAX.into()),
                    false => (0, word(low + 1) << 32 | word(low), u64::MAX),
                };
                let claim = || match cell.load(Relaxed) {
                    found if found == free => {
                        cell.compare_exchange(free, new, Relaxed, Relaxed).err()
                    }
                    found => Some(found),
                };
                if is_ours && let Some(found) = claim() {
                    is_ours = (found ^ new) & key_bits == 0;
                    if is_ours && found != new {
                        cell.store(new, Relaxed);
                    }
                }
            });
            if is_ours && !is_packed {
                self.store(probe.slot, value);
            }
            is_ours.then_some(())
        });
    }

    /// Lets a CPU fetch the first few `slots` that `key` probes, to write them.
    #[inline]
    pub(super) fn prefetch(&self, key: K, slots: usize) {
        for place in self.shape.first_places(key, slots) {
            accessor::prefetch_write(&self.words, place);
        }
    }

    /// The value of `key`, for atomic operations. A new key is added with zero, or with the map's
    /// [default](super::HashMap::with_capacity_and_default).
    ///
    /// # Panics
    /// If the map is full.
    #[inline]
    #[track_caller]
    pub fn entry(&self, key: K) -> Atomic<'h, V>
    where
        V: AtomicElement,
    {
        self.prefetch(key, 1);
        // A free slot has the default already.
        let claim = self.probe_or_fail(key, |probe| self.claim(probe, IS_SET));
        if claim.tag & IS_SET == 0 {
            self.word(claim.slot, Self::TAG).store(claim.tag | IS_SET, Relaxed);
        }
        self.narrow(claim.slot)
    }

    /// The value of `key`.
    #[inline]
    #[must_use]
    pub fn get(&self, key: K) -> Option<V> {
        self.find(key).map(|slot| self.load(slot))
    }

    /// The value of `key`, for atomic operations. Unlike [`entry`](Self::entry), it adds no key.
    #[inline]
    #[must_use]
    pub fn get_mut(&self, key: K) -> Option<Atomic<'h, V>>
    where
        V: AtomicElement,
    {
        self.find(key).map(|slot| self.narrow(slot))
    }

    /// Whether the map has `key`.
    #[inline]
    #[must_use]
    pub fn contains_key(&self, key: K) -> bool {
        self.find(key).is_some()
    }

    /// The slot of `key`, if its value is set.
    #[inline]
    fn find(&self, key: K) -> Option<u32> {
        let slot = self.shape.probe(key, |probe| match self.look(probe) {
            Sight::Other => None,
            Sight::Free => Some(None),
            Sight::Found { is_set } => Some(is_set.then_some(probe.slot)),
        })??;
        fence(Acquire, MemoryScope::Device);
        Some(slot)
    }

    /// Finds the key in this slot, or else claims a free one and sets the `flags` in its tag.
    #[inline]
    fn claim(&self, probe: Probe<K>, flags: u32) -> Option<Claim> {
        match self.look(probe) {
            Sight::Other => None,
            Sight::Free => self.try_claim(probe, flags),
            Sight::Found { is_set } => {
                let tag = probe.word(Self::TAG) | if is_set { IS_SET } else { 0 };
                Some(Claim { slot: probe.slot, tag, is_new: false })
            }
        }
    }

    /// As `probe_or_fail`, but what `store` writes stays inside the loop. Lanes leave that together, and by then a
    /// GPU may have evicted the slots that were claimed first. No compiler knows that the test here always passes.
    #[inline]
    #[track_caller]
    fn probe_and_store<R>(&self, key: K, store: impl Fn(Probe<K>) -> Option<R>) -> R {
        self.probe_or_fail(key, |probe| store(probe).filter(|_| probe.slot < self.shape.slots()))
    }

    #[inline]
    #[track_caller]
    fn probe_or_fail<R>(&self, key: K, claim: impl FnMut(Probe<K>) -> Option<R>) -> R {
        let Some(claim) = self.shape.probe(key, claim) else {
            let capacity = self.shape.capacity();
            panic!(
                "a hash map with a capacity of {capacity} keys is full: give `HashMap::with_capacity` a larger number"
            );
        };
        claim
    }

    /// Claims a slot, unless another key gets one of its words first.
    #[inline]
    fn try_claim(&self, probe: Probe<K>, flags: u32) -> Option<Claim> {
        let swap =
            |index, new| self.word(probe.slot, index).compare_exchange(0, new, Relaxed, Relaxed);
        let mut is_ours = true;
        unroll(Self::TAG, |index| {
            let new = probe.word(index);
            is_ours = is_ours && swap(index, new).err().is_none_or(|found| found == new);
        });
        let (slot, tag) = (probe.slot, probe.word(Self::TAG));
        match is_ours.then(|| swap(Self::TAG, tag | flags))? {
            Ok(_) => Some(Claim { slot, tag: tag | flags, is_new: true }),
            Err(found) => {
                (found & !IS_SET == tag).then_some(Claim { slot, tag: found, is_new: false })
            }
        }
    }

    #[inline]
    fn look(&self, probe: Probe<K>) -> Sight {
        probe.look(|index| self.word(probe.slot, index).load(Relaxed))
    }

    /// Stores the value in a slot that has its key, unless another item is about to finish storing a wide one.
    #[inline]
    fn store(&self, slot: u32, value: V) {
        let word = |index| word(value, index);
        match const { if Shape::<K, V>::IS_NARROW { size_of::<V>() } else { usize::MAX } } {
            0 => {}
            1 => self.narrow(slot).store(word(0) as u8, Relaxed),
            2 => self.narrow(slot).store(word(0) as u16, Relaxed),
            3 | 4 => self.narrow(slot).store(word(0), Relaxed),
            8 => self.narrow(slot).store(u64::from(word(1)) << 32 | u64::from(word(0)), Relaxed),
            _ => {
                let version = self.word(slot, Self::VALUE).fetch_or(1, Acquire);
                if version & 1 != 0 {
                    return;
                }
                // A reader that sees one of these words must see the odd version too.
                fence(Release, MemoryScope::Device);
                for index in 0..words_of::<V>() {
                    self.word(slot, Self::VALUE + 1 + index).store(word(index), Relaxed);
                }
                self.word(slot, Self::VALUE).store(version.wrapping_add(2), Release);
            }
        }
    }

    #[inline]
    fn load(&self, slot: u32) -> V {
        let bits: u64 = match const { if Shape::<K, V>::IS_NARROW { size_of::<V>() } else { usize::MAX } }
        {
            0 => 0,
            1 => self.narrow::<u8>(slot).load(Relaxed).into(),
            2 => self.narrow::<u16>(slot).load(Relaxed).into(),
            3 | 4 => self.narrow::<u32>(slot).load(Relaxed).into(),
            8 => self.narrow(slot).load(Relaxed),
            _ => loop {
                let version = self.word(slot, Self::VALUE).load(Acquire);
                let value =
                    from_words(|index| self.word(slot, Self::VALUE + 1 + index).load(Relaxed));
                fence(Acquire, MemoryScope::Device);
                if self.word(slot, Self::VALUE).load(Relaxed) == version && version & 1 == 0 {
                    return value;
                }
            },
        };
        from_words(|index| word(bits, index))
    }

    #[inline]
    fn word(&self, slot: u32, index: usize) -> Atomic<'h, u32> {
        self.words.atomic(Shape::<K, V>::place(slot, index))
    }

    /// A narrow value, as a `T` of its size. One of 3 bytes has a word.
    #[inline]
    fn narrow<T: AtomicElement>(&self, slot: u32) -> Atomic<'h, T> {
        self.cell(slot, Self::VALUE)
    }

    /// The `T` that starts at a slot's word.
    #[inline]
    fn cell<T: AtomicElement>(&self, slot: u32, index: usize) -> Atomic<'h, T> {
        let place = Shape::<K, V>::place(slot, index).wrapping_mul(4) / size_of::<T>();
        // SAFETY: a buffer starts aligned to 16 bytes, and all accesses to a word in a launch have one size.
        unsafe { accessor::cast::<u32, T>(self.words) }.atomic(place)
    }
}

impl<K, V> fmt::Debug for MapWrite<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapWrite").finish_non_exhaustive()
    }
}
