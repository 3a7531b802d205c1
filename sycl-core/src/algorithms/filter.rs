//! The elements that pass a test, in their order.

use super::chain::{self, Links, Pass, place_in_tile};
use super::plan::{CHUNK, GROUP, Runs, check_countable, takes_tiles};
use crate::error::error;
use crate::{Buffer, NdRange, PodElement, Queue, Result, unroll};

/// The most chunks that an item holds. Each has 16 bits of a `u64` for its count.
const MOST_ROUNDS: usize = 4;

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
    const ROUNDS: usize = MOST_ROUNDS.div_ceil(size_of::<T>().div_ceil(4).next_power_of_two());
    const TILE: usize = GROUP * Self::ROUNDS * CHUNK;
    /// The rounds that go through work-group memory together. It limits how many groups run at once.
    const BATCH: usize = Self::ROUNDS.div_ceil(2);
    const PACKED: usize = GROUP * Self::BATCH * CHUNK;

    fn run(&self) -> Result<()> {
        let (queue, len, add) = (self.queue, self.input.len(), u32::wrapping_add);
        if takes_tiles(queue.device(), Self::PACKED * size_of::<T>())? {
            let tiles = len.div_ceil(Self::TILE).max(1);
            return chain::run(queue, tiles, true, 0, add, |links| self.in_tiles(tiles, links));
        }
        let runs = Runs::of(queue.device(), len);
        chain::run(queue, runs.count, false, 0, add, |links| self.in_runs(runs, links))
    }

    fn in_runs(&self, runs: Runs, links: &Links) -> Result<()> {
        let (keep, pass) = (self.keep, links.pass);
        self.queue.submit(|h| {
            let (input, output) = (h.read(self.input), h.write(self.output));
            let (count, entries) = (h.write(self.count), links.entries(&h));
            h.parallel_for(runs.launch(), move |it| {
                let run = it.global_id();
                let kept = runs.positions(run).map(|at| input[at]).filter(|&value| keep(value));
                if pass == Pass::First {
                    return entries.set_total(run, kept.count() as u32);
                }
                let mut next = entries.before(run, 0u32) as usize;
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

    /// Each sub-group packs what it keeps in work-group memory, and stores that in whole lines.
    fn in_tiles(&self, tiles: usize, links: &Links) -> Result<()> {
        let keep = self.keep;
        self.queue.submit(|h| {
            let (input, output) = (h.read(self.input), h.write(self.output));
            let (count, chain) = (h.write(self.count), links.chain::<u32>(&h));
            let packed = h.local::<T, _>(Self::PACKED);
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (tile, lanes) = (chain.take_tile(&it), it.sub_group());
                let chunk =
                    |round| tile * (Self::TILE / CHUNK) + place_in_tile(&it, Self::ROUNDS, round);
                let (mut values, mut kept) = ([[T::zeroed(); CHUNK]; MOST_ROUNDS], 0u32);
                let mut test = |index: usize, value| kept |= u32::from(keep(value)) << index;
                if tile < input.len() / Self::TILE {
                    unroll(Self::ROUNDS, |round| values[round] = input.get_chunk(chunk(round)));
                    unroll(Self::ROUNDS * CHUNK, |index| {
                        test(index, values[index / CHUNK][index % CHUNK])
                    });
                } else {
                    unroll(Self::ROUNDS * CHUNK, |index| {
                        let at = CHUNK * chunk(index / CHUNK) + index % CHUNK;
                        if at < input.len() {
                            values[index / CHUNK][index % CHUNK] = input[at];
                            test(index, input[at]);
                        }
                    });
                }

                // One scan serves all rounds.
                let mut counts = 0u64;
                unroll(Self::ROUNDS, |round| {
                    counts |=
                        u64::from((kept >> (CHUNK * round) & 0xf).count_ones()) << (16 * round);
                });
                let earlier = lanes.exclusive_scan(counts, 0, u64::wrapping_add);
                let totals =
                    lanes.broadcast(earlier.wrapping_add(counts), lanes.size().wrapping_sub(1));
                let of_round =
                    |counts: u64, round: usize| u32::from((counts >> (16 * round)) as u16);

                let mut total = 0u32;
                unroll(Self::ROUNDS, |round| total = total.wrapping_add(of_round(totals, round)));
                let mut end = chain.before(&it, tile, total, 0, u32::wrapping_add);
                if chain.pass == Pass::First {
                    return;
                }

                let first = place_in_tile(&it, Self::BATCH, 0)
                    .wrapping_sub(lanes.lane())
                    .wrapping_mul(CHUNK) as u32;
                let width = lanes.max_size() as u32;
                unroll(Self::ROUNDS / Self::BATCH, |batch| {
                    let start = end;
                    // The remainder changes nothing, but lets the launch's guard prove the index.
                    let slot = |at: u32| {
                        first.wrapping_sub(start).wrapping_add(at) as usize % Self::PACKED
                    };
                    unroll(Self::BATCH, |round| {
                        let round = batch * Self::BATCH + round;
                        let mut next = end.wrapping_add(of_round(earlier, round));
                        unroll(CHUNK, |index| {
                            if kept & 1 << (CHUNK * round + index) != 0 {
                                packed.set(slot(next), values[round][index]);
                                next = next.wrapping_add(1);
                            }
                        });
                        end = end.wrapping_add(of_round(totals, round));
                    });
                    lanes.barrier();
                    let mut at = (start & width.wrapping_neg()).wrapping_add(lanes.lane() as u32);
                    while at < end {
                        if at >= start && (at as usize) < output.len() {
                            output.set(at as usize, packed.get(slot(at)));
                        }
                        at = at.wrapping_add(width);
                    }
                    if batch + 1 < Self::ROUNDS / Self::BATCH {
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
