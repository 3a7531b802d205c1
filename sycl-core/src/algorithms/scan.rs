//! Inclusive and exclusive prefix scans.

use super::lookback::{self, Pass, ScanState, index_in_tile, is_full_tile};
use super::partition::{CHUNK, GROUP, Runs, check_lengths, takes_tiles};
use crate::{Buffer, NdRange, PodElement, Queue, Result, unroll};

/// The most chunks that an item loads.
const MAX_LOADS: usize = 8;

/// Larger elements would not stay in registers.
const MAX_TILED_ELEMENT_BYTES: usize = 32;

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
    const LOADS: usize = MAX_LOADS.div_ceil(size_of::<T>().div_ceil(4).next_power_of_two());
    const TILE: usize = GROUP * Self::LOADS * CHUNK;

    fn run(&self) -> Result<()> {
        let (&Self { queue, identity, op, .. }, len) = (self, self.input.len());
        check_lengths("the input and the output of a scan", len, self.output.len())?;
        if const { size_of::<T>() <= MAX_TILED_ELEMENT_BYTES }
            && takes_tiles(queue.device(), 64 * size_of::<T>())?
        {
            let tiles = len.div_ceil(Self::TILE).max(1);
            return lookback::run(queue, tiles, true, identity, op, |state| {
                self.in_tiles(tiles, state)
            });
        }
        let runs = Runs::of(queue.device(), len);
        lookback::run(queue, runs.count, false, identity, op, |state| self.in_runs(runs, state))
    }

    fn in_runs(&self, runs: Runs, state: &ScanState) -> Result<()> {
        let (&Self { identity, op, is_inclusive, .. }, pass) = (self, state.pass);
        self.queue.submit(|h| {
            let (input, output, status) =
                (h.read(self.input), h.write_only(self.output), state.status(&h));
            h.parallel_for(runs.launch(), move |it| {
                let run = it.global_id();
                if pass == Pass::Upsweep {
                    let total = runs.positions(run).map(|at| input[at]).fold(identity, op);
                    return status.set_total(run, total);
                }
                let mut before = status.before(run, identity);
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
    fn in_tiles(&self, tiles: usize, state: &ScanState) -> Result<()> {
        let &Self { identity, op, is_inclusive, .. } = self;
        self.queue.submit(|h| {
            let (input, output, prefix) =
                (h.read(self.input), h.write_only(self.output), state.tile_prefix(&h));
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (tile, lanes) = (prefix.take_tile(&it), it.sub_group());
                let chunk =
                    |load| tile * (Self::TILE / CHUNK) + index_in_tile(&it, Self::LOADS, load);

                let mut values = [[identity; CHUNK]; MAX_LOADS];
                if is_full_tile(tile, Self::TILE, input.len()) {
                    unroll(Self::LOADS, |load| values[load] = input.get_chunk(chunk(load)));
                } else {
                    unroll(Self::LOADS * CHUNK, |index| {
                        let at = CHUNK * chunk(index / CHUNK) + index % CHUNK;
                        if at < input.len() {
                            values[index / CHUNK][index % CHUNK] = input[at];
                        }
                    });
                }

                let mut total = identity;
                unroll(Self::LOADS, |load| {
                    let [a, b, c, d] = values[load];
                    let own = op(op(a, b), op(c, d));
                    let start = op(total, lanes.exclusive_scan(own, identity, op));
                    let (a, end) = (op(start, a), op(start, own));
                    let b = op(a, b);
                    values[load] =
                        if is_inclusive { [a, b, op(b, c), end] } else { [start, a, b, op(b, c)] };
                    total = lanes.broadcast(end, lanes.size().wrapping_sub(1));
                });

                let before = prefix.before(&it, tile, total, identity, op);
                if prefix.pass == Pass::Upsweep {
                    return;
                }
                if is_full_tile(tile, Self::TILE, input.len()) {
                    unroll(Self::LOADS, |load| {
                        let [a, b, c, d] = values[load];
                        let results = [op(before, a), op(before, b), op(before, c), op(before, d)];
                        output.set_chunk(chunk(load), results);
                    });
                } else {
                    unroll(Self::LOADS * CHUNK, |index| {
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
