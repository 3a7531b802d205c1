//! The product of two square matrices, through square tiles in work-group memory.

use sycl::prelude::*;

use super::Matrix;
use crate::Result;
use crate::contest::{Contest, Outcome};
use crate::peer::{PeerKernel, Shape};
use crate::workload::{Form, Input, Targets, Work, Workload, noise, tabulate};

const TILE: usize = 32;

fn nd_range(queue: &Queue, a: &Matrix, b: &Matrix, out: &Matrix) -> sycl::Result<Event> {
    let [n, _] = a.extent();
    queue.submit(|h| {
        let (a, b, out) = (h.read(a), h.read(b), h.write(out));
        let (a_tile, b_tile) = (h.local::<f32, _>([TILE, TILE]), h.local::<f32, _>([TILE, TILE]));
        h.parallel_for(NdRange::new([n, n], [TILE, TILE]), move |it| {
            let ([row, column], [r, c]) = (it.global_id(), it.local_id());
            let mut sum = 0.0;
            for tile in 0..n / TILE {
                a_tile.set([r, c], a[[row, tile * TILE + c]]);
                b_tile.set([r, c], b[[tile * TILE + r, column]]);
                it.barrier();
                for k in 0..TILE {
                    sum = a_tile.get([r, k]).mul_add(b_tile.get([k, c]), sum);
                }
                it.barrier();
            }
            out.set([row, column], sum);
        })
    })
}

fn hierarchical(queue: &Queue, a: &Matrix, b: &Matrix, out: &Matrix) -> sycl::Result<Event> {
    let [n, _] = a.extent();
    queue.submit(|h| {
        let (a, b, out) = (h.read(a), h.read(b), h.write(out));
        h.parallel_for_work_group([n / TILE, n / TILE], [TILE, TILE], move |g| {
            let a_tile = g.local_2d::<f32, TILE, TILE>();
            let b_tile = g.local_2d::<f32, TILE, TILE>();
            let sum = g.private(0.0f32);
            for tile in 0..n / TILE {
                g.parallel_for_work_item(|it| {
                    let ([row, column], [r, c]) = (it.global_id(), it.local_id());
                    a_tile.set([r, c], a[[row, tile * TILE + c]]);
                    b_tile.set([r, c], b[[tile * TILE + r, column]]);
                });
                g.parallel_for_work_item(|it| {
                    let [r, c] = it.local_id();
                    sum.update(&it, |sum| {
                        for k in 0..TILE {
                            *sum = a_tile.get([r, k]).mul_add(b_tile.get([k, c]), *sum);
                        }
                    });
                });
            }
            g.parallel_for_work_item(|it| out.set(it.global_id(), sum.get(&it)));
        })
    })
}

pub(super) fn run(contest: &Contest) -> Result<Outcome> {
    // The rows of `a` and the columns of `b` repeat, so the host has few distinct sums to compute.
    const ROWS: usize = 61;
    const COLUMNS: usize = 67;
    let n = contest.size(2048, 3 * TILE);
    let a = Input::matrix([n, n], |row, k| noise::<f32>(row % ROWS, k))?;
    let b = Input::matrix([n, n], |k, column| noise::<f32>(ROWS + column % COLUMNS, k))?;
    let sums = tabulate(ROWS * COLUMNS, |i| {
        (0..n).map(|k| a.values[i / COLUMNS * n + k] * b.values[k * n + i % COLUMNS]).sum::<f32>()
    });
    Ok(contest.run(Workload {
        work: Work::Operations(2 * n * n * n),
        targets: Targets::TILED,
        inputs: &[&a, &b],
        output: [n, n],
        expected: tabulate(n * n, |i| sums[i / n % ROWS * COLUMNS + i % n % COLUMNS]),
        kernels: &[
            (Form::NdRange, &|queue, out| nd_range(queue, &a.buffer, &b.buffer, out)),
            (Form::Hierarchical, &|queue, out| hierarchical(queue, &a.buffer, &b.buffer, out)),
        ],
        peer: PeerKernel {
            source: include_str!("../../cuda/matrix_product.cu"),
            name: "matrix_product",
            sizes: vec![n],
            shapes: vec![Shape { blocks: [n / TILE, n / TILE], threads: [TILE, TILE] }],
        },
    }))
}
