//! A prefix scan of a chain, which runs the chain once.
//!
//! Tiles do it in one pass where they can [look back](crate::tiling::lookback). Otherwise each
//! [block](super::blocks) is scanned alone into the output, and its prefix is then put before each element.

use std::ops::Range;

use super::blocks::{Block, Blocks, Finish, Summaries};
use super::tiles::{MAX_TILED_BYTES, Tiles, slots_for};
use super::visit::{bytes_of, items_at, serially, unroll_if_short};
use super::{Monoid, Op, Values};
use crate::iter::chain::Chain;
use crate::iter::in_place::Aliased;
use crate::iter::memory::Source;
use crate::iter::output::{Output, Slots};
use crate::iter::sources::Copied;
use crate::iter::stage::{Stage, has_inner_loops};
use crate::tiling::lookback::{TilePrefix, is_single_pass};
use crate::tiling::partition::{CHUNK, GROUP, takes_tiles};
use crate::{Buffer, Device, Element, Handler, Queue, Result, unroll};

/// Which scan to compute. That is in its type, since a CPU's loop has no time to ask.
pub(crate) trait Scan<T>: Copy + Send + Sync + 'static {
    fn monoid(self) -> Monoid<T, impl Op<T>>;

    /// Whether a result includes the item at its own position.
    fn is_inclusive(self) -> bool;
}

#[derive(Clone, Copy)]
pub(crate) struct ScanOf<T, F, const IS_INCLUSIVE: bool>(Monoid<T, F>);

impl<T, F> Monoid<T, F> {
    pub(crate) fn inclusive(self) -> ScanOf<T, F, true> {
        ScanOf(self)
    }

    pub(crate) fn exclusive(self) -> ScanOf<T, F, false> {
        ScanOf(self)
    }
}

impl<T: Element, F: Op<T>, const IS_INCLUSIVE: bool> Scan<T> for ScanOf<T, F, IS_INCLUSIVE> {
    #[inline]
    fn monoid(self) -> Monoid<T, impl Op<T>> {
        self.0
    }

    #[inline]
    fn is_inclusive(self) -> bool {
        IS_INCLUSIVE
    }
}

/// Scans `chain`, which has one item for each position, into `output`, as far as both reach. That may be
/// [in place](Output::in_place). `count` gets the chain's length.
pub(crate) fn scan<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    scan: impl Scan<T>,
    output: &Output<T>,
    count: Option<&Output<usize>>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let device = queue.device();
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = Aliased(chain.bind(queue, &h)?);
        let count = count.map_or(Slots::NONE, |count| count.bind(&h));
        let kernel = Kernel { scan, output: output.bind(&h), count };
        if const { bytes_of::<C::Stage, T>() <= MAX_TILED_BYTES && !has_inner_loops::<C::Stage>() }
            && takes_tiles(device, TilePrefix::<T>::BYTES)?
        {
            match const { slots_for(bytes_of::<C::Stage, T>(), 32) } {
                32 => kernel.on_tiles::<32>(&h, device, stage),
                16 => kernel.on_tiles::<16>(&h, device, stage),
                8 => kernel.on_tiles::<8>(&h, device, stage),
                _ => kernel.on_tiles::<4>(&h, device, stage),
            }
        } else {
            kernel.on_runs(&h, device, stage)?;
        }
        Ok(h.done())
    })?;
    Ok(())
}

/// The inclusive sums of a short buffer. It is inline so that only a program that calls it has its kernels.
#[inline]
pub(super) fn running_sums(queue: &Queue, counts: &Buffer<usize>) -> Result<Buffer<usize>> {
    let scan = Monoid::new(0, usize::wrapping_add).inclusive();
    let sums = Output::new(counts.len());
    queue.submit_chain(None, |h| {
        let stage = Copied::of(counts).bind(queue, &h)?;
        Kernel { scan, output: sums.bind(&h), count: Slots::NONE }.on_runs(
            &h,
            queue.device(),
            stage,
        )?;
        Ok(h.done())
    })?;
    Ok(sums.buffer)
}

/// The arguments of a launch, apart from its chain.
#[derive(Clone, Copy)]
struct Kernel<T, F> {
    scan: F,
    output: Slots<T>,
    count: Slots<usize>,
}

impl<T: Element, F: Scan<T>> Kernel<T, F> {
    fn on_tiles<'h, const N: usize>(self, h: &Handler<'h>, device: &Device, stage: impl Values<T>) {
        let all = 0..self.output.len();
        let tiles = Tiles::<N>::of(device, all.clone());
        let launch = |h: Handler<'h>, window: Range<usize>, summaries, count| {
            let prefix = TilePrefix::new(&h, device, tiles.count);
            Self { count, ..self }.launch_tiles(h, tiles.over(window), stage, prefix, summaries);
        };
        if is_single_pass(device, tiles.count) {
            return launch(h.another(), all, Summaries::NONE, self.count);
        }
        let start = |h, window, summaries| launch(h, window, summaries, Slots::NONE);
        Blocks::with_size(device, all, tiles.size, size_of::<T>()).run_tiles(h, start, self);
    }

    /// The tile stays in registers, from its one load to its one store.
    fn launch_tiles<'h, const N: usize>(
        self,
        h: Handler<'h>,
        tiles: Tiles<N>,
        stage: impl Values<T>,
        prefix: TilePrefix<'h, T>,
        summaries: Summaries<T>,
    ) {
        let Self { scan, output, count } = self;
        let _ = h.parallel_for(tiles.launch(), move |it| {
            let (Monoid { identity, op, .. }, is_inclusive) = (scan.monoid(), scan.is_inclusive());
            // SAFETY: no two items use one element of a buffer, unless a fence orders them.
            let tile = unsafe { prefix.take_tile(&it) };
            let (lanes, mut values) = (it.sub_group(), [identity; N]);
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
            unroll_if_short(N, |slot| values[slot] = op(before, values[slot]));
            // SAFETY: the tiles are within the output. One item of a tile leaves its total, and one of the launch
            // sets the count.
            unsafe {
                tiles.store(&it, tile, tiles.len_in(&stage), &values, output);
                if it.local_id() == GROUP - 1 {
                    summaries.leave(tile, op(before, total));
                    summaries.set_len(tile, stage.source().len());
                    count.set_if_within(tile, stage.source().len());
                }
            }
        });
    }

    fn on_runs(self, h: &Handler<'_>, device: &Device, stage: impl Values<T>) -> Result<()> {
        let start = move |block: Block| {
            let (Monoid { identity, op, .. }, is_inclusive) =
                (self.scan.monoid(), self.scan.is_inclusive());
            let mut total = identity;
            // SAFETY: each block is started once, and is within the output.
            serially(block.start..block.end, |at| unsafe {
                items_at(&stage, at).for_each(|item| {
                    let through = op(total, item);
                    self.output.set(at, if is_inclusive { through } else { total });
                    total = through;
                });
            });
            total
        };
        let blocks = Blocks::of_runs(device, 0..self.output.len(), size_of::<T>())?;
        blocks.run(h, move || stage.source().len(), start, self);
        Ok(())
    }
}

impl<T: Element, F: Scan<T>> Finish for Kernel<T, F> {
    type Summary = T;

    #[inline]
    fn combine(&self, earlier: T, later: T) -> T {
        (self.scan.monoid().op)(earlier, later)
    }

    #[inline]
    unsafe fn finish(&self, block: Block, before: Option<T>, _: T) {
        let Some(before) = before else { return };
        block.for_each(block.start..block.end, |at| {
            // SAFETY: each lane has its own elements, which the block's start has set.
            unsafe { self.output.set(at, self.combine(before, self.output.get(at))) }
        });
    }

    #[inline]
    unsafe fn end(&self, _: Option<T>, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.count.set_if_within(0, len) }
    }
}
