//! Loads an operand's tiles into a work-group's registers, step by step along `k`.
//!
//! An operand is a set of *lines* along which `k` runs: the rows of `a`, or the columns of `b`. Each pair here is of a
//! line and a `k`. A tile is made of chunks, each of which has neighbouring lines or neighbouring `k`, and has zeros
//! beyond the operand's edges.

use bytemuck::{Pod, Zeroable};

use super::grid::Place;
use super::operand::Operand;
use crate::{PodElement, Specialised, unroll};

/// The dimension of `k` in a pair.
pub(super) const K: u32 = 1;

/// How a group's items share out an operand's tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Loading {
    pub(super) tile: [u32; 2],
    /// The dimension in which neighbouring items have neighbouring chunks: the one whose elements are closer together.
    pub(super) items_along: u32,
    /// The binary logarithm of the chunks in that dimension.
    bits: u32,
    /// The dimension in which a chunk's elements are neighbours.
    pub(super) chunks_along: u32,
    /// Whether a chunk is one load.
    is_wide: u32,
    /// The chunks that an item has, and their distance in elements. They differ in the other dimension than items do.
    pub(super) count: u32,
    pub(super) distance: u32,
}

/// An operand whose rows are its lines, and how to load it.
#[derive(Clone, Copy)]
pub(super) struct Source<'h, T> {
    pub(super) operand: Operand<'h, T>,
    pub(super) loading: Specialised<Loading>,
    /// The bytes from one step to the next. A driver would compute that again in each.
    step: u64,
}

impl<'h, T: PodElement> Source<'h, T> {
    /// For chunks of `N` elements. All numbers are powers of two, and there are at least as many items as chunks along
    /// a side of the tile, and at most as many as it has in all.
    pub(super) fn new<const N: usize>(
        operand: Operand<'h, T>,
        tile: [usize; 2],
        items: usize,
    ) -> Self {
        let inner = usize::from(!operand.layout.is_column_major());
        let by_rows = if inner == K as usize { operand } else { operand.transposed() };
        let is_wide = by_rows.has_chunks::<N>();
        // If each element is a load, neighbouring items should load neighbouring elements.
        let is_across = !is_wide && tile[inner] <= items;
        let chunks = if is_across { tile[inner] } else { tile[inner] / N };
        let loading = Loading {
            tile: tile.map(|side| side as u32),
            items_along: inner as u32,
            bits: chunks.ilog2(),
            chunks_along: inner as u32 ^ u32::from(is_across),
            is_wide: is_wide.into(),
            count: (tile[0] * tile[1] / N / items) as u32,
            distance: (items / chunks * if is_across { N } else { 1 }) as u32,
        };
        Self {
            operand,
            loading: Specialised::new(loading),
            step: operand.bytes_to([0, 0, tile[1]]),
        }
    }
}

/// The pair that is `length` in one dimension, and zero in the other.
#[inline]
fn along(dimension: u32, length: u32) -> [u32; 2] {
    if dimension == K { [0, length] } else { [length, 0] }
}

/// The number that is `count` times `step` after `first`.
#[inline]
pub(super) fn nth(first: u32, count: usize, step: u32) -> u32 {
    first.wrapping_add((count as u32).wrapping_mul(step))
}

/// The quotient and the remainder of a division by two to the power of `bits`.
#[inline]
pub(super) fn split_bits(number: u32, bits: u32) -> (u32, u32) {
    (number >> bits, number & !(u32::MAX << bits))
}

/// The number of steps in `depth`, and the depth of the first. That is the short one, so that no later one tests `k`.
#[inline]
pub(super) fn steps(depth: usize, step: usize) -> (usize, u32) {
    let steps = depth.div_ceil(step);
    (steps, (depth - steps.saturating_sub(1) * step) as u32)
}

/// An item's share of an operand's tiles, which is at most `MOST` chunks of `N` elements. A `C` holds the bytes of one,
/// in whole registers.
pub(super) struct Loader<'h, T, C, const N: usize, const MOST: usize> {
    operand: Operand<'h, T>,
    pub(super) loading: Loading,
    /// The tile's lines that the operand has.
    lines: u32,
    /// Where in the tile the item's first chunk starts, and its address in the next step.
    pub(super) first: [u32; 2],
    from: u64,
    step: u64,
    loaded: [C; MOST],
}

impl<'h, T: PodElement, C: Pod, const N: usize, const MOST: usize> Loader<'h, T, C, N, MOST> {
    /// `side` is the dimension of the output that the lines belong to, and `id` the item's.
    #[inline]
    pub(super) fn new(source: Source<'h, T>, place: &Place, side: usize, id: u32) -> Self {
        let (Source { operand, step, .. }, loading) = (source, source.loading.get());
        let Loading { tile: [side_lines, _], items_along, bits, chunks_along, .. } = loading;
        let (outer, inner) = split_bits(id, bits);
        let [line, k] = if items_along == K { [outer, inner] } else { [inner, outer] };
        let first = if chunks_along == K { [line, k * N as u32] } else { [line * N as u32, k] };
        let top = place.tile[side] * side_lines as usize;
        let lines = operand.layout.extent[1].saturating_sub(top).min(side_lines as usize) as u32;
        let id = [place.batch, top + first[0] as usize, place.depths.start + first[1] as usize];
        let from = operand.address.wrapping_add(operand.bytes_to(id));
        Self { operand, loading, lines, first, from, step, loaded: [C::zeroed(); MOST] }
    }

    /// Starts to load the first step, which has `depth` values of `k`.
    ///
    /// # Safety
    /// The group's part of `k` has so many, and then whole steps.
    #[inline]
    pub(super) unsafe fn load_first(&mut self, depth: u32) {
        // SAFETY: the caller's promise.
        unsafe { self.load(|k| k < depth) };
        self.from = self.from.wrapping_add(self.operand.bytes_to([0, 0, depth as usize]));
    }

    /// Starts to load the next step, if it `exists`. Call it an iteration before the step is used: within one, drivers
    /// move the loads down to their uses.
    ///
    /// # Safety
    /// If so, the operand has it.
    #[inline]
    pub(super) unsafe fn load_next(&mut self, exists: bool) {
        // SAFETY: the caller's promise.
        unsafe { self.load(|_| exists) };
        self.from = self.from.wrapping_add(self.step);
    }

    /// # Safety
    /// The operand has each `k` of the step that `exists`. Wide chunks along `k` exist whole or not at all.
    #[inline]
    unsafe fn load(&mut self, exists: impl Fn(u32) -> bool) {
        let Self { operand, loading, lines, first, from, .. } = *self;
        let (to_chunk, to_element) =
            (along(loading.items_along ^ 1, loading.distance), along(loading.chunks_along, 1));
        unroll(MOST, |index| {
            if index as u32 >= loading.count {
                return;
            }
            let address = |element| {
                let step = |at: usize| nth(nth(0, index, to_chunk[at]), element, to_element[at]);
                let exists = (first[0].wrapping_add(step(0)) < lines)
                    & exists(first[1].wrapping_add(step(1)));
                (
                    exists,
                    from.wrapping_add(operand.bytes_to([0, step(0) as usize, step(1) as usize])),
                )
            };
            if loading.is_wide == 0 {
                let mut chunk: [T; N] = bytemuck::cast(self.loaded[index]);
                unroll(N, |element| {
                    if let (true, from) = address(element) {
                        // SAFETY: the operand has that line and that `k`.
                        chunk[element] = unsafe { operand.read::<1, T>(from) };
                    }
                });
                self.loaded[index] = bytemuck::cast(chunk);
            } else if let (true, from) = address(0) {
                // SAFETY: likewise, and tiles and steps start at whole chunks.
                self.loaded[index] = unsafe { operand.read::<N, C>(from) };
            }
        });
    }

    /// Calls `visit` with the index and the contents of each chunk that was loaded last.
    #[inline]
    pub(super) fn for_each(&self, mut visit: impl FnMut(usize, C)) {
        unroll(MOST, |index| {
            if (index as u32) < self.loading.count {
                visit(index, self.loaded[index]);
            }
        });
    }
}
