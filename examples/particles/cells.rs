//! A cell list: positions sorted by the cell of a grid that they lie in.

use std::ops::Range;

use glam::{UVec3, Vec3};
use sycl::algorithms::sort_pairs;
use sycl::prelude::*;

use crate::physics::CUTOFF;

/// The most cells along an axis. A wider box gets larger cells.
const MAX_CELLS: f32 = 128.0;

/// Cells that are at least [`CUTOFF`] wide, numbered along x first.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    origin: Vec3,
    width: Vec3,
    cells: UVec3,
}

impl Grid {
    fn covering(least: Vec3, most: Vec3) -> Self {
        // The margin is for the rounding of a position's cell.
        let width = ((most - least) / MAX_CELLS).max(Vec3::splat(1.01 * CUTOFF));
        Self { origin: least, width, cells: ((most - least) / width).as_uvec3() + 1 }
    }

    fn cell_of(self, position: Vec3) -> UVec3 {
        ((position - self.origin) / self.width).as_uvec3().min(self.cells - 1)
    }

    fn number(self, cell: UVec3) -> u32 {
        (cell.z * self.cells.y + cell.y) * self.cells.x + cell.x
    }

    /// The cells that touch that of `position`, as up to nine rows of consecutive numbers.
    pub(crate) fn rows_around(self, position: Vec3) -> impl Iterator<Item = Range<usize>> {
        let cell = self.cell_of(position);
        let (first, end) = (cell.saturating_sub(UVec3::ONE), (cell + 2).min(self.cells));
        let number = move |x, y, z| self.number(UVec3::new(x, y, z)) as usize;
        let plane =
            move |z| (first.y..end.y).map(move |y| number(first.x, y, z)..number(end.x, y, z));
        (first.z..end.z).flat_map(plane)
    }
}

pub(crate) struct CellList {
    pub(crate) grid: Grid,
    pub(crate) sorted: Buffer<Vec3>,
    /// Where each cell starts in `sorted`, and then where the last ends.
    pub(crate) starts: Buffer<usize>,
}

impl CellList {
    /// There are between 1 and 2^31 positions.
    pub(crate) fn new(queue: &Queue, positions: &Buffer<Vec3>) -> sycl::Result<Self> {
        let boxes = queue.iter(positions).map(|position| (position, position));
        let (least, most) =
            boxes.reduce((Vec3::MAX, Vec3::MIN), |a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let grid = Grid::covering(least, most);

        let cells = queue.iter(positions).map(move |it| grid.number(grid.cell_of(it))).collect()?;
        let order = queue.iter(0..positions.len()).map(|index| index as u32).collect()?;
        sort_pairs(queue, (&cells, &order), (&cells, &order))?;

        let sorted = queue.iter(&order).with(positions).map(|(index, all)| all[index as usize]);
        let numbers = queue.iter(0..grid.cells.element_product() as usize + 1).with(&cells);
        let starts = numbers.map(|(cell, cells)| cells.partition_point(|&it| (it as usize) < cell));
        Ok(Self { grid, sorted: sorted.collect()?, starts: starts.collect()? })
    }
}
