//! A window of blocks, as its kernels hold it.

use super::{Block, Finish};
use crate::iter::output::{Output, Slots};
use crate::{Element, Handler};

/// What is kept of each block in a window.
#[derive(Clone, Copy)]
pub(super) enum Kept {
    /// The summary that its start gave.
    Started,
    Linked,
    /// A combination of linked summaries that ends with it.
    Combined,
}

const KEPT: usize = Kept::Combined as usize + 1;

/// The summaries of a window's blocks, and the length of the source.
#[derive(Clone, Copy)]
pub(crate) struct Summaries<S> {
    /// Those that are [`Kept`] of each block. Then, backwards from the end, the total through each window.
    all: Slots<S>,
    len: Slots<usize>,
}

impl<S: Element> Summaries<S> {
    /// For a launch that finishes its own blocks.
    pub(crate) const NONE: Self = Self { all: Slots::NONE, len: Slots::NONE };

    pub(super) fn new(h: &Handler<'_>, blocks: usize, windows: usize) -> Self {
        Self { all: Output::new(KEPT * blocks + windows).bind(h), len: Output::new(1).bind(h) }
    }

    /// Records the summary that a block's start gave.
    ///
    /// # Safety
    /// It is called once for the block, which is in the window.
    #[inline]
    pub(crate) unsafe fn leave(&self, block: usize, summary: S) {
        // SAFETY: the caller's promise.
        unsafe { self.all.set_if_within(block.wrapping_mul(KEPT), summary) }
    }

    /// Records the length of the source, if this is the first block.
    ///
    /// # Safety
    /// It is called once for the block.
    #[inline]
    pub(crate) unsafe fn set_len(&self, block: usize, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.len.set_if_within(block, len) }
    }

    /// # Safety
    /// An earlier launch has set it.
    #[inline]
    pub(super) unsafe fn len(&self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.len.get(0) }
    }

    /// # Safety
    /// It has been set, and that is ordered before this.
    #[inline]
    pub(super) unsafe fn get(&self, block: usize, kept: Kept) -> S {
        // SAFETY: the caller's promise.
        unsafe { self.all.get(block.wrapping_mul(KEPT).wrapping_add(kept as usize)) }
    }

    /// # Safety
    /// The block is in the window, and no other work-item is using this summary of it.
    #[inline]
    pub(super) unsafe fn set(&self, block: usize, kept: Kept, summary: S) {
        // SAFETY: the caller's promise.
        unsafe { self.all.set(block.wrapping_mul(KEPT).wrapping_add(kept as usize), summary) }
    }
}

/// The positions of one window. Its methods are given the length of the source.
#[derive(Clone, Copy)]
pub(super) struct Window<F: Finish> {
    pub(super) finish: F,
    pub(super) summaries: Summaries<F::Summary>,
    pub(super) index: usize,
    pub(super) start: usize,
    pub(super) end: usize,
    /// The end of the last window.
    pub(super) last: usize,
    /// The positions in a block: a power of two.
    pub(super) size: usize,
}

impl<F: Finish> Window<F> {
    /// The number of blocks that have positions.
    #[inline]
    pub(super) fn blocks(&self, len: usize) -> usize {
        let last = self.end.min(len).saturating_sub(self.start).checked_sub(1);
        last.map_or(0, |last| self.in_blocks(last).wrapping_add(1))
    }

    /// So many positions, in whole blocks.
    #[inline]
    pub(super) fn in_blocks(&self, positions: usize) -> usize {
        positions.wrapping_shr(self.size.trailing_zeros())
    }

    /// A block, if it has positions, with the scratch memory of index `slot`.
    #[inline]
    pub(super) fn block(&self, index: usize, len: usize, slot: usize) -> Option<Block> {
        let start = self.start.wrapping_add(index.wrapping_mul(self.size));
        let end = start.saturating_add(self.size).min(self.end.min(len));
        let scratch = slot.wrapping_mul(self.size);
        (index < self.blocks(len)).then_some(Block { start, end, scratch, lane: 0, lanes: 1 })
    }

    /// The combination of all earlier windows.
    ///
    /// # Safety
    /// This window has a block, so they have all been closed.
    #[inline]
    pub(super) unsafe fn carry(&self) -> Option<F::Summary> {
        let all = self.summaries.all;
        // SAFETY: the caller's promise.
        (self.index > 0).then(|| unsafe { all.get(all.len().wrapping_sub(self.index)) })
    }

    /// Links a block to the summary that ends just before it, and returns the result.
    ///
    /// # Safety
    /// It is called once for the block, whose start is ordered before this.
    #[inline]
    pub(super) unsafe fn link(&self, block: usize, previous: Option<F::Summary>) -> F::Summary {
        // SAFETY: the caller's promise.
        unsafe {
            let own = self.summaries.get(block, Kept::Started);
            let own = previous.map_or(own, |previous| self.finish.link(&previous, own));
            self.summaries.set(block, Kept::Linked, own);
            own
        }
    }

    /// Combines a summary with those before it, if there are any.
    #[inline]
    pub(super) fn after(&self, before: Option<F::Summary>, own: F::Summary) -> F::Summary {
        before.map_or(own, |before| self.finish.combine(before, own))
    }

    /// Is given the combination of all blocks up to the window's end, or `None` if it has none.
    ///
    /// # Safety
    /// One work-item calls it, once for the window.
    #[inline]
    pub(super) unsafe fn close(&self, through: Option<F::Summary>, len: usize) {
        let all = self.summaries.all;
        // SAFETY: the window has its own carry, and only one is the last that has blocks, or else the first.
        unsafe {
            if let Some(through) = through {
                all.set(all.len().wrapping_sub(self.index).wrapping_sub(1), through);
            }
            if self.end >= self.last.min(len) && (through.is_some() || self.index == 0) {
                self.finish.end(through, len);
            }
        }
    }
}
