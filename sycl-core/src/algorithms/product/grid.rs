//! Assigns the tiles of a product to work-groups.

use std::ops::Range;

use super::operand::Product;
use crate::{NdItem, NdRange};

/// Groups go down a band of so many rows of tiles before they go across, so that those that run together share
/// operands in the cache.
const BAND: usize = 8;

/// A work-group for each tile of each matrix of the output, and each part of `k`.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    batch: usize,
    /// The rows and the columns of tiles.
    tiles: [usize; 2],
    k: usize,
    /// The length of each part but the last.
    part: usize,
    pub(super) parts: usize,
}

/// The work of one group.
pub(super) struct Place {
    pub(super) batch: usize,
    /// The tile's row and column among the tiles.
    pub(super) tile: [usize; 2],
    pub(super) part: usize,
    /// The part, as a range of `0..k`.
    pub(super) depths: Range<usize>,
}

impl Grid {
    /// For a kernel that takes tiles of `rows × columns` in steps of `depth`, with at most so many `parts`.
    pub(super) fn new<T>(
        product: &Product<T>,
        [rows, depth, columns]: [usize; 3],
        parts: usize,
    ) -> Self {
        let &Product { batch, m, k, n, .. } = product;
        let part = k.div_ceil(parts).max(1).next_multiple_of(depth);
        let tiles = [m.div_ceil(rows), n.div_ceil(columns)];
        Self { batch, tiles, k, part, parts: k.div_ceil(part).max(1) }
    }

    #[inline(always)]
    pub(super) fn launch(&self, items: usize) -> NdRange<[usize; 3]> {
        let tiles = self.tiles[0] * self.tiles[1];
        NdRange::new([self.batch, self.parts, tiles.saturating_mul(items)], [1, 1, items])
    }

    #[inline]
    pub(super) fn place(&self, it: &NdItem<'_, [usize; 3]>) -> Place {
        let ([batch, part, tile], [rows, columns]) = (it.group_id(), self.tiles);
        let per_band = BAND * columns;
        let (top, in_band) = (tile / per_band * BAND, tile % per_band);
        let height = rows.saturating_sub(top).clamp(1, BAND);
        let start = part * self.part;
        let depths = start..self.k.min(start + self.part);
        Place { batch, tile: [top + in_band % height, in_band / height], part, depths }
    }
}
