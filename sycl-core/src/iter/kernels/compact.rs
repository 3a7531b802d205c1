//! Stores the items of a chain that drops or adds some, in their order, or partitions them. The chain runs once.
//!
//! Tiles that can [look back](crate::tiling::lookback) write straight to the output. Otherwise each
//! [block](super::blocks) is compacted in scratch memory, and then copied to its place.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::blocks::{Block, Blocks, Finish, Summaries};
use super::pack::{Packer, Ranks, packed_words};
use super::tiles::{MAX_TILED_BYTES, Tiles, slots_for};
use super::visit::{bytes_of, expect_runs, items_at, serially};
use super::{Values, pool};
use crate::iter::chain::{Chain, Length};
use crate::iter::in_place::Aliased;
use crate::iter::memory::Source;
use crate::iter::output::{Output, Slots};
use crate::iter::stage::{Arity, One, Stage, has_inner_loops};
use crate::tiling::lookback::{TilePrefix, is_single_pass};
use crate::tiling::partition::{GROUP, MAX_COUNTABLE, Runs, takes_tiles};
use crate::{Buffer, Command, Device, Element, Event, Handler, Queue, Result};

/// A larger item is stored only if it is kept.
pub(crate) const MAX_SPECULATED_BYTES: usize = 16;

/// Copies the items of these positions to the start of `output`, as far as that reaches, and sets `count` to their
/// number. If that is more than `capacity`, some of them may be missing. `positions` starts at a multiple of
/// [`CHUNK`](crate::tiling::partition::CHUNK).
pub(crate) fn compact<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    positions: Range<usize>,
    capacity: usize,
    output: &Output<T>,
    count: &Output<usize>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    if const { <C::Stage as Stage>::Arity::EXPANDS } {
        return pool::expand(queue, chain, positions, capacity, output, count);
    }
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = chain.bind(queue, &h)?;
        let places = Places::<T, false>::bind(&h, output, count);
        places.launch::<_, false>(&h, queue.device(), stage, |_| true, positions, false)?;
        Ok(h.done())
    })?;
    Ok(())
}

/// As [`compact`] of a whole chain with no `flat_map`, into an output that may be [in place](Output::in_place).
pub(crate) fn filter<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
    output: &Output<T>,
    count: &Output<usize>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let (all, is_in_place) = (0..length.most, output.is_in_place());
    assert!(!<C::Stage as Stage>::Arity::EXPANDS, "a position has at most one item");
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = Aliased(chain.bind(queue, &h)?);
        let places = Places::<T, false>::bind(&h, output, count);
        places.launch::<_, true>(&h, queue.device(), stage, |_| true, all, is_in_place)?;
        Ok(h.done())
    })?;
    Ok(())
}

/// Copies the items that pass `test` to the start of `output` and the others after them, both in their order, and
/// sets `count` to the number of the first. `output` may be [in place](Output::in_place). The launch fails if a
/// length on the device is more than it holds.
pub(crate) fn partition<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
    test: impl Test<T>,
    output: &Output<T>,
    count: &Output<usize>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T, Stage: Stage<Arity = One>>,
{
    let (most, is_in_place) = (length.most.min(output.buffer.len()), output.is_in_place());
    queue.submit_chain(Some("partition"), |h| {
        let stage = Aliased(chain.bind(queue, &h)?);
        let mut places = Places::<T, true>::bind(&h, output, count);
        // The output's end cannot take the others if it has items that are yet to be loaded, or must be kept.
        let is_free = !is_in_place && length.is_exact && most == places.output.len();
        places.others = if is_free { places.output } else { Output::new(most).bind(&h) };
        places.launch::<_, true>(&h, queue.device(), stage, test, 0..most, is_in_place)?;
        Ok(places.reverse_others(h.another(), queue.device(), stage.source(), most))
    })?;
    Ok(())
}

/// Submits a command that fails, and so spoils both buffers, if `count` is more than `output` holds.
pub(crate) fn check_room<T: Element>(
    queue: &Queue,
    consumer: &'static str,
    output: &Buffer<T>,
    count: &Buffer<usize>,
) -> Result<Event> {
    queue.submit_chain(Some(consumer), |h| {
        let (room, count) = (Output::keeping(output).bind(&h).len(), h.write(count));
        Ok(compare(h, count, room))
    })
}

/// It is inline so that only a program that calls it has its kernel.
#[inline]
fn compare<'h>(h: Handler<'h>, count: crate::Write<'h, usize>, room: usize) -> Command<'h> {
    h.parallel_for(1, move |_| assert_room(count.get(0), room))
}

#[inline]
fn assert_room(count: usize, room: usize) {
    assert!(count <= room, "the result has {count} items, but the output has room for {room}");
}

/// What a kernel can call to choose items.
pub(crate) trait Test<T>: Fn(T) -> bool + Copy + Send + Sync + 'static {}

impl<T, F: Fn(T) -> bool + Copy + Send + Sync + 'static> Test<T> for F {}

/// Where the items go. If it `PARTITIONS`, each position has an item, and the first is zero.
#[derive(Clone, Copy)]
struct Places<T, const PARTITIONS: bool> {
    output: Slots<T>,
    count: Slots<usize>,
    /// Takes the items that fail the test, backwards from its end.
    others: Slots<T>,
}

impl<T: Element, const PARTITIONS: bool> Places<T, PARTITIONS> {
    fn bind(h: &Handler<'_>, output: &Output<T>, count: &Output<usize>) -> Self {
        Self { output: output.bind(h), count: count.bind(h), others: Slots::NONE }
    }

    fn launch<S: Values<T>, const MAY_ALIAS: bool>(
        self,
        h: &Handler<'_>,
        device: &Device,
        stage: S,
        test: impl Test<T>,
        positions: Range<usize>,
        is_in_place: bool,
    ) -> Result<()> {
        if const { bytes_of::<S, T>() <= MAX_TILED_BYTES && !has_inner_loops::<S>() }
            && takes_tiles(
                device,
                Packer::<4>::bytes(4.min(2 * packed_words::<T>())) + TilePrefix::<u32>::BYTES,
            )?
            && positions.len() <= MAX_COUNTABLE
        {
            let kernel = OnTiles::<_, _, MAY_ALIAS> { stage, test, is_in_place };
            match const { slots_for(bytes_of::<S, T>(), 16) } {
                16 => kernel.run::<_, 16, PARTITIONS>(h, device, positions, self),
                8 => kernel.run::<_, 8, PARTITIONS>(h, device, positions, self),
                _ => kernel.run::<_, 4, PARTITIONS>(h, device, positions, self),
            }
            return Ok(());
        }
        let blocks = Blocks::of_runs(device, positions, size_of::<T>())?;
        let copy = self.through_scratch(h, &blocks);
        // SAFETY: each block is started once.
        let start = move |block| unsafe { copy.start(&stage, test, block) };
        blocks.run(h, move || stage.source().len(), start, copy);
        Ok(())
    }

    fn through_scratch(self, h: &Handler<'_>, blocks: &Blocks<'_>) -> Copier<T, PARTITIONS> {
        let others = if PARTITIONS { blocks.scratch(h) } else { Slots::NONE };
        Copier { places: self, kept: blocks.scratch(h), others }
    }

    /// Puts the items that failed the test after the others, in their order.
    fn reverse_others<'h>(
        self,
        h: Handler<'h>,
        device: &Device,
        source: impl Source,
        most: usize,
    ) -> Command<'h> {
        let (Self { output, count, others }, runs) =
            (self, Runs::coalescing(device, most.div_ceil(2)));
        h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            let (len, own) = (source.len(), runs.positions(it.global_id()));
            assert_room(len, output.len());
            // SAFETY: an earlier launch has set the count and the others, and each index has its own two.
            unsafe {
                let kept = count.get(0);
                let (count, mut index) = (len.wrapping_sub(kept), own.start);
                while index < own.end.min(count.div_ceil(2)) {
                    let mirror = count.wrapping_sub(1).wrapping_sub(index);
                    let get = |rank| others.get(from_end(others, rank));
                    let (a, b) = (get(index), get(mirror));
                    output.set(kept.wrapping_add(index), a);
                    output.set(kept.wrapping_add(mirror), b);
                    index = index.wrapping_add(1);
                }
            }
        })
    }
}

#[inline]
fn from_end<T: Element>(slots: Slots<T>, index: usize) -> usize {
    slots.len().wrapping_sub(1).wrapping_sub(index)
}

/// Copies blocks from scratch memory, where each has been compacted alone. A summary counts the items that are kept.
#[derive(Clone, Copy)]
struct Copier<T: Copy, const PARTITIONS: bool> {
    places: Places<T, PARTITIONS>,
    kept: Slots<MaybeUninit<T>>,
    /// It is used backwards from its end.
    others: Slots<MaybeUninit<T>>,
}

impl<T: Element, const PARTITIONS: bool> Copier<T, PARTITIONS> {
    /// It does not branch on whether a small item is kept, which a CPU would mispredict.
    ///
    /// # Safety
    /// It is called once for the block.
    #[inline]
    unsafe fn start(&self, stage: &impl Values<T>, test: impl Test<T>, block: Block) -> usize {
        let (mut kept, mut other) = (block.scratch, from_end(self.others, block.scratch));
        serially(block.start..block.end, |at| {
            // SAFETY: the position is the block's, which has a place in either scratch memory for each so far.
            unsafe {
                let item = items_at(stage, at).fold(None, |_, item| Some(item));
                let passes = item.is_some_and(test);
                let value = item.map_or(MaybeUninit::uninit(), MaybeUninit::new);
                if size_of::<T>() <= MAX_SPECULATED_BYTES || passes {
                    self.kept.set(kept, value);
                }
                if PARTITIONS && (size_of::<T>() <= MAX_SPECULATED_BYTES || !passes) {
                    self.others.set(other, value);
                }
                kept = kept.wrapping_add(passes.into());
                other = other.wrapping_sub((!passes).into());
            }
        });
        kept.wrapping_sub(block.scratch)
    }
}

impl<T: Element, const PARTITIONS: bool> Finish for Copier<T, PARTITIONS> {
    type Summary = usize;

    #[inline]
    fn combine(&self, earlier: usize, later: usize) -> usize {
        earlier.wrapping_add(later)
    }

    #[inline]
    unsafe fn finish(&self, block: Block, before: Option<usize>, kept: usize) {
        let (Places { output, others, .. }, before) = (self.places, before.unwrap_or(0));
        // SAFETY: the block's start has set so many items, and the scan gives each its own place. An output in
        // place has been loaded up to the block's end.
        let copy = |from: Slots<MaybeUninit<T>>, first: usize, to: Slots<T>, place: usize, len| unsafe {
            block.for_each(0..len, |index| {
                to.set(
                    place.wrapping_add(index),
                    from.get(first.wrapping_add(index)).assume_init(),
                );
            });
        };
        copy(
            self.kept,
            block.scratch,
            output,
            before,
            kept.min(output.len().saturating_sub(before)),
        );
        if PARTITIONS {
            let len = block.len().wrapping_sub(kept);
            let first = self.others.len().wrapping_sub(block.scratch).wrapping_sub(len);
            let place =
                others.len().wrapping_sub(block.start.wrapping_sub(before)).wrapping_sub(len);
            copy(self.others, first, others, place, len);
        }
    }

    #[inline]
    unsafe fn end(&self, kept: Option<usize>, _: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.places.count.set_if_within(0, kept.unwrap_or(0)) }
    }
}

#[derive(Clone, Copy)]
struct OnTiles<S, F, const MAY_ALIAS: bool> {
    stage: S,
    test: F,
    is_in_place: bool,
}

/// Where a launch on tiles stores its items: in their places, or in scratch memory.
#[derive(Clone, Copy)]
struct Targets<T: Copy> {
    kept: Slots<MaybeUninit<T>>,
    others: Slots<MaybeUninit<T>>,
    /// From each tile's first place to the next one's, or zero if the scan goes across tiles.
    spacing: usize,
    count: Slots<usize>,
    summaries: Summaries<usize>,
}

impl<S: Stage, F, const MAY_ALIAS: bool> OnTiles<S, F, MAY_ALIAS> {
    fn run<T: Element, const N: usize, const PARTITIONS: bool>(
        self,
        h: &Handler<'_>,
        device: &Device,
        positions: Range<usize>,
        places: Places<T, PARTITIONS>,
    ) where
        S: Values<T>,
        F: Test<T>,
    {
        let tiles = Tiles::<N>::of(device, positions.clone());
        let launch = |h: Handler<'_>, window: Range<usize>, targets| {
            let prefix = TilePrefix::new(&h, device, tiles.count);
            self.launch::<T, N, PARTITIONS>(h, tiles.over(window), prefix, targets);
        };
        if is_single_pass(device, tiles.count) {
            let Places { output, count, others } = places;
            let (kept, others) = (output.as_uninit(), others.as_uninit());
            let targets = Targets { kept, others, spacing: 0, count, summaries: Summaries::NONE };
            return launch(h.another(), positions, targets);
        }
        let blocks = Blocks::with_size(device, positions, tiles.size, size_of::<T>());
        let copy @ Copier { kept, others, .. } = places.through_scratch(h, &blocks);
        let targets = |summaries| Targets {
            kept,
            others,
            spacing: tiles.size,
            count: Slots::NONE,
            summaries,
        };
        blocks.run_tiles(h, |h, window, summaries| launch(h, window, targets(summaries)), copy);
    }

    fn launch<'h, T: Element, const N: usize, const PARTITIONS: bool>(
        self,
        h: Handler<'h>,
        tiles: Tiles<N>,
        prefix: TilePrefix<'h, u32>,
        targets: Targets<T>,
    ) where
        S: Values<T>,
        F: Test<T>,
    {
        let (Self { stage, test, is_in_place }, packer) =
            (self, Packer::new(&h, packed_words::<T>()));
        let _ = h.parallel_for(tiles.launch(), move |it| {
            // SAFETY: no two items use one element of a buffer, unless a fence orders them.
            let tile = unsafe { prefix.take_tile(&it) };
            let lanes = it.sub_group();
            let (mut values, mut used, mut kept) = ([MaybeUninit::<T>::uninit(); N], 0u32, 0u32);
            // SAFETY: each group has taken its own tile.
            unsafe {
                tiles.visit(&it, tile, &stage, |slot, item| {
                    values[slot] = MaybeUninit::new(item);
                    used |= 1u32.wrapping_shl(slot as u32);
                    kept |= u32::from(test(item)).wrapping_shl(slot as u32);
                });
            }
            let ranks = Ranks::<N>::of(lanes, kept);
            let (total, add) = (ranks.total(), (0, u32::wrapping_add));
            let before =
                prefix.before_with::<MAY_ALIAS>(&it, tile, total, add, is_in_place, |_| false);
            let Some(before) = before else { return };
            let first = before.wrapping_add(tile.wrapping_mul(targets.spacing) as u32);
            // SAFETY: the scan gives each item its own place, which is no later than its position, or else in
            // memory that the chain does not read. One item of each tile leaves its summary, and only the last
            // tile sets the count.
            unsafe {
                let store = |at: u32, value| targets.kept.set_if_within(at as usize, value);
                packer.store(&it, &ranks, &values, first, store);
                if PARTITIONS {
                    let items = lanes.group_id().wrapping_mul(lanes.max_size());
                    let position = tile
                        .wrapping_mul(GROUP)
                        .wrapping_add(items)
                        .wrapping_mul(tiles.size / GROUP);
                    let others = targets.others;
                    let store = |at: u32, value| others.set(from_end(others, at as usize), value);
                    let first = (position as u32).wrapping_sub(before);
                    packer.store(&it, &Ranks::of(lanes, used & !kept), &values, first, store);
                }
                if it.local_id() == GROUP - 1 {
                    let through = before.wrapping_add(total) as usize;
                    targets.summaries.leave(tile, through);
                    targets.summaries.set_len(tile, stage.source().len());
                    let later_tiles = it.group_range().wrapping_sub(1).wrapping_sub(tile);
                    targets.count.set_if_within(later_tiles, through);
                }
            }
        });
    }
}
