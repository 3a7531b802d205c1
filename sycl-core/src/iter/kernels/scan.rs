//! A prefix scan of a chain, which runs the chain once.
//!
//! Tiles do it in one pass where they can [look back](crate::tiling::lookback). Otherwise each tile or run
//! is scanned alone, then their totals are, and a last launch adds each part's prefix to it.

use super::tiles::{MAX_TILED_BYTES, Tiles, slots_for};
use super::visit::{bytes_of, expect_runs, fold_run, unroll_if_short};
use super::{Monoid, Op, Values};
use crate::iter::chain::Chain;
use crate::iter::memory::Source;
use crate::iter::output::{Output, Slots};
use crate::iter::sources::Copied;
use crate::iter::stage::{Stage, has_inner_loops};
use crate::tiling::lookback::{TilePrefix, is_single_pass};
use crate::tiling::partition::{CHUNK, GROUP, Runs, takes_tiles};
use crate::{Aspect, Buffer, Command, Device, Element, Handler, Queue, Result, unroll};

/// The fewest totals that a work-item scans, on a GPU and on a CPU.
const MIN_TOTALS: [usize; 2] = [64, 4096];

/// Which scan to compute.
#[derive(Clone, Copy)]
pub(crate) struct Scan<T, F> {
    pub(crate) monoid: Monoid<T, F>,
    /// Whether a result includes the item at its own position.
    pub(crate) is_inclusive: bool,
}

/// Scans `chain`, which has one item for each position, into all of `output`. Positions beyond the chain's
/// length count as the identity, and `count` gets that length.
pub(crate) fn scan<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    scan: Scan<T, impl Op<T>>,
    output: &Output<T>,
    count: Option<&Output<usize>>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let (device, len, mut parts) = (queue.device(), output.buffer.len(), None);
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = chain.bind(queue, &h)?;
        let count = count.map_or(Slots::NONE, |count| count.bind(&h));
        let kernel = Kernel { scan, output: output.bind(&h), count, totals: Slots::NONE };
        if const { bytes_of::<C::Stage, T>() <= MAX_TILED_BYTES && !has_inner_loops::<C::Stage>() }
            && takes_tiles(device, 64 * size_of::<T>())?
        {
            return Ok(match const { slots_for(bytes_of::<C::Stage, T>(), 32) } {
                32 => kernel.on_tiles::<32>(h, device, stage, &mut parts),
                16 => kernel.on_tiles::<16>(h, device, stage, &mut parts),
                8 => kernel.on_tiles::<8>(h, device, stage, &mut parts),
                _ => kernel.on_tiles::<4>(h, device, stage, &mut parts),
            });
        }
        Ok(kernel.on_runs(h, stage, Runs::filling(device, len, 1), &mut parts))
    })?;
    parts.map_or(Ok(()), |parts| parts.combine(queue, scan.monoid, &output.buffer))
}

/// The inclusive scan of a short buffer.
pub(super) fn scan_totals<T: Element>(
    queue: &Queue,
    totals: &Buffer<T>,
    monoid: Monoid<T, impl Op<T>>,
) -> Result<Buffer<T>> {
    let (device, output, mut parts) = (queue.device(), Output::new(totals.len()), None);
    let run = MIN_TOTALS[usize::from(!device.has(Aspect::Gpu))];
    queue.submit_chain(None, |h| {
        let (stage, scan) =
            (Copied::of(totals).bind(queue, &h)?, Scan { monoid, is_inclusive: true });
        let kernel =
            Kernel { scan, output: output.bind(&h), count: Slots::NONE, totals: Slots::NONE };
        Ok(kernel.on_runs(h, stage, Runs::with_length(device, totals.len(), run), &mut parts))
    })?;
    parts.map_or(Ok(()), |parts| parts.combine(queue, monoid, &output.buffer))?;
    Ok(output.buffer)
}

/// The parts of an output that were scanned alone.
struct Parts<T> {
    totals: Output<T>,
    /// The positions in each.
    size: usize,
}

impl<T: Element> Parts<T> {
    fn new(count: usize, size: usize) -> Option<Self> {
        (count > 1).then(|| Self { totals: Output::new(count), size })
    }

    /// Puts the combination of all earlier parts before each element of `output`.
    fn combine(
        self,
        queue: &Queue,
        monoid: Monoid<T, impl Op<T>>,
        output: &Buffer<T>,
    ) -> Result<()> {
        let (prefixes, size, op) =
            (scan_totals(queue, &self.totals.buffer, monoid)?, self.size, monoid.op);
        // Rows of a range launch are coalesced, and need no division.
        queue.submit(|h| {
            let (prefixes, output) = (h.read(&prefixes), Output::keeping(output).bind(&h));
            h.parallel_for([prefixes.len() - 1, size], move |[previous, index]| {
                let at = previous.wrapping_add(1).wrapping_mul(size).wrapping_add(index);
                // SAFETY: each item has its own element, which the scan has set.
                unsafe { output.update_if_within(at, |value| op(prefixes[previous], value)) };
            })
        })?;
        Ok(())
    }
}

/// The arguments of a launch, apart from its chain.
#[derive(Clone, Copy)]
struct Kernel<T, F> {
    scan: Scan<T, F>,
    output: Slots<T>,
    count: Slots<usize>,
    /// One for each part, if they are scanned alone.
    totals: Slots<T>,
}

impl<T: Element, F: Op<T>> Kernel<T, F> {
    fn with_parts(self, h: &Handler<'_>, parts: Option<&Parts<T>>) -> Self {
        Self { totals: parts.map_or(Slots::NONE, |parts| parts.totals.bind(h)), ..self }
    }

    /// The tile stays in registers, from its one load to its one store.
    fn on_tiles<'h, const N: usize>(
        self,
        h: Handler<'h>,
        device: &Device,
        stage: impl Values<T>,
        parts: &mut Option<Parts<T>>,
    ) -> Command<'h> {
        let tiles = Tiles::<N>::of(device, 0..self.output.len());
        if !is_single_pass(device, tiles.count) {
            *parts = Parts::new(tiles.count, tiles.size);
        }
        let Self { scan, output, count, totals } = self.with_parts(&h, parts.as_ref());
        let prefix = TilePrefix::new(&h, device, tiles.count);
        h.parallel_for(tiles.launch(), move |it| {
            let Scan { monoid: Monoid { identity, op, .. }, is_inclusive } = scan;
            let (tile, lanes, mut values) = (prefix.take_tile(&it), it.sub_group(), [identity; N]);
            // SAFETY: each group has taken its own tile.
            unsafe { tiles.visit(&it, tile, &stage, |slot, item| values[slot] = item) };

            let mut total = identity;
            unroll(N / CHUNK, |chunk| {
                let values = &mut values.as_chunks_mut::<CHUNK>().0[chunk];
                let [a, b, c, d] = *values;
                let own = op(op(a, b), op(c, d));
                let start = op(total, lanes.exclusive_scan(own, identity, op));
                let (a, end) = (op(start, a), op(start, own));
                let b = op(a, b);
                *values =
                    if is_inclusive { [a, b, op(b, c), end] } else { [start, a, b, op(b, c)] };
                total = lanes.broadcast(end, lanes.size().wrapping_sub(1));
            });

            let before = prefix.before(&it, tile, total, identity, op);
            // SAFETY: each slot has its own position, which a full tile has in bounds. One item of a tile sets
            // its total, and one of the launch the count.
            unsafe {
                if tiles.is_full(tile, output.len()) {
                    unroll_if_short(N, |slot| values[slot] = op(before, values[slot]));
                    unroll(N, |slot| {
                        output.set(Tiles::<N>::in_full(&it, tile, slot), values[slot])
                    });
                } else {
                    unroll_if_short(N, |slot| {
                        output
                            .set_if_within(tiles.in_any(&it, tile, slot), op(before, values[slot]));
                    });
                }
                if it.local_id() == GROUP - 1 {
                    totals.set_if_within(tile, op(before, total));
                    count.set_if_within(tile, stage.source().len());
                }
            }
        })
    }

    fn on_runs<'h>(
        self,
        h: Handler<'h>,
        stage: impl Values<T>,
        runs: Runs,
        parts: &mut Option<Parts<T>>,
    ) -> Command<'h> {
        *parts = Parts::new(runs.count, runs.run);
        let Self { scan, output, count, totals } = self.with_parts(&h, parts.as_ref());
        h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            let Scan { monoid: Monoid { identity, op, .. }, is_inclusive } = scan;
            let (run, own) = (it.global_id(), runs.positions(it.global_id()));
            // SAFETY: each item has its own run, which is within the output.
            unsafe {
                let (end, total) =
                    fold_run(&stage, own.clone(), (own.start, identity), |(at, before), item| {
                        let through = op(before, item);
                        output.set(at, if is_inclusive { through } else { before });
                        (at.wrapping_add(1), through)
                    });
                (end..own.end).for_each(|at| output.set(at, total));
                totals.set_if_within(run, total);
                count.set_if_within(run, stage.source().len());
            }
        })
    }
}
