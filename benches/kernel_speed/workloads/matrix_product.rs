//! The data and the baseline of [`matrix_product`](crate::kernels::matrix_product).

use sycl_benches::Result;
use sycl_benches::numbers::noise;

use crate::cuda::{BaselineKernel, Shape};
use crate::harness::{Harness, Outcome};
use crate::kernels::matrix_product::{TILE, hierarchical, nd_range};
use crate::workload::{Form, Input, Targets, Work, Workload, tabulate};

pub(super) fn run(harness: &Harness) -> Result<Outcome> {
    // The rows of `a` and the columns of `b` repeat, so the host has few distinct sums to compute.
    const ROWS: usize = 61;
    const COLUMNS: usize = 67;
    let n = harness.size(2048, 3 * TILE);
    let a = Input::matrix([n, n], |row, k| noise::<f32>(row % ROWS, k))?;
    let b = Input::matrix([n, n], |k, column| noise::<f32>(ROWS + column % COLUMNS, k))?;
    let sums = tabulate(ROWS * COLUMNS, |i| {
        (0..n).map(|k| a.values[i / COLUMNS * n + k] * b.values[k * n + i % COLUMNS]).sum::<f32>()
    });
    Ok(harness.run(Workload {
        work: Work::Operations(2 * n * n * n),
        targets: Targets::TILED,
        inputs: &[&a, &b],
        output: [n, n],
        expected: tabulate(n * n, |i| sums[i / n % ROWS * COLUMNS + i % n % COLUMNS]),
        kernels: &[
            (Form::NdRange, &|queue, out| nd_range(queue, &a.buffer, &b.buffer, out)),
            (Form::Hierarchical, &|queue, out| hierarchical(queue, &a.buffer, &b.buffer, out)),
        ],
        baseline: BaselineKernel {
            source: include_str!("../../cuda/matrix_product.cu"),
            name: "matrix_product",
            sizes: vec![n],
            shapes: vec![Shape { blocks: [n / TILE, n / TILE], threads: [TILE, TILE] }],
        },
    }))
}
