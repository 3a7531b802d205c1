//! The merge sort's kernels for GPUs, in which a work-group takes a tile or a piece.

use std::mem::MaybeUninit;

use sycl_device_lib::accessor::elements_at;

use super::Order;
use super::grid::{Share, Tiling};
use super::partition::{Parts, Pass};
use super::tile::{MAX_PER_ITEM, Tile, per_item, visit};
use crate::algorithms::permutation::{Items, check_unchanged};
use crate::iter::Output;
use crate::iter::output::Slots;
use crate::iter::stage::Stage;
use crate::tiling::partition::GROUP;
use crate::{Buffer, Element, NdRange, Queue, Result, unroll};

/// As many groups as a compute unit holds at once.
const GROUPS_PER_UNIT: usize = 4;

/// Sorts the segments of each tile into `main`, and also into the `other` buffer where the tile's share says so.
pub(super) fn sort<T: Element, C: Items<T>, const SEGMENTED: bool>(
    queue: &Queue,
    chain: &mut C,
    tiling: &Tiling<'_>,
    (main, other): (&Buffer<T>, Option<&Buffer<T>>),
    order: impl Order<T>,
) -> Result<()> {
    queue.submit_chain(C::Stage::name(), |h| {
        let (stage, tiles, less) = (chain.bind(queue, &h)?, tiling.bind(&h), order(&h));
        let main = Output::replacing(main).bind(&h);
        let other = other.map_or(Slots::NONE, |other| Output::replacing(other).bind(&h));
        // For each item, the segment of its first element: the start in the low half, and the end in the high.
        let (tile, segments) =
            (Tile::<T>::new(&h), h.local::<u32, _>(if SEGMENTED { GROUP } else { 0 }));
        Ok(h.parallel_for(NdRange::new(tiling.grid.tiles * GROUP, GROUP), move |it| {
            check_unchanged(&stage, tiles.grid.len);
            let (id, per_item) = (it.local_id(), const { per_item::<T>() });
            let Share { positions, main: kept, segments: mut cursor } =
                tiles.share::<SEGMENTED>(it.group_id());
            let in_tile = |position: usize| {
                (position.min(positions.end).saturating_sub(positions.start)) as u32
            };
            let (start, len) = (positions.start, in_tile(positions.end));
            // SAFETY: each group has its own tile, and each item its own elements of that.
            unsafe { visit(&it, &stage, (start, len), per_item, |at, item| tile.set(at, item)) };

            let mut heads = 0;
            if SEGMENTED {
                let (first, end) = (Tile::<T>::first_of(id), Tile::<T>::first_of(id + 1).min(len));
                let (mut at, mut own) = (first, 0);
                while at < end {
                    let segment = cursor.segment_at(start + at as usize);
                    if at == first {
                        own = in_tile(segment.start) | in_tile(segment.end) << 16;
                    }
                    heads |= 1 << (at - first);
                    at = in_tile(segment.end);
                }
                segments.set(id, own);
            }
            it.barrier();
            let segment_of = |item: usize| {
                let bits = if SEGMENTED { segments.get(item % GROUP) } else { len << 16 };
                bits & 0xffff..bits >> 16
            };
            // SAFETY: the tile was set before the barrier. Only with offsets is a position outside `kept`, and then
            // there is another buffer.
            unsafe {
                tile.sort(&it, len, heads, segment_of, less);
                let kept = in_tile(kept.start)..in_tile(kept.end);
                tile.store(&it, len, main.as_mut_ptr().add(start));
                if SEGMENTED && (kept.start > 0 || kept.end < len) {
                    let mut at = id as u32;
                    while at < len {
                        if !kept.contains(&at) {
                            other.set(start + at as usize, tile.get(at));
                        }
                        at += GROUP as u32;
                    }
                }
            }
        }))
    })?;
    Ok(())
}

pub(super) fn merge<T: Element, const SEGMENTED: bool>(
    pass: &Pass<'_, T>,
    order: impl Order<T>,
) -> Result<()> {
    // Where a pass may have nothing to do, few groups find that out.
    let resident = pass.queue.device().max_compute_units() * GROUPS_PER_UNIT;
    let groups =
        pass.partition.pieces().min(if pass.partition.is_sparse() { resident } else { usize::MAX });
    pass.queue.submit(|h| {
        let (from, output) = (pass.from.map(|from| h.read(from)), pass.to.bind(&h));
        let (pieces, less, tile) = (pass.bind(&h), order(&h), Tile::<T>::new(&h));
        h.parallel_for(NdRange::new(groups * GROUP, GROUP), move |it| {
            let (per_item, mut piece) = (const { per_item::<T>() }, it.group_id());
            if SEGMENTED && pieces.are_empty() {
                return;
            }
            // SAFETY: the parts are in their buffers and fit a tile, and each piece has its own outputs.
            unsafe {
                loop {
                    let Parts { left, right, to } = pieces.parts(piece);
                    let middle = left.end.wrapping_sub(left.start) as u32;
                    let len = middle.wrapping_add(right.end.wrapping_sub(right.start) as u32);
                    if len > 0 {
                        // The item's elements are at constant offsets from one of two addresses.
                        let id = it.local_id();
                        let left =
                            elements_at(&from[0], left.start, middle as usize).wrapping_add(id);
                        let right = elements_at(&from[1], right.start, (len - middle) as usize);
                        let right = right.wrapping_add(id).wrapping_sub(middle as usize);
                        let [in_left, in_both] =
                            [middle, len].map(|end| end.saturating_sub(id as u32) as usize);
                        let mut own = [MaybeUninit::uninit(); MAX_PER_ITEM];
                        unroll(per_item, |nth| {
                            let from = if nth * GROUP < in_left { left } else { right };
                            if nth * GROUP < in_both {
                                own[nth] = MaybeUninit::new(from.wrapping_add(nth * GROUP).read());
                            }
                        });
                        // It keeps a driver from spreading the loads out to save registers.
                        it.barrier();
                        unroll(per_item, |nth| {
                            if nth * GROUP < in_both {
                                tile.set((nth * GROUP + id) as u32, own[nth].assume_init());
                            }
                        });
                        it.barrier();
                        tile.merge(&it, 0..len, middle, 0, less);
                        tile.store(&it, len, output.as_mut_ptr().add(to));
                    }
                    piece += it.group_range();
                    if !SEGMENTED || piece >= pieces.len() {
                        return;
                    }
                }
            }
        })
    })?;
    Ok(())
}
