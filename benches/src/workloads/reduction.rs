//! The sum of each work-group's elements, by halving a tile in work-group memory.

use sycl::prelude::*;

use crate::Result;
use crate::contest::{Contest, Outcome};
use crate::peer::{PeerKernel, Shape};
use crate::workload::{Form, Input, Targets, Work, Workload, noise};

const GROUP: usize = 256;

fn nd_range(queue: &Queue, input: &Buffer<f32>, sums: &Buffer<f32>) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, sums) = (h.read(input), h.write(sums));
        let tile = h.local::<f32, _>(GROUP);
        h.parallel_for(NdRange::new(input.len(), GROUP), move |it| {
            let i = it.local_id();
            tile.set(i, input[it.global_id()]);
            it.barrier();
            let mut half = GROUP / 2;
            while half > 0 {
                if i < half {
                    tile.set(i, tile.get(i) + tile.get(i + half));
                }
                it.barrier();
                half /= 2;
            }
            if i == 0 {
                sums.set(it.group_id(), tile.get(0));
            }
        })
    })
}

fn hierarchical(queue: &Queue, input: &Buffer<f32>, sums: &Buffer<f32>) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, sums) = (h.read(input), h.write(sums));
        h.parallel_for_work_group(sums.len(), GROUP, move |g| {
            let tile = g.local::<f32, GROUP>();
            g.parallel_for_work_item(|it| tile.set(it.local_id(), input[it.global_id()]));
            let mut half = GROUP / 2;
            while half > 0 {
                g.parallel_for_work_item_in(half, |it| {
                    let i = it.local_id();
                    tile.set(i, tile.get(i) + tile.get(i + half));
                });
                half /= 2;
            }
            sums.set(g.group_id(), tile.get(0));
        })
    })
}

pub(super) fn run(contest: &Contest) -> Result<Outcome> {
    let groups = contest.size(1 << 17, 5);
    let input = Input::vector(groups * GROUP, |i| noise::<f32>(0, i));
    Ok(contest.run(Workload {
        work: Work::Bytes(groups * (GROUP + 1) * size_of::<f32>()),
        targets: Targets::default(),
        inputs: &[&input],
        output: groups,
        expected: input.values.chunks(GROUP).map(|group| group.iter().sum()).collect(),
        kernels: &[
            (Form::NdRange, &|queue, sums| nd_range(queue, &input.buffer, sums)),
            (Form::Hierarchical, &|queue, sums| hierarchical(queue, &input.buffer, sums)),
        ],
        peer: PeerKernel {
            source: include_str!("../../cuda/reduction.cu"),
            name: "reduction",
            sizes: vec![],
            shapes: vec![Shape { blocks: [1, groups], threads: [1, GROUP] }],
        },
    }))
}
