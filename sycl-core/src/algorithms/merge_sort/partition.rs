//! Splits the merges of a pass into pieces, by a search along the merge path for the end of each.
//!
//! If the comparison is no order, or the runs are not sorted, the splits of a piece may cross. The two items that
//! find them meet at an atomic word, and the later one checks them. If they do cross, it marks the whole merge, whose
//! pieces then copy the two runs as they are. Other merges, and so other segments, are not affected.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use sycl_device_lib::accessor::elements_at;

use super::grid::Pair;
use super::{Order, serial};
use crate::iter::Output;
use crate::iter::kernels::visit::expect_runs;
use crate::tiling::partition::Runs;
use crate::{Buffer, Element, Handler, Queue, Read, Result};

/// The search is all latency. With more probes, its traffic would count beside that of the merges.
const PROBES: usize = 3;

/// The words at the start of the state. Each has the number of the latest pass in which it was true.
const HAS_PIECES: usize = 0;
const HAS_CROSSED: usize = 1;

/// Then each tile has these: the split at its start, the latest pass in which the merge that starts in it has
/// crossed splits, and the word at which items meet. Even and odd passes each have one, and clear the other's.
const SPLIT: usize = 0;
const CROSSED: usize = 1;
const MEETING: usize = 2;

#[inline]
fn word(tile: usize, which: usize) -> usize {
    4 * (tile + 1) + which
}

/// A [`Pair`], with the split at its end. It has no outputs if the pass has no such piece.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
struct Piece {
    left: u32,
    left_len: u32,
    right: u32,
    to: u32,
    start: u32,
    end: u32,
    /// How many of the merge's outputs before `end` come from the left.
    split: u32,
    first_tile: u32,
}

/// The memory for the partitions of all passes.
pub(super) struct Partition {
    tiles: usize,
    pieces: Buffer<Piece>,
    state: Buffer<u32>,
}

impl Partition {
    pub(super) fn new(tiles: usize, has_second_pieces: bool) -> Self {
        let pieces = Output::new(tiles << u32::from(has_second_pieces)).buffer;
        Self { tiles, pieces, state: Buffer::zeroed(word(tiles + 1, 0)) }
    }

    pub(super) fn pieces(&self) -> usize {
        self.pieces.len()
    }

    /// Whether most pieces may not exist.
    pub(super) fn is_sparse(&self) -> bool {
        self.pieces() > self.tiles
    }
}

/// One pass of merges.
pub(super) struct Pass<'a, T> {
    pub(super) queue: &'a Queue,
    pub(super) partition: &'a Partition,
    /// The buffers of the left runs and of the right.
    pub(super) from: [&'a Buffer<T>; 2],
    pub(super) to: Output<T>,
    /// It counts down to 1.
    pub(super) number: u32,
    /// The length of a piece that is neither its merge's first nor its last.
    pub(super) step: usize,
}

impl<T: Element> Pass<'_, T> {
    /// `pairs` gives the merge of each piece. Its runs are initialised, and no two pieces have an output in common.
    pub(super) fn split<P: Fn(usize) -> Option<Pair> + Copy + Send + Sync + 'static>(
        &self,
        pairs: impl FnOnce(&Handler<'_>) -> P,
        order: impl Order<T>,
    ) -> Result<()> {
        let (tiles, number, step) = (self.partition.tiles, self.number, self.step as u32);
        let runs = Runs::with_length(self.queue.device(), self.partition.pieces(), 1);
        self.queue.submit(|h| {
            let (from, pair, less) = (self.from.map(|from| h.read(from)), pairs(&h), order(&h));
            let (pieces, state) = (
                Output::replacing(&self.partition.pieces).bind(&h),
                h.write(&self.partition.state),
            );
            h.parallel_for(runs.launch(), move |it| {
                expect_runs();
                let index = it.global_id();
                if index >= pieces.len() {
                    return;
                }
                let (tile, parity) =
                    (if index < tiles { index } else { index - tiles }, number as usize % 2);
                if index < tiles {
                    state.set(word(tile, MEETING + 1 - parity), 0);
                }
                let Some(Pair { left, right, to, outputs, first_tile }) = pair(index) else {
                    // SAFETY: each item has its own piece.
                    return unsafe { pieces.set(index, Piece::default()) };
                };
                let lens = [left.end - left.start, right.end - right.start];
                // SAFETY: the runs are in their buffers.
                let split = unsafe {
                    let (left, right) = (
                        elements_at(&from[0], left.start, lens[0]),
                        elements_at(&from[1], right.start, lens[1]),
                    );
                    serial::split::<PROBES>(lens, outputs.end, |a, b| {
                        less(&*right.add(b), &*left.add(a))
                    }) as u32
                };
                // The search itself keeps the first piece of a merge and the last within their runs.
                if outputs.end < lens[0] + lens[1] {
                    state.set(word(tile + 1, SPLIT), split);
                    let meet = |tile| {
                        state
                            .atomic(word(tile, MEETING + parity))
                            .swap(split + 1, Relaxed)
                            .checked_sub(1)
                    };
                    let start = if outputs.start > 0 { meet(tile) } else { None };
                    let next = meet(tile + 1);
                    if start.is_some_and(|start| split.wrapping_sub(start) > step)
                        || next.is_some_and(|next| next.wrapping_sub(split) > step)
                    {
                        state.atomic(HAS_CROSSED).store(number, Relaxed);
                        state.atomic(word(first_tile, CROSSED)).store(number, Relaxed);
                    }
                }
                if outputs.start == 0 {
                    state.atomic(HAS_PIECES).store(number, Relaxed);
                }
                let piece = Piece {
                    left: left.start as u32,
                    left_len: lens[0] as u32,
                    right: right.start as u32,
                    to: to as u32,
                    start: outputs.start as u32,
                    end: outputs.end as u32,
                    split,
                    first_tile: first_tile as u32,
                };
                // SAFETY: each item has its own piece.
                unsafe { pieces.set(index, piece) };
            })
        })?;
        Ok(())
    }

    /// For a launch after [`split`](Self::split).
    pub(super) fn bind<'h>(&self, h: &Handler<'h>) -> Pieces<'h> {
        let Partition { tiles, pieces, state } = self.partition;
        Pieces { pieces: h.read(pieces), state: h.read(state), tiles: *tiles, number: self.number }
    }
}

/// A kernel's access to the pieces of a pass.
#[derive(Clone, Copy)]
pub(super) struct Pieces<'h> {
    pieces: Read<'h, Piece>,
    state: Read<'h, u32>,
    tiles: usize,
    number: u32,
}

/// What one piece merges. Together the pieces take each element of the runs once, and none has more than a tile.
pub(super) struct Parts {
    pub(super) left: Range<usize>,
    pub(super) right: Range<usize>,
    pub(super) to: usize,
}

impl Pieces<'_> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.pieces.len()
    }

    /// Whether none has an element.
    #[inline]
    pub(super) fn are_empty(&self) -> bool {
        self.state.get(HAS_PIECES) != self.number
    }

    /// # Safety
    /// `index` is below the length.
    #[inline]
    pub(super) unsafe fn parts(&self, index: usize) -> Parts {
        let tile = if index < self.tiles { index } else { index - self.tiles };
        // SAFETY: the caller's promise, and the state has words for each tile.
        let (piece, state) = (unsafe { self.pieces.get_unchecked(index) }, |at| unsafe {
            self.state.get_unchecked(at)
        });
        let earlier = state(word(tile, SPLIT));
        let (mut first, mut last) = (if piece.start == 0 { 0 } else { earlier }, piece.split);
        if state(HAS_CROSSED) == self.number
            && state(word(piece.first_tile as usize, CROSSED)) == self.number
        {
            (first, last) = (piece.start.min(piece.left_len), piece.end.min(piece.left_len));
        }
        let at = |start: u32, offset: u32| start.wrapping_add(offset) as usize;
        Parts {
            left: at(piece.left, first)..at(piece.left, last),
            right: at(piece.right, piece.start.wrapping_sub(first))
                ..at(piece.right, piece.end.wrapping_sub(last)),
            to: at(piece.to, piece.start),
        }
    }
}
