//! Tells each part of a scan, a tile or a run, the combination of all parts before it.
//!
//! Where work-groups make [forward progress](Aspect::ForwardProgress), one pass does it, by Merrill and
//! Garland's decoupled look-back. A tile publishes its total, combines those of earlier tiles back to
//! one that has published its whole prefix, and publishes its own. Tiles are handed out by a ticket, so a
//! group waits only for groups that have started.
//!
//! Elsewhere a first pass publishes totals, one work-group makes prefixes of them, and a last pass reads
//! those.
//!
//! A value is published 16 bits at a time, each with its state in one word. So it may be of any size, and
//! needs no fence: a reader that finds two states tries again.

use std::sync::atomic::Ordering::Relaxed;

use super::plan::GROUP;
use super::scratch;
use crate::{
    Aspect, Atomic, Buffer, Handler, Local, NdItem, NdRange, PodElement, Queue, Result, Write,
    unroll,
};

/// What a launch does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Pass {
    /// Everything.
    Only,
    /// It publishes the total of each part, and writes no output.
    First,
    /// It finds the prefix of each part published.
    Last,
}

const EMPTY: u32 = 0;
const TOTAL: u32 = 1;
const PREFIX: u32 = 2;

/// The ticket has a cache line to itself.
pub(super) const TICKET_WORDS: usize = 32;

/// How often a group that waits asks whether the launch has failed.
pub(super) const POLLS_PER_CHECK: u32 = 256;

const fn words_of<T>() -> usize {
    if size_of::<T>() == 0 { 1 } else { size_of::<T>().div_ceil(2) }
}

/// Parts that share a sector of a GPU's cache slow each other as they publish and poll.
const fn stride_of<T>() -> usize {
    words_of::<T>().next_multiple_of(8)
}

/// The memory through which the parts of one scan are linked.
pub(super) struct Links {
    words: Buffer<u32>,
    parts: usize,
    pub(super) pass: Pass,
}

/// Calls `launch` for each pass over so many parts. `are_tiles` says whether they can look back.
pub(super) fn run<T: PodElement>(
    queue: &Queue,
    parts: usize,
    are_tiles: bool,
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
    launch: impl Fn(&Links) -> Result<()>,
) -> Result<()> {
    let len = TICKET_WORDS + parts * stride_of::<T>();
    if parts == 1 {
        return launch(&Links { words: scratch(len), parts, pass: Pass::Last });
    }
    let words = Buffer::zeroed(len);
    if are_tiles && queue.device().has(Aspect::ForwardProgress) {
        return launch(&Links { words, parts, pass: Pass::Only });
    }
    let links = Links { words, parts, pass: Pass::First };
    launch(&links)?;
    make_prefixes(queue, &links, identity, op)?;
    launch(&Links { pass: Pass::Last, ..links })
}

/// Replaces each part's total with its prefix. Each item of one work-group takes a share of the parts.
fn make_prefixes<T: PodElement>(
    queue: &Queue,
    links: &Links,
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Result<()> {
    let (device, parts) = (queue.device(), links.parts);
    let room = device.local_mem_size() / size_of::<T>().max(1);
    let items = if parts > 64 { device.max_work_group_size().min(room).clamp(1, GROUP) } else { 1 };
    let share = parts.div_ceil(items);
    queue.submit(|h| {
        let (entries, totals) = (links.entries(&h), h.local::<T, _>(items));
        h.parallel_for(NdRange::new(items, items), move |it| {
            let id = it.local_id();
            let own = id * share..parts.min((id + 1) * share);
            totals.set(id, own.clone().map(|part| entries.read(part).1).fold(identity, op));
            it.barrier();
            let mut prefix = (0..id).map(|earlier| totals.get(earlier)).fold(identity, op);
            for part in own {
                prefix = op(prefix, entries.read(part).1);
                entries.write(part, PREFIX, prefix);
            }
        })
    })?;
    Ok(())
}

impl Links {
    pub(super) fn entries<'h>(&self, h: &Handler<'h>) -> Entries<'h> {
        // A lone part reads nothing, so its memory need not be cleared.
        Entries {
            words: if self.parts == 1 { h.write_only(&self.words) } else { h.write(&self.words) },
        }
    }

    pub(super) fn chain<'h, T: PodElement>(&self, h: &Handler<'h>) -> Chain<'h, T> {
        Chain { entries: self.entries(h), pass: self.pass, ticket: h.local(1), carry: h.local(1) }
    }
}

/// What the parts have published.
#[derive(Clone, Copy)]
pub(super) struct Entries<'h> {
    words: Write<'h, u32>,
}

/// A word that is known to exist. The launch's guard can prove the index in this form.
pub(super) fn word(words: Write<'_, u32>, index: usize) -> Atomic<'_, u32> {
    words.atomic(index.min(words.len() - 1))
}

impl Entries<'_> {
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
        part.wrapping_mul(stride_of::<T>()).wrapping_add(TICKET_WORDS + half)
    }

    /// Publishes the total of a part, in the first pass.
    pub(super) fn set_total<T: PodElement>(self, part: usize, total: T) {
        self.write(part, TOTAL, total);
    }

    /// The combination of the parts before this one, in the last pass.
    pub(super) fn before<T: PodElement>(self, part: usize, identity: T) -> T {
        part.checked_sub(1).map_or(identity, |previous| self.read(previous).1)
    }
}

/// The tile that a work-group is to take. `slot` is one word of work-group memory.
pub(super) fn take_tile(
    it: &NdItem<'_>,
    pass: Pass,
    words: Write<'_, u32>,
    ticket: usize,
    slot: Local<'_, u32>,
) -> usize {
    if it.local_id() == 0 {
        let own = it.group_id() as u32;
        slot.set(
            0,
            if pass == Pass::Only { word(words, ticket).fetch_add(1, Relaxed) } else { own },
        );
    }
    it.barrier();
    // The compiler sees from the broadcast that the lanes agree, and from the limit what the tile can be.
    (it.sub_group().broadcast(slot.get(0), 0) as usize).min(it.group_range() - 1)
}

/// A tile's link to the others.
#[derive(Clone, Copy)]
pub(super) struct Chain<'h, T> {
    entries: Entries<'h>,
    pub(super) pass: Pass,
    ticket: Local<'h, u32>,
    carry: Local<'h, T>,
}

impl<T: PodElement> Chain<'_, T> {
    pub(super) fn take_tile(&self, it: &NdItem<'_>) -> usize {
        take_tile(it, self.pass, self.entries.words, 0, self.ticket)
    }

    /// Given the `total` of the sub-group's elements, the combination of all elements before them. It
    /// means nothing in the first pass.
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
            let (entries, total) = (self.entries, op(in_tile, total));
            let publish = |state, value| {
                if is_last_lane(it) {
                    entries.write(tile, state, value);
                }
            };
            let carry = match self.pass {
                Pass::Only => {
                    publish(TOTAL, total);
                    let carry = self.look_back(it, tile, identity, op);
                    publish(PREFIX, op(carry, total));
                    carry
                }
                Pass::First => {
                    publish(TOTAL, total);
                    identity
                }
                Pass::Last => entries.before(tile, identity),
            };
            if is_last_lane(it) {
                self.carry.set(0, carry);
            }
        }
        it.barrier();
        op(self.carry.get(0), in_tile)
    }

    /// Combines the tiles before `end`, a window of one for each lane at a time.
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
            let watched = end.wrapping_add(lanes.lane()).checked_sub(lanes.size());
            let (state, value) = watched.map_or((PREFIX, identity), |tile| self.entries.read(tile));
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

// rustc copies the code between two tests of one condition. Once it has copied a collective, the device
// compiler no longer sees that the items stay together, and checks that at great cost. So these conditions
// are calls that rustc does not look into.

#[inline(never)]
fn is_last_lane(it: &NdItem<'_>) -> bool {
    it.sub_group().lane() == it.sub_group().size().wrapping_sub(1)
}

/// Whether `len` elements fill the tile of `size` with this index.
#[inline(never)]
pub(super) fn is_whole(tile: usize, size: usize, len: usize) -> bool {
    tile < len / size
}

/// Where in its tile an item's unit of a `round` lies, if each item takes so many `rounds`. A sub-group
/// has neighbouring units, and its lanes take them side by side.
pub(super) fn place_in_tile(it: &NdItem<'_>, rounds: usize, round: usize) -> usize {
    let width = it.sub_group().max_size();
    let lane = it.local_id() & width.wrapping_sub(1);
    let first = (it.local_id() ^ lane).wrapping_mul(rounds).wrapping_add(lane);
    // The limit changes nothing, but the launch's guard does not know the width.
    first.wrapping_add(round.wrapping_mul(width)).min(GROUP * rounds - 1)
}
