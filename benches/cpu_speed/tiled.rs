//! Kernels with work-group memory and barriers, beside their baselines in `opencl/tiled.cl`.

use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::noise_vector;
use sycl_benches::timing::Submit;

use crate::harness::{Comparison, Harness};
use crate::kernels::{blur, matrix_product, reduction};
use crate::opencl::OpenClKernel;
use crate::scan;

fn compare<E: Extent>(
    harness: &Harness,
    name: &str,
    kernel: OpenClKernel<'_>,
    output: E,
    [nd_range, hierarchical]: [Submit<'_, f32, E>; 2],
) -> Result<()> {
    let runtime =
        harness.opencl.as_ref().map_err(|cause| format!("{name} has no baseline: {cause}"))?;
    // SAFETY: each baseline below has the inputs, the output and the range that its kernel expects.
    let baseline = &unsafe { runtime.prepare(kernel) }?;
    let names = ["nd-range", "hierarchical"].map(|form| format!("{name}, {form}"));
    let kernels = &[(&*names[0], nd_range), (&*names[1], hierarchical)];
    harness.compare(Comparison { kernels, output, baseline, target: 1.0, tolerance: 0.0 })
}

pub(crate) fn reduction(harness: &Harness) -> Result<()> {
    use reduction::{GROUP, hierarchical, nd_range};
    let groups = harness.size(1 << 17, 5);
    let values = noise_vector(0, groups * GROUP);
    let (input, items) = (Buffer::from_slice(&values), [1, values.len()]);
    let kernel = OpenClKernel {
        name: "reduction",
        inputs: &[&values],
        output: groups,
        items,
        group: [1, GROUP],
    };
    compare(
        harness,
        "reduction",
        kernel,
        groups,
        [&|queue, out| nd_range(queue, &input, out), &|queue, out| {
            hierarchical(queue, &input, out)
        }],
    )
}

pub(crate) fn scan(harness: &Harness) -> Result<()> {
    use scan::{GROUP, hierarchical, nd_range};
    let n = harness.size(1 << 16, 5) * GROUP;
    let values = noise_vector(0, n);
    let input = Buffer::from_slice(&values);
    let kernel = OpenClKernel {
        name: "scan",
        inputs: &[&values],
        output: n,
        items: [1, n],
        group: [1, GROUP],
    };
    compare(
        harness,
        "scan",
        kernel,
        n,
        [&|queue, out| nd_range(queue, &input, out), &|queue, out| {
            hierarchical(queue, &input, out)
        }],
    )
}

pub(crate) fn stencil(harness: &Harness) -> Result<()> {
    use blur::{COLUMNS, ROWS, hierarchical, nd_range};
    let items @ [rows, columns] = harness.size([4000, 4000], [3 * ROWS, 3 * COLUMNS]);
    let values = noise_vector(0, rows * columns);
    let (input, output) = (Buffer::from_slice(&values).reshape(items)?, values.len());
    let kernel =
        OpenClKernel { name: "blur", inputs: &[&values], output, items, group: [ROWS, COLUMNS] };
    compare(
        harness,
        "stencil",
        kernel,
        items,
        [&|queue, out| nd_range(queue, &input, out), &|queue, out| {
            hierarchical(queue, &input, out)
        }],
    )
}

pub(crate) fn matrix_product(harness: &Harness) -> Result<()> {
    use matrix_product::{TILE, hierarchical, nd_range};
    let n = harness.size(1024, 3 * TILE);
    let (left, right, items) = (noise_vector(0, n * n), noise_vector(1, n * n), [n, n]);
    let (a, b) =
        (Buffer::from_slice(&left).reshape(items)?, Buffer::from_slice(&right).reshape(items)?);
    let inputs = &[&left[..], &right];
    let kernel =
        OpenClKernel { name: "matrix_product", inputs, output: n * n, items, group: [TILE, TILE] };
    compare(
        harness,
        "matrix product",
        kernel,
        items,
        [&|queue, out| nd_range(queue, &a, &b, out), &|queue, out| {
            hierarchical(queue, &a, &b, out)
        }],
    )
}
