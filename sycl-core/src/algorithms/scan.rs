//! Running combinations.

use super::chain::{self, Links, Pass, is_whole, place_in_tile};
use super::plan::{CHUNK, GROUP, Runs, check_lengths, takes_tiles};
use crate::{Buffer, NdRange, PodElement, Queue, Result, unroll};

/// The most chunks that an item holds.
const MOST_ROUNDS: usize = 8;

/// Larger elements would not stay in registers.
const LARGEST_IN_TILES: usize = 32;

/// Sets each element of `output` to the combination of those of `input` up to and with its place.
///
/// `op` should be associative. It need not be commutative: the earlier elements are on its left.
/// `identity` must change nothing that it is combined with. On a GPU the grouping may differ from run to
/// run, and with it the last bits of floats.
///
/// # Errors
/// `InvalidAccess` if the lengths differ.
pub fn inclusive_scan<T: PodElement>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<T>,
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Result<()> {
    Scan { queue, input, output, identity, op, is_inclusive: true }.run()
}

/// As [`inclusive_scan`], but of the elements before each place. The first is `identity`.
///
/// # Errors
/// `InvalidAccess` if the lengths differ.
pub fn exclusive_scan<T: PodElement>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<T>,
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Result<()> {
    Scan { queue, input, output, identity, op, is_inclusive: false }.run()
}

struct Scan<'a, T, F> {
    queue: &'a Queue,
    input: &'a Buffer<T>,
    output: &'a Buffer<T>,
    identity: T,
    op: F,
    is_inclusive: bool,
}

impl<T: PodElement, F: Fn(T, T) -> T + Copy + Send + Sync + 'static> Scan<'_, T, F> {
    const ROUNDS: usize = MOST_ROUNDS.div_ceil(size_of::<T>().div_ceil(4).next_power_of_two());
    const TILE: usize = GROUP * Self::ROUNDS * CHUNK;

    fn run(&self) -> Result<()> {
        let (&Self { queue, identity, op, .. }, len) = (self, self.input.len());
        check_lengths("the input and the output of a scan", len, self.output.len())?;
        if const { size_of::<T>() <= LARGEST_IN_TILES }
            && takes_tiles(queue.device(), 64 * size_of::<T>())?
        {
            let tiles = len.div_ceil(Self::TILE).max(1);
            return chain::run(queue, tiles, true, identity, op, |links| {
                self.in_tiles(tiles, links)
            });
        }
        let runs = Runs::of(queue.device(), len);
        chain::run(queue, runs.count, false, identity, op, |links| self.in_runs(runs, links))
    }

    fn in_runs(&self, runs: Runs, links: &Links) -> Result<()> {
        let (&Self { identity, op, is_inclusive, .. }, pass) = (self, links.pass);
        self.queue.submit(|h| {
            let (input, output, entries) =
                (h.read(self.input), h.write_only(self.output), links.entries(&h));
            h.parallel_for(runs.launch(), move |it| {
                let run = it.global_id();
                if pass == Pass::First {
                    let total = runs.positions(run).map(|at| input[at]).fold(identity, op);
                    return entries.set_total(run, total);
                }
                let mut before = entries.before(run, identity);
                for at in runs.positions(run) {
                    let through = op(before, input[at]);
                    output.set(at, if is_inclusive { through } else { before });
                    before = through;
                }
            })
        })?;
        Ok(())
    }

    /// The tile stays in registers, from its one load to its one store.
    fn in_tiles(&self, tiles: usize, links: &Links) -> Result<()> {
        let &Self { identity, op, is_inclusive, .. } = self;
        self.queue.submit(|h| {
            let (input, output, chain) =
                (h.read(self.input), h.write_only(self.output), links.chain(&h));
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (tile, lanes) = (chain.take_tile(&it), it.sub_group());
                let chunk =
                    |round| tile * (Self::TILE / CHUNK) + place_in_tile(&it, Self::ROUNDS, round);

                let mut values = [[identity; CHUNK]; MOST_ROUNDS];
                if is_whole(tile, Self::TILE, input.len()) {
                    unroll(Self::ROUNDS, |round| values[round] = input.get_chunk(chunk(round)));
                } else {
                    unroll(Self::ROUNDS * CHUNK, |index| {
                        let at = CHUNK * chunk(index / CHUNK) + index % CHUNK;
                        if at < input.len() {
                            values[index / CHUNK][index % CHUNK] = input[at];
                        }
                    });
                }

                let mut total = identity;
                unroll(Self::ROUNDS, |round| {
                    let [a, b, c, d] = values[round];
                    let own = op(op(a, b), op(c, d));
                    let start = op(total, lanes.exclusive_scan(own, identity, op));
                    let (a, end) = (op(start, a), op(start, own));
                    let b = op(a, b);
                    values[round] =
                        if is_inclusive { [a, b, op(b, c), end] } else { [start, a, b, op(b, c)] };
                    total = lanes.broadcast(end, lanes.size().wrapping_sub(1));
                });

                let before = chain.before(&it, tile, total, identity, op);
                if chain.pass == Pass::First {
                    return;
                }
                if is_whole(tile, Self::TILE, input.len()) {
                    unroll(Self::ROUNDS, |round| {
                        let [a, b, c, d] = values[round];
                        let results = [op(before, a), op(before, b), op(before, c), op(before, d)];
                        output.set_chunk(chunk(round), results);
                    });
                } else {
                    unroll(Self::ROUNDS * CHUNK, |index| {
                        let at = CHUNK * chunk(index / CHUNK) + index % CHUNK;
                        if at < output.len() {
                            output.set(at, op(before, values[index / CHUNK][index % CHUNK]));
                        }
                    });
                }
            })
        })?;
        Ok(())
    }
}
