//! Kernels with work-group memory and barriers, beside their twins in `opencl/tiled.cl`.

use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::noise_vector;
use sycl_benches::timing::Submit;

use crate::contest::{Contest, Race};
use crate::kernels::{blur, matrix_product, reduction};
use crate::opencl::Twin;
use crate::scan;

fn race<E: Extent>(
    contest: &Contest,
    name: &str,
    twin: Twin<'_>,
    output: E,
    [nd_range, hierarchical]: [Submit<'_, f32, E>; 2],
) -> Result<()> {
    let runtime =
        contest.opencl.as_ref().map_err(|cause| format!("{name} has no peer: {cause}"))?;
    // SAFETY: each twin below has the inputs, the output and the range that its kernel expects.
    let peer = &unsafe { runtime.prepare(twin) }?;
    let names = ["nd-range", "hierarchical"].map(|form| format!("{name}, {form}"));
    let kernels = &[(&*names[0], nd_range), (&*names[1], hierarchical)];
    contest.race(Race { kernels, output, peer, target: 1.0, tolerance: 0.0 })
}

pub(crate) fn reduction(contest: &Contest) -> Result<()> {
    use reduction::{GROUP, hierarchical, nd_range};
    let groups = contest.size(1 << 17, 5);
    let values = noise_vector(0, groups * GROUP);
    let (input, items) = (Buffer::from_slice(&values), [1, values.len()]);
    let twin =
        Twin { name: "reduction", inputs: &[&values], output: groups, items, group: [1, GROUP] };
    race(
        contest,
        "reduction",
        twin,
        groups,
        [&|queue, out| nd_range(queue, &input, out), &|queue, out| {
            hierarchical(queue, &input, out)
        }],
    )
}

pub(crate) fn scan(contest: &Contest) -> Result<()> {
    use scan::{GROUP, hierarchical, nd_range};
    let n = contest.size(1 << 16, 5) * GROUP;
    let values = noise_vector(0, n);
    let input = Buffer::from_slice(&values);
    let twin =
        Twin { name: "scan", inputs: &[&values], output: n, items: [1, n], group: [1, GROUP] };
    race(
        contest,
        "scan",
        twin,
        n,
        [&|queue, out| nd_range(queue, &input, out), &|queue, out| {
            hierarchical(queue, &input, out)
        }],
    )
}

pub(crate) fn stencil(contest: &Contest) -> Result<()> {
    use blur::{COLUMNS, ROWS, hierarchical, nd_range};
    let items @ [rows, columns] = contest.size([4000, 4000], [3 * ROWS, 3 * COLUMNS]);
    let values = noise_vector(0, rows * columns);
    let (input, output) = (Buffer::from_slice(&values).reshape(items)?, values.len());
    let twin = Twin { name: "blur", inputs: &[&values], output, items, group: [ROWS, COLUMNS] };
    race(
        contest,
        "stencil",
        twin,
        items,
        [&|queue, out| nd_range(queue, &input, out), &|queue, out| {
            hierarchical(queue, &input, out)
        }],
    )
}

pub(crate) fn matrix_product(contest: &Contest) -> Result<()> {
    use matrix_product::{TILE, hierarchical, nd_range};
    let n = contest.size(1024, 3 * TILE);
    let (left, right, items) = (noise_vector(0, n * n), noise_vector(1, n * n), [n, n]);
    let (a, b) =
        (Buffer::from_slice(&left).reshape(items)?, Buffer::from_slice(&right).reshape(items)?);
    let inputs = &[&left[..], &right];
    let twin = Twin { name: "matrix_product", inputs, output: n * n, items, group: [TILE, TILE] };
    race(
        contest,
        "matrix product",
        twin,
        items,
        [&|queue, out| nd_range(queue, &a, &b, out), &|queue, out| {
            hierarchical(queue, &a, &b, out)
        }],
    )
}
