//! Moves an operand's tiles from a buffer, through registers, to work-group memory.
//!
//! An operand is a set of *lines* along which `k` runs: the rows of `a`, or the columns of `b`. In work-group memory a
//! tile always has adjacent lines side by side, and is of the type of the sums. Beyond the operand's edges it has zeros.

use bytemuck::{Pod, Zeroable};

use super::shape::Shape;
use super::{DEPTH, Fragment, SIDE, Tiles, split_bits};
use crate::algorithms::product::element::{Factor, Sum};
use crate::algorithms::product::grid::Place;
use crate::algorithms::product::operand::Operand;
use crate::tiling::partition::CHUNK;
use crate::{Element, NdItem, unroll};

/// The most chunks of one operand that an item loads in a step, which it does in a group that is two items wide.
const MAX_LOADS: usize = SIDE * DEPTH / CHUNK / 2;

/// The chunks in the 32 banks of work-group memory.
const BANK_CHUNKS: u32 = 8;

/// How a group moves one operand. Neighbouring items load neighbouring chunks along the *inner* dimension, in which
/// the elements are closer together. Places in work-group memory count chunks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Staging {
    /// Whether the inner dimension is `k`, so that a chunk must be transposed.
    is_along_k: u32,
    /// Whether a chunk is one load.
    is_wide: u32,
    /// The extent of a tile.
    lines: u32,
    depth: u32,
    /// The binary logarithm of its chunks in the inner dimension.
    inner_bits: u32,
    /// The chunks that an item loads in a step, and their distance in the outer dimension.
    loads: u32,
    outer_step: u32,
    /// The tile's place in the first stage, and the distances to the next `k`, the next slice and the second stage.
    start: u32,
    pitch: u32,
    slice_pitch: u32,
    stage_pitch: u32,
}

/// The most chunks that one stage of a tile of so many `lines` takes.
pub(super) const fn stage_chunks(lines: usize, slices: usize) -> usize {
    slices * (DEPTH * (lines / CHUNK + 1) + BANK_CHUNKS as usize / 2)
}

impl Staging {
    pub(super) fn of_both<T: Element>(shape: Shape, [a, b]: [&Operand<'_, T>; 2]) -> [Self; 2] {
        let [rows, _, columns] = shape.tile();
        let after_a = 2 * stage_chunks(rows, 1 << shape.slices);
        [Self::new(shape, a, rows, 0), Self::new(shape, b, columns, after_a)]
    }

    fn new<T: Element>(shape: Shape, operand: &Operand<'_, T>, lines: usize, start: usize) -> Self {
        let (depth, items) = (shape.tile()[1], shape.items());
        let is_along_k = !operand.layout.is_column_major();
        let (by_rows, inner) =
            if is_along_k { (*operand, depth) } else { (operand.transposed(), lines) };
        // The padding and the skew put the elements that a sub-group stores at once in different banks.
        let pitch = (lines / CHUNK + 1) as u32;
        let skew = if is_along_k { (BANK_CHUNKS / 2 >> shape.slices).max(1) } else { 0 };
        Self {
            is_along_k: is_along_k.into(),
            is_wide: by_rows.has_chunks::<CHUNK>().into(),
            lines: lines as u32,
            depth: depth as u32,
            inner_bits: (inner / CHUNK).ilog2(),
            loads: (lines * depth / CHUNK / items) as u32,
            outer_step: (items * CHUNK / inner) as u32,
            start: start as u32,
            pitch,
            slice_pitch: DEPTH as u32 * pitch + skew,
            stage_pitch: stage_chunks(lines, 1 << shape.slices) as u32,
        }
    }

    /// Turns a pair for the line and `k` into one for the outer and the inner dimension, or back.
    #[inline]
    fn orient<T>(&self, [first, second]: [T; 2]) -> [T; 2] {
        if self.is_along_k != 0 { [first, second] } else { [second, first] }
    }
}

/// A place in work-group memory that alternates between the two stages.
#[derive(Clone, Copy)]
struct Staged {
    chunk: u32,
    to_other: u32,
}

impl Staged {
    #[inline]
    fn change_stage(&mut self) {
        (self.chunk, self.to_other) =
            (self.chunk.wrapping_add(self.to_other), self.to_other.wrapping_neg());
    }

    #[inline]
    fn plus(&self, count: usize, pitch: u32) -> u32 {
        self.chunk.wrapping_add((count as u32).wrapping_mul(pitch))
    }
}

/// An item's part in moving an operand, step by step.
pub(super) struct Loader<'h, T> {
    operand: Operand<'h, T>,
    staging: Staging,
    /// The tile's lines that the operand has.
    lines: u32,
    /// Where in the tile the item's first chunk is, in the outer and the inner dimension.
    first: [u32; 2],
    /// The offset of that chunk in the next step.
    from: usize,
    to: Staged,
}

pub(super) struct Loaded<T>([[T; CHUNK]; MAX_LOADS]);

impl<'h, T: Factor> Loader<'h, T> {
    /// `side` is the dimension of the output that the lines belong to.
    #[inline]
    pub(super) fn new(
        operand: Operand<'h, T>,
        staging: Staging,
        it: &NdItem<'_, [usize; 3]>,
        place: &Place,
        side: usize,
    ) -> Self {
        let (outer, chunk) = split_bits(it.local_id()[2] as u32, staging.inner_bits);
        let first = [outer, chunk * CHUNK as u32];
        let ([line, k], top) = (staging.orient(first), place.tile[side] * staging.lines as usize);
        let lines = operand.layout.extent[1].saturating_sub(top).min(staging.lines as usize) as u32;
        let id = [place.batch, top + line as usize, place.depths.start + k as usize];
        let (slice, k) = (k / DEPTH as u32, k % DEPTH as u32);
        let chunk =
            staging.start + slice * staging.slice_pitch + k * staging.pitch + line / CHUNK as u32;
        let to = Staged { chunk, to_other: staging.stage_pitch };
        Self { operand, staging, lines, first, from: operand.layout.offset_of(id), to }
    }

    /// Starts to load the next step's tile.
    ///
    /// # Safety
    /// The operand has `remaining` values of `k` from that step on.
    #[inline]
    pub(super) unsafe fn load(&mut self, remaining: usize) -> Loaded<T> {
        let Self { operand, staging, first: [outer, inner], .. } = *self;
        let depth = remaining.min(staging.depth as usize) as u32;
        let [_, line_stride, k_stride] = operand.layout.strides;
        let [outer_stride, inner_stride] = staging.orient([line_stride, k_stride]);
        let [outer_end, inner_end] = staging.orient([self.lines, depth]);
        let mut chunks = [[T::zeroed(); CHUNK]; MAX_LOADS];
        unroll(MAX_LOADS, |index| {
            let step = (index as u32).wrapping_mul(staging.outer_step);
            let from = self.from.wrapping_add((step as usize).wrapping_mul(outer_stride));
            let exists = |element: usize| {
                (outer.wrapping_add(step) < outer_end)
                    & (inner.wrapping_add(element as u32) < inner_end)
            };
            if index as u32 >= staging.loads {
            } else if staging.is_wide == 0 {
                unroll(CHUNK, |element| {
                    if exists(element) {
                        let from = from.wrapping_add(element.wrapping_mul(inner_stride));
                        // SAFETY: the operand has that line and that `k`.
                        chunks[index][element] = unsafe { operand.get(from) };
                    }
                });
            } else if exists(0) {
                // SAFETY: likewise, and tiles and parts start at whole chunks.
                chunks[index] = unsafe { operand.get_chunk(from) };
            }
        });
        self.from = self.from.wrapping_add((staging.depth as usize).wrapping_mul(k_stride));
        Loaded(chunks)
    }

    /// Stores a tile in the stage that was not the last to get one.
    ///
    /// # Safety
    /// `tiles` are those of the staging's shape, and no item is reading that stage.
    #[inline]
    pub(super) unsafe fn store(&mut self, tiles: Tiles<'_, T::Sum>, Loaded(chunks): Loaded<T>) {
        let Self { staging, to, first: [outer, _], .. } = *self;
        unroll(MAX_LOADS, |index| {
            let mut values = [T::Sum::ZERO; CHUNK];
            unroll(CHUNK, |element| values[element] = chunks[index][element].widen());
            // SAFETY: the caller's promise, and each element of the tile has one item.
            unsafe {
                if index as u32 >= staging.loads {
                } else if staging.is_along_k == 0 {
                    tiles.set(to.plus(index, staging.outer_step * staging.pitch), values);
                } else {
                    let to =
                        Staged { chunk: to.plus(index, staging.outer_step / CHUNK as u32), ..to };
                    unroll(CHUNK, |k| {
                        tiles.set_element(
                            to.plus(k, staging.pitch),
                            outer % CHUNK as u32,
                            values[k],
                        )
                    });
                }
            }
        });
        self.to.change_stage();
    }

    /// What reads the fragments of an item of `slice`, at `position` among the items that share out the lines.
    #[inline]
    pub(super) fn reader(&self, slice: u32, position: u32) -> Reader {
        let Staging { start, lines, pitch, slice_pitch, stage_pitch, .. } = self.staging;
        let first = Staged { chunk: start + slice * slice_pitch + position, to_other: stage_pitch };
        Reader { first, pitch, half: lines / SIDE as u32 }
    }
}

/// Reads an item's fragments of an operand from work-group memory.
pub(super) struct Reader {
    first: Staged,
    pitch: u32,
    /// The chunks in half a tile's lines.
    half: u32,
}

impl Reader {
    /// # Safety
    /// `tiles` are those of the staging's shape, `k` is below [`DEPTH`], and no item is writing the stage.
    #[inline]
    pub(super) unsafe fn get<S: Sum>(&self, tiles: Tiles<'_, S>, k: usize) -> Fragment<S> {
        let chunk = self.first.plus(k, self.pitch);
        // SAFETY: the caller's promise.
        unsafe { [tiles.get(chunk), tiles.get(chunk.wrapping_add(self.half))] }
    }

    #[inline]
    pub(super) fn change_stage(&mut self) {
        self.first.change_stage();
    }
}
