//! The shape of a work-group, and the choice of one for a product and a device.

use bytemuck::{Pod, Zeroable};

use super::staging::stage_chunks;
use super::{DEPTH, SIDE, split_bits};
use crate::Device;
use crate::algorithms::product::element::Factor;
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

/// The last fits any device.
const SHAPES: [Shape; 9] = [
    Shape::new([128, 128], 1),
    Shape::new([128, 64], 2),
    Shape::new([64, 64], 4),
    Shape::new([64, 64], 1),
    Shape::new([32, 64], 4),
    Shape::new([32, 32], 4),
    Shape::new([64, 16], 4),
    Shape::new([16, 64], 4),
    Shape::new([32, 32], 1),
];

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

    /// Two stages of both operands. That is also room for a pass of the sums.
    pub(super) fn local_chunks(self) -> usize {
        let ([rows, _, columns], slices) = (self.tile(), 1 << self.slices);
        2 * (stage_chunks(rows, slices) + stage_chunks(columns, slices))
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

/// The shape for a product, and the number of parts of `k`.
pub(super) fn choose<T: Factor>(device: &Device, product: &Product<T>) -> (Shape, usize) {
    let &Product { batch, m, k, n, .. } = product;
    let units = device.max_compute_units().max(1);
    let fits = |shape: &Shape| {
        shape.items() <= device.max_work_group_size()
            && shape.local_chunks() * size_of::<[T::Sum; CHUNK]>() <= device.local_mem_size()
    };
    let plan = |shape: Shape| {
        let [rows, depth, columns] = shape.tile();
        let tiles = batch * m.div_ceil(rows) * n.div_ceil(columns);
        let parts = (units / tiles).min(k / (8 * depth).max(4 * m.min(n))).max(1);
        let steps = k.div_ceil(parts * depth) as f64 + 4.0;
        let items = (tiles * parts).div_ceil(units) as f64 * shape.items() as f64;
        let per_step = 1.0 + 8.0 / rows as f64 + 8.0 / columns as f64;
        (items.max(192.0) * steps * per_step, shape, parts)
    };
    let best = SHAPES.into_iter().filter(fits).map(plan).min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or((SHAPES[SHAPES.len() - 1], 1), |(_, shape, parts)| (shape, parts))
}
