//! A 5 x 5 binomial blur from a tile with a border. Past the picture's edge, the edge is repeated.

use sycl::prelude::*;

use super::Matrix;

pub(crate) const WEIGHTS: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];
pub(crate) const RADIUS: usize = WEIGHTS.len() / 2;

/// A work-group writes `ROWS` x `COLUMNS` pixels, for which it reads `SPAN_ROWS` x `SPAN_COLUMNS`.
pub(crate) const ROWS: usize = 16;
pub(crate) const COLUMNS: usize = 32;
pub(crate) const SPAN_ROWS: usize = ROWS + 2 * RADIUS;
pub(crate) const SPAN_COLUMNS: usize = COLUMNS + 2 * RADIUS;

/// The pixel at a place in the picture with its border.
pub(crate) fn clamped([row, column]: [usize; 2], [rows, columns]: [usize; 2]) -> [usize; 2] {
    [row.saturating_sub(RADIUS).min(rows - 1), column.saturating_sub(RADIUS).min(columns - 1)]
}

pub(crate) fn weighted_sum(sample: impl Fn(usize, usize) -> f32) -> f32 {
    let mut sum = 0.0;
    for (i, down) in WEIGHTS.iter().enumerate() {
        for (j, across) in WEIGHTS.iter().enumerate() {
            sum = (down * across).mul_add(sample(i, j), sum);
        }
    }
    sum
}

pub(crate) fn nd_range(queue: &Queue, input: &Matrix, out: &Matrix) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, out) = (h.read(input), h.write(out));
        let tile = h.local::<f32, _>([SPAN_ROWS, SPAN_COLUMNS]);
        h.parallel_for(NdRange::new(input.extent(), [ROWS, COLUMNS]), move |it| {
            let ([y, x], [r, c]) = (it.group_id(), it.local_id());
            let (top, left) = (y * ROWS, x * COLUMNS);
            for i in 0..SPAN_ROWS.div_ceil(ROWS) {
                for j in 0..SPAN_COLUMNS.div_ceil(COLUMNS) {
                    let (r, c) = (r + i * ROWS, c + j * COLUMNS);
                    if r < SPAN_ROWS && c < SPAN_COLUMNS {
                        tile.set([r, c], input[clamped([top + r, left + c], input.extent())]);
                    }
                }
            }
            it.barrier();
            out.set(it.global_id(), weighted_sum(|i, j| tile.get([r + i, c + j])));
        })
    })
}

pub(crate) fn hierarchical(queue: &Queue, input: &Matrix, out: &Matrix) -> sycl::Result<Event> {
    let [rows, columns] = input.extent();
    queue.submit(|h| {
        let (input, out) = (h.read(input), h.write(out));
        h.parallel_for_work_group([rows / ROWS, columns / COLUMNS], [ROWS, COLUMNS], move |g| {
            let [y, x] = g.group_id();
            let (top, left) = (y * ROWS, x * COLUMNS);
            let tile = g.local_2d::<f32, SPAN_ROWS, SPAN_COLUMNS>();
            g.parallel_for_work_item_in([SPAN_ROWS, SPAN_COLUMNS], |it| {
                let [r, c] = it.local_id();
                tile.set([r, c], input[clamped([top + r, left + c], input.extent())]);
            });
            g.parallel_for_work_item(|it| {
                let [r, c] = it.local_id();
                out.set(it.global_id(), weighted_sum(|i, j| tile.get([r + i, c + j])));
            });
        })
    })
}
