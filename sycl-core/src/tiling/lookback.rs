//! The device-wide step of a scan in one pass: gives each work-group's tile the prefix of all tiles before
//! it, by Merrill and Garland's decoupled look-back.
//!
//! A tile publishes its total, combines those of earlier tiles back to one that has published its
//! inclusive prefix, and publishes its own. Groups take tiles from an atomic counter, so a group waits only
//! for groups that have started. That still needs [forward progress](Aspect::ForwardProgress). Without it
//! each tile is scanned alone, and the caller combines the tiles in later launches.
//!
//! A value is published 16 bits at a time, each with its state in one word. So it may be of any size, and
//! needs no fence: a reader that finds two states tries again.

use std::hint;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::fence;

use sycl_abi::{intrinsics, on_device};
use sycl_device_lib::for_each_span;

use super::partition::{GROUP, MIN_LANES};
use super::words::{self, words_of};
use crate::{Aspect, Atomic, Buffer, Device, Element, Handler, Local, NdItem, Write};

const EMPTY: u32 = 0;
const TOTAL: u32 = 1;
const PREFIX: u32 = 2;

/// The words reserved for the tile counter, so that it has a cache line to itself.
pub(crate) const TILE_COUNTER_WORDS: usize = 32;

/// The most sub-groups in a work-group of [`GROUP`] items.
pub(crate) const SUB_GROUPS: usize = GROUP / MIN_LANES;

/// After this many polls, a waiting group checks whether the launch has failed.
pub(crate) const POLLS_PER_CHECK: u32 = 256;

/// Tiles that share a sector of a GPU's cache slow each other as they publish and poll.
const fn stride_of<T>() -> usize {
    (2 * words_of::<T>()).next_multiple_of(8)
}

/// Whether each of so many tiles gets its prefix in the launch that scans it.
pub(crate) fn is_single_pass(device: &Device, tiles: usize) -> bool {
    tiles == 1 || device.has(Aspect::ForwardProgress)
}

/// The atomic at `index`, which is in bounds. Clamping it lets the launch's guard remove the check.
pub(crate) fn word(words: Write<'_, u32>, index: usize) -> Atomic<'_, u32> {
    words.atomic(index.min(words.len() - 1))
}

/// The index of the tile that this work-group processes. `slot` is one word of work-group memory.
pub(crate) fn take_tile(
    it: &NdItem<'_>,
    looks_back: bool,
    words: Write<'_, u32>,
    tile_counter: usize,
    slot: Local<'_, u32>,
) -> usize {
    if it.local_id() == 0 {
        let own = it.group_id() as u32;
        slot.set(0, if looks_back { word(words, tile_counter).fetch_add(1, Relaxed) } else { own });
    }
    it.barrier();
    // The compiler sees from the broadcast that the lanes agree, and from the limit what the tile can be.
    (it.sub_group().broadcast(slot.get(0), 0) as usize).min(it.group_range() - 1)
}

/// Makes the kernel's barriers cheaper on Vulkan, where the atomics of a look-back would have each wait for all stores.
///
/// # Safety
/// They need order only work-group memory.
#[inline]
pub(crate) unsafe fn assume_local_barriers() {
    if on_device() {
        // SAFETY: this is an image, and the caller's promise.
        unsafe { intrinsics::assume_local_barriers() };
    }
}

/// Finds the exclusive prefix of a tile, inside a kernel.
#[derive(Clone, Copy)]
pub(crate) struct TilePrefix<'h, T> {
    totals: Published<'h, T>,
    /// A word, and not a `bool`, so that it is one of the kernel's parameters as it is.
    looks_back: u32,
    tile_counter: Local<'h, u32>,
    /// A value for each sub-group, then the tile's prefix, and then whether that was found.
    shared: Local<'h, u32>,
}

impl<'h, T: Element> TilePrefix<'h, T> {
    const IS_FOUND: usize = (SUB_GROUPS + 1) * words_of::<T>();

    /// The work-group memory that it needs.
    pub(crate) const BYTES: usize = size_of::<u32>() * (Self::IS_FOUND + 2);

    /// For a launch of one group of [`GROUP`] items for each tile.
    pub(crate) fn new(h: &Handler<'h>, device: &Device, tiles: usize) -> Self {
        Self::with_edges::<()>(h, tiles, tiles > 1 && is_single_pass(device, tiles)).0
    }

    /// Also gives room for one more value for each tile, which the next tile can wait for. Unless it
    /// `looks_back`, each tile is scanned alone, and that room must not be used.
    pub(crate) fn with_edges<E: Element>(
        h: &Handler<'h>,
        tiles: usize,
        looks_back: bool,
    ) -> (Self, Published<'h, E>) {
        let edges = TILE_COUNTER_WORDS + tiles * stride_of::<T>().max(1);
        let status = match looks_back {
            true => h.write(&Buffer::zeroed(edges + tiles * stride_of::<E>())),
            false => h.write_only(&Buffer::scratch(1)),
        };
        let totals = Published { status, first: TILE_COUNTER_WORDS, value: PhantomData };
        let (tile_counter, shared) = (h.local(1), h.local(Self::IS_FOUND + 1));
        let prefix = Self { totals, looks_back: looks_back.into(), tile_counter, shared };
        (prefix, Published { status, first: edges, value: PhantomData })
    }

    /// # Safety
    /// The kernel's barriers need order no access to a buffer.
    #[inline]
    pub(crate) unsafe fn take_tile(&self, it: &NdItem<'_>) -> usize {
        // SAFETY: the caller's promise.
        unsafe { assume_local_barriers() };
        take_tile(it, self.looks_back != 0, self.totals.status, 0, self.tile_counter)
    }

    /// Given the `total` of the sub-group's elements, the combination of all elements before them. Unless
    /// the scan [is in one pass](is_single_pass), those are only the tile's own.
    #[inline]
    pub(crate) fn before(
        &self,
        it: &NdItem<'_>,
        tile: usize,
        total: T,
        identity: T,
        op: impl Fn(T, T) -> T + Copy + Sync,
    ) -> T {
        self.before_with::<false>(it, tile, total, (identity, op), false, |_| false)
            .unwrap_or(identity)
    }

    /// As [`before`](Self::before). If it `MAY_ALIAS` and `is_in_place`, what follows is ordered after all
    /// that earlier tiles did before this call. A total that `is_final`, whatever comes before it, is
    /// published as a prefix at once. If the launch has failed, the whole group may get `None`.
    #[inline(never)]
    pub(crate) fn before_with<const MAY_ALIAS: bool>(
        &self,
        it: &NdItem<'_>,
        tile: usize,
        total: T,
        (identity, op): (T, impl Fn(T, T) -> T + Copy + Sync),
        is_in_place: bool,
        is_final: impl Fn(&T) -> bool,
    ) -> Option<T> {
        let lanes = it.sub_group();
        let fence_if_in_place = || {
            if MAY_ALIAS && is_in_place {
                fence(AcqRel);
            }
        };
        fence_if_in_place();
        if is_last_lane(it) {
            self.set(lanes.group_id(), total);
        }
        it.barrier();
        if lanes.group_id() == lanes.group_range().wrapping_sub(1) {
            let (total, mut carry, mut is_found) =
                (self.scan_sub_groups(it, identity, op), identity, true);
            if self.looks_back != 0 {
                let is_final = is_final(&total);
                fence_if_in_place();
                if is_last_lane(it) {
                    self.totals.publish(tile, if is_final { PREFIX } else { TOTAL }, total);
                }
                (carry, is_found) = self.look_back(it, tile, identity, op);
                if MAY_ALIAS && is_in_place {
                    // The last lane's prefix also stands for what the others have read.
                    fence(AcqRel);
                    lanes.barrier();
                    fence(AcqRel);
                }
                if is_last_lane(it) && is_found && !is_final {
                    self.totals.publish(tile, PREFIX, op(carry, total));
                }
            }
            if is_last_lane(it) {
                self.set(SUB_GROUPS, carry);
                self.shared.set(Self::IS_FOUND, is_found.into());
            }
        }
        it.barrier();
        fence_if_in_place();
        // SAFETY: the last sub-group has set both before the barrier.
        let before = unsafe { op(self.get(SUB_GROUPS), self.get(lanes.group_id())) };
        lanes.all(self.shared.get(Self::IS_FOUND) != 0).then_some(before)
    }

    /// Has one sub-group replace the total of each with the combination of those before it. Returns that of all.
    #[inline]
    fn scan_sub_groups(
        &self,
        it: &NdItem<'_>,
        identity: T,
        op: impl Fn(T, T) -> T + Copy + Sync,
    ) -> T {
        let (lanes, mut total, mut first) = (it.sub_group(), identity, 0);
        while first < lanes.group_range() {
            let (index, count) =
                (first.wrapping_add(lanes.lane()), lanes.group_range().min(lanes.size()));
            let mut through = identity;
            if lanes.lane() < count {
                // SAFETY: each sub-group has set its total before a barrier.
                through = unsafe { self.get(index) };
            }
            // A GPU's sub-groups are fewer than its lanes, so this takes fewer steps than a scan of all lanes.
            for_each_span(count as u32, |span| {
                let earlier = lanes.shift_right(through, span as usize);
                through =
                    if lanes.lane() >= span as usize { op(earlier, through) } else { through };
            });
            through = op(total, through);
            let earlier = lanes.shift_right(through, 1);
            if lanes.lane() < count {
                self.set(index, if lanes.lane() == 0 { total } else { earlier });
            }
            total =
                lanes.broadcast(through, count.wrapping_sub(1).min(lanes.size().wrapping_sub(1)));
            first = first.wrapping_add(count);
        }
        total
    }

    #[inline]
    fn set(&self, index: usize, value: T) {
        let first = index.min(SUB_GROUPS) * words_of::<T>();
        words::split(MaybeUninit::new(value), |word, bits| self.shared.set(first + word, bits));
    }

    /// # Safety
    /// It has been set.
    #[inline]
    unsafe fn get(&self, index: usize) -> T {
        let first = index.min(SUB_GROUPS) * words_of::<T>();
        // SAFETY: the caller's promise.
        unsafe { words::join(|word| self.shared.get(first + word)).assume_init() }
    }

    /// Combines the tiles before `end`, going back by a window of one tile for each lane. It also says whether
    /// it found them all, which it does unless the launch has failed.
    #[inline(never)]
    fn look_back(
        &self,
        it: &NdItem<'_>,
        mut end: usize,
        identity: T,
        op: impl Fn(T, T) -> T + Copy + Sync,
    ) -> (T, bool) {
        let (lanes, mut found, mut polls) = (it.sub_group(), identity, 0u32);
        loop {
            let predecessor = end.wrapping_add(lanes.lane()).checked_sub(lanes.size());
            let (state, value) =
                predecessor.map_or((PREFIX, identity), |tile| self.totals.read_or(tile, identity));
            let (prefix, missing) =
                (lanes.ballot(state >= PREFIX).last(), lanes.ballot(state == EMPTY).last());
            if missing.is_none() || missing < prefix {
                let counts = lanes.lane() >= prefix.unwrap_or(0);
                found = op(lanes.reduce(if counts { value } else { identity }, op), found);
                if prefix.is_some() {
                    return (found, true);
                }
                end = end.wrapping_sub(lanes.size());
            } else {
                polls = polls.wrapping_add(1);
                if polls.is_multiple_of(POLLS_PER_CHECK) && lanes.any(it.launch_has_failed()) {
                    return (found, false);
                }
            }
        }
    }
}

/// A value for each tile of a launch that looks back.
#[derive(Clone, Copy)]
pub(crate) struct Published<'h, T> {
    /// The tile counter, then the status of each tile.
    status: Write<'h, u32>,
    first: usize,
    value: PhantomData<T>,
}

impl<'h, T: Element> Published<'h, T> {
    /// Gives `tile` its one value.
    #[inline]
    pub(crate) fn set(&self, tile: usize, value: T) {
        self.publish(tile, PREFIX, value);
    }

    /// Has a whole sub-group wait for the value of an earlier `tile`. It gives `None` if the launch has failed.
    #[inline(never)]
    pub(crate) fn wait_for(&self, it: &NdItem<'_>, tile: usize) -> Option<T> {
        let (lanes, mut polls) = (it.sub_group(), 0u32);
        loop {
            let (state, value) = self.read(tile);
            if lanes.all(state != EMPTY) {
                // SAFETY: it has a state.
                return Some(unsafe { value.assume_init() });
            }
            polls = polls.wrapping_add(1);
            if polls.is_multiple_of(POLLS_PER_CHECK) && lanes.any(it.launch_has_failed()) {
                return None;
            }
        }
    }

    fn publish(&self, tile: usize, state: u32, value: T) {
        words::split(MaybeUninit::new(value), |index, bits| {
            self.half(tile, index, 0).store(state << 16 | bits & 0xffff, Relaxed);
            self.half(tile, index, 1).store(state << 16 | bits >> 16, Relaxed);
        });
    }

    /// The state of a tile, and its value. That is valid unless the state is `EMPTY`: a tile publishes one value
    /// with each state, and all the halves have the same. A type without bytes has both states at once.
    fn read(&self, tile: usize) -> (u32, MaybeUninit<T>) {
        let mut states = TOTAL | PREFIX;
        let value = words::join(|index| {
            let low = self.half(tile, index, 0).load(Relaxed);
            let high = self.half(tile, index, 1).load(Relaxed);
            states &= (low & high) >> 16;
            high << 16 | low & 0xffff
        });
        (states, value)
    }

    fn read_or(&self, tile: usize, identity: T) -> (u32, T) {
        let (state, value) = self.read(tile);
        // SAFETY: it has a state.
        (state, if state == EMPTY { identity } else { unsafe { value.assume_init() } })
    }

    fn half(&self, tile: usize, index: usize, half: usize) -> Atomic<'h, u32> {
        let offset = index.wrapping_mul(2).wrapping_add(half).wrapping_add(self.first);
        let at = tile.wrapping_mul(stride_of::<T>()).wrapping_add(offset);
        // SAFETY: a launch that looks back has a stride of words for each tile, and asks only for its tiles.
        unsafe { hint::assert_unchecked(at < self.status.len()) };
        self.status.atomic(at)
    }
}

// rustc's jump threading duplicates the code between two tests of one condition. If that duplicates
// a collective, the device compiler can no longer prove it convergent, and adds costly checks. So
// these conditions are calls that rustc does not inline.

#[inline(never)]
pub(crate) fn is_last_lane(it: &NdItem<'_>) -> bool {
    it.sub_group().lane() == it.sub_group().size().wrapping_sub(1)
}

/// Whether `len` elements fill the tile of `size` with this index.
#[inline(never)]
pub(crate) fn is_full_tile(tile: usize, size: usize, len: usize) -> bool {
    tile < len / size
}

/// The index in its tile of an item's `load`-th unit, of `loads` in all. The layout is
/// warp-striped: a sub-group has a contiguous span, and its lanes take adjacent units in each load.
pub(crate) fn index_in_tile(it: &NdItem<'_>, loads: usize, load: usize) -> usize {
    let width = it.sub_group().max_size();
    let lane = it.local_id() & width.wrapping_sub(1);
    let first = (it.local_id() ^ lane).wrapping_mul(loads).wrapping_add(lane);
    // The clamp changes nothing, but the launch's guard does not know the sub-group's width.
    first.wrapping_add(load.wrapping_mul(width)).min(GROUP * loads - 1)
}
