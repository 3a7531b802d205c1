//! Segmented scans. An item outside all segments is a head, and is stored as it is.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::Counted;
use crate::algorithms::segments::{Bounds, Division};
use crate::iter::kernels::blocks::{Block, Blocks, Finish};
use crate::iter::kernels::tiles::{MAX_TILED_BYTES, Tiles, slots_for};
use crate::iter::kernels::visit::{bytes_of, items_at, serially};
use crate::iter::kernels::{Monoid, Scan, Values};
use crate::iter::output::Slots;
use crate::iter::stage::has_inner_loops;
use crate::tiling::lookback::{TilePrefix, word};
use crate::tiling::partition::{CHUNK, GROUP, MAX_COUNTABLE, takes_tiles};
use crate::tiling::segmented::{Carry, scan_tile};
use crate::{Aspect, Buffer, Device, Element, Handler, Result, Write, unroll};

/// A shorter segment is not worth the second mispredicted branch of an unrolled loop.
const LONG_SEGMENT: usize = 64;

/// Adds the launches that scan `input` into `output`, which is at least as long.
pub(super) fn launch<T: Element, S: Values<T>>(
    h: &Handler<'_>,
    device: &Device,
    input: Counted<S>,
    division: &Division,
    scan: impl Scan<T>,
    output: Slots<T>,
) -> Result<()> {
    let (kernel, bounds) = (Kernel { scan, output }, division.bind(h));
    if const { bytes_of::<S, T>() <= MAX_TILED_BYTES && !has_inner_loops::<S>() }
        && takes_tiles(device, TilePrefix::<Carry<T>>::BYTES)?
        && device.has(Aspect::ForwardProgress)
        && input.len <= MAX_COUNTABLE
    {
        match const { slots_for(bytes_of::<S, T>(), 16) } {
            16 => kernel.on_tiles::<16>(h, input, bounds),
            8 => kernel.on_tiles::<8>(h, input, bounds),
            _ => kernel.on_tiles::<4>(h, input, bounds),
        }
        return Ok(());
    }
    let len = move || {
        input.check();
        input.len
    };
    // SAFETY: each block is started once.
    let start = move |block| unsafe { kernel.start(&input.stage, bounds, block) };
    Blocks::of_runs(device, 0..input.len, size_of::<T>())?.run(h, len, start, kernel);
    Ok(())
}

#[derive(Clone, Copy)]
struct Kernel<T, F> {
    scan: F,
    output: Slots<T>,
}

/// Sets a bit for each position at an offset. It is inline so that only a program that calls it has its kernel.
#[inline]
fn mark_heads<'h>(h: Handler<'h>, bounds: Bounds<'h>, bits: Write<'h, u32>) {
    let _ = h.parallel_for(bounds.count(), move |segment| {
        let positions = bounds.positions(segment);
        if !positions.is_empty() {
            word(bits, positions.start / 32).fetch_or(1 << (positions.start % 32), Relaxed);
        }
    });
}

impl<T: Element, F: Scan<T>> Kernel<T, F> {
    fn on_tiles<'h, const N: usize>(
        self,
        h: &Handler<'h>,
        input: Counted<impl Values<T>>,
        bounds: Bounds<'h>,
    ) {
        let tiles = Tiles::<N>::dense(0..input.len);
        let bits = h.write(&Buffer::<u32>::zeroed(tiles.count * GROUP * N / 32));
        mark_heads(h.another(), bounds, bits);
        let h = h.another();
        let (prefix, _) = TilePrefix::with_edges::<()>(&h, tiles.count, tiles.count > 1);
        let _ = h.parallel_for(tiles.launch(), move |it| {
            input.check();
            let (Monoid { identity, op, .. }, is_inclusive) =
                (self.scan.monoid(), self.scan.is_inclusive());
            // SAFETY: no two items use one element of a buffer, unless a fence orders them.
            let tile = unsafe { prefix.take_tile(&it) };
            let (mut heads, mut values) = (0u32, [MaybeUninit::uninit(); N]);
            unroll(N / CHUNK, |chunk| {
                let at = Tiles::<N>::in_full(&it, tile, CHUNK * chunk);
                heads |=
                    (bits.get((at / 32).min(bits.len() - 1)) >> (at % 32) & 0xf) << (CHUNK * chunk);
            });
            let (inside, first) = (bounds.all_positions(), tile.wrapping_mul(tiles.size));
            let mut outside = 0u32;
            if first < inside.start || first.wrapping_add(tiles.size) > inside.end {
                outside = Tiles::<N>::below(&it, tile, inside.start)
                    | !Tiles::<N>::below(&it, tile, inside.end);
            }
            // SAFETY: each group has taken its own tile, and the output has its positions. Those without an item
            // are outside the segments. The first position is outside them too, or starts one.
            unsafe {
                tiles.visit(&it, tile, &input.stage, |slot, item| _ = values[slot].write(item));
                let exclusive = (!is_inclusive).then_some((identity, outside));
                let values =
                    scan_tile(&it, (&prefix, tile), values, heads | outside, op, exclusive);
                let Some(values) = values else { return };
                tiles.store(&it, tile, input.len, &values, self.output.as_uninit());
            }
        });
    }

    /// Scans each segment's part of a block.
    ///
    /// # Safety
    /// It is called once for the block.
    #[inline]
    unsafe fn start(&self, stage: &impl Values<T>, bounds: Bounds<'_>, block: Block) -> Summary<T> {
        let (Monoid { identity, op, .. }, is_inclusive) =
            (self.scan.monoid(), self.scan.is_inclusive());
        // Each step takes the positions before the offset `next`, and from the one before that.
        let (mut at, mut next) = (block.start, bounds.offsets_below(block.start));
        let is_inside = |next: usize| next.wrapping_sub(1) < bounds.count();
        let end_of = |next| {
            if next > bounds.count() { block.end } else { bounds.offset(next).min(block.end) }
        };
        let leading = if is_inside(next) { end_of(next).wrapping_sub(at) } else { 0 };
        loop {
            let (first, end, mut total) = (at, end_of(next), identity);
            // SAFETY: the positions are the block's, and within the output.
            unsafe {
                let mut step = |at| {
                    items_at(stage, at).for_each(|item| {
                        let through = op(total, item);
                        self.output.set(at, if is_inclusive { through } else { total });
                        total = through;
                    });
                };
                match is_inside(next) {
                    true if end.wrapping_sub(first) >= LONG_SEGMENT => serially(first..end, step),
                    true => (first..end).for_each(&mut step),
                    false => (first..end).for_each(|at| {
                        items_at(stage, at).for_each(|item| self.output.set(at, item))
                    }),
                }
            }
            at = end;
            if at == block.end {
                return Summary { leading, heads: (leading < block.len()).into(), total };
            }
            next = if first == end { bounds.first_above(at, next) } else { next.wrapping_add(1) };
        }
    }
}

/// Consecutive positions.
#[derive(Clone, Copy)]
struct Summary<T> {
    /// How many of a block's items continue an earlier segment.
    leading: usize,
    /// One if any is a head. A `bool` would need a device that stores single bytes.
    heads: usize,
    /// That of the last segment's items among these.
    total: T,
}

impl<T: Element, F: Scan<T>> Finish for Kernel<T, F> {
    type Summary = Summary<T>;

    #[inline]
    fn combine(&self, earlier: Summary<T>, later: Summary<T>) -> Summary<T> {
        match later.heads > 0 {
            true => later,
            false => {
                Summary { total: (self.scan.monoid().op)(earlier.total, later.total), ..earlier }
            }
        }
    }

    #[inline]
    unsafe fn finish(&self, block: Block, before: Option<Summary<T>>, own: Summary<T>) {
        let Some(before) = before else { return };
        block.for_each(block.start..block.start.wrapping_add(own.leading), |at| {
            // SAFETY: each lane has its own elements, which the block's start has set.
            unsafe {
                self.output.set(at, (self.scan.monoid().op)(before.total, self.output.get(at)))
            }
        });
    }

    #[inline]
    unsafe fn end(&self, _: Option<Summary<T>>, _: usize) {}
}
