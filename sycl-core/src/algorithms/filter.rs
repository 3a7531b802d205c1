//! The elements that pass a test, in their order.

use super::chain::{self, Links, Pass, place_in_tile};
use super::plan::{GROUP, Runs, check_countable, takes_tiles};
use crate::error::error;
use crate::{Buffer, NdRange, PodElement, Queue, Result, unroll};

/// The most elements that an item holds. Each has a bit in a word, and a tile fits 32 KiB with room to
/// spare.
const MOST_ROUNDS: usize = 28;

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
    const TILE: usize = GROUP * Self::ROUNDS;

    fn run(&self) -> Result<()> {
        let (queue, len, add) = (self.queue, self.input.len(), u32::wrapping_add);
        if takes_tiles(queue.device(), Self::TILE * size_of::<T>())? {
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
            let packed = h.local::<T, _>(Self::TILE);
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (tile, lanes) = (chain.take_tile(&it), it.sub_group());
                let place = |round| tile * Self::TILE + place_in_tile(&it, Self::ROUNDS, round);

                let (mut values, mut kept) = ([T::zeroed(); MOST_ROUNDS], 0u32);
                if tile < input.len() / Self::TILE {
                    unroll(Self::ROUNDS, |round| values[round] = input[place(round)]);
                    unroll(Self::ROUNDS, |round| kept |= u32::from(keep(values[round])) << round);
                } else {
                    unroll(Self::ROUNDS, |round| {
                        let at = place(round);
                        if at < input.len() {
                            values[round] = input[at];
                            kept |= u32::from(keep(values[round])) << round;
                        }
                    });
                }

                // The limits here change nothing, but let the launch's guard prove the indices.
                let first = place_in_tile(&it, Self::ROUNDS, 0).wrapping_sub(lanes.lane()) as u32;
                let slot = |index: u32| (first.wrapping_add(index) as usize).min(Self::TILE - 1);
                let mut total = 0u32;
                unroll(Self::ROUNDS, |round| {
                    let keeps = kept & 1 << round != 0;
                    let keepers = lanes.ballot(keeps);
                    if keeps {
                        let rank = keepers.below(lanes.lane()).count() as u32;
                        packed.set(slot(total.wrapping_add(rank)), values[round]);
                    }
                    total = total.wrapping_add(keepers.count() as u32);
                });

                let start = chain.before(&it, tile, total, 0, u32::wrapping_add);
                if chain.pass == Pass::First {
                    return;
                }
                let (end, width) = (start.wrapping_add(total), lanes.max_size() as u32);
                let mut at = (start & width.wrapping_neg()).wrapping_add(lanes.lane() as u32);
                while at < end {
                    if at >= start && (at as usize) < output.len() {
                        output.set(at as usize, packed.get(slot(at.wrapping_sub(start))));
                    }
                    at = at.wrapping_add(width);
                }
                if tile == tiles - 1 && it.local_id() == GROUP - 1 && !count.is_empty() {
                    count.set(0, end as usize);
                }
            })
        })?;
        Ok(())
    }
}
