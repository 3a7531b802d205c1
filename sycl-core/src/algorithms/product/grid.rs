//! Assigns the tiles of a product to work-groups.
//!
//! The tiles of all matrices of a batch make one grid. Its last rows may be *split*: each of their tiles then has a group
//! for each part of `k`. That occupies a GPU whose last wave of groups, or only one, would be mostly empty.

use std::ops::Range;

use super::operand::Product;
use crate::{Element, NdItem, NdRange};

/// Groups go down a band of so many rows of tiles before they go across, so that those that run together share
/// operands in the cache.
const BAND: usize = 8;

/// The fewest steps that are worth a part.
const MIN_PART_STEPS: usize = 4;

/// The most waves that the split tiles take.
const MAX_SPLIT_WAVES: usize = 3;

/// What it costs to add the partial sums, in microseconds: for the launch, and for each of a million.
const ADDING: [f64; 2] = [3.5, 2.5];

/// The groups of a launch.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// The rows of tiles of one matrix, and the columns.
    tiles: [usize; 2],
    /// The rows of the grid that are whole, and those after them.
    whole: usize,
    split: usize,
    /// The length of each part but the last.
    part: usize,
    pub(super) parts: usize,
}

/// The work of one group.
pub(super) struct Place {
    pub(super) batch: usize,
    /// The tile's row and column among the tiles of its matrix.
    pub(super) tile: [usize; 2],
    pub(super) part: usize,
    /// The part, as a range of `0..k`.
    pub(super) depths: Range<usize>,
}

impl Grid {
    /// With no splitting, for a kernel that takes tiles of `rows × columns`.
    pub(super) fn new<T>(product: &Product<T>, [rows, columns]: [usize; 2]) -> Self {
        let tiles = [product.m.div_ceil(rows), product.n.div_ceil(columns)];
        Self { tiles, whole: product.batch * tiles[0], split: 0, part: product.k, parts: 1 }
    }

    /// The grid that takes the least time, and that time, for a kernel that takes its tiles in steps of `depth`. The device
    /// runs `slots` groups at once, and `wave` gives the microseconds that so many of them take for so many steps.
    pub(super) fn fastest<T: Element>(
        product: &Product<T>,
        [rows, depth, columns]: [usize; 3],
        slots: usize,
        wave: impl Fn(usize, usize) -> f64,
    ) -> (f64, Self) {
        let (&Product { m, k, n, .. }, plain) = (product, Self::new(product, [rows, columns]));
        let (steps, across) = (k.div_ceil(depth), plain.tiles[1]);
        let time =
            |groups: usize, steps| groups.div_ceil(slots) as f64 * wave(groups.min(slots), steps);
        let mut best = (time(plain.whole * across, steps), plain);
        let whole = plain.whole * across / slots * slots / across;
        let (split, sums) = (plain.whole - whole, (rows.min(m) * n) as f64);
        if split == 0 {
            return best;
        }
        // The partial sums are to be no more than the factors' elements.
        let room = (product.a.len() + product.b.len()) as f64 / (split as f64 * sums);
        for waves in 1..=MAX_SPLIT_WAVES {
            let parts =
                (waves * slots / (split * across)).min(steps / MIN_PART_STEPS).min(room as usize);
            if parts > 1 {
                let part = steps.div_ceil(parts);
                let grid =
                    Self { whole, split, part: part * depth, parts: steps.div_ceil(part), ..plain };
                let adding = ADDING[0] + ADDING[1] * 1e-6 * (grid.parts * split) as f64 * sums;
                let time =
                    time(whole * across, steps) + time(grid.parts * split * across, part) + adding;
                best = if time < best.0 { (time, grid) } else { best };
            }
        }
        best
    }

    /// The first row of the output that is split, among those of the whole batch. Tiles have so many `rows`.
    pub(super) fn first_split_row<T>(&self, product: &Product<T>, rows: usize) -> usize {
        self.whole / self.tiles[0] * product.m + self.whole % self.tiles[0] * rows
    }

    #[inline(always)]
    pub(super) fn launch(&self, items: usize) -> NdRange {
        let groups = (self.whole + self.parts * self.split) * self.tiles[1];
        NdRange::new(groups.saturating_mul(items), items)
    }

    #[inline]
    pub(super) fn place(&self, it: &NdItem<'_>, k: usize) -> Place {
        let (Self { tiles: [per_matrix, columns], whole, split, .. }, group) =
            (*self, it.group_id());
        let (mut tile, mut rows, mut part, mut depths) = (group, 0..whole, 0, 0..k);
        if group >= whole * columns {
            let (rest, tiles) = (group - whole * columns, (split * columns).max(1));
            (tile, rows, part) = (rest % tiles, whole..whole + split, rest / tiles);
            depths = part * self.part..k.min((part + 1) * self.part);
        }
        let (top, in_band) = (rows.start + tile / (BAND * columns) * BAND, tile % (BAND * columns));
        let height = rows.end.saturating_sub(top).clamp(1, BAND);
        let row = top + in_band % height;
        Place { batch: row / per_matrix, tile: [row % per_matrix, in_band / height], part, depths }
    }
}
