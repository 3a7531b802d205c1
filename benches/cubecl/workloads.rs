//! The problems, and how each side is launched on them. Each function returns how many rows failed.

use cubecl::{CubeCount, CubeDim, Runtime};
use sycl::Buffer;
use sycl_benches::Result;
use sycl_benches::numbers::noise_vector;

use crate::baseline::{Memory, Shape, row_of};
use crate::harness::{Comparison, Harness};
use crate::kernels::{blur, matrix_product, reduction};
use crate::{baseline_kernels, triad, vector_kernels};

const WIDTHS: [usize; 3] = [1, 2, 4];

/// The shapes in which a cube covers `elements`.
fn covering(elements: usize) -> [Shape; 3] {
    WIDTHS.map(|width| Shape { width, units: elements / width })
}

pub(crate) fn triad<R: Runtime>(harness: &Harness<R>) -> Result<usize> {
    let (n, client) = (harness.size(1 << 25, 1 << 21, 3 << 12), &harness.client);
    // These are the largest arrays, and CubeCL panics on one that is too large.
    if (n * size_of::<f64>()) as u64 > client.properties().memory.max_page_size {
        return Err("CubeCL cannot allocate arrays of the full size here; add `--medium`".into());
    }
    let a = noise_vector::<f64>(0, n);
    // CubeCL's SPIR-V leaves it to the driver whether `fma` is fused. A product with a power of two
    // is exact, so there is one right answer either way.
    let b: Vec<_> = noise_vector(1, n).iter().map(|&it: &f64| (1u64 << it as u32) as f64).collect();
    let ours = [&a, &b].map(|values| Buffer::from_slice(values));
    let theirs = [&a, &b].map(|values| Memory::new(client, values));
    let shapes = [128, 256, 512, 1024].map(|units| WIDTHS.map(|width| Shape { width, units }));
    Ok(harness.compare(Comparison {
        name: "stream triad",
        output: n,
        expected: a.iter().zip(&b).map(|(a, b)| a + triad::SCALAR * b).collect(),
        kernels: &[
            ("range", &|queue, out| triad::submit(queue, &ours[0], &ours[1], out)),
            ("2 wide", &|queue, out| vector_kernels::triad::<2>(queue, &ours, out)),
            ("4 wide", &|queue, out| vector_kernels::triad::<4>(queue, &ours, out)),
        ],
        baseline: &|Shape { width, units }, out| {
            let (cubes, cube) = (row_of(client, n / width / units), CubeDim::new_1d(units as u32));
            let [a, b, out] = [&theirs[0], &theirs[1], out].map(Memory::argument);
            // SAFETY: there is one unit for each vector of the three arrays.
            unsafe {
                baseline_kernels::triad::launch_unchecked(client, cubes, cube, width, a, b, out)
            }
        },
        shapes: shapes.as_flattened(),
    }))
}

pub(crate) fn reduction<R: Runtime>(harness: &Harness<R>) -> usize {
    use baseline_kernels::reduction::launch_unchecked;
    use reduction::{GROUP, hierarchical, nd_range};
    let (groups, client) = (harness.size(1 << 17, 1 << 12, 5), &harness.client);
    let values = noise_vector::<f32>(0, groups * GROUP);
    let (ours, theirs) = (Buffer::from_slice(&values), Memory::new(client, &values));
    harness.compare(Comparison {
        name: "reduction",
        output: groups,
        expected: values.chunks(GROUP).map(|group| group.iter().sum()).collect(),
        kernels: &[
            ("nd-range", &|queue, sums| nd_range(queue, &ours, sums)),
            ("hierarchical", &|queue, sums| hierarchical(queue, &ours, sums)),
            ("2 wide", &|queue, sums| vector_kernels::reduction::<2>(queue, &ours, sums)),
            ("4 wide", &|queue, sums| vector_kernels::reduction::<4>(queue, &ours, sums)),
        ],
        baseline: &|Shape { width, units }, sums| {
            let (cubes, cube) = (row_of(client, groups), CubeDim::new_1d(units as u32));
            let [input, sums] = [&theirs, sums].map(Memory::argument);
            // SAFETY: there is one unit for each vector of the input, and one cube for each sum.
            unsafe { launch_unchecked(client, cubes, cube, width, input, sums) }
        },
        shapes: &covering(GROUP),
    })
}

pub(crate) fn matrix_product<R: Runtime>(harness: &Harness<R>) -> Result<usize> {
    use baseline_kernels::matrix_product::launch_unchecked;
    use matrix_product::{TILE, hierarchical, nd_range};
    let (n, client) = (harness.size(2048, 256, 3 * TILE), &harness.client);
    let [left, right] = [0, 1].map(|seed| noise_vector::<f32>(seed, n * n));
    let mut expected = vec![0.0; n * n];
    for (sums, row) in expected.chunks_mut(n).zip(left.chunks(n)) {
        for (a, row) in row.iter().zip(right.chunks(n)) {
            sums.iter_mut().zip(row).for_each(|(sum, b)| *sum += a * b);
        }
    }
    let a = Buffer::from_slice(&left).reshape([n, n])?;
    let b = Buffer::from_slice(&right).reshape([n, n])?;
    let theirs = [&left, &right].map(|values| Memory::new(client, values));
    Ok(harness.compare(Comparison {
        name: "matrix product",
        output: [n, n],
        expected,
        kernels: &[
            ("nd-range", &|queue, out| nd_range(queue, &a, &b, out)),
            ("hierarchical", &|queue, out| hierarchical(queue, &a, &b, out)),
            ("2 wide", &|queue, out| vector_kernels::matrix_product::<2>(queue, &a, &b, out)),
            ("4 wide", &|queue, out| vector_kernels::matrix_product::<4>(queue, &a, &b, out)),
        ],
        baseline: &|Shape { width, .. }, out| {
            let (cubes, cube) = tiles([n, n], [TILE, TILE], width);
            let [a, b, out] = [&theirs[0], &theirs[1], out].map(Memory::argument);
            // SAFETY: all three are `n` x `n`, which is a whole number of tiles.
            unsafe { launch_unchecked(client, cubes, cube, width, a, b, out, n) }
        },
        shapes: &covering(TILE * TILE),
    }))
}

pub(crate) fn blur<R: Runtime>(harness: &Harness<R>) -> Result<usize> {
    use baseline_kernels::blur::launch_unchecked;
    use blur::{COLUMNS, ROWS, clamped, hierarchical, nd_range, weighted_sum};
    let extent = harness.size([4096, 8192], [512, 1024], [3 * ROWS, 3 * COLUMNS]);
    let ([rows, columns], client) = (extent, &harness.client);
    let values = noise_vector::<f32>(0, rows * columns);
    let blurred = |pixel| {
        weighted_sum(|i, j| {
            let [row, column] = clamped([pixel / columns + i, pixel % columns + j], extent);
            values[row * columns + column]
        })
    };
    let ours = Buffer::from_slice(&values).reshape(extent)?;
    let theirs = Memory::new(client, &values);
    Ok(harness.compare(Comparison {
        name: "blur",
        output: extent,
        expected: (0..values.len()).map(blurred).collect(),
        kernels: &[
            ("nd-range", &|queue, out| nd_range(queue, &ours, out)),
            ("hierarchical", &|queue, out| hierarchical(queue, &ours, out)),
            ("2 wide", &|queue, out| vector_kernels::blur::<2>(queue, &ours, out)),
            ("4 wide", &|queue, out| vector_kernels::blur::<4>(queue, &ours, out)),
        ],
        baseline: &|Shape { width, .. }, out| {
            let (cubes, cube) = tiles(extent, [ROWS, COLUMNS], width);
            let [input, out] = [&theirs, out].map(Memory::argument);
            // SAFETY: both are `rows` x `columns`, which is a whole number of tiles.
            unsafe { launch_unchecked(client, cubes, cube, width, input, out, rows, columns) }
        },
        shapes: &covering(ROWS * COLUMNS),
    }))
}

/// A cube for each tile of a matrix, and a unit for each vector of a tile.
fn tiles(matrix: [usize; 2], tile: [usize; 2], width: usize) -> (CubeCount, CubeDim) {
    let [down, across] = [0, 1].map(|axis| (matrix[axis] / tile[axis]) as u32);
    (CubeCount::new_2d(across, down), CubeDim::new_2d((tile[1] / width) as u32, tile[0] as u32))
}
