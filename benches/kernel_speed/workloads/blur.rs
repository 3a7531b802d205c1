//! The data and the baseline of [`blur`](crate::kernels::blur).

use sycl_benches::Result;
use sycl_benches::numbers::noise;

use crate::cuda::{BaselineKernel, Shape};
use crate::harness::{Harness, Outcome};
use crate::kernels::blur::{COLUMNS, ROWS, clamped, hierarchical, nd_range, weighted_sum};
use crate::workload::{Form, Input, Targets, Work, Workload, tabulate};

pub(super) fn run(harness: &Harness) -> Result<Outcome> {
    let extent @ [rows, columns] = harness.size([4096, 8192], [3 * ROWS, 3 * COLUMNS]);
    let input = Input::matrix(extent, noise::<f32>)?;
    let blurred = |pixel| {
        weighted_sum(|i, j| {
            let [row, column] = clamped([pixel / columns + i, pixel % columns + j], extent);
            input.values[row * columns + column]
        })
    };
    Ok(harness.run(Workload {
        work: Work::Bytes(2 * size_of_val(&input.values[..])),
        targets: Targets::TILED,
        inputs: &[&input],
        output: extent,
        expected: tabulate(rows * columns, blurred),
        kernels: &[
            (Form::NdRange, &|queue, out| nd_range(queue, &input.buffer, out)),
            (Form::Hierarchical, &|queue, out| hierarchical(queue, &input.buffer, out)),
        ],
        baseline: BaselineKernel {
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
