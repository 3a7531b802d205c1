//! The order in which the work-groups of a launch take the tiles of a product.

use std::ops::Range;

use super::tiling::Tiling;

/// The rows of the product in a band. Tiles go down a band before they go across, so that those that run together
/// share their factors in the cache.
const BAND_ROWS: u32 = 2048;

/// Each work-group takes every so many tiles. A tile counts once for each part of `k`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Schedule {
    /// The tiles down and across one matrix.
    grid: [u32; 2],
    tiles: u32,
    groups: u32,
    steps: u32,
    /// The steps of each part but the last.
    part_steps: u32,
    parts: u32,
}

/// What a work-group multiplies before it stores.
#[derive(Clone, Debug)]
pub(super) struct Tile {
    pub(super) batch: u32,
    /// Its first row and column.
    pub(super) corner: [u32; 2],
    pub(super) part: u32,
    /// Not empty.
    pub(super) steps: Range<u32>,
}

impl Schedule {
    /// For a batch of so many rows and columns of tiles, with at most so many parts and work-groups. No number is
    /// zero. `None` if the tiles are too many to count.
    pub(super) fn new(
        [batch, rows, columns]: [u32; 3],
        steps: u32,
        parts: u32,
        groups: u32,
    ) -> Option<Self> {
        let part_steps = steps.div_ceil(parts);
        let parts = steps.div_ceil(part_steps);
        let tiles = [parts, rows, columns].into_iter().try_fold(batch, u32::checked_mul);
        let tiles = tiles.filter(|&tiles| tiles < 1 << 31)?;
        Some(Self {
            grid: [rows, columns],
            tiles,
            groups: groups.min(tiles),
            steps,
            part_steps,
            parts,
        })
    }

    pub(super) fn groups(&self) -> u32 {
        self.groups
    }

    pub(super) fn parts(&self) -> u32 {
        self.parts
    }

    /// Visits the tiles of a work-group, in order.
    #[inline]
    pub(super) fn for_each(&self, tiling: &Tiling, group: u32, mut visit: impl FnMut(Tile)) {
        let ([rows, columns], band) = (self.grid, BAND_ROWS / tiling.tile[0]);
        let mut index = group;
        while index < self.tiles {
            let (outer, place) = divide(index, rows * columns);
            let (batch, part) = divide(outer, self.parts);
            let top = divide(place, columns).0 / band * band;
            let (column, row) = divide(place - top * columns, band.min(rows - top));
            let corner = [(top + row) * tiling.tile[0], column * tiling.tile[1]];
            let first = part * self.part_steps;
            visit(Tile {
                batch,
                corner,
                part,
                steps: first..self.steps.min(first + self.part_steps),
            });
            index += self.groups;
        }
    }
}

/// The quotient and the remainder. In a batch of small matrices every divisor is one, and dividing would take longer
/// than the product.
#[inline]
fn divide(number: u32, by: u32) -> (u32, u32) {
    if by > 1 { (number / by, number % by) } else { (number, 0) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn each_step_of_each_tile_is_taken_once() {
        let tiling = Tiling { tile: [128, 64], ..bytemuck::Zeroable::zeroed() };
        let cases =
            [([1, 1, 1], 1, 1), ([3, 20, 11], 7, 3), ([200, 1, 1], 9, 4), ([1, 33, 64], 2, 1)];
        for (grid, steps, parts) in cases {
            let schedule = Schedule::new(grid, steps, parts, 13).unwrap();
            let mut taken = BTreeMap::<_, Vec<_>>::new();
            for group in 0..schedule.groups() {
                schedule.for_each(&tiling, group, |Tile { batch, corner, part, steps }| {
                    assert!(
                        batch < grid[0] && corner[0] < 128 * grid[1] && corner[1] < 64 * grid[2]
                    );
                    assert!(part < schedule.parts() && !steps.is_empty());
                    taken.entry((batch, corner)).or_default().extend(steps);
                });
            }
            assert_eq!(taken.len() as u32, grid.iter().product());
            for mut of_tile in taken.into_values() {
                of_tile.sort_unstable();
                assert!(of_tile.into_iter().eq(0..steps));
            }
        }
    }
}
