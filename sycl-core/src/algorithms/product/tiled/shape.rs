//! The shape of a work-group, and the choice of one for a product and a device.

use bytemuck::{Pod, Zeroable};

use super::staging::tile_chunks;
use super::{DEPTH, SIDE};
use crate::Device;
use crate::algorithms::product::element::Factor;
use crate::algorithms::product::grid::Grid;
use crate::algorithms::product::loader::split_bits;
use crate::algorithms::product::operand::Product;
use crate::tiling::partition::CHUNK;

/// The binary logarithms of a group's items in each direction.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Shape {
    pub(super) down: u32,
    pub(super) across: u32,
    pub(super) slices: u32,
}

/// Of two that are as fast, the first is taken: a wide tile has fewer loads of `a`, which is usually transposed on its way.
/// The last fits any device.
const SHAPES: [Shape; 11] = [
    Shape::new([128, 128], 1),
    Shape::new([64, 128], 2),
    Shape::new([128, 64], 2),
    Shape::new([64, 64], 4),
    Shape::new([64, 64], 1),
    Shape::new([32, 64], 4),
    Shape::new([64, 32], 2),
    Shape::new([32, 32], 2),
    Shape::new([64, 16], 4),
    Shape::new([16, 64], 4),
    Shape::new([32, 32], 1),
];

/// The sub-groups that a compute unit runs at once, given the kernel's registers, and the fewest that occupy it.
const RESIDENT: usize = 8;
const SCHEDULERS: usize = 4;
const LANES: usize = 32;

// Times in microseconds, as on an H200. Only their ratios matter.

/// A step of a full compute unit, and what each chunk that an item loads in a step adds.
const STEP: [f64; 2] = [0.65, 0.032];
/// The least that a step takes for each such chunk, however idle the unit is.
const LATENCY: f64 = 0.08;
/// The first loads and the last stores of a wave of groups.
const WAVE: f64 = 3.0;

impl Shape {
    /// The one with a tile of this extent, whose sides are powers of two from 16 to 128.
    const fn new([rows, columns]: [usize; 2], slices: usize) -> Self {
        let (down, across) = (rows / SIDE, columns / SIDE);
        // An item's loads along `k` must lie whole chunks of lines apart.
        assert!(down * across >= 2 * CHUNK);
        Self { down: down.ilog2(), across: across.ilog2(), slices: slices.ilog2() }
    }

    /// The rows of a tile, the depth of a step, and the columns of a tile.
    #[inline]
    pub(super) fn tile(self) -> [usize; 3] {
        [SIDE << self.down, DEPTH << self.slices, SIDE << self.across]
    }

    #[inline]
    pub(super) fn items(self) -> usize {
        1 << self.down << self.across << self.slices
    }

    /// The work-group memory for one step of both operands.
    #[inline]
    pub(super) fn stage_chunks(self) -> u32 {
        let [rows, _, columns] = self.tile();
        tile_chunks(rows, self) + tile_chunks(columns, self)
    }

    /// Two stages, which are also room for a pass of the sums.
    pub(super) fn local_chunks(self) -> usize {
        2 * self.stage_chunks() as usize
    }

    /// An item's slice, row and column. Each four items make a square, since work-group memory serves neighbours'
    /// loads of one chunk as one.
    #[inline]
    pub(super) fn position(self, id: u32) -> [u32; 3] {
        let (rest, across) = split_bits(id >> 2, self.across - 1);
        let (slice, down) = split_bits(rest, self.down - 1);
        [slice, down << 1 | id >> 1 & 1, across << 1 | id & 1]
    }
}

/// The shape and the grid that take the least time, by a model of waves of groups.
pub(super) fn choose<T: Factor>(device: &Device, product: &Product<T>) -> (Shape, Grid) {
    let units = device.max_compute_units().max(1);
    let fits = |shape: &Shape| {
        shape.items() <= device.max_work_group_size()
            && shape.local_chunks() * size_of::<[T::Sum; CHUNK]>() <= device.local_mem_size()
    };
    let plan = |shape: Shape| {
        let ([rows, depth, columns], sub_groups) = (shape.tile(), shape.items().div_ceil(LANES));
        let loads = ((rows + columns) * depth / CHUNK / shape.items()) as f64;
        let wave = |groups: usize, steps| {
            let busy = (groups.div_ceil(units) * sub_groups).next_multiple_of(SCHEDULERS);
            let step = (STEP[0] + STEP[1] * loads) * busy as f64 / RESIDENT as f64;
            WAVE + steps as f64 * step.max(LATENCY * loads)
        };
        (Grid::fastest(product, shape.tile(), units * (RESIDENT / sub_groups), wave), shape)
    };
    let best =
        SHAPES.into_iter().filter(fits).map(plan).min_by(|(a, _), (b, _)| a.0.total_cmp(&b.0));
    let ((_, grid), shape) = best.unwrap_or_else(|| plan(SHAPES[SHAPES.len() - 1]));
    (shape, grid)
}
