//! The primitives under every collective: shuffles, ballots and exchanges within a work-group. They are
//! intrinsics in an image, and go through memory on the host.

use core::mem::MaybeUninit;
use core::panic::Location;

use sycl_abi::{intrinsics, on_device};

use super::LaneMask;
use crate::Element;
use crate::host::{ExecutionScope, Fiber, SUB_GROUP_WIDTH};

/// The source location of the user's call of a collective.
pub(super) type CallSite = &'static Location<'static>;

/// A work-item's lane and sub-group, and the sizes of its sub-group and its work-group.
#[derive(Clone, Copy)]
pub(super) struct LaneContext<'k> {
    pub(super) lane: u32,
    pub(super) sub_group: u32,
    /// The size of every sub-group but perhaps the last: a power of two.
    pub(super) width: u32,
    /// The size of the work-group.
    pub(super) items: u32,
    /// `None` in an image.
    pub(super) host: Option<&'k Fiber<'k>>,
}

/// Which lane a shuffle reads. The hardware is quickest when it is told the pattern.
#[derive(Clone, Copy)]
pub(super) enum ShuffleSource {
    Lane(u32),
    /// This lane's index with these bits flipped.
    Xor(u32),
    /// The lane so many below this one, or this one if there is none.
    Up(u32),
}

impl<'k> LaneContext<'k> {
    /// For the item at the row-major `position` in a work-group of `items`.
    #[inline]
    pub(super) fn new(position: usize, items: usize, host: Option<&'k Fiber<'k>>) -> Self {
        let (lane, sub_group, width) = if on_device() {
            // SAFETY: this is an image.
            unsafe {
                (intrinsics::lane(), intrinsics::sub_group_id(), intrinsics::sub_group_width())
            }
        } else {
            let (position, width) = (position as u32, SUB_GROUP_WIDTH as u32);
            (position % width, position / width, width)
        };
        Self { lane, sub_group, width, items: items as u32, host }
    }

    /// Whether no sub-group is partial. A driver folds this, and all that only a partial one needs.
    #[inline]
    pub(super) fn all_full(self) -> bool {
        // No width is above 128, so a multiple of that folds before the width is known.
        self.items & 127 & self.width.wrapping_sub(1) == 0
    }

    /// The number of lanes in this sub-group.
    #[inline]
    pub(super) fn size(self) -> u32 {
        let rest = self.items.wrapping_sub(self.sub_group.wrapping_mul(self.width));
        if self.all_full() { self.width } else { min_u32(rest, self.width) }
    }

    /// How many whole sub-groups there are in so many items.
    #[inline]
    pub(super) fn sub_groups_in(self, items: u32) -> u32 {
        items.wrapping_shr(self.width.trailing_zeros())
    }

    /// The number of sub-groups in the work-group.
    #[inline]
    pub(super) fn sub_groups(self) -> u32 {
        self.sub_groups_in(self.items.wrapping_sub(1)).wrapping_add(1)
    }

    /// # Safety
    /// The lane that `source` names exists.
    #[inline]
    pub(super) unsafe fn shuffle<T: Element>(
        self,
        site: CallSite,
        value: T,
        source: ShuffleSource,
    ) -> T {
        if !on_device() {
            // SAFETY: the caller's promise.
            return unsafe { self.shuffle_on_host(site, value, source) };
        }
        // SAFETY: every lane gets here, and all of a lane's words come from one lane's valid value.
        unsafe {
            intrinsics::converge_sub_group(site);
            map_words(value, |word| match source {
                ShuffleSource::Lane(lane) => intrinsics::shuffle(word, lane),
                ShuffleSource::Xor(mask) => intrinsics::shuffle_xor(word, mask),
                ShuffleSource::Up(distance) => intrinsics::shuffle_up(word, distance),
            })
        }
    }

    #[inline]
    pub(super) fn ballot(self, site: CallSite, vote: bool) -> LaneMask {
        if !on_device() {
            return self.ballot_on_host(site, vote);
        }
        // SAFETY: every lane gets here, and each word's index is a constant.
        unsafe {
            intrinsics::converge_sub_group(site);
            LaneMask([
                intrinsics::ballot(vote, 0),
                if self.width > 32 { intrinsics::ballot(vote, 1) } else { 0 },
                if self.width > 64 { intrinsics::ballot(vote, 2) } else { 0 },
                if self.width > 64 { intrinsics::ballot(vote, 3) } else { 0 },
            ])
        }
    }

    #[inline]
    pub(super) fn match_byte(self, site: CallSite, byte: u8) -> LaneMask {
        if !on_device() {
            return self.match_on_host(site, byte);
        }
        // SAFETY: every lane gets here, and each word's index is a constant.
        unsafe {
            intrinsics::converge_sub_group(site);
            let mut same = [intrinsics::match_byte(byte.into()), 0, 0, 0];
            if self.width > 32 {
                same[1] = intrinsics::ballot(true, 1);
                same[2] = intrinsics::ballot(true, 2);
                same[3] = intrinsics::ballot(true, 3);
                // Eight iterations, in a form that LLVM does not unroll, since few devices get here.
                for bit in 0..self.width.trailing_zeros().max(8) {
                    same[1] &= lanes_with_same_bit::<1>(byte, bit);
                    same[2] &= lanes_with_same_bit::<2>(byte, bit);
                    same[3] &= lanes_with_same_bit::<3>(byte, bit);
                }
            }
            LaneMask(same)
        }
    }

    #[inline]
    pub(super) fn sub_group_barrier(self, site: CallSite) {
        if !on_device() {
            return self.converge_on_host::<()>(site, ExecutionScope::SubGroup);
        }
        // SAFETY: every lane gets here.
        unsafe {
            intrinsics::converge_sub_group(site);
            intrinsics::sub_group_barrier();
        }
    }

    /// Each item writes `value` to its `slot` of an array of `SLOTS`, if it has one, and waits for the
    /// work-group. Returns the array, whose filled slots may be read until the item's next call.
    ///
    /// # Safety
    /// No two items name the same slot, and each is below `SLOTS`.
    #[inline]
    pub(super) unsafe fn exchange<T: Element, const SLOTS: usize>(
        self,
        site: CallSite,
        value: T,
        slot: Option<u32>,
    ) -> *const T {
        // SAFETY: the memory has room for the slot, which no other item uses until all have converged.
        unsafe {
            let slots = if on_device() {
                intrinsics::group_scratch(size_of::<[T; SLOTS]>(), align_of::<T>()).cast::<T>()
            } else {
                self.scratch_on_host::<T>(ExecutionScope::WorkGroup, SLOTS)
            };
            if let Some(slot) = slot {
                slots.add(slot as usize).write(value);
            }
            if on_device() {
                intrinsics::converge_work_group(site);
            } else {
                self.converge_on_host::<T>(site, ExecutionScope::WorkGroup);
            }
            slots
        }
    }
}

/// Of the 32 lanes from `32 * WORD`, those whose byte has the same `bit` as this one's.
///
/// # Safety
/// This is an image, and the lanes have converged.
#[inline]
unsafe fn lanes_with_same_bit<const WORD: u32>(byte: u8, bit: u32) -> u32 {
    let is_set = u32::from(byte) & 1u32.wrapping_shl(bit) != 0;
    // SAFETY: the caller's promise.
    let votes = unsafe { intrinsics::ballot(is_set, WORD) };
    if is_set { votes } else { !votes }
}

/// Tells the compiler that `value` is uniform in the work-group.
///
/// # Safety
/// All items of the work-group that get here have the same.
#[inline]
pub(super) unsafe fn assume_uniform<T: Copy>(value: T) -> T {
    if on_device() {
        // SAFETY: the caller's promise, and the words are unchanged.
        unsafe { map_words(value, |word| intrinsics::assume_uniform(word)) }
    } else {
        value
    }
}

/// # Safety
/// The words that `f` gives are those of a valid `T`.
#[inline]
unsafe fn map_words<T: Copy>(value: T, f: impl Fn(MaybeUninit<u32>) -> MaybeUninit<u32>) -> T {
    /// A value, padded to whole words.
    #[repr(C)]
    union Words<T: Copy> {
        value: T,
        first: MaybeUninit<u32>,
    }
    let mut words = Words { value };
    let first = (&raw mut words).cast::<MaybeUninit<u32>>();
    let mut index = 0;
    // SAFETY: each word is in the union, and the rest is the caller's promise.
    unsafe {
        while index < const { size_of::<T>().div_ceil(size_of::<u32>()) } {
            *first.add(index) = f(*first.add(index));
            index = index.wrapping_add(1);
        }
        words.value
    }
}

#[inline]
pub(super) fn min_u32(a: u32, b: u32) -> u32 {
    if a < b { a } else { b }
}
