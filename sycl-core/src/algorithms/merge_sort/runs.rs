//! The merge sort's kernels for CPUs, in which one work-item takes a whole tile or piece.

use sycl_device_lib::accessor::elements_at;

use super::grid::Tiling;
use super::partition::{Parts, Pass};
use super::{Order, serial};
use crate::algorithms::permutation::{Items, check_unchanged};
use crate::iter::Output;
use crate::iter::kernels::visit::{expect_runs, items_at};
use crate::iter::output::Slots;
use crate::iter::stage::Stage;
use crate::tiling::partition::Runs;
use crate::{Aspect, Buffer, Element, Queue, Result};

/// Each item sorts its tiles through one tile of scratch memory, which stays in the cache.
const ITEMS_PER_CORE: usize = 8;

/// Sorts the segments of each tile into `main`, and also into the `other` buffer where the tile's share says so.
pub(super) fn sort<T: Element, C: Items<T>, const SEGMENTED: bool>(
    queue: &Queue,
    chain: &mut C,
    tiling: &Tiling<'_>,
    (main, other): (&Buffer<T>, Option<&Buffer<T>>),
    order: impl Order<T>,
) -> Result<()> {
    let (device, grid) = (queue.device(), tiling.grid);
    let most = if device.has(Aspect::Gpu) {
        grid.tiles
    } else {
        ITEMS_PER_CORE * device.max_compute_units()
    };
    let runs = Runs::with_length(device, grid.tiles, grid.tiles.div_ceil(most.max(1)));
    let scratch = Output::<T>::new(grid.tiles.div_ceil(runs.run) * grid.longest());
    queue.submit_chain(C::Stage::name(), |h| {
        let (stage, tiles, less) = (chain.bind(queue, &h)?, tiling.bind(&h), order(&h));
        let (main, scratch) = (Output::replacing(main).bind(&h), scratch.bind(&h));
        let other = other.map_or(Slots::NONE, |other| Output::replacing(other).bind(&h));
        Ok(h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            check_unchanged(&stage, tiles.grid.len);
            let scratch = scratch.as_mut_ptr().wrapping_add(it.global_id() * tiles.grid.longest());
            for tile in runs.positions(it.global_id()) {
                let mut share = tiles.share::<SEGMENTED>(tile);
                let (first, end) = (share.positions.start, share.positions.end);
                // SAFETY: each item has its own tiles and scratch memory, which holds any of them. Only with
                // offsets is a position outside `main`, and then there is another buffer.
                unsafe {
                    for at in first..end {
                        items_at(&stage, at).for_each(|item| scratch.add(at - first).write(item));
                    }
                    let mut start = first;
                    while start < end {
                        let stop = if SEGMENTED {
                            share.segments.segment_at(start).end.min(end)
                        } else {
                            end
                        };
                        serial::sort(
                            scratch.add(start - first),
                            main.as_mut_ptr().add(start),
                            stop - start,
                            less,
                        );
                        if SEGMENTED && !share.main.contains(&start) {
                            serial::copy(main.as_mut_ptr(), other.as_mut_ptr(), start, stop);
                        }
                        start = stop;
                    }
                }
            }
        }))
    })?;
    Ok(())
}

pub(super) fn merge<T: Element>(pass: &Pass<'_, T>, order: impl Order<T>) -> Result<()> {
    let runs = Runs::with_length(pass.queue.device(), pass.partition.pieces(), 1);
    pass.queue.submit(|h| {
        let (from, output) = (pass.from.map(|from| h.read(from)), pass.to.bind(&h));
        let (pieces, less) = (pass.bind(&h), order(&h));
        h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            if it.global_id() >= pieces.len() {
                return;
            }
            // SAFETY: the parts are in their buffers, and each piece has its own outputs.
            unsafe {
                let Parts { left, right, to } = pieces.parts(it.global_id());
                let lens = [left.end - left.start, right.end - right.start];
                let from = [
                    elements_at(&from[0], left.start, lens[0]),
                    elements_at(&from[1], right.start, lens[1]),
                ];
                serial::merge(from, lens, output.as_mut_ptr().add(to), less);
            }
        })
    })?;
    Ok(())
}
