//! The radix sort for GPUs: a step for each 8-bit digit from the lowest up, in which each work-group takes a tile.
//!
//! A group ranks its keys, sorts them in work-group memory, and scatters them with coalesced
//! stores. With forward progress that is the only pass, as in Adinets and Merrill's Onesweep: one
//! histogram gives every step the start of each digit value, and each item looks back for one
//! value's count in earlier tiles.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use sycl_device_lib::accessor::elements_at;

use super::key::Unsigned;
use super::order::Ranking;
use super::{Buffers, Pairs, RadixKey};
use crate::algorithms::exclusive_scan;
use crate::algorithms::histogram::{Binning, count_in_groups};
use crate::algorithms::planes::Planes;
use crate::iter::Output;
use crate::tiling::lookback::{
    POLLS_PER_CHECK, TILE_COUNTER_WORDS, assume_local_barriers, is_full_tile, take_tile, word,
};
use crate::tiling::partition::{GROUP, takes_tiles};
use crate::tiling::words::words_of;
use crate::{
    AsView, Aspect, Buffer, Device, Element, Local, NdItem, NdRange, Queue, Read, Result, Write,
    unroll,
};

const DIGIT_BITS: u32 = 8;

/// The number of values of a digit.
const RADIX: usize = 1 << DIGIT_BITS;

// Each item handles one value of the digit.
const _: () = assert!(GROUP == RADIX);

/// The most pairs that an item holds. Large tiles share the cost of looking back, and one of keys fits 32 KiB.
const MAX_KEYS_PER_ITEM: usize = 30;

/// The most words that they may take, for a tile to fit 48 KiB.
const MAX_WORDS: usize = 44;

/// This many adjacent items share a row of counters.
const ITEMS_PER_ROW: usize = 32;
const COUNTER_ROWS: usize = GROUP / ITEMS_PER_ROW;

/// A counter has its own index above so many bits. So one register tells a key both its rank and its counter.
const COUNT_BITS: u32 = 16;
const COUNT: u32 = (1 << COUNT_BITS) - 1;

/// The earlier tiles that an item reads at once as it looks back.
const WINDOW: usize = 4;

/// A published word is a count and one of these, or zero.
const TOTAL: u32 = 1 << 30;
const PREFIX: u32 = 2 << 30;

/// Which launch of a step a kernel is.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Pass {
    /// The only one, with look-back.
    Single,
    /// Counts the digits of each tile, and writes no output.
    Upsweep,
    /// Reads where each tile's digits go, and writes the output.
    Downsweep,
}

/// The bins of all digits of a key, a row for each.
impl<K: RadixKey> Binning<K> for Ranking<K> {
    const BINS_EACH: usize = size_of::<K>();

    #[inline]
    fn bin(self, key: K, index: usize) -> usize {
        let first = self.low.wrapping_add(index as u32 * DIGIT_BITS);
        index * RADIX + self.ascending_rank(key).bits_from(first) as usize % RADIX
    }
}

const fn keys_per_item<K, V>() -> usize {
    let fitting = MAX_WORDS / (words_of::<K>() + words_of::<V>());
    if fitting < MAX_KEYS_PER_ITEM { fitting } else { MAX_KEYS_PER_ITEM }
}

/// The words of a tile, which has a plane for each word of a pair. The counters lie there first.
const fn tile_words<K, V>() -> usize {
    GROUP * keys_per_item::<K, V>() * (words_of::<K>() + words_of::<V>())
}

pub(super) fn suit<K, V>(device: &Device) -> Result<bool> {
    takes_tiles(device, 4 * (tile_words::<K, V>() + RADIX))
}

pub(super) fn sort<K: RadixKey, V: Element>(
    queue: &Queue,
    &Buffers { input, spare, output }: &Buffers<'_, K, V>,
    ranking: Ranking<K>,
) -> Result<()> {
    let (len, steps) =
        (input.0.len(), (ranking.high - ranking.low).div_ceil(DIGIT_BITS).max(1) as usize);
    let tile = GROUP * keys_per_item::<K, V>();
    let tiles = len.div_ceil(tile);
    // The histogram, and then for each step a tile counter and the counts that its tiles publish.
    let counter = |step| size_of::<K>() * RADIX + step * (TILE_COUNTER_WORDS + tiles * RADIX);
    let looks_back = queue.device().has(Aspect::ForwardProgress) && tiles * tile < TOTAL as usize;
    let state = looks_back.then(|| Buffer::zeroed(counter(steps)));
    if let Some(state) = &state {
        count_in_groups(queue, input.0, state, size_of::<K>() * RADIX, ranking)?;
    }

    let (inputs, outputs) =
        ((input.0.parts(), input.1.parts()), (output.0.parts(), output.1.parts()));
    let is_in_place = inputs.0.conflicts(&outputs.0)
        || inputs.0.conflicts(&outputs.1)
        || inputs.1.conflicts(&outputs.0)
        || inputs.1.conflicts(&outputs.1);
    let (mut from, mut to, mut other) = if steps % 2 == 1 && !is_in_place {
        (input, output, spare)
    } else {
        (input, spare, output)
    };
    for index in 0..steps {
        let step = Step { queue, from, to, ranking, index, tiles, counter: counter(index) };
        if let Some(state) = &state {
            step.launch(Pass::Single, state)?;
        } else {
            // Each has a row for each value of the digit, and a column for each tile.
            let (counts, starts) = (Buffer::zeroed(RADIX * tiles), Buffer::scratch(RADIX * tiles));
            step.launch(Pass::Upsweep, &counts)?;
            exclusive_scan(queue, &counts, &starts, 0, u32::wrapping_add)?;
            step.launch(Pass::Downsweep, &starts)?;
        }
        (from, to, other) = (to, other, to);
    }
    if steps % 2 == 1 && is_in_place {
        queue.submit(|h| h.copy(spare.0, output.0))?;
        queue.submit(|h| h.copy(spare.1, output.1))?;
    }
    Ok(())
}

/// A stable scatter of all pairs by one digit.
struct Step<'a, K: RadixKey, V> {
    queue: &'a Queue,
    from: Pairs<'a, K, V>,
    to: Pairs<'a, K, V>,
    ranking: Ranking<K>,
    index: usize,
    tiles: usize,
    /// Where its part of the look-back's state starts.
    counter: usize,
}

impl<K: RadixKey, V: Element> Step<'_, K, V> {
    fn launch(&self, pass: Pass, table: &Buffer<u32>) -> Result<()> {
        let Self { ranking, index, tiles, counter, .. } = *self;
        let first_bit = ranking.low + index as u32 * DIGIT_BITS;
        let mask = (1u32 << (ranking.high - first_bit).min(DIGIT_BITS)) - 1;
        // The items take the values of the digit in the order of the output.
        let flip = if ranking.is_descending() { RADIX - 1 } else { 0 };
        // The padding of the last tile sorts after all keys, and so past the end of the output.
        let padding = K::EXTREMES[usize::from(!ranking.is_descending())];
        self.queue.submit(|h| {
            let (keys, values, table) = (h.read(self.from.0), h.read(self.from.1), h.write(table));
            let (to_keys, to_values) =
                (Output::replacing(self.to.0).bind(&h), Output::replacing(self.to.1).bind(&h));
            let (counters, offsets) =
                (h.local::<u32, _>(tile_words::<K, V>()), h.local::<u32, _>(RADIX));
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (per_item, id) = (const { keys_per_item::<K, V>() }, it.local_id());
                let (value, size) = ((id ^ flip) % RADIX, GROUP * per_item);
                let digit = |key: K| (K::rank_of(key).bits_from(first_bit) & mask) as u8;
                unroll(COUNTER_ROWS, |row| {
                    counters.set(row * RADIX + id, ((row * RADIX + id) as u32) << COUNT_BITS)
                });
                // SAFETY: the items share only work-group memory, and atomics that each stand alone.
                unsafe { assume_local_barriers() };
                let tile = take_tile(&it, pass == Pass::Single, table, counter, offsets);
                let mut own = [padding; MAX_KEYS_PER_ITEM];
                load(&it, keys, tile, per_item, |nth, key| own[nth] = key);
                let mut ranks = rank(&it, counters, per_item, |nth| digit(own[nth]));

                let mut count = 0u32;
                unroll(COUNTER_ROWS, |row| {
                    count = count.wrapping_add(counters.get(row * RADIX + value) & COUNT)
                });
                let counts = DigitCounts { table, first: counter + TILE_COUNTER_WORDS + id };
                let mut start_in_output = match pass {
                    Pass::Upsweep => return word(table, id * tiles + tile).store(count, Relaxed),
                    Pass::Downsweep => word(table, id * tiles + tile).load(Relaxed),
                    Pass::Single => {
                        counts.publish(tile, TOTAL | count);
                        word(table, index * RADIX + value).load(Relaxed)
                    }
                };
                let add =
                    |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_add(c), b.wrapping_add(d)];
                let [start_in_tile, smaller] =
                    it.group().exclusive_scan([count, start_in_output], [0; 2], add);
                let mut start = start_in_tile;
                unroll(COUNTER_ROWS, |row| {
                    let counter = counters.get(row * RADIX + value);
                    // A key's place is the sum of this and its rank, in which the index cancels.
                    counters.set(row * RADIX + value, start.wrapping_sub(counter & !COUNT));
                    start = start.wrapping_add(counter & COUNT);
                });
                it.barrier();
                unroll(per_item, |nth| {
                    let start =
                        counters.get((ranks[nth] >> COUNT_BITS) as usize % (COUNTER_ROWS * RADIX));
                    ranks[nth] = start.wrapping_add(ranks[nth]);
                });
                it.barrier();

                let ordered_keys = Planes::<K>::new(counters, 0, size);
                let ordered_values = Planes::<MaybeUninit<V>>::new(counters, words_of::<K>(), size);
                let mut held = [MaybeUninit::uninit(); MAX_KEYS_PER_ITEM];
                // SAFETY: the ranks are a permutation of the tile's places, and the counters are no longer used.
                unroll(per_item, |nth| unsafe { ordered_keys.set(ranks[nth] as usize, own[nth]) });
                if const { size_of::<V>() > 0 } {
                    load(&it, values, tile, per_item, |nth, value| {
                        held[nth] = MaybeUninit::new(value)
                    });
                }
                if pass == Pass::Single {
                    let earlier = counts.look_back(&it, tile);
                    counts.publish(tile, PREFIX | earlier.wrapping_add(count));
                    start_in_output = smaller.wrapping_add(earlier);
                }
                offsets.set(value, start_in_output.wrapping_sub(start_in_tile));
                // SAFETY: as for the keys, and the values of the padding are never used.
                unroll(per_item, |nth| unsafe {
                    ordered_values.set(ranks[nth] as usize, held[nth])
                });
                it.barrier();

                // SAFETY: the whole tile is set. The keys are those that were counted, so the offsets give each
                // its own place.
                unroll(per_item, |nth| unsafe {
                    let (at, key) = (nth * GROUP + id, ordered_keys.get(nth * GROUP + id));
                    let to = offsets.get(digit(key).into()).wrapping_add(at as u32) as usize;
                    if to < keys.len() {
                        to_keys.set(to, key);
                        to_values.set(to, ordered_values.get(at).assume_init());
                    }
                });
            })
        })?;
        Ok(())
    }
}

/// Calls `take` with each of the item's `count` elements of a `tile` that exists. A sub-group has consecutive
/// elements, and its lanes take neighbours in each load.
#[inline]
fn load<T: Element>(
    it: &NdItem<'_>,
    all: Read<'_, T>,
    tile: usize,
    count: usize,
    mut take: impl FnMut(usize, T),
) {
    let (id, width) = (it.local_id(), it.sub_group().max_size());
    let lane = id & width.wrapping_sub(1);
    let first =
        tile.wrapping_mul(GROUP).wrapping_add(id ^ lane).wrapping_mul(count).wrapping_add(lane);
    let left = all.len().saturating_sub(first) as u32;
    // SAFETY: each element that is read is below the length. Constant offsets from one address take no registers.
    unsafe {
        let start = elements_at(&all, 0, all.len()).wrapping_add(first);
        let mut load = |nth: usize| take(nth, start.add(nth.wrapping_mul(width)).read());
        if is_full_tile(tile, GROUP * count, all.len()) {
            unroll(count, load);
        } else {
            unroll(count, |nth| {
                if (nth.wrapping_mul(width) as u32) < left {
                    load(nth);
                }
            });
        }
    }
}

/// Where the counters of the item's sub-group start.
fn counter_row(it: &NdItem<'_>) -> usize {
    let first_of_sub_group = it.local_id() & it.sub_group().max_size().wrapping_neg();
    first_of_sub_group / ITEMS_PER_ROW * RADIX
}

/// For each of the item's keys, the value of its counter after the keys that come before it, among the items that
/// share its row of `counters`. Leaves each row's counts there.
fn rank(
    it: &NdItem<'_>,
    counters: Local<'_, u32>,
    keys_per_item: usize,
    digit: impl Fn(usize) -> u8,
) -> [u32; MAX_KEYS_PER_ITEM] {
    let (lanes, row, mut ranks) = (it.sub_group(), counter_row(it), [0; MAX_KEYS_PER_ITEM]);
    // Sub-groups that share a row of counters go one after another.
    let mut active_offset = 0;
    loop {
        if lanes.group_id().wrapping_mul(lanes.max_size()) % ITEMS_PER_ROW == active_offset {
            unroll(keys_per_item, |nth| {
                let peers = lanes.match_byte(digit(nth));
                let counter = row + usize::from(digit(nth));
                let before = peers.below(lanes.lane()).count() as u32;
                ranks[nth] = counters.get(counter).wrapping_add(before);
                lanes.barrier();
                if peers.below(lanes.lane().wrapping_add(1)) == peers {
                    counters.set(counter, ranks[nth].wrapping_add(1));
                }
                lanes.barrier();
            });
        }
        it.barrier();
        active_offset = active_offset.wrapping_add(lanes.max_size());
        if active_offset >= ITEMS_PER_ROW {
            return ranks;
        }
    }
}

/// The counts of one digit value that the tiles have published.
struct DigitCounts<'h> {
    table: Write<'h, u32>,
    first: usize,
}

impl DigitCounts<'_> {
    fn publish(&self, tile: usize, state: u32) {
        word(self.table, self.first + tile * RADIX).store(state, Relaxed);
    }

    /// The sum of the counts of the tiles before `end`.
    fn look_back(&self, it: &NdItem<'_>, end: usize) -> u32 {
        let (mut end, mut sum, mut polls) = (end as u32, 0u32, 0u32);
        while end > 0 {
            let mut states = [0; WINDOW];
            unroll(WINDOW, |back| {
                let offset = end.saturating_sub(back as u32 + 1).wrapping_mul(RADIX as u32);
                states[back] = word(self.table, (self.first as u32).wrapping_add(offset) as usize)
                    .load(Relaxed);
            });
            let mut goes_on = true;
            unroll(WINDOW, |back| {
                goes_on &= (end > 0) & (states[back] != 0);
                let state = if goes_on { states[back] } else { 0 };
                sum = sum.wrapping_add(state % TOTAL);
                end = if state >= PREFIX { 0 } else { end.wrapping_sub(goes_on.into()) };
            });
            polls = polls.wrapping_add(1);
            if polls.is_multiple_of(POLLS_PER_CHECK) && it.launch_has_failed() {
                break;
            }
        }
        sum
    }
}
