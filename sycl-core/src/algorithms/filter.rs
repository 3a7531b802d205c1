//! Stream compaction: copies the elements that pass a test, in their order.

use super::lookback::{self, Pass, ScanState, index_in_tile};
use super::partition::{CHUNK, GROUP, Runs, check_countable, takes_tiles};
use crate::error::error;
use crate::{Buffer, NdRange, PodElement, Queue, Result, unroll};

/// The most chunks that an item loads. The count of each takes 16 bits of a `u64`.
const MAX_LOADS: usize = 4;

/// Copies the elements of `input` for which `keep` is true to the start of `output`, in their order, and
/// leaves their number in the first element of `count`.
///
/// The rest of `output` stays as it is. If it is too short, it gets the first that fit, and `count` says
/// how many there are in all. `keep` may be called twice for an element.
///
/// # Errors
/// `InvalidAccess` if `count` is empty, and `InvalidLaunch` for more than 2³² − 2¹⁶ elements.
pub fn filter<T: PodElement>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<T>,
    count: &Buffer<usize>,
    keep: impl Fn(T) -> bool + Copy + Send + Sync + 'static,
) -> Result<()> {
    check_countable("filter", input.len())?;
    if count.is_empty() {
        return Err(error!(InvalidAccess, "the buffer for the count of `filter` is empty"));
    }
    Filter { queue, input, output, count, keep }.run()
}

struct Filter<'a, T, F> {
    queue: &'a Queue,
    input: &'a Buffer<T>,
    output: &'a Buffer<T>,
    count: &'a Buffer<usize>,
    keep: F,
}

impl<T: PodElement, F: Fn(T) -> bool + Copy + Send + Sync + 'static> Filter<'_, T, F> {
    const LOADS: usize = MAX_LOADS.div_ceil(size_of::<T>().div_ceil(4).next_power_of_two());
    const TILE: usize = GROUP * Self::LOADS * CHUNK;
    /// The loads that go through work-group memory together. More would lower occupancy.
    const BATCH: usize = Self::LOADS.div_ceil(2);
    const PACKED: usize = GROUP * Self::BATCH * CHUNK;

    fn run(&self) -> Result<()> {
        let (queue, len, add) = (self.queue, self.input.len(), u32::wrapping_add);
        if takes_tiles(queue.device(), Self::PACKED * size_of::<T>())? {
            let tiles = len.div_ceil(Self::TILE).max(1);
            return lookback::run(queue, tiles, true, 0, add, |state| self.in_tiles(tiles, state));
        }
        let runs = Runs::of(queue.device(), len);
        lookback::run(queue, runs.count, false, 0, add, |state| self.in_runs(runs, state))
    }

    fn in_runs(&self, runs: Runs, state: &ScanState) -> Result<()> {
        let (keep, pass) = (self.keep, state.pass);
        self.queue.submit(|h| {
            let (input, output) = (h.read(self.input), h.write(self.output));
            let (count, status) = (h.write(self.count), state.status(&h));
            h.parallel_for(runs.launch(), move |it| {
                let run = it.global_id();
                let kept = runs.positions(run).map(|at| input[at]).filter(|&value| keep(value));
                if pass == Pass::Upsweep {
                    return status.set_total(run, kept.count() as u32);
                }
                let mut next = status.before(run, 0u32) as usize;
                for value in kept {
                    if next < output.len() {
                        output.set(next, value);
                    }
                    next += 1;
                }
                if run == runs.count - 1 {
                    count.set(0, next);
                }
            })
        })?;
        Ok(())
    }

    /// Each sub-group compacts its elements in work-group memory, so that its stores are coalesced.
    fn in_tiles(&self, tiles: usize, state: &ScanState) -> Result<()> {
        let keep = self.keep;
        self.queue.submit(|h| {
            let (input, output) = (h.read(self.input), h.write(self.output));
            let (count, prefix) = (h.write(self.count), state.tile_prefix::<u32>(&h));
            let packed = h.local::<T, _>(Self::PACKED);
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (tile, lanes) = (prefix.take_tile(&it), it.sub_group());
                let chunk =
                    |load| tile * (Self::TILE / CHUNK) + index_in_tile(&it, Self::LOADS, load);
                let (mut values, mut kept) = ([[T::zeroed(); CHUNK]; MAX_LOADS], 0u32);
                let mut test = |index: usize, value| kept |= u32::from(keep(value)) << index;
                if tile < input.len() / Self::TILE {
                    unroll(Self::LOADS, |load| values[load] = input.get_chunk(chunk(load)));
                    unroll(Self::LOADS * CHUNK, |index| {
                        test(index, values[index / CHUNK][index % CHUNK])
                    });
                } else {
                    unroll(Self::LOADS * CHUNK, |index| {
                        let at = CHUNK * chunk(index / CHUNK) + index % CHUNK;
                        if at < input.len() {
                            values[index / CHUNK][index % CHUNK] = input[at];
                            test(index, input[at]);
                        }
                    });
                }

                // One scan serves all loads, whose counts are packed in one word.
                let mut counts = 0u64;
                unroll(Self::LOADS, |load| {
                    counts |= u64::from((kept >> (CHUNK * load) & 0xf).count_ones()) << (16 * load);
                });
                let earlier = lanes.exclusive_scan(counts, 0, u64::wrapping_add);
                let totals =
                    lanes.broadcast(earlier.wrapping_add(counts), lanes.size().wrapping_sub(1));
                let of_load = |counts: u64, load: usize| u32::from((counts >> (16 * load)) as u16);

                let mut total = 0u32;
                unroll(Self::LOADS, |load| total = total.wrapping_add(of_load(totals, load)));
                let mut end = prefix.before(&it, tile, total, 0, u32::wrapping_add);
                if prefix.pass == Pass::Upsweep {
                    return;
                }

                let first = index_in_tile(&it, Self::BATCH, 0)
                    .wrapping_sub(lanes.lane())
                    .wrapping_mul(CHUNK) as u32;
                let width = lanes.max_size() as u32;
                unroll(Self::LOADS / Self::BATCH, |batch| {
                    let start = end;
                    // The remainder changes nothing, but lets the launch's guard prove the index.
                    let slot = |at: u32| {
                        first.wrapping_sub(start).wrapping_add(at) as usize % Self::PACKED
                    };
                    unroll(Self::BATCH, |load| {
                        let load = batch * Self::BATCH + load;
                        let mut next = end.wrapping_add(of_load(earlier, load));
                        unroll(CHUNK, |index| {
                            if kept & 1 << (CHUNK * load + index) != 0 {
                                packed.set(slot(next), values[load][index]);
                                next = next.wrapping_add(1);
                            }
                        });
                        end = end.wrapping_add(of_load(totals, load));
                    });
                    lanes.barrier();
                    let mut at = (start & width.wrapping_neg()).wrapping_add(lanes.lane() as u32);
                    while at < end {
                        if at >= start && (at as usize) < output.len() {
                            output.set(at as usize, packed.get(slot(at)));
                        }
                        at = at.wrapping_add(width);
                    }
                    if batch + 1 < Self::LOADS / Self::BATCH {
                        lanes.barrier();
                    }
                });
                if tile == tiles - 1 && it.local_id() == GROUP - 1 && !count.is_empty() {
                    count.set(0, end as usize);
                }
            })
        })?;
        Ok(())
    }
}
