//! Matrix multiplication in `f32`, with double-buffered tiles in work-group memory.

use super::{Copies, Matrix, MatrixElement, cropped, padded, swizzled_tiles, tile_of};
use crate::tiling::partition::CHUNK;
use crate::{Queue, Result, math, unroll};

/// A work-group's tile of the product, and how much of the shared dimension it takes in a step.
const ROWS: usize = 128;
const COLUMNS: usize = 128;
const DEPTH: usize = 16;

/// An item's share of that, which stays in registers.
const ITEM_ROWS: usize = 8;
const ITEM_COLUMNS: usize = 8;

const ITEMS_DOWN: usize = ROWS / ITEM_ROWS;
const ITEMS_ACROSS: usize = COLUMNS / ITEM_COLUMNS;
const ITEMS: usize = ITEMS_DOWN * ITEMS_ACROSS;

/// The chunks of each operand that an item copies in a step.
const COPIES: [usize; 2] = [DEPTH * ROWS / CHUNK / ITEMS, DEPTH * COLUMNS / CHUNK / ITEMS];

/// Multiplies, or returns false if the device lacks what the kernel needs. `wide_b` is `b`, if that
/// is of `f32` already.
pub(super) fn multiply<T: MatrixElement>(
    queue: &Queue,
    a: &Matrix<T>,
    b: &Matrix<T>,
    wide_b: Option<&Matrix<f32>>,
    c: &Matrix<f32>,
) -> Result<bool> {
    let device = queue.device();
    let local_bytes = 2 * DEPTH * (ROWS + COLUMNS) * size_of::<f32>();
    if device.max_work_group_size() < ITEMS || device.local_mem_size() < local_bytes {
        return Ok(false);
    }
    let ([rows, depth], [_, columns]) = (a.extent(), b.extent());
    let (m, n) = (rows.next_multiple_of(ROWS), columns.next_multiple_of(COLUMNS));
    let k = depth.next_multiple_of(DEPTH);
    // Transposed, `a` is read along its rows just as `b` is.
    let a = queue.collect(|h| {
        let a = h.read(a);
        h.parallel_map(
            [k, m],
            move |[c, r]| if r < rows && c < depth { a[[r, c]].widen() } else { 0.0 },
        )
    })?;
    let b = match wide_b.filter(|b| b.extent() == [k, n]) {
        Some(b) => b,
        None => &padded(queue, b, [k, n], T::widen)?,
    };
    cropped(queue, c, [m, n], |c| multiply_whole_tiles(queue, &a, b, c))?;
    Ok(true)
}

#[inline]
fn multiply_whole_tiles(
    queue: &Queue,
    transposed_a: &Matrix<f32>,
    b: &Matrix<f32>,
    c: &Matrix<f32>,
) -> Result<()> {
    let ([m, n], steps) = (c.extent(), b.extent()[0] / DEPTH);
    queue.submit(|h| {
        let (a, b, c) = (h.read(transposed_a), h.read(b), h.write_only(c));
        let (left, right) =
            (h.local::<f32, _>(2 * DEPTH * ROWS), h.local::<f32, _>(2 * DEPTH * COLUMNS));
        h.parallel_for(swizzled_tiles([m / ROWS, n / COLUMNS], ITEMS), move |it| {
            math::relax();
            let ([tile_row, tile_column], id) = (tile_of(&it), it.local_id()[2]);
            let copy = |from,
                        to,
                        width: usize,
                        length: usize,
                        tile: usize,
                        step: usize,
                        stage: usize,
                        index: usize| {
                let (chunk, across) = (index * ITEMS + id, width / CHUNK);
                let source = (step * DEPTH + chunk / across) * (length / CHUNK)
                    + tile * across
                    + chunk % across;
                it.start_copy::<CHUNK, f32, _>(from, source, to, stage * DEPTH * across + chunk)
            };
            let start = |step, stage| {
                Copies::start(
                    COPIES,
                    |index| copy(a, left, ROWS, m, tile_row, step, stage, index),
                    |index| copy(b, right, COLUMNS, n, tile_column, step, stage, index),
                )
            };

            let [down, across] = item_position(id);
            let mut sums = [[0.0; ITEM_COLUMNS]; ITEM_ROWS];
            start(0, 0).finish();
            it.barrier();
            for step in 0..steps {
                let copies = start((step + 1).min(steps - 1), (step + 1) % 2);
                unroll(DEPTH, |k| {
                    let line = step % 2 * DEPTH + k;
                    let mut of_a = [[0.0; CHUNK]; ITEM_ROWS / CHUNK];
                    let mut of_b = [[0.0; CHUNK]; ITEM_COLUMNS / CHUNK];
                    unroll(of_a.len(), |i| {
                        of_a[i] = left.get_chunk(line * (ROWS / CHUNK) + i * ITEMS_DOWN + down)
                    });
                    unroll(of_b.len(), |j| {
                        of_b[j] =
                            right.get_chunk(line * (COLUMNS / CHUNK) + j * ITEMS_ACROSS + across)
                    });
                    unroll(ITEM_ROWS, |i| {
                        unroll(ITEM_COLUMNS, |j| {
                            sums[i][j] += of_a[i / CHUNK][i % CHUNK] * of_b[j / CHUNK][j % CHUNK]
                        });
                    });
                });
                copies.finish();
                it.barrier();
            }

            unroll(ITEM_ROWS, |i| {
                let row = tile_row * ROWS + (i / CHUNK * ITEMS_DOWN + down) * CHUNK + i % CHUNK;
                unroll(ITEM_COLUMNS / CHUNK, |j| {
                    let chunk = tile_column * (COLUMNS / CHUNK) + j * ITEMS_ACROSS + across;
                    let sum = |index| sums[i][CHUNK * j + index];
                    c.set_chunk(row * (n / CHUNK) + chunk, [sum(0), sum(1), sum(2), sum(3)]);
                });
            });
        })
    })?;
    Ok(())
}

/// An item's row and column among the items. Each 32 make a block of 4 × 8, in which neighbours share a row
/// or a column, since work-group memory serves two such loads as one.
#[inline]
fn item_position(id: usize) -> [usize; 2] {
    let (block, blocks_across) = (id / 32, ITEMS_ACROSS / 8);
    let (down, across) = ((id >> 1 & 1) | (id >> 3 & 2), (id & 1) | (id >> 1 & 6));
    [block / blocks_across * 4 + down, block % blocks_across * 8 + across]
}
