//! Segmented reductions. The part that has a segment's end stores its total. Only the first segment that ends in a
//! part can have begun earlier, so that one waits for a scan of the parts.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Counted;
use crate::algorithms::segments::{Bounds, Division};
use crate::iter::kernels::blocks::{Block, Blocks, Finish};
use crate::iter::kernels::tiles::{MAX_TILED_BYTES, slots_for};
use crate::iter::kernels::visit::{
    bytes_of, fold_short_run, items_at, unroll_if_short, visit_chunks,
};
use crate::iter::kernels::{Monoid, Op, Values};
use crate::iter::output::Slots;
use crate::iter::stage::has_inner_loops;
use crate::tiling::lookback::TilePrefix;
use crate::tiling::partition::{CHUNK, GROUP, MAX_COUNTABLE, takes_tiles};
use crate::{Aspect, Device, Element, Handler, NdItem, NdRange, Result};

/// The tiles for each compute unit: as many as it holds at once, since each begins with a search and ends with a
/// look-back.
const TILES_PER_UNIT: usize = 3;

/// The empty segments that are worth a tile of their own.
const SEGMENTS_PER_TILE: usize = 16 * GROUP;

/// Adds the launches that reduce `input` into `output`, which has an element for each segment.
pub(super) fn launch<T: Element, S: Values<T>>(
    h: &Handler<'_>,
    device: &Device,
    input: Counted<S>,
    division: &Division,
    monoid: Monoid<T, impl Op<T>>,
    output: Slots<T>,
) -> Result<()> {
    let (kernel, bounds) = (Kernel { monoid, output }, division.bind(h));
    if const { bytes_of::<S, T>() <= MAX_TILED_BYTES && !has_inner_loops::<S>() }
        && takes_tiles(device, TilePrefix::<Open<T>>::BYTES)?
        && input.len.max(division.count()) <= MAX_COUNTABLE / 2
        && let tiles = Tiling::of(device, input.len, division, slots::<S, T>())
        && (!tiles.looks_back || device.has(Aspect::ForwardProgress))
    {
        match const { slots::<S, T>() } {
            16 => kernel.on_tiles::<16>(h.another(), input, bounds, tiles),
            8 => kernel.on_tiles::<8>(h.another(), input, bounds, tiles),
            _ => kernel.on_tiles::<4>(h.another(), input, bounds, tiles),
        }
        return Ok(());
    }
    let steps = move || {
        input.check();
        bounds.all_positions().len().wrapping_add(bounds.count())
    };
    // SAFETY: each block is started once.
    let start = move |block| unsafe { kernel.start(&input.stage, bounds, block) };
    // A block is not read again, so it need not fit a cache.
    Blocks::of_runs(device, 0..input.len.saturating_add(division.count()), 0)?
        .run(h, steps, start, kernel);
    Ok(())
}

/// The consecutive positions that a lane takes in each round.
const fn slots<S: Values<T>, T: Element>() -> usize {
    slots_for(bytes_of::<S, T>(), 16)
}

#[derive(Clone, Copy)]
struct Kernel<T, F> {
    monoid: Monoid<T, F>,
    output: Slots<T>,
}

/// What consecutive positions pass on to those after them.
#[derive(Clone, Copy)]
struct Open<T> {
    /// One if any segment ends in them. A `bool` would need a device that stores single bytes.
    ends: u32,
    /// That of their items after the last such end.
    total: T,
}

impl<T> Open<T> {
    #[inline]
    fn then(self, later: Self, op: impl Fn(T, T) -> T) -> Self {
        if later.ends > 0 { later } else { Self { total: op(self.total, later.total), ..self } }
    }
}

/// The first segment that ends in some positions, and the total of its items among them.
type Pending<T> = Option<(usize, T)>;

/// A division of positions into tiles of any length.
#[derive(Clone, Copy)]
struct Tiling {
    count: usize,
    /// A multiple of [`CHUNK`].
    size: usize,
    /// Whether a segment may span tiles.
    looks_back: bool,
    has_empty_segments: bool,
}

impl Tiling {
    /// Tiles are whole rows, if those are short enough.
    fn of(device: &Device, len: usize, division: &Division, slots: usize) -> Self {
        let most = TILES_PER_UNIT * device.max_compute_units().max(1);
        let size = len.div_ceil(most).max(1).next_multiple_of(GROUP * slots);
        let rows = division
            .width()
            .map(|width| width << CHUNK.ilog2().saturating_sub(width.trailing_zeros()));
        let rows = rows.filter(|&rows| rows <= 2 * size);
        let size = rows.map_or(size, |rows| (size / rows).max(1) * rows);
        let for_segments =
            if division.width().is_none() { division.count() / SEGMENTS_PER_TILE } else { 0 };
        let count = len.div_ceil(size).max(for_segments.min(most)).max(1);
        Self {
            count,
            size,
            looks_back: rows.is_none() && count > 1,
            has_empty_segments: division.width().is_none(),
        }
    }
}

impl<T: Element, F: Op<T>> Kernel<T, F> {
    /// A sub-group takes consecutive positions of its tile, and in each round its lanes take `N` each.
    fn on_tiles<'h, const N: usize>(
        self,
        h: Handler<'h>,
        input: Counted<impl Values<T>>,
        bounds: Bounds<'h>,
        tiles: Tiling,
    ) {
        let (prefix, _) = TilePrefix::with_edges::<()>(&h, tiles.count, tiles.looks_back);
        let _ = h.parallel_for(NdRange::new(tiles.count * GROUP, GROUP), move |it| {
            input.check();
            let (Monoid { identity, op, .. }, lanes) = (self.monoid, it.sub_group());
            let nothing = Open { ends: 0, total: identity };
            let then = move |a: Open<T>, b| a.then(b, op);
            // SAFETY: no two items use one element of a buffer, unless a fence orders them.
            let tile = unsafe { prefix.take_tile(&it) };
            let inside = bounds.all_positions();

            let chunks = tiles.size / CHUNK;
            let share = chunks.wrapping_mul(lanes.max_size()).div_ceil(GROUP);
            let edge = |sub_group: usize| {
                tile.wrapping_mul(chunks).wrapping_add(sub_group.wrapping_mul(share).min(chunks))
            };
            let (mut chunk, last) =
                (edge(lanes.group_id()), edge(lanes.group_id().wrapping_add(1)));
            let end = last.wrapping_mul(CHUNK).min(inside.end);
            let mut next = None;
            let (mut open, mut pending) = (nothing, None);
            while chunk.wrapping_mul(CHUNK) < end {
                let own_chunk = chunk.wrapping_add(lanes.lane().wrapping_mul(N / CHUNK));
                let first = own_chunk.wrapping_mul(CHUNK);
                let own = first.max(inside.start)..first.wrapping_add(N).min(end);
                // SAFETY: these positions are within the input, and are this lane's alone.
                let items = unsafe { load::<T, N>(&input.stage, own_chunk, own.clone()) };
                // The search goes on while the first loads are in flight.
                let from = next.unwrap_or_else(|| {
                    first_above_together(&it, bounds, chunk.wrapping_mul(CHUNK))
                });
                // SAFETY: the lane has loaded just those items.
                let (ended, tail, reached) =
                    unsafe { self.fold_lane(bounds, from, first, own, &items) };

                let through = then(open, lanes.inclusive_scan(tail, then));
                let earlier = lanes.shift_right(through, 1);
                let earlier = if lanes.lane() == 0 { open } else { earlier };
                if let Some((segment, total)) = ended {
                    let total = op(earlier.total, total);
                    match earlier.ends > 0 {
                        // SAFETY: only this lane has the segment's last item.
                        true => unsafe { self.output.set(segment, total) },
                        false => pending = Some((segment, total)),
                    }
                }
                let last_lane = lanes.size().wrapping_sub(1);
                (open, next) = (
                    lanes.broadcast(through, last_lane),
                    Some(lanes.broadcast(reached, last_lane)),
                );
                chunk = chunk.wrapping_add(lanes.size().wrapping_mul(N / CHUNK));
            }

            let before =
                prefix.before_with::<false>(&it, tile, open, (nothing, then), false, |it| {
                    it.ends > 0
                });
            let Some(before) = before else { return };
            // SAFETY: only this lane has the pending segment's last item, and one item has each empty segment.
            unsafe {
                self.close(pending, before.total);
                let mut segment =
                    if tiles.has_empty_segments { it.global_id() } else { usize::MAX };
                while segment < bounds.count() {
                    if bounds.positions(segment).is_empty() {
                        self.output.set(segment, identity);
                    }
                    segment = segment.wrapping_add(it.global_range());
                }
            }
        });
    }

    /// Folds a lane's `items`, which start at the position `first`, and stores the total of each segment that ends
    /// in them but the first. `next` is the index of an offset, and all before it are at or before the items. It also
    /// returns such an index for the items' end.
    ///
    /// # Safety
    /// The positions `own` are in segments, have their items, and are this lane's alone.
    #[inline]
    unsafe fn fold_lane<const N: usize>(
        &self,
        bounds: Bounds<'_>,
        mut next: usize,
        first: usize,
        own: Range<usize>,
        items: &[MaybeUninit<T>; N],
    ) -> (Pending<T>, Open<T>, usize) {
        let (Monoid { identity, op, .. }, mut at) = (self.monoid, own.start);
        let (mut ended, mut total) = (None, identity);
        while at < own.end {
            next = bounds.first_above(at, next);
            let end = bounds.offset(next);
            let below = |position: usize| {
                1u32.wrapping_shl(position.wrapping_sub(first) as u32).wrapping_sub(1)
            };
            let slots = below(end.min(own.end)) & !below(at);
            unroll_if_short(N, |slot| {
                if slots & 1u32.wrapping_shl(slot as u32) != 0 {
                    // SAFETY: the caller's promise.
                    total = op(total, unsafe { items[slot].assume_init() });
                }
            });
            if end > own.end {
                break;
            }
            match ended {
                // SAFETY: there is such a segment, and this lane has its last item.
                Some(_) => unsafe { self.output.set(next.wrapping_sub(1), total) },
                None => ended = Some((next.wrapping_sub(1), total)),
            }
            (at, next, total) = (end, next.wrapping_add(1), identity);
        }
        (ended, Open { ends: ended.is_some().into(), total }, next)
    }

    /// # Safety
    /// No other work-item has that segment.
    #[inline]
    unsafe fn close(&self, pending: Pending<T>, before: T) {
        if let Some((segment, total)) = pending {
            // SAFETY: the caller's promise.
            unsafe { self.output.set(segment, (self.monoid.op)(before, total)) }
        }
    }

    /// A block is part of the merge of the items with the segments' ends. Each of either is one step, so empty segments
    /// are shared out as well.
    ///
    /// # Safety
    /// It is called once for the block.
    #[inline]
    unsafe fn start(&self, stage: &impl Values<T>, bounds: Bounds<'_>, block: Block) -> Summary<T> {
        let (Monoid { identity, op, .. }, origin) = (self.monoid, bounds.offset(0));
        let (mut segment, last) =
            (bounds.ended_within(block.start), bounds.ended_within(block.end));
        let position = |steps: usize, ended: usize| origin.wrapping_add(steps).wrapping_sub(ended);
        let (mut at, first) = (position(block.start, segment), segment);
        let mut pending = None;
        loop {
            let end = if segment < last {
                bounds.offset(segment.wrapping_add(1))
            } else {
                position(block.end, last)
            };
            // SAFETY: the positions are the block's.
            let total = unsafe { fold_short_run(stage, at..end, identity, op) };
            if segment == last {
                return Summary { pending, open: Open { ends: (first < last).into(), total } };
            }
            if segment == first {
                pending = Some((segment, total));
            } else {
                // SAFETY: only this block has the segment's end.
                unsafe { self.output.set(segment, total) };
            }
            (at, segment) = (end, segment.wrapping_add(1));
        }
    }
}

/// The items of `own`, which are some of the `N` positions from the start of `chunk`.
///
/// # Safety
/// As for [`items_at`], with each of `own`.
#[inline]
unsafe fn load<T: Element, const N: usize>(
    stage: &impl Values<T>,
    chunk: usize,
    own: Range<usize>,
) -> [MaybeUninit<T>; N] {
    let first = chunk.wrapping_mul(CHUNK);
    let (mut items, position) = ([MaybeUninit::uninit(); N], |slot| first.wrapping_add(slot));
    // SAFETY: the caller's promise.
    unsafe {
        if own == (first..position(N)) {
            visit_chunks::<_, N, CHUNK>(
                stage,
                |index| chunk.wrapping_add(index),
                |slot, item| _ = items[slot].write(item),
            );
        } else {
            unroll_if_short(N, |slot| {
                if own.contains(&position(slot)) {
                    items_at(stage, position(slot)).for_each(|item| _ = items[slot].write(item));
                }
            });
        }
    }
    items
}

/// The index of the first offset above `position`. Each lane tests one in each step, so there are few.
#[inline(never)]
fn first_above_together(it: &NdItem<'_>, bounds: Bounds<'_>, position: usize) -> usize {
    let (lanes, mut low, mut left) = (it.sub_group(), 0usize, bounds.count().wrapping_add(1));
    while !bounds.are_rows() && left > 0 {
        let step =
            left.wrapping_sub(1).wrapping_shr(lanes.max_size().trailing_zeros()).wrapping_add(1);
        let offset = lanes.lane().wrapping_add(1).wrapping_mul(step).wrapping_sub(1);
        let is_below = offset < left && bounds.offset(low.wrapping_add(offset)) <= position;
        let skipped = lanes.ballot(is_below).count().wrapping_mul(step);
        (low, left) =
            (low.wrapping_add(skipped), left.wrapping_sub(skipped).min(step.wrapping_sub(1)));
    }
    low
}

#[derive(Clone, Copy)]
struct Summary<T> {
    /// That of one block.
    pending: Pending<T>,
    open: Open<T>,
}

impl<T: Element, F: Op<T>> Finish for Kernel<T, F> {
    type Summary = Summary<T>;

    #[inline]
    fn combine(&self, earlier: Summary<T>, later: Summary<T>) -> Summary<T> {
        Summary { open: earlier.open.then(later.open, self.monoid.op), ..earlier }
    }

    #[inline]
    unsafe fn finish(&self, block: Block, before: Option<Summary<T>>, own: Summary<T>) {
        if block.leads() {
            // SAFETY: only this block has the segment's end.
            unsafe {
                self.close(own.pending, before.map_or(self.monoid.identity, |it| it.open.total))
            }
        }
    }

    #[inline]
    unsafe fn end(&self, _: Option<Summary<T>>, _: usize) {}
}
