//! The device-wide step of a scan: gives each *part* of the input the prefix of all parts before
//! it. A part is a work-group's tile or a work-item's run; see [`partition`](super::partition).
//!
//! Where work-groups make [forward progress](Aspect::ForwardProgress), one pass does it, by Merrill
//! and Garland's decoupled look-back. A tile publishes its total, combines those of earlier tiles
//! back to one that has published its inclusive prefix, and publishes its own. Groups take tiles
//! from an atomic counter, so a group waits only for groups that have started.
//!
//! Elsewhere it is reduce-then-scan: an upsweep publishes totals, one work-group scans them, and a
//! downsweep reads the prefixes.
//!
//! A value is published 16 bits at a time, each with its state in one word. So it may be of any size, and
//! needs no fence: a reader that finds two states tries again.

use std::sync::atomic::Ordering::Relaxed;

use super::partition::GROUP;
use super::scratch;
use crate::{
    Aspect, Atomic, Buffer, Handler, Local, NdItem, NdRange, PodElement, Queue, Result, Write,
    unroll,
};

/// Which pass of a scan a launch is.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Pass {
    /// The only pass, with look-back.
    Single,
    /// Publishes the total of each part, and writes no output.
    Upsweep,
    /// Reads the prefix of each part, and writes the output.
    Downsweep,
}

const EMPTY: u32 = 0;
const TOTAL: u32 = 1;
const PREFIX: u32 = 2;

/// The words reserved for the tile counter, so that it has a cache line to itself.
pub(super) const TILE_COUNTER_WORDS: usize = 32;

/// After this many polls, a waiting group checks whether the launch has failed.
pub(super) const POLLS_PER_CHECK: u32 = 256;

const fn words_of<T>() -> usize {
    if size_of::<T>() == 0 { 1 } else { size_of::<T>().div_ceil(2) }
}

/// Parts that share a sector of a GPU's cache slow each other as they publish and poll.
const fn stride_of<T>() -> usize {
    words_of::<T>().next_multiple_of(8)
}

/// The temporary buffer of one scan: the tile counter, then the status of each part.
pub(super) struct ScanState {
    words: Buffer<u32>,
    parts: usize,
    pub(super) pass: Pass,
}

/// Calls `launch` for each pass of a scan over `parts`. Only tiles can use look-back.
pub(super) fn run<T: PodElement>(
    queue: &Queue,
    parts: usize,
    are_tiles: bool,
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
    launch: impl Fn(&ScanState) -> Result<()>,
) -> Result<()> {
    let len = TILE_COUNTER_WORDS + parts * stride_of::<T>();
    if parts == 1 {
        return launch(&ScanState { words: scratch(len), parts, pass: Pass::Downsweep });
    }
    let words = Buffer::zeroed(len);
    if are_tiles && queue.device().has(Aspect::ForwardProgress) {
        return launch(&ScanState { words, parts, pass: Pass::Single });
    }
    let state = ScanState { words, parts, pass: Pass::Upsweep };
    launch(&state)?;
    make_prefixes(queue, &state, identity, op)?;
    launch(&ScanState { pass: Pass::Downsweep, ..state })
}

/// Replaces each part's total with its prefix. Each item of one work-group takes a share of the parts.
fn make_prefixes<T: PodElement>(
    queue: &Queue,
    state: &ScanState,
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Result<()> {
    let (device, parts) = (queue.device(), state.parts);
    let room = device.local_mem_size() / size_of::<T>().max(1);
    let items = if parts > 64 { device.max_work_group_size().min(room).clamp(1, GROUP) } else { 1 };
    let share = parts.div_ceil(items);
    queue.submit(|h| {
        let (status, totals) = (state.status(&h), h.local::<T, _>(items));
        h.parallel_for(NdRange::new(items, items), move |it| {
            let id = it.local_id();
            let own = id * share..parts.min((id + 1) * share);
            totals.set(id, own.clone().map(|part| status.read(part).1).fold(identity, op));
            it.barrier();
            let mut prefix = (0..id).map(|earlier| totals.get(earlier)).fold(identity, op);
            for part in own {
                prefix = op(prefix, status.read(part).1);
                status.write(part, PREFIX, prefix);
            }
        })
    })?;
    Ok(())
}

impl ScanState {
    pub(super) fn status<'h>(&self, h: &Handler<'h>) -> PartStatus<'h> {
        // A lone part reads nothing, so its memory need not be cleared.
        PartStatus {
            words: if self.parts == 1 { h.write_only(&self.words) } else { h.write(&self.words) },
        }
    }

    pub(super) fn tile_prefix<'h, T: PodElement>(&self, h: &Handler<'h>) -> TilePrefix<'h, T> {
        TilePrefix {
            status: self.status(h),
            pass: self.pass,
            tile_counter: h.local(1),
            carry: h.local(1),
        }
    }
}

/// A kernel's view of the totals and prefixes that the parts have published.
#[derive(Clone, Copy)]
pub(super) struct PartStatus<'h> {
    words: Write<'h, u32>,
}

/// The atomic at `index`, which is in bounds. Clamping it lets the launch's guard remove the check.
pub(super) fn word(words: Write<'_, u32>, index: usize) -> Atomic<'_, u32> {
    words.atomic(index.min(words.len() - 1))
}

impl PartStatus<'_> {
    fn write<T: PodElement>(self, part: usize, state: u32, value: T) {
        let bytes = bytemuck::bytes_of(&value);
        let byte = |index: usize| bytes.get(index).map_or(0, |&byte| u32::from(byte));
        unroll(words_of::<T>(), |half| {
            let bits = state << 16 | byte(2 * half + 1) << 8 | byte(2 * half);
            word(self.words, Self::place::<T>(part, half)).store(bits, Relaxed);
        });
    }

    fn read<T: PodElement>(self, part: usize) -> (u32, T) {
        let (mut states, mut value) = (TOTAL | PREFIX, T::zeroed());
        let bytes = bytemuck::bytes_of_mut(&mut value);
        unroll(words_of::<T>(), |half| {
            let bits = word(self.words, Self::place::<T>(part, half)).load(Relaxed);
            states &= bits >> 16;
            unroll(2, |index| {
                if let Some(byte) = bytes.get_mut(2 * half + index) {
                    *byte = (bits >> (8 * index)) as u8;
                }
            });
        });
        (states, value)
    }

    fn place<T>(part: usize, half: usize) -> usize {
        part.wrapping_mul(stride_of::<T>()).wrapping_add(TILE_COUNTER_WORDS + half)
    }

    /// Publishes the total of a part, in the upsweep.
    pub(super) fn set_total<T: PodElement>(self, part: usize, total: T) {
        self.write(part, TOTAL, total);
    }

    /// The exclusive prefix of a part, in the downsweep.
    pub(super) fn before<T: PodElement>(self, part: usize, identity: T) -> T {
        part.checked_sub(1).map_or(identity, |previous| self.read(previous).1)
    }
}

/// The index of the tile that this work-group processes. `slot` is one word of work-group memory.
pub(super) fn take_tile(
    it: &NdItem<'_>,
    pass: Pass,
    words: Write<'_, u32>,
    tile_counter: usize,
    slot: Local<'_, u32>,
) -> usize {
    if it.local_id() == 0 {
        let own = it.group_id() as u32;
        slot.set(
            0,
            if pass == Pass::Single {
                word(words, tile_counter).fetch_add(1, Relaxed)
            } else {
                own
            },
        );
    }
    it.barrier();
    // The compiler sees from the broadcast that the lanes agree, and from the limit what the tile can be.
    (it.sub_group().broadcast(slot.get(0), 0) as usize).min(it.group_range() - 1)
}

/// Finds the exclusive prefix of a tile, inside a kernel.
#[derive(Clone, Copy)]
pub(super) struct TilePrefix<'h, T> {
    status: PartStatus<'h>,
    pub(super) pass: Pass,
    tile_counter: Local<'h, u32>,
    carry: Local<'h, T>,
}

impl<T: PodElement> TilePrefix<'_, T> {
    pub(super) fn take_tile(&self, it: &NdItem<'_>) -> usize {
        take_tile(it, self.pass, self.status.words, 0, self.tile_counter)
    }

    /// Given the `total` of the sub-group's elements, the combination of all elements before them.
    /// The result is meaningless in the upsweep.
    #[inline(never)]
    pub(super) fn before(
        &self,
        it: &NdItem<'_>,
        tile: usize,
        total: T,
        identity: T,
        op: impl Fn(T, T) -> T + Copy + Sync,
    ) -> T {
        let lanes = it.sub_group();
        let in_tile = it.group().exclusive_scan(
            if is_last_lane(it) { total } else { identity },
            identity,
            op,
        );
        if lanes.group_id() == lanes.group_range().wrapping_sub(1) {
            let (status, total) = (self.status, op(in_tile, total));
            let publish = |state, value| {
                if is_last_lane(it) {
                    status.write(tile, state, value);
                }
            };
            let carry = match self.pass {
                Pass::Single => {
                    publish(TOTAL, total);
                    let carry = self.look_back(it, tile, identity, op);
                    publish(PREFIX, op(carry, total));
                    carry
                }
                Pass::Upsweep => {
                    publish(TOTAL, total);
                    identity
                }
                Pass::Downsweep => status.before(tile, identity),
            };
            if is_last_lane(it) {
                self.carry.set(0, carry);
            }
        }
        it.barrier();
        op(self.carry.get(0), in_tile)
    }

    /// Combines the tiles before `end`, going back by a window of one tile for each lane.
    #[inline(never)]
    fn look_back(
        &self,
        it: &NdItem<'_>,
        mut end: usize,
        identity: T,
        op: impl Fn(T, T) -> T + Copy + Sync,
    ) -> T {
        let (lanes, mut found, mut polls) = (it.sub_group(), identity, 0u32);
        loop {
            let predecessor = end.wrapping_add(lanes.lane()).checked_sub(lanes.size());
            let (state, value) =
                predecessor.map_or((PREFIX, identity), |tile| self.status.read(tile));
            let (prefix, missing) =
                (lanes.ballot(state == PREFIX).last(), lanes.ballot(state == EMPTY).last());
            if missing.is_none() || missing < prefix {
                let counts = lanes.lane() >= prefix.unwrap_or(0);
                found = op(lanes.reduce(if counts { value } else { identity }, op), found);
                if prefix.is_some() {
                    return found;
                }
                end = end.wrapping_sub(lanes.size());
            } else {
                polls = polls.wrapping_add(1);
                if polls.is_multiple_of(POLLS_PER_CHECK) && lanes.any(it.launch_has_failed()) {
                    return found;
                }
            }
        }
    }
}

// rustc's jump threading duplicates the code between two tests of one condition. If that duplicates
// a collective, the device compiler can no longer prove it convergent, and adds costly checks. So
// these conditions are calls that rustc does not inline.

#[inline(never)]
fn is_last_lane(it: &NdItem<'_>) -> bool {
    it.sub_group().lane() == it.sub_group().size().wrapping_sub(1)
}

/// Whether `len` elements fill the tile of `size` with this index.
#[inline(never)]
pub(super) fn is_full_tile(tile: usize, size: usize, len: usize) -> bool {
    tile < len / size
}

/// The index in its tile of an item's `load`-th unit, of `loads` in all. The layout is
/// warp-striped: a sub-group has a contiguous span, and its lanes take adjacent units in each load.
pub(super) fn index_in_tile(it: &NdItem<'_>, loads: usize, load: usize) -> usize {
    let width = it.sub_group().max_size();
    let lane = it.local_id() & width.wrapping_sub(1);
    let first = (it.local_id() ^ lane).wrapping_mul(loads).wrapping_add(lane);
    // The clamp changes nothing, but the launch's guard does not know the sub-group's width.
    first.wrapping_add(load.wrapping_mul(width)).min(GROUP * loads - 1)
}
