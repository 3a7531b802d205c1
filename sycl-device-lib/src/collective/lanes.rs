//! The ways in which items pass values to each other: instructions in an image, memory on the host.

use core::alloc::Layout;
use core::any::TypeId;
use core::mem::MaybeUninit;
use core::panic::Location;

use sycl_abi::intrinsics::{self, on_device};

use super::LaneMask;
use crate::Element;
use crate::host::{Meeting, Party, Peers, SUB_GROUP_WIDTH};

/// The user's call of a collective.
pub(super) type Site = &'static Location<'static>;

/// An item's place among the sub-groups of its work-group.
#[derive(Clone, Copy)]
pub(super) struct Lanes<'k> {
    pub(super) lane: u32,
    pub(super) sub_group: u32,
    /// The size of every sub-group but perhaps the last: a power of two.
    pub(super) width: u32,
    /// The size of the work-group.
    pub(super) items: u32,
    /// `None` in an image.
    host: Option<&'k dyn Peers>,
}

/// Which lane a shuffle reads. The hardware is quickest when it is told the pattern.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Lane(u32),
    /// The own lane with these bits flipped.
    Xor(u32),
    /// The lane so many below, or else the own.
    Below(u32),
}

impl<'k> Lanes<'k> {
    /// The place of the item at `position` among `items`.
    #[inline]
    pub(super) fn new(position: usize, items: usize, host: Option<&'k dyn Peers>) -> Self {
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
        if self.all_full() { self.width } else { least(rest, self.width) }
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
    pub(super) unsafe fn shuffle<T: Element>(self, site: Site, value: T, source: Source) -> T {
        if !on_device() {
            // SAFETY: the caller's promise.
            return unsafe { self.shuffle_on_host(site, value, source) };
        }
        // SAFETY: every lane gets here, and all of a lane's words come from one lane's valid value.
        unsafe {
            intrinsics::meet_sub_group(site);
            map_words(value, |word| match source {
                Source::Lane(lane) => intrinsics::shuffle(word, lane),
                Source::Xor(mask) => intrinsics::shuffle_xor(word, mask),
                Source::Below(distance) => intrinsics::shuffle_up(word, distance),
            })
        }
    }

    #[inline]
    pub(super) fn ballot(self, site: Site, vote: bool) -> LaneMask {
        if !on_device() {
            return self.ballot_on_host(site, vote);
        }
        // SAFETY: every lane gets here, and each word's index is a constant.
        unsafe {
            intrinsics::meet_sub_group(site);
            LaneMask([
                intrinsics::ballot(vote, 0),
                if self.width > 32 { intrinsics::ballot(vote, 1) } else { 0 },
                if self.width > 64 { intrinsics::ballot(vote, 2) } else { 0 },
                if self.width > 64 { intrinsics::ballot(vote, 3) } else { 0 },
            ])
        }
    }

    #[inline]
    pub(super) fn match_byte(self, site: Site, byte: u8) -> LaneMask {
        if !on_device() {
            return self.match_on_host(site, byte);
        }
        // SAFETY: every lane gets here, and each word's index is a constant.
        unsafe {
            intrinsics::meet_sub_group(site);
            let mut same = [intrinsics::match_byte(byte.into()), 0, 0, 0];
            if self.width > 32 {
                same[1] = intrinsics::ballot(true, 1);
                same[2] = intrinsics::ballot(true, 2);
                same[3] = intrinsics::ballot(true, 3);
                // Eight turns, in a form that LLVM leaves a loop, since few devices get here.
                for bit in 0..self.width.trailing_zeros().max(8) {
                    same[1] &= agreeing::<1>(byte, bit);
                    same[2] &= agreeing::<2>(byte, bit);
                    same[3] &= agreeing::<3>(byte, bit);
                }
            }
            LaneMask(same)
        }
    }

    #[inline]
    pub(super) fn sub_group_barrier(self, site: Site) {
        if !on_device() {
            return self.meet_on_host::<()>(site, Party::SubGroup);
        }
        // SAFETY: every lane gets here.
        unsafe {
            intrinsics::meet_sub_group(site);
            intrinsics::sub_group_barrier();
        }
    }

    /// Has the work-group fill `SLOTS` slots, each item the one that it names, if any, and returns the
    /// first. Those that were filled may be read until the item's next call.
    ///
    /// # Safety
    /// No two items name the same slot, and each is below `SLOTS`.
    #[inline]
    pub(super) unsafe fn share<T: Element, const SLOTS: usize>(
        self,
        site: Site,
        value: T,
        slot: Option<u32>,
    ) -> *const T {
        // SAFETY: the memory has room for the slot, which no other item uses until all have met.
        unsafe {
            let slots = if on_device() {
                intrinsics::group_scratch(size_of::<[T; SLOTS]>(), align_of::<T>()).cast::<T>()
            } else {
                self.scratch_on_host::<T, SLOTS>(Party::WorkGroup)
            };
            if let Some(slot) = slot {
                slots.add(slot as usize).write(value);
            }
            if on_device() {
                intrinsics::meet_work_group(site);
            } else {
                self.meet_on_host::<T>(site, Party::WorkGroup);
            }
            slots
        }
    }
}

/// The host's side, where a shuffle goes through memory that has a slot for each lane.
impl<'k> Lanes<'k> {
    fn peers(self) -> &'k dyn Peers {
        self.host.expect("an item on the host has peers")
    }

    #[inline(never)]
    fn meet_on_host<T: Element>(self, location: Site, party: Party) {
        self.peers().meet(Meeting { location, party, exchanges: Some(TypeId::of::<T>()) });
    }

    #[inline(never)]
    fn scratch_on_host<T, const SLOTS: usize>(self, party: Party) -> *mut T {
        self.peers().scratch(party, Layout::new::<[T; SLOTS]>()).cast()
    }

    /// The first of the values of all lanes, which may be read until the item next meets them.
    fn gather_on_host<T: Element>(self, site: Site, value: T) -> *const T {
        let slots = self.scratch_on_host::<T, SUB_GROUP_WIDTH>(Party::SubGroup);
        // SAFETY: a lane is below the width, and no other uses this slot until all have met.
        unsafe { slots.add(self.lane as usize).write(value) };
        self.meet_on_host::<T>(site, Party::SubGroup);
        slots
    }

    /// # Safety
    /// As for [`shuffle`](Self::shuffle).
    #[inline(never)]
    unsafe fn shuffle_on_host<T: Element>(self, site: Site, value: T, source: Source) -> T {
        let lane = match source {
            Source::Lane(lane) => lane,
            Source::Xor(mask) => self.lane ^ mask,
            Source::Below(distance) => self.lane.checked_sub(distance).unwrap_or(self.lane),
        };
        // SAFETY: the lane exists, so it has written its slot.
        unsafe { self.gather_on_host(site, value).add(lane as usize).read() }
    }

    #[inline(never)]
    fn ballot_on_host(self, site: Site, vote: bool) -> LaneMask {
        let votes = self.gather_on_host(site, vote);
        // SAFETY: each of these lanes has written its slot.
        let bit = |lane: u32| u32::from(unsafe { votes.add(lane as usize).read() }) << lane;
        LaneMask([(0..self.size()).map(bit).sum(), 0, 0, 0])
    }

    #[inline(never)]
    fn match_on_host(self, site: Site, byte: u8) -> LaneMask {
        let bytes = self.gather_on_host(site, byte);
        // SAFETY: each of these lanes has written its slot.
        let bit = |lane: u32| u32::from(unsafe { bytes.add(lane as usize).read() } == byte) << lane;
        LaneMask([(0..self.size()).map(bit).sum(), 0, 0, 0])
    }
}

/// Of the 32 lanes from `32 * WORD`, those whose byte has the same `bit` as this one's.
///
/// # Safety
/// This is an image, and the lanes have met.
#[inline]
unsafe fn agreeing<const WORD: u32>(byte: u8, bit: u32) -> u32 {
    let is_set = u32::from(byte) & 1u32.wrapping_shl(bit) != 0;
    // SAFETY: the caller's promise.
    let votes = unsafe { intrinsics::ballot(is_set, WORD) };
    if is_set { votes } else { !votes }
}

/// Tells the compiler that the items agree on `value`.
///
/// # Safety
/// All items of the work-group that get here have the same.
#[inline]
pub(super) unsafe fn agreed<T: Copy>(value: T) -> T {
    // SAFETY: the caller's promise, and the words are unchanged.
    if on_device() { unsafe { map_words(value, |word| intrinsics::agreed(word)) } } else { value }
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
pub(super) fn least(a: u32, b: u32) -> u32 {
    if a < b { a } else { b }
}
