//! The stable merge sort behind every algorithm that takes a comparison.
//!
//! The first launch reads the input once, and sorts each tile of it. Each later *pass* merges neighbouring sorted
//! runs of a segment: one launch [partitions](partition) the merges into *pieces* of at most a tile, and the next
//! merges those. A work-group takes a tile or a piece on a [GPU](tiles), and a work-item on a [CPU](runs).
//!
//! Nothing relies on the comparison to be an order, or even to give one answer twice. Each split of a merge is
//! found once and checked against its neighbours, and a merge whose splits do not fit concatenates its runs.

mod grid;
mod partition;
mod runs;
pub(super) mod serial;
pub(super) mod tile;
mod tiles;

use self::grid::{Grid, Pair, Tiling};
use self::partition::{Partition, Pass};
use super::permutation::Items;
use super::segments::Division;
use crate::iter::Output;
use crate::iter::memory::Table;
use crate::{Aspect, Buffer, Device, Element, Handler, Queue, Result};

/// A larger element is not held in registers. A sort moves its place instead.
pub(super) const MAX_MOVED_BYTES: usize = 32;

/// The bytes of a CPU's tile, which its cache holds a few times.
const CPU_TILE_BYTES: usize = 128 << 10;

/// The fewest elements that are worth a tile of their own on a CPU.
const MIN_CPU_TILE: usize = 2048;

/// The tile of one work-item of a GPU.
const GPU_RUN: usize = 32;

/// Whether one element goes before another, in a kernel.
pub(super) trait Less<T>: Fn(&T, &T) -> bool + Copy + Send + Sync + 'static {}

impl<T, F: Fn(&T, &T) -> bool + Copy + Send + Sync + 'static> Less<T> for F {}

/// Gives a [`Less`] for a command, to which it may bind buffers.
pub(super) trait Order<T>: Fn(&Handler<'_>) -> Self::Less + Copy {
    type Less: Less<T>;
}

impl<T, L: Less<T>, F: Fn(&Handler<'_>) -> L + Copy> Order<T> for F {
    type Less = L;
}

/// How a device takes elements of some type.
#[derive(Clone, Copy)]
struct Method {
    takes_tiles: bool,
    /// The most elements in a tile.
    tile: usize,
}

impl Method {
    fn of<T>(device: &Device, len: usize) -> Result<Self> {
        if tile::suits::<T>(device)? {
            return Ok(Self { takes_tiles: true, tile: tile::capacity::<T>() });
        }
        // A power of two of equal tiles makes every merge even.
        let longest = (CPU_TILE_BYTES / size_of::<T>().max(4)).max(MIN_CPU_TILE);
        let wanted = (len / MIN_CPU_TILE).min(2 * device.max_compute_units());
        let tile = len.div_ceil(len.div_ceil(longest).max(wanted).next_power_of_two());
        Ok(Self { takes_tiles: false, tile: if device.has(Aspect::Gpu) { GPU_RUN } else { tile } })
    }

    /// Partitions the merges of a pass, and runs them.
    fn merge<
        T: Element,
        P: Fn(usize) -> Option<Pair> + Copy + Send + Sync + 'static,
        const SEGMENTED: bool,
    >(
        self,
        pass: &Pass<'_, T>,
        pairs: impl FnOnce(&Handler<'_>) -> P,
        order: impl Order<T>,
    ) -> Result<()> {
        pass.split(pairs, order)?;
        if const { size_of::<T>() <= MAX_MOVED_BYTES } && self.takes_tiles {
            return tiles::merge::<_, SEGMENTED>(pass, order);
        }
        runs::merge(pass, order)
    }
}

/// A sort of the `len` items of a chain.
pub(super) struct Sort<'a, T> {
    pub(super) len: usize,
    pub(super) segments: &'a Division,
    /// Only so many of each segment's first elements need be right, and the others may be uninitialised.
    pub(super) wanted: usize,
    /// It has `len` elements.
    pub(super) output: &'a Buffer<T>,
    /// Whether that overlaps a source of the chain.
    pub(super) is_in_place: bool,
}

impl<T: Element> Sort<'_, T> {
    /// Unless it is `SEGMENTED`, there is one segment with all items.
    pub(super) fn run<const SEGMENTED: bool>(
        &self,
        queue: &Queue,
        chain: &mut impl Items<T>,
        order: impl Order<T>,
    ) -> Result<()> {
        if self.len == 0 {
            return Ok(());
        }
        let method = Method::of::<T>(queue.device(), self.len)?;
        let grid = Grid::new(self.len, self.segments.width(), method.tile, self.wanted);
        let tiling = Tiling::new::<SEGMENTED>(queue, grid, self.segments)?;
        let (passes, by_offsets) = (grid.passes(), grid.is_by_offsets());

        // With an even number of passes left, a segment is in the first buffer. The launch that reads the
        // input must not write an output that overlaps it.
        let new = || Output::new(self.len).buffer;
        let is_copied = self.is_in_place && (by_offsets || passes % 2 == 0);
        let buffers = match (is_copied, by_offsets) {
            (false, _) => [self.output.share(), new()],
            (true, false) => [new(), self.output.share()],
            (true, true) => [new(), new()],
        };
        let (main, other) = match by_offsets {
            true => (&buffers[0], Some(&buffers[1])),
            false => (&buffers[passes as usize % 2], None),
        };
        if method.takes_tiles {
            tiles::sort::<_, _, SEGMENTED>(queue, chain, &tiling, (main, other), order)?;
        } else {
            runs::sort::<_, _, SEGMENTED>(queue, chain, &tiling, (main, other), order)?;
        }

        let partition = Partition::new(grid.tiles, by_offsets);
        for left in (1..=passes).rev() {
            let (from, to) = (&buffers[left as usize % 2], &buffers[1 - left as usize % 2]);
            let to = if by_offsets { Output::keeping(to) } else { Output::replacing(to) };
            let pass = Pass {
                queue,
                partition: &partition,
                from: [from; 2],
                to,
                number: left,
                step: grid.step,
            };
            let pairs = |h: &Handler<'_>| {
                let boundaries = Table::bind(h, &tiling.boundaries);
                move |piece| grid.pair(boundaries.lend(), piece, left)
            };
            method.merge::<_, _, SEGMENTED>(&pass, pairs, order)?;
        }
        if is_copied {
            queue.submit(|h| h.copy(&buffers[0], self.output))?;
        }
        Ok(())
    }
}

/// Merges two sorted buffers into `output`, which is as long as both and overlaps neither.
pub(super) fn merge<T: Element>(
    queue: &Queue,
    from: [&Buffer<T>; 2],
    output: &Buffer<T>,
    order: impl Order<T>,
) -> Result<()> {
    let ([left, right], len) = (from.map(Buffer::len), output.len());
    assert_eq!(left + right, len, "the output is as long as both inputs");
    if len == 0 {
        return Ok(());
    }
    let method = Method::of::<T>(queue.device(), len)?;
    let (step, to) = (method.tile, Output::replacing(output));
    let partition = Partition::new(len.div_ceil(step), false);
    let pair = move |tile: usize| {
        let outputs = tile * step..len.min((tile + 1) * step);
        Some(Pair { left: 0..left, right: 0..right, to: 0, outputs, first_tile: 0 })
    };
    method.merge::<_, _, false>(
        &Pass { queue, partition: &partition, from, to, number: 1, step },
        |_| pair,
        order,
    )
}
