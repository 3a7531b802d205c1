//! A 5 x 5 binomial blur from a tile with a border. Past the picture's edge, the edge is repeated.

use sycl::prelude::*;

use super::Matrix;
use crate::Result;
use crate::contest::{Contest, Outcome};
use crate::peer::{PeerKernel, Shape};
use crate::workload::{Form, Input, Targets, Work, Workload, noise, tabulate};

const WEIGHTS: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];
const RADIUS: usize = WEIGHTS.len() / 2;

/// A work-group writes `ROWS` x `COLUMNS` pixels, for which it reads `SPAN_ROWS` x `SPAN_COLUMNS`.
const ROWS: usize = 16;
const COLUMNS: usize = 32;
const SPAN_ROWS: usize = ROWS + 2 * RADIUS;
const SPAN_COLUMNS: usize = COLUMNS + 2 * RADIUS;

/// The pixel at a place in the picture with its border.
fn clamped([row, column]: [usize; 2], [rows, columns]: [usize; 2]) -> [usize; 2] {
    [row.saturating_sub(RADIUS).min(rows - 1), column.saturating_sub(RADIUS).min(columns - 1)]
}

fn weighted_sum(sample: impl Fn(usize, usize) -> f32) -> f32 {
    let mut sum = 0.0;
    for (i, down) in WEIGHTS.iter().enumerate() {
        for (j, across) in WEIGHTS.iter().enumerate() {
            sum = (down * across).mul_add(sample(i, j), sum);
        }
    }
    sum
}

fn nd_range(queue: &Queue, input: &Matrix, out: &Matrix) -> sycl::Result<Event> {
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

fn hierarchical(queue: &Queue, input: &Matrix, out: &Matrix) -> sycl::Result<Event> {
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

pub(super) fn run(contest: &Contest) -> Result<Outcome> {
    let extent @ [rows, columns] = contest.size([4096, 8192], [3 * ROWS, 3 * COLUMNS]);
    let input = Input::matrix(extent, noise::<f32>)?;
    let blurred = |pixel| {
        weighted_sum(|i, j| {
            let [row, column] = clamped([pixel / columns + i, pixel % columns + j], extent);
            input.values[row * columns + column]
        })
    };
    Ok(contest.run(Workload {
        work: Work::Bytes(2 * size_of_val(&input.values[..])),
        targets: Targets::TILED,
        inputs: &[&input],
        output: extent,
        expected: tabulate(rows * columns, blurred),
        kernels: &[
            (Form::NdRange, &|queue, out| nd_range(queue, &input.buffer, out)),
            (Form::Hierarchical, &|queue, out| hierarchical(queue, &input.buffer, out)),
        ],
        peer: PeerKernel {
            source: include_str!("../../cuda/blur.cu"),
            name: "blur",
            sizes: vec![rows, columns],
            shapes: vec![Shape {
                blocks: [rows / ROWS, columns / COLUMNS],
                threads: [ROWS, COLUMNS],
            }],
        },
    }))
}
