//! A step of the radix sort for GPUs, in which each work-group takes a tile.
//!
//! A group ranks its keys, sorts them in work-group memory, and scatters them with coalesced
//! stores. With forward progress that is the only pass, as in Adinets and Merrill's Onesweep: one
//! histogram gives every step the start of each digit value, and each item looks back for one
//! value's count in earlier tiles.

use std::sync::atomic::Ordering::Relaxed;

use super::{Pass, RADIX, RadixKey, Step, count_then_scatter};
use crate::algorithms::histogram::{Binning, count_in_groups};
use crate::tiling::lookback::{
    POLLS_PER_CHECK, TILE_COUNTER_WORDS, index_in_tile, take_tile, word,
};
use crate::tiling::partition::{GROUP, takes_tiles};
use crate::{Aspect, Buffer, Local, NdItem, NdRange, PodElement, Queue, Result, Write, unroll};

// Each item handles one value of the digit.
const _: () = assert!(GROUP == RADIX);

/// The most pairs that an item holds. With more, fewer groups would fit a multiprocessor.
const MAX_KEYS_PER_ITEM: usize = 20;

/// The most words that they may take, for a tile and its counters to fit 48 KiB.
const MAX_WORDS: usize = 38;

/// This many adjacent items share a row of counters.
const ITEMS_PER_ROW: usize = 32;
const COUNTER_ROWS: usize = GROUP / ITEMS_PER_ROW;

/// The earlier tiles that an item reads at once as it looks back.
const WINDOW: usize = 2;

/// A published word is a count and one of these, or zero.
const TOTAL: u32 = 1 << 30;
const PREFIX: u32 = 2 << 30;

const fn keys_per_item<K, V>() -> usize {
    let fitting = MAX_WORDS / (size_of::<K>() + size_of::<V>()).div_ceil(4);
    if fitting < MAX_KEYS_PER_ITEM { fitting } else { MAX_KEYS_PER_ITEM }
}

/// The bins of all digits of a key, a row for each.
#[derive(Clone, Copy)]
struct AllDigits;

impl<K: RadixKey> Binning<K> for AllDigits {
    const BINS_EACH: usize = size_of::<K>();

    fn bin(self, key: K, index: usize) -> usize {
        index * RADIX + usize::from(key.digit(index))
    }
}

pub(super) struct Sorter {
    tiles: usize,
    /// For single passes: the histogram, and then for each step a tile counter and the counts that
    /// its tiles publish.
    lookback_state: Option<Buffer<u32>>,
}

impl Sorter {
    /// `None` if the device or the pairs do not suit tiles.
    pub(super) fn new<K: RadixKey, V>(queue: &Queue, keys: &Buffer<K>) -> Result<Option<Self>> {
        let tile = GROUP * keys_per_item::<K, V>();
        let local_bytes = tile * (size_of::<K>() + size_of::<V>()) + (COUNTER_ROWS + 1) * RADIX * 4;
        if tile == 0 || !takes_tiles(queue.device(), local_bytes)? {
            return Ok(None);
        }
        let mut sorter = Self { tiles: keys.len().div_ceil(tile), lookback_state: None };
        if queue.device().has(Aspect::ForwardProgress) && sorter.tiles * tile < TOTAL as usize {
            let lookback_state = Buffer::zeroed(sorter.counter_offset::<K>(size_of::<K>()));
            count_in_groups(queue, keys, &lookback_state, size_of::<K>() * RADIX, AllDigits)?;
            sorter.lookback_state = Some(lookback_state);
        }
        Ok(Some(sorter))
    }

    fn counter_offset<K>(&self, digit: usize) -> usize {
        size_of::<K>() * RADIX + digit * (TILE_COUNTER_WORDS + self.tiles * RADIX)
    }

    pub(super) fn sort<K: RadixKey, V: PodElement>(&self, step: &Step<'_, K, V>) -> Result<()> {
        if const { keys_per_item::<K, V>() == 0 } {
            return Ok(());
        }
        match &self.lookback_state {
            Some(lookback_state) => self.launch(step, Pass::Single, lookback_state),
            None => count_then_scatter(step.queue, self.tiles, |pass, table| {
                self.launch(step, pass, table)
            }),
        }
    }

    fn launch<K: RadixKey, V: PodElement>(
        &self,
        step: &Step<'_, K, V>,
        pass: Pass,
        table: &Buffer<u32>,
    ) -> Result<()> {
        let (tiles, digit, counter_offset) =
            (self.tiles, step.digit, self.counter_offset::<K>(step.digit));
        step.queue.submit(|h| {
            let (keys, values, table) = (h.read(step.from.0), h.read(step.from.1), h.write(table));
            let (to_keys, to_values) = (h.write_only(step.to.0), h.write_only(step.to.1));
            let (counters, output_offsets) =
                (h.local::<u32, _>(COUNTER_ROWS * RADIX), h.local::<u32, _>(RADIX));
            let ordered_keys = h.local::<K, _>(GROUP * keys_per_item::<K, V>());
            let ordered_values = h.local::<V, _>(GROUP * keys_per_item::<K, V>());
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (keys_per_item, id) = (const { keys_per_item::<K, V>() }, it.local_id());
                unroll(COUNTER_ROWS, |row| counters.set(row * RADIX + id, 0));
                let tile =
                    take_tile(&it, pass == Pass::Single, table, counter_offset, output_offsets);
                let place =
                    |nth| tile * GROUP * keys_per_item + index_in_tile(&it, keys_per_item, nth);

                // The padding of the last tile sorts after all keys, and so past the end of the
                // output.
                let mut own = [K::LAST; MAX_KEYS_PER_ITEM];
                if tile < keys.len() / (GROUP * keys_per_item) {
                    unroll(keys_per_item, |nth| own[nth] = keys[place(nth)]);
                } else {
                    unroll(keys_per_item, |nth| {
                        let at = place(nth);
                        if at < keys.len() {
                            own[nth] = keys[at];
                        }
                    });
                }
                let ranks = rank(&it, counters, keys_per_item, |nth| own[nth].digit(digit));

                let mut count = 0u32;
                unroll(COUNTER_ROWS, |row| {
                    count = count.wrapping_add(counters.get(row * RADIX + id))
                });
                let digit_counts =
                    DigitCounts { table, first: counter_offset + TILE_COUNTER_WORDS + id };
                let start_in_output = match pass {
                    Pass::Upsweep => return word(table, id * tiles + tile).store(count, Relaxed),
                    Pass::Downsweep => word(table, id * tiles + tile).load(Relaxed),
                    Pass::Single => {
                        digit_counts.publish(tile, TOTAL | count);
                        word(table, digit * RADIX + id).load(Relaxed)
                    }
                };
                let add =
                    |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_add(c), b.wrapping_add(d)];
                let [start_in_tile, smaller] =
                    it.group().exclusive_scan([count, start_in_output], [0; 2], add);
                let mut start = start_in_tile;
                unroll(COUNTER_ROWS, |row| {
                    start = start.wrapping_add(
                        counters.update(row * RADIX + id, |n| std::mem::replace(n, start)),
                    );
                });
                it.barrier();

                let row = counter_row(&it);
                unroll(keys_per_item, |nth| {
                    let start = counters.get(row + usize::from(own[nth].digit(digit)));
                    let at =
                        (start.wrapping_add(ranks[nth]) as usize).min(GROUP * keys_per_item - 1);
                    ordered_keys.set(at, own[nth]);
                    if const { size_of::<V>() > 0 } {
                        ordered_values.set(at, values[place(nth).min(values.len() - 1)]);
                    }
                });
                let start_in_output = if pass == Pass::Single {
                    let earlier = digit_counts.look_back(&it, tile);
                    digit_counts.publish(tile, PREFIX | earlier.wrapping_add(count));
                    smaller.wrapping_add(earlier)
                } else {
                    start_in_output
                };
                output_offsets.set(id, start_in_output.wrapping_sub(start_in_tile));
                it.barrier();

                unroll(keys_per_item, |nth| {
                    let at = nth * GROUP + id;
                    let key = ordered_keys.get(at);
                    let to = output_offsets.get(key.digit(digit).into()).wrapping_add(at as u32)
                        as usize;
                    if to < to_keys.len() {
                        to_keys.set(to, key);
                        if const { size_of::<V>() > 0 } {
                            to_values.set(to, ordered_values.get(at));
                        }
                    }
                });
            })
        })?;
        Ok(())
    }
}

/// Where the counters of the item's sub-group start.
fn counter_row(it: &NdItem<'_>) -> usize {
    let first_of_sub_group = it.local_id() & it.sub_group().max_size().wrapping_neg();
    first_of_sub_group / ITEMS_PER_ROW * RADIX
}

/// For each of the item's keys, how many with the same digit come before it among the items that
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
    fn look_back(&self, it: &NdItem<'_>, mut end: usize) -> u32 {
        let (mut sum, mut polls) = (0u32, 0u32);
        while end > 0 {
            let mut states = [0; WINDOW];
            unroll(WINDOW, |back| {
                let tile = end.saturating_sub(back + 1);
                states[back] = word(self.table, self.first.wrapping_add(tile.wrapping_mul(RADIX)))
                    .load(Relaxed);
            });
            let mut goes_on = true;
            unroll(WINDOW, |back| {
                goes_on &= end > 0 && states[back] != 0;
                if goes_on {
                    sum = sum.wrapping_add(states[back] % TOTAL);
                    end = if states[back] >= PREFIX { 0 } else { end.wrapping_sub(1) };
                }
            });
            polls = polls.wrapping_add(1);
            if polls.is_multiple_of(POLLS_PER_CHECK) && it.launch_has_failed() {
                break;
            }
        }
        sum
    }
}
