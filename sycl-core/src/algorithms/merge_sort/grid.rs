//! Where the tiles of a merge sort lie, and which runs each pass merges.
//!
//! Rows that fit a tile share one, and a longer row has tiles of its own. With offsets, the boundaries of tiles
//! are evenly spaced, but one that falls just after the start of a segment moves back to that. So only long
//! segments are cut into pieces, and a tile has at most two such: its first and its last.
//!
//! A segment takes part in only as many of the last passes as its pieces need.

use std::ops::Range;

use crate::algorithms::segments::{Bounds, Division};
use crate::iter::Output;
use crate::iter::kernels::visit::expect_runs;
use crate::{Buffer, Handler, Queue, Read, Result};

/// A boundary may move back by this fraction of a tile.
const SLACK: usize = 8;

/// What the host knows of the tiles. No position is beyond 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) len: usize,
    pub(super) tiles: usize,
    /// The distance between two boundaries that cut a segment.
    pub(super) step: usize,
    /// How far a boundary may move back.
    slack: usize,
    /// The length of a row, or zero for offsets.
    width: usize,
    /// A *block* is the rows of one tile, or one row of several tiles.
    block: usize,
    tiles_per_block: usize,
    /// No run need be longer. It is a multiple of `step`.
    wanted: usize,
}

/// The segment that has an evenly spaced position. If none has, it is empty and at that position.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Boundary {
    start: u32,
    end: u32,
    /// How many offsets are at most that position.
    passed: usize,
}

/// A segment or a block, and the tiles that it lies in.
struct Span {
    positions: Range<usize>,
    first_tile: usize,
    /// Its cuts are whole steps after this position.
    origin: usize,
    /// How many it needs.
    passes: u32,
}

/// Two runs that a pass merges, and the part of that which one piece is.
pub(super) struct Pair {
    pub(super) left: Range<usize>,
    pub(super) right: Range<usize>,
    /// Where the merged run starts.
    pub(super) to: usize,
    /// The piece's part of the merged run.
    pub(super) outputs: Range<usize>,
    /// The tile of the merge's first piece.
    pub(super) first_tile: usize,
}

/// A GPU divides 32 bits much faster than 64.
#[inline]
fn divide(dividend: usize, divisor: usize) -> usize {
    (dividend as u32 / (divisor as u32).max(1)) as usize
}

#[inline]
fn passes_for(pieces: usize) -> u32 {
    u32::BITS - (pieces as u32).saturating_sub(1).leading_zeros()
}

impl Grid {
    /// For rows of `width` or else for offsets, with tiles of at most `tile` elements.
    pub(super) fn new(len: usize, width: Option<usize>, tile: usize, wanted: usize) -> Self {
        let (step, slack, block) = match width {
            Some(width) if width <= tile => (tile - tile % width, 0, tile - tile % width),
            Some(width) => (tile, 0, width),
            None => (tile - tile / SLACK, tile / SLACK, len),
        };
        let (tiles_per_block, wanted) = (block.div_ceil(step), wanted.next_multiple_of(step));
        let tiles = len.div_ceil(block) * tiles_per_block;
        Self { len, tiles, step, slack, width: width.unwrap_or(0), block, tiles_per_block, wanted }
    }

    #[inline]
    pub(super) fn is_by_offsets(self) -> bool {
        self.width == 0
    }

    /// The most elements in a tile.
    #[inline]
    pub(super) fn longest(self) -> usize {
        self.step + self.slack
    }

    /// The most that a segment may need.
    #[inline]
    pub(super) fn passes(self) -> u32 {
        passes_for(self.tiles_per_block)
    }

    #[inline]
    fn block_of(self, tile: usize) -> Span {
        let block = divide(tile, self.tiles_per_block);
        let (origin, first_tile) = (block * self.block, block * self.tiles_per_block);
        Span {
            positions: origin..self.len.min(origin + self.block),
            first_tile,
            origin,
            passes: self.passes(),
        }
    }

    #[inline]
    fn segment_of(self, boundary: Boundary) -> Span {
        let positions = boundary.start as usize..boundary.end as usize;
        let first_tile = divide(positions.start + self.slack, self.step);
        let last_tile = divide(positions.end.saturating_sub(1), self.step);
        let passes = passes_for((last_tile + 1).saturating_sub(first_tile));
        Span { positions, first_tile, origin: first_tile * self.step, passes }
    }

    /// Where the piece with this `index` in `span` starts, or else where the span ends.
    #[inline]
    fn cut(self, span: &Span, index: usize) -> usize {
        if index == 0 {
            span.positions.start
        } else {
            span.positions.end.min(span.origin + index * self.step)
        }
    }

    /// The merge of a piece, in the pass that has so many `left` with itself. The first piece of each tile has
    /// that tile's index, and any second one comes `tiles` later.
    #[inline]
    pub(super) fn pair(
        self,
        boundaries: Read<'_, Boundary>,
        piece: usize,
        left: u32,
    ) -> Option<Pair> {
        let is_second = piece >= self.tiles;
        let tile = if is_second { piece - self.tiles } else { piece };
        let span = match self.is_by_offsets() {
            true => self.segment_of(boundaries.get(tile + usize::from(is_second))),
            false => self.block_of(tile),
        };
        if is_second && (span.first_tile != tile || span.positions.start <= span.origin) {
            return None;
        }
        let (index, run) =
            (tile - span.first_tile, 1usize << (span.passes.checked_sub(left)? % 32));
        let first = index & !(2 * run - 1);
        let [to, middle, end] = [
            self.cut(&span, first),
            self.cut(&span, first + run),
            self.cut(&span, first + 2 * run),
        ];
        let outputs = self.cut(&span, index) - to..self.cut(&span, index + 1) - to;
        (outputs.start < self.wanted).then(|| Pair {
            left: to..middle.min(to + self.wanted),
            right: middle..end.min(middle + self.wanted),
            to,
            outputs,
            first_tile: span.first_tile + first,
        })
    }
}

/// A [`Grid`], and what only the device knows of it.
pub(super) struct Tiling<'a> {
    pub(super) grid: Grid,
    segments: &'a Division,
    /// With offsets, one for each tile and one for the end.
    pub(super) boundaries: Buffer<Boundary>,
}

impl<'a> Tiling<'a> {
    #[inline]
    pub(super) fn new<const SEGMENTED: bool>(
        queue: &Queue,
        grid: Grid,
        segments: &'a Division,
    ) -> Result<Self> {
        let boundaries = match grid.is_by_offsets() {
            true if const { SEGMENTED } => find_boundaries(queue, grid, segments)?,
            _ => Buffer::from_slice(&[]),
        };
        Ok(Self { grid, segments, boundaries })
    }

    pub(super) fn bind<'h>(&self, h: &Handler<'h>) -> Tiles<'h> {
        Tiles {
            grid: self.grid,
            bounds: self.segments.bind(h),
            boundaries: h.read(&self.boundaries),
        }
    }
}

#[inline]
fn find_boundaries(queue: &Queue, grid: Grid, segments: &Division) -> Result<Buffer<Boundary>> {
    let boundaries = Output::new(grid.tiles + 1);
    queue.submit(|h| {
        let (bounds, boundaries) = (segments.bind(&h), boundaries.bind(&h));
        h.parallel_for(boundaries.len(), move |tile| {
            expect_runs();
            let position = grid.len.min(tile * grid.step);
            let passed = bounds.offsets_below(position + 1);
            let segment = if (1..=bounds.count()).contains(&passed) {
                bounds.positions(passed - 1)
            } else {
                position..position
            };
            // SAFETY: each item has its own element.
            unsafe {
                boundaries.set(
                    tile,
                    Boundary { start: segment.start as u32, end: segment.end as u32, passed },
                )
            };
        })
    })?;
    Ok(boundaries.buffer)
}

/// A kernel's access to a [`Tiling`].
#[derive(Clone, Copy)]
pub(super) struct Tiles<'h> {
    pub(super) grid: Grid,
    bounds: Bounds<'h>,
    boundaries: Read<'h, Boundary>,
}

/// One tile, for the launch that sorts it.
pub(super) struct Share<'h> {
    /// There is at least one.
    pub(super) positions: Range<usize>,
    /// The positions outside these are in segments that need an odd number of passes, so they start in the other
    /// buffer. The main one gets them too, so that no thread can find it unset between two passes.
    pub(super) main: Range<usize>,
    pub(super) segments: Cursor<'h>,
}

impl<'h> Tiles<'h> {
    #[inline]
    pub(super) fn share<const SEGMENTED: bool>(self, tile: usize) -> Share<'h> {
        let grid = self.grid;
        let cursor = |passed| Cursor { bounds: self.bounds, width: grid.width, passed };
        if !SEGMENTED {
            let positions = tile * grid.step..grid.len.min((tile + 1) * grid.step);
            return Share { main: positions.clone(), positions, segments: cursor(0..0) };
        }
        if !grid.is_by_offsets() {
            let block = grid.block_of(tile);
            let positions = grid.cut(&block, tile - block.first_tile)
                ..grid.cut(&block, tile + 1 - block.first_tile);
            return Share { main: positions.clone(), positions, segments: cursor(0..0) };
        }
        // SAFETY: there is one more boundary than there are tiles.
        let boundary =
            |index: usize| unsafe { self.boundaries.get_unchecked(index.min(grid.tiles)) };
        let (first, last) = (grid.segment_of(boundary(tile)), grid.segment_of(boundary(tile + 1)));
        let cut = |span: &Span, tile: usize| grid.cut(span, tile.saturating_sub(span.first_tile));
        let positions = cut(&first, tile)..cut(&last, tile + 1);
        let start = if first.passes % 2 == 1 { first.positions.end } else { 0 };
        let end = if last.passes % 2 == 1 { last.positions.start } else { grid.len };
        Share {
            positions,
            main: start..end,
            segments: cursor(boundary(tile).passed..boundary(tile + 1).passed),
        }
    }
}

/// Finds the segments of a tile, at positions that do not fall.
pub(super) struct Cursor<'h> {
    bounds: Bounds<'h>,
    width: usize,
    /// Bounds on the number of offsets that are at most the next position, both inclusive.
    passed: Range<usize>,
}

impl Cursor<'_> {
    /// The segment that has `position`, or else that position alone.
    #[inline]
    pub(super) fn segment_at(&mut self, position: usize) -> Range<usize> {
        if self.width != 0 {
            let start = divide(position, self.width) * self.width;
            return start..start + self.width;
        }
        let Range { start: mut low, end: mut high } = self.passed;
        // It is most often the next segment, so the search starts there.
        let mut middle = (low + 1).min((low + high) / 2);
        while low < high {
            if self.bounds.offset(middle) <= position {
                low = middle + 1;
            } else {
                high = middle;
            }
            middle = (low + high) / 2;
        }
        self.passed.start = low;
        if (1..=self.bounds.count()).contains(&low) {
            self.bounds.positions(low - 1)
        } else {
            position..position + 1
        }
    }
}
