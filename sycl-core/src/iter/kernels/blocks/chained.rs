//! A chained scan of a window's blocks, for a CPU. Each *worker* takes blocks in turn, and finishes them while they
//! are in its core's cache, so memory is read and written once.
//!
//! A thread may lose its core for milliseconds, so none waits for another.
//!
//! - A block is *resolved*, which links it and gives it its prefix, once it is started and the one before is resolved.
//!   Whoever does the later of those two resolves it.
//! - A worker whose block is not yet resolved queues it, and takes the next.
//! - When no block is left to take, it abandons those in its queue to whoever resolves them.

use std::hint;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::window::{Kept, Window};
use super::{Block, Finish};
use crate::{Atomic, Buffer, Handler, Write};

/// The slots of scratch memory that a worker reuses. A block that finds none of them free takes one of its own.
pub(super) const CACHED_SLOTS: usize = 4;

/// How often a worker looks at its queue before it abandons it: about as long as a block takes to start.
const POLLS: u32 = 1 << 14;

/// The bits of a block's state.
const STARTED: u32 = 1;
const PREVIOUS_RESOLVED: u32 = 2;
const RESOLVED: u32 = 4;
const ABANDONED: u32 = 8;

/// The words of a block. They have a cache line to themselves, and so has the counter of blocks that are taken.
const STATE: usize = 0;
const SLOT: usize = 1;
const NEXT_IN_QUEUE: usize = 2;
const WORDS: usize = 16;

/// The state of a chained scan.
#[derive(Clone, Copy)]
pub(super) struct Chained<'h> {
    /// For each window its counter, and then the words of each block.
    words: Write<'h, u32>,
    workers: usize,
    per_window: usize,
}

impl<'h> Chained<'h> {
    /// Without `workers` it has no memory.
    pub(super) fn new(h: &Handler<'h>, workers: usize, windows: usize, per_window: usize) -> Self {
        let words = match workers {
            0 => h.write_only(&Buffer::scratch(1)),
            _ => h.write(&Buffer::zeroed(windows.saturating_mul((per_window + 1) * WORDS))),
        };
        Self { words, workers, per_window }
    }

    #[inline]
    pub(super) fn worker<F: Finish>(
        self,
        id: usize,
        window: Window<F>,
        len: usize,
    ) -> Worker<'h, F> {
        let free_slots = (1 << CACHED_SLOTS) - 1;
        Worker { chained: self, window, len, id, free_slots, queued: 0, first: 0, last: 0 }
    }
}

pub(super) struct Worker<'h, F: Finish> {
    chained: Chained<'h>,
    window: Window<F>,
    len: usize,
    id: usize,
    /// A bit for each of its cached slots.
    free_slots: u32,
    /// The blocks that it is to finish: how many, and the two ends of their list.
    queued: usize,
    first: usize,
    last: usize,
}

impl<'h, F: Finish> Worker<'h, F> {
    /// Finishes what it can, and takes a block to start. If there is none, the worker is done.
    ///
    /// # Safety
    /// It has an id of its own, has [put](Self::put) the block that it took last, and is not yet done.
    #[inline]
    pub(super) unsafe fn take(&mut self) -> Option<Block> {
        let (mut is_last, mut polls) = (false, 0u32);
        loop {
            while self.queued > 0 {
                let (index, state) = (self.first, self.word(self.first, STATE));
                if state.load(Acquire) & RESOLVED == 0 && polls < POLLS {
                    if !is_last {
                        break;
                    }
                    polls = polls.wrapping_add(1);
                    continue;
                }
                self.first = self.word(index, NEXT_IN_QUEUE).load(Relaxed) as usize;
                self.queued = self.queued.wrapping_sub(1);
                if polls < POLLS || state.fetch_or(ABANDONED, AcqRel) & RESOLVED != 0 {
                    // SAFETY: it is resolved, and was in this queue alone.
                    unsafe { self.finish(index) };
                }
            }
            if is_last {
                return None;
            }
            let index = self.word(usize::MAX, 0).fetch_add(1, Relaxed) as usize;
            let slot = self.take_slot(index);
            if let block @ Some(_) = self.window.block(index, self.len, slot) {
                return block;
            }
            if index == 0 {
                // SAFETY: only this worker has that index, and there is no block to close the window.
                unsafe { self.window.close(None, self.len) };
            }
            is_last = true;
        }
    }

    /// Queues a block that has been started, and resolves all that were waiting only for that.
    ///
    /// # Safety
    /// It is the block that this worker took last, with the summary that its start gave.
    #[inline]
    pub(super) unsafe fn put(&mut self, block: Block, summary: F::Summary) {
        let window = self.window;
        let mut index = window.in_blocks(block.start.wrapping_sub(window.start));
        // SAFETY: the caller's promise.
        unsafe { window.summaries.leave(index, summary) };
        self.word(index, SLOT).store(window.in_blocks(block.scratch) as u32, Relaxed);
        self.enqueue(index);
        let mut resolves = self.word(index, STATE).fetch_or(STARTED, AcqRel) & PREVIOUS_RESOLVED
            != 0
            || index == 0;
        while resolves {
            // SAFETY: of a block's two bits this worker has set the later, after which both summaries are there.
            unsafe {
                let before = self.before(index);
                let through = window.after(before, window.link(index, before));
                window.summaries.set(index, Kept::Combined, through);
                if self.word(index, STATE).fetch_or(RESOLVED, AcqRel) & ABANDONED != 0 {
                    self.enqueue(index);
                }
                index = index.wrapping_add(1);
                if index == window.blocks(self.len) {
                    return window.close(Some(through), self.len);
                }
            }
            resolves = self.word(index, STATE).fetch_or(PREVIOUS_RESOLVED, AcqRel) & STARTED != 0;
        }
    }

    /// # Safety
    /// The block is resolved, and no other call finishes it.
    #[inline]
    unsafe fn finish(&mut self, index: usize) {
        let (window, slot) = (self.window, self.word(index, SLOT).load(Relaxed) as usize);
        if let Some(block) = window.block(index, self.len, slot) {
            // SAFETY: the caller's promise.
            unsafe {
                window.finish.finish(
                    block,
                    self.before(index),
                    window.summaries.get(index, Kept::Linked),
                )
            };
        }
        if slot / CACHED_SLOTS == self.id {
            self.free_slots |= 1 << (slot % CACHED_SLOTS);
        }
    }

    /// # Safety
    /// The block has positions, and any before it is resolved.
    #[inline]
    unsafe fn before(&self, index: usize) -> Option<F::Summary> {
        // SAFETY: the caller's promise.
        unsafe {
            match index.checked_sub(1) {
                Some(previous) => Some(self.window.summaries.get(previous, Kept::Combined)),
                None => self.window.carry(),
            }
        }
    }

    #[inline]
    fn take_slot(&mut self, index: usize) -> usize {
        let free = self.free_slots;
        self.free_slots &= free.wrapping_sub(1);
        match free {
            0 => self.chained.workers.wrapping_mul(CACHED_SLOTS).wrapping_add(index),
            _ => self.id.wrapping_mul(CACHED_SLOTS).wrapping_add(free.trailing_zeros() as usize),
        }
    }

    #[inline]
    fn enqueue(&mut self, index: usize) {
        match self.queued {
            0 => self.first = index,
            _ => self.word(self.last, NEXT_IN_QUEUE).store(index as u32, Relaxed),
        }
        (self.last, self.queued) = (index, self.queued.wrapping_add(1));
    }

    /// A word of a block. The counter is that of the block before the first.
    #[inline]
    fn word(&self, block: usize, word: usize) -> Atomic<'h, u32> {
        let Chained { words, per_window, .. } = self.chained;
        let line = self
            .window
            .index
            .wrapping_mul(per_window.wrapping_add(1))
            .wrapping_add(block)
            .wrapping_add(1);
        let at = line.wrapping_mul(WORDS).wrapping_add(word);
        // SAFETY: a worker asks only for the blocks of its window.
        unsafe { hint::assert_unchecked(at < words.len()) };
        words.atomic(at)
    }
}
