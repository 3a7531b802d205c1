//! Runs a scan-like pass in *blocks* of consecutive positions, on any device and for any size of item.
//!
//! A block is first *started* alone, which runs the chain and gives the block's summary. It is then *finished*
//! with the combination of all summaries before it. A CPU gets that from a [`chained`] scan, in one launch, and a GPU
//! from a [`tree`], in a few. In neither does a work-item depend on another's progress.
//!
//! A long input is taken in *windows*, one after another, which bounds the temporary memory.

mod chained;
mod tree;
mod window;

use std::ops::Range;

use self::chained::{CACHED_SLOTS, Chained};
pub(crate) use self::window::Summaries;
use self::window::Window;
use super::visit::expect_runs;
use crate::iter::output::{Output, Slots};
use crate::tiling::partition::{Runs, prefers_tiles};
use crate::{Aspect, Device, Element, Handler, Result, Specialised};

/// The bytes of a chained block's items, which its finish finds in the core's cache.
const CACHED_BYTES: usize = 64 << 10;

/// The fewest chained blocks for each core, so that costly closures are shared out.
const BLOCKS_PER_CORE: usize = 4;

/// The bytes of a window's items.
const WINDOW_BYTES: usize = 64 << 20;

/// What a pass does once its blocks have been started. It does not depend on the chain, so chains share its kernel.
pub(crate) trait Finish: Copy + Send + Sync + 'static {
    /// What later blocks need to know of one or more blocks, which have some positions.
    type Summary: Element;

    /// Corrects a block's summary, given one that ends just before it. It is called once for each block but the
    /// first, so that an inconsistent closure cannot give two blocks different ideas of their places.
    #[inline]
    fn link(&self, _previous: &Self::Summary, own: Self::Summary) -> Self::Summary {
        own
    }

    /// Joins two linked summaries. It is associative.
    fn combine(&self, earlier: Self::Summary, later: Self::Summary) -> Self::Summary;

    /// # Safety
    /// Each of the block's lanes calls it once, after all blocks up to this one have been started. `own` is the
    /// block's linked summary, and `before` combines all earlier ones.
    unsafe fn finish(&self, block: Block, before: Option<Self::Summary>, own: Self::Summary);

    /// Is given the combination of all blocks, if there are any, and the length of the source.
    ///
    /// # Safety
    /// One work-item calls it, once.
    unsafe fn end(&self, all: Option<Self::Summary>, len: usize);
}

/// Consecutive positions, of which there is at least one.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// Where it has a place for each position in any [scratch memory](Blocks::scratch), until it is finished.
    pub(crate) scratch: usize,
    /// The work-item's index among those that share the block, and their number.
    lane: usize,
    lanes: usize,
}

impl Block {
    #[inline]
    pub(crate) fn len(self) -> usize {
        self.end.wrapping_sub(self.start)
    }

    /// Whether this is the first of the block's lanes.
    #[inline]
    pub(crate) fn leads(self) -> bool {
        self.lane == 0
    }

    /// Calls `body` with this lane's share of `indices`.
    #[inline]
    pub(crate) fn for_each(self, indices: Range<usize>, mut body: impl FnMut(usize)) {
        let mut index = indices.start.wrapping_add(self.lane);
        while index < indices.end {
            body(index);
            index = index.wrapping_add(self.lanes);
        }
    }
}

/// A division of positions into windows and blocks.
pub(crate) struct Blocks<'d> {
    device: &'d Device,
    positions: Range<usize>,
    /// The positions in a block, which are a power of two, and the blocks in a window.
    size: usize,
    per_window: usize,
    /// The work-items of a chained scan, or zero for a tree.
    workers: usize,
}

impl<'d> Blocks<'d> {
    /// Blocks that one work-item starts, whose positions each take so many `bytes`.
    pub(crate) fn of_runs(
        device: &'d Device,
        positions: Range<usize>,
        bytes: usize,
    ) -> Result<Self> {
        let (len, cores) = (positions.len(), device.max_compute_units().max(1));
        // A GPU rounds a launch up to whole groups, and a chained scan has no scratch memory for further workers.
        if prefers_tiles(device)? || device.has(Aspect::Gpu) {
            let run = Runs::filling(device, len.min(WINDOW_BYTES / bytes.max(1)), 1).run;
            return Ok(Self::with_size(device, positions, run, bytes));
        }
        let size = (len / (BLOCKS_PER_CORE * cores)).min(CACHED_BYTES / bytes.max(1));
        let blocks = Self::with_size(device, positions, size.next_power_of_two(), bytes);
        Ok(Self { workers: blocks.per_window.min(cores), ..blocks })
    }

    /// Blocks of `size` positions, for [`run_tiles`](Self::run_tiles).
    pub(crate) fn with_size(
        device: &'d Device,
        positions: Range<usize>,
        size: usize,
        bytes: usize,
    ) -> Self {
        let per_window = positions.len().min(WINDOW_BYTES / bytes.max(1)).div_ceil(size).max(1);
        Self { device, positions, size, per_window, workers: 0 }
    }

    /// Memory in which each block has a place for each of its positions. A CPU seldom touches most of it.
    pub(crate) fn scratch<T: Element>(&self, h: &Handler<'_>) -> Slots<T> {
        Output::new((self.per_window + CACHED_SLOTS * self.workers) * self.size).bind(h)
    }

    /// Adds the launches of a pass, over those of the positions that are below `len`. `start` is called once
    /// for each block, which has one lane.
    pub(crate) fn run<'h, F: Finish>(
        &self,
        h: &Handler<'h>,
        len: impl Fn() -> usize + Copy + Send + Sync + 'h,
        start: impl Fn(Block) -> F::Summary + Copy + Send + Sync + 'h,
        finish: F,
    ) {
        let (windows, workers) = (self.windows(h, finish), self.workers);
        let chained = Chained::new(h, workers, windows.len(), self.per_window);
        let is_chained = Specialised::new(workers > 0);
        for window in windows {
            let items = if workers > 0 { workers } else { window.blocks(usize::MAX) };
            let launch = Runs::with_length(self.device, items, 1).launch();
            let _ = h.another().parallel_for(launch, move |it| {
                expect_runs();
                let (id, len) = (it.global_id(), len());
                // The device compiler takes a worker's loops for spin loops, and rewrites all that is in them. So a tree has
                // its own call of `start`, and a GPU's driver compiles only that.
                if !is_chained.get() {
                    // SAFETY: a block is one work-item's.
                    unsafe {
                        window.summaries.set_len(id, len);
                        if let Some(block) = window.block(id, len, id) {
                            window.summaries.leave(id, start(block));
                        }
                    }
                    return;
                }
                let mut worker = chained.worker(id, window, len);
                // SAFETY: each block is taken from the chained scan, which only its workers use.
                unsafe {
                    while let Some(block) = worker.take() {
                        worker.put(block, start(block));
                    }
                }
            });
            if workers == 0 {
                tree::finish(h, self.device, window);
            }
        }
    }

    /// Adds the launches of a pass on tiles. `start` adds the one that starts the blocks of a window, which must fill
    /// its [`Summaries`]. A block's place in scratch memory is its place in the window.
    pub(crate) fn run_tiles<'h, F: Finish>(
        &self,
        h: &Handler<'h>,
        start: impl Fn(Handler<'h>, Range<usize>, Summaries<F::Summary>),
        finish: F,
    ) {
        for window in self.windows(h, finish) {
            start(h.another(), window.start..window.end, window.summaries);
            tree::finish(h, self.device, window);
        }
    }

    fn windows<F: Finish>(
        &self,
        h: &Handler<'_>,
        finish: F,
    ) -> impl ExactSizeIterator<Item = Window<F>> + use<F> {
        let (Range { start: first, end: last }, size) = (self.positions.clone(), self.size);
        let step = self.per_window * size;
        let count = self.positions.len().div_ceil(step).max(1);
        let summaries = Summaries::new(h, self.per_window, count);
        (0..count).map(move |index| {
            let start = first + index * step;
            Window {
                finish,
                summaries,
                index,
                start,
                end: last.min(start.saturating_add(step)),
                last,
                size,
            }
        })
    }
}
