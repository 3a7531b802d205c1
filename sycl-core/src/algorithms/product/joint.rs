//! Multiplication of `f16` matrices on matrix units (tensor cores), with a multi-stage pipeline of
//! asynchronous copies into work-group memory.

use std::convert::identity;

use super::{Copies, Matrix, cropped, padded, swizzled_tiles, tile_of};
use crate::{Aspect, Queue, Result, RightMatrix, SumMatrix, f16, unroll};

/// The side of a joint matrix.
const SIDE: usize = 16;
const LANES: usize = 32;

/// The elements in 16 bytes. Each row of a tile is padded by so many, to start in another bank.
const CHUNK: usize = 8;

/// A sub-group's share of the product, in joint matrices each way.
const BLOCKS: usize = 4;

/// Deeper steps need fewer barriers, but more memory than Vulkan offers.
type DeepTiles = Tile<128, 128, 64, 3>;
type ShallowTiles = Tile<128, 128, 32, 2>;

/// Multiplies, or returns false if the device lacks what the kernel needs.
#[inline]
pub(super) fn multiply(
    queue: &Queue,
    a: &Matrix<f16>,
    b: &Matrix<f16>,
    c: &Matrix<f32>,
) -> Result<bool> {
    Ok(DeepTiles::multiply(queue, a, b, c)? || ShallowTiles::multiply(queue, a, b, c)?)
}

/// A work-group's tile of the product, how much of the shared dimension it takes in a step, and how many
/// steps' operands its memory holds.
struct Tile<const ROWS: usize, const COLUMNS: usize, const DEPTH: usize, const STAGES: usize>;

impl<const ROWS: usize, const COLUMNS: usize, const DEPTH: usize, const STAGES: usize>
    Tile<ROWS, COLUMNS, DEPTH, STAGES>
{
    const ITEMS: usize = ROWS * COLUMNS / (BLOCKS * SIDE).pow(2) * LANES;
    /// The chunks of each operand that an item copies in a step.
    const COPIES: [usize; 2] =
        [ROWS * DEPTH / CHUNK / Self::ITEMS, DEPTH * COLUMNS / CHUNK / Self::ITEMS];
    const LEFT: [usize; 2] = [STAGES * ROWS, DEPTH + CHUNK];
    const RIGHT: [usize; 2] = [STAGES * DEPTH, COLUMNS + CHUNK];

    fn multiply(queue: &Queue, a: &Matrix<f16>, b: &Matrix<f16>, c: &Matrix<f32>) -> Result<bool> {
        let device = queue.device();
        let local_elements = Self::LEFT[0] * Self::LEFT[1] + Self::RIGHT[0] * Self::RIGHT[1];
        if !device.has(Aspect::JointMatrices)
            || !device.has(Aspect::SubGroups)
            || device.max_work_group_size() < Self::ITEMS
            || device.local_mem_size() < local_elements * size_of::<f16>()
        {
            return Ok(false);
        }
        let ([rows, depth], [_, columns]) = (a.extent(), b.extent());
        let (m, n) = (rows.next_multiple_of(ROWS), columns.next_multiple_of(COLUMNS));
        let k = depth.next_multiple_of(DEPTH).max(2 * DEPTH);
        let a = if a.extent() == [m, k] { a } else { &padded(queue, a, [m, k], identity)? };
        let b = if b.extent() == [k, n] { b } else { &padded(queue, b, [k, n], identity)? };
        cropped(queue, c, [m, n], |c| Self::multiply_whole_tiles(queue, a, b, c))?;
        Ok(true)
    }

    fn multiply_whole_tiles(
        queue: &Queue,
        a: &Matrix<f16>,
        b: &Matrix<f16>,
        c: &Matrix<f32>,
    ) -> Result<()> {
        let ([m, n], k) = (c.extent(), b.extent()[0]);
        queue.submit(|h| {
            let (a, b, c) = (h.read(a), h.read(b), h.write_only(c));
            let (left, right) = (h.local::<f16, _>(Self::LEFT), h.local::<f16, _>(Self::RIGHT));
            h.parallel_for(swizzled_tiles([m / ROWS, n / COLUMNS], Self::ITEMS), move |it| {
                let ([tile_row, tile_column], id, lanes) =
                    (tile_of(&it), it.local_id()[2], it.sub_group());
                assert!(lanes.has_matrix_units());
                let copy = |from,
                            length: usize,
                            to,
                            [rows, columns]: [usize; 2],
                            block: [usize; 2],
                            stage: usize,
                            index: usize| {
                    let across = columns / CHUNK;
                    let (row, chunk) = (index * (Self::ITEMS / across) + id / across, id % across);
                    let source =
                        (block[0] * rows + row) * (length / CHUNK) + block[1] * across + chunk;
                    it.start_copy::<CHUNK, f16, _>(
                        from,
                        source,
                        to,
                        (stage * rows + row) * (across + 1) + chunk,
                    )
                };
                let start = |step, stage| {
                    Copies::start(
                        Self::COPIES,
                        |index| copy(a, k, left, [ROWS, DEPTH], [tile_row, step], stage, index),
                        |index| {
                            copy(b, n, right, [DEPTH, COLUMNS], [step, tile_column], stage, index)
                        },
                    )
                };

                let (steps, shares_across) = (k / DEPTH, COLUMNS / (BLOCKS * SIDE));
                let (down, across) =
                    (id / LANES / shares_across * BLOCKS, id / LANES % shares_across * BLOCKS);
                let mut sums = [[SumMatrix::default(); BLOCKS]; BLOCKS];
                start(0, 0).finish();
                let mut copies = start(1, 1);
                // Past the end it copies the last tiles again, which spares the loop a branch.
                let start = |step: usize| start(step.min(steps - 1), step % STAGES);
                it.barrier();
                for step in 0..steps {
                    let stage = step % STAGES;
                    let mut multiply = |inner: usize| {
                        let mut of_b = [RightMatrix::default(); BLOCKS];
                        unroll(BLOCKS, |j| {
                            of_b[j] = lanes
                                .load_right(right, [stage * (DEPTH / SIDE) + inner, across + j])
                        });
                        unroll(BLOCKS, |i| {
                            let of_a =
                                lanes.load_left(left, [stage * (ROWS / SIDE) + down + i, inner]);
                            unroll(BLOCKS, |j| {
                                sums[i][j] = lanes.multiply_add(of_a, of_b[j], sums[i][j])
                            });
                        });
                    };
                    multiply(0);
                    // With a third stage, copies start while the tensor cores have work.
                    if const { STAGES > 2 } {
                        copies.finish();
                        copies = start(step + 2);
                    }
                    unroll(DEPTH / SIDE - 1, |inner| multiply(inner + 1));
                    if const { STAGES > 2 } {
                        it.barrier();
                    } else {
                        copies.finish();
                        it.barrier();
                        copies = start(step + 2);
                    }
                }
                copies.finish();

                unroll(BLOCKS * BLOCKS, |index| {
                    let (i, j) = (index / BLOCKS, index % BLOCKS);
                    let block = [
                        tile_row * (ROWS / SIDE) + down + i,
                        tile_column * (COLUMNS / SIDE) + across + j,
                    ];
                    lanes.store_sum(sums[i][j], c, block);
                });
            })
        })?;
        Ok(())
    }
}
