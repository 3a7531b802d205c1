//! A transpose through a tile in work-group memory, padded against bank conflicts. Each work-item
//! moves several elements.

use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::noise;

use crate::cuda::{BaselineKernel, Shape};
use crate::harness::{Harness, Outcome};
use crate::kernels::Matrix;
use crate::workload::{Form, Input, Targets, Work, Workload, tabulate};

const TILE: usize = 32;
const PADDED: usize = TILE + 1;
const GROUP_ROWS: usize = 8;
const GROUP: [usize; 2] = [GROUP_ROWS, TILE];

/// The rows of the tile that belong to the work-items in row `r` of the group.
fn tile_rows(r: usize) -> impl Iterator<Item = usize> {
    (0..TILE / GROUP_ROWS).map(move |k| r + k * GROUP_ROWS)
}

fn nd_range(queue: &Queue, input: &Matrix, out: &Matrix) -> sycl::Result<Event> {
    let [rows, columns] = input.extent();
    queue.submit(|h| {
        let (input, out) = (h.read(input), h.write(out));
        let tile = h.local::<f32, _>([TILE, PADDED]);
        h.parallel_for(NdRange::new([rows / TILE * GROUP_ROWS, columns], GROUP), move |it| {
            let ([top, left], [r, c]) = (it.group_id().map(|id| id * TILE), it.local_id());
            for r in tile_rows(r) {
                tile.set([r, c], input[[top + r, left + c]]);
            }
            it.barrier();
            for r in tile_rows(r) {
                out.set([left + r, top + c], tile.get([c, r]));
            }
        })
    })
}

fn hierarchical(queue: &Queue, input: &Matrix, out: &Matrix) -> sycl::Result<Event> {
    let groups = input.extent().map(|extent| extent / TILE);
    queue.submit(|h| {
        let (input, out) = (h.read(input), h.write(out));
        h.parallel_for_work_group(groups, GROUP, move |g| {
            let [top, left] = g.group_id().map(|id| id * TILE);
            let tile = g.local_2d::<f32, TILE, PADDED>();
            g.parallel_for_work_item_in([TILE, TILE], |it| {
                let [r, c] = it.local_id();
                tile.set([r, c], input[[top + r, left + c]]);
            });
            g.parallel_for_work_item_in([TILE, TILE], |it| {
                let [r, c] = it.local_id();
                out.set([left + r, top + c], tile.get([c, r]));
            });
        })
    })
}

pub(super) fn run(harness: &Harness) -> Result<Outcome> {
    let [rows, columns] = harness.size([4096, 8192], [2 * TILE, 3 * TILE]);
    let input = Input::matrix([rows, columns], noise::<f32>)?;
    Ok(harness.run(Workload {
        work: Work::Bytes(2 * size_of_val(&input.values[..])),
        targets: Targets::TILED,
        inputs: &[&input],
        output: [columns, rows],
        expected: tabulate(rows * columns, |i| noise(i % rows, i / rows)),
        kernels: &[
            (Form::NdRange, &|queue, out| nd_range(queue, &input.buffer, out)),
            (Form::Hierarchical, &|queue, out| hierarchical(queue, &input.buffer, out)),
        ],
        baseline: BaselineKernel {
            source: include_str!("../../cuda/transpose.cu"),
            name: "transpose",
            sizes: vec![rows, columns],
            shapes: vec![Shape { blocks: [rows / TILE, columns / TILE], threads: GROUP }],
        },
    }))
}
