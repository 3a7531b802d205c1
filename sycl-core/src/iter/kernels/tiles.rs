//! Divides a chain's positions into tiles, one for each work-group, for a scan or a compaction.

use std::ops::Range;

use super::visit::{items_at, unroll_if_short, visit_chunks};
use crate::iter::memory::Source;
use crate::iter::output::Slots;
use crate::iter::stage::Stage;
use crate::tiling::lookback::{index_in_tile, is_full_tile};
use crate::tiling::partition::{CHUNK, GROUP, UNIT_THREADS};
use crate::{Device, Element, NdItem, NdRange, unroll};

/// The largest item or input that a tile keeps in registers.
pub(crate) const MAX_TILED_BYTES: usize = 64;

/// How many slots of so many `bytes` a work-item has, to fill about so many `registers`. Matching this
/// constant compiles only one of the kernels.
pub(crate) const fn slots_for(bytes: usize, registers: usize) -> usize {
    let slots = registers / bytes.div_ceil(4).next_power_of_two();
    if slots > CHUNK { slots } else { CHUNK }
}

/// Tiles in which each work-item has `N` *slots*: `N / CHUNK` chunks, [warp-striped](index_in_tile).
#[derive(Clone, Copy)]
pub(crate) struct Tiles<const N: usize> {
    pub(crate) count: usize,
    /// The positions in a tile: one for each slot, or only for each item's first.
    pub(crate) size: usize,
    /// The first position, divided by [`CHUNK`].
    first_chunk: usize,
    len: usize,
}

impl<const N: usize> Tiles<N> {
    const FULL: usize = GROUP * N;

    /// `positions` starts at a multiple of [`CHUNK`]. So few that they do not fill the device each get an
    /// item of their own, since the closures may be costly.
    pub(crate) fn of(device: &Device, positions: Range<usize>) -> Self {
        let are_few = positions.len() <= device.max_compute_units() * UNIT_THREADS;
        Self::with_size(if are_few { GROUP } else { Self::FULL }, positions)
    }

    /// Tiles that use every slot.
    pub(crate) fn dense(positions: Range<usize>) -> Self {
        Self::with_size(Self::FULL, positions)
    }

    /// Tiles of the same size for other positions.
    pub(crate) fn over(self, positions: Range<usize>) -> Self {
        Self::with_size(self.size, positions)
    }

    fn with_size(size: usize, positions: Range<usize>) -> Self {
        assert!(positions.start.is_multiple_of(CHUNK), "a window starts at a whole chunk");
        let len = positions.len();
        Self { count: len.div_ceil(size).max(1), size, first_chunk: positions.start / CHUNK, len }
    }

    /// The first position.
    #[inline]
    pub(crate) fn start(self) -> usize {
        self.first_chunk.wrapping_mul(CHUNK)
    }

    /// How many of the positions `stage` has.
    #[inline]
    pub(crate) fn len_in(self, stage: &impl Stage) -> usize {
        self.len.min(stage.source().len().saturating_sub(self.start()))
    }

    #[inline(always)]
    pub(crate) fn launch(self) -> NdRange {
        NdRange::new(self.count * GROUP, GROUP)
    }

    /// Whether every slot of `tile` has one of the first `len` positions.
    #[inline]
    pub(crate) fn is_full(self, tile: usize, len: usize) -> bool {
        self.size == Self::FULL && is_full_tile(tile, Self::FULL, len)
    }

    /// The position of a slot of a full tile, counted from the first.
    #[inline]
    pub(crate) fn in_full(it: &NdItem<'_>, tile: usize, slot: usize) -> usize {
        Self::chunk_in_full(it, tile, slot / CHUNK).wrapping_mul(CHUNK).wrapping_add(slot % CHUNK)
    }

    /// The same for one of the work-item's chunks, in chunks.
    #[inline]
    fn chunk_in_full(it: &NdItem<'_>, tile: usize, chunk: usize) -> usize {
        tile.wrapping_mul(Self::FULL / CHUNK).wrapping_add(index_in_tile(it, N / CHUNK, chunk))
    }

    /// The index in the source of a chunk of a full tile.
    #[inline]
    fn chunk(self, it: &NdItem<'_>, tile: usize, chunk: usize) -> usize {
        self.first_chunk.wrapping_add(Self::chunk_in_full(it, tile, chunk))
    }

    /// A bit for each slot of a full tile whose position is below `end`.
    #[inline]
    pub(crate) fn below(it: &NdItem<'_>, tile: usize, end: usize) -> u32 {
        let (mut slots, in_tile) =
            (0, end.saturating_sub(tile.wrapping_mul(Self::FULL)).min(Self::FULL) as u32);
        unroll(N / CHUNK, |chunk| {
            let first = Self::in_full(it, 0, CHUNK * chunk) as u32;
            let count = in_tile.saturating_sub(first).min(CHUNK as u32);
            slots |= 1u32.wrapping_shl(count).wrapping_sub(1) << (CHUNK * chunk);
        });
        slots
    }

    /// The position of a slot of any tile, or a huge one if it is not in use.
    #[inline]
    pub(crate) fn in_any(self, it: &NdItem<'_>, tile: usize, slot: usize) -> usize {
        if self.size == Self::FULL {
            return Self::in_full(it, tile, slot);
        }
        // A test of the slot would have LLVM peel the caller's loop, which loses its request to be unrolled.
        tile.wrapping_mul(GROUP).wrapping_add(it.local_id()) | slot.wrapping_neg()
    }

    /// Stores the work-item's `values` at their positions in `output`, for the first `len` positions.
    ///
    /// # Safety
    /// Each item of one group calls it once with this `tile`. `output` has those positions.
    #[inline]
    pub(crate) unsafe fn store<T: Element>(
        self,
        it: &NdItem<'_>,
        tile: usize,
        len: usize,
        values: &[T; N],
        output: Slots<T>,
    ) {
        if self.is_full(tile, len) {
            let chunks = values.as_chunks::<CHUNK>().0;
            // SAFETY: each slot has its own position, and the caller's promise.
            return unroll(N / CHUNK, |chunk| unsafe {
                output.set_chunk(self.chunk(it, tile, chunk), chunks[chunk])
            });
        }
        unroll(N, |slot| {
            let at = self.in_any(it, tile, slot);
            if at < len {
                // SAFETY: as above.
                unsafe { output.set(self.start().wrapping_add(at), values[slot]) };
            }
        });
    }

    /// Calls `visit` with each of the work-item's slots that has an item.
    ///
    /// A kernel should get its sub-group before this call. Otherwise LLVM merges the widths that the two branches here
    /// ask for, and the device compiler no longer sees that the result is uniform.
    ///
    /// # Safety
    /// Each item of one group calls it once with this `tile`, and nothing else visits these positions.
    #[inline]
    pub(crate) unsafe fn visit<S: Stage>(
        self,
        it: &NdItem<'_>,
        tile: usize,
        stage: &S,
        mut visit: impl FnMut(usize, S::Item<'_>),
    ) {
        let (start, len) = (self.start(), self.len_in(stage));
        if self.is_full(tile, len) {
            // SAFETY: the positions are in bounds, and each slot has its own.
            return unsafe {
                visit_chunks::<S, N, CHUNK>(stage, |chunk| self.chunk(it, tile, chunk), visit)
            };
        }
        unroll_if_short(N, |slot| {
            let at = self.in_any(it, tile, slot);
            if at < len {
                // SAFETY: as above.
                let items = unsafe { items_at(stage, start.wrapping_add(at)) };
                items.for_each(|item| visit(slot, item));
            }
        });
    }
}
