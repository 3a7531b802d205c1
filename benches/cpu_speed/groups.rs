//! Kernels with collectives and barriers on `host`, beside plain loops on rayon that give the same results.

use rayon::prelude::*;
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::noise_vector;

use crate::harness::{Comparison, Harness, Rayon};
use crate::kernels::reduction::{self, GROUP};

const TARGET: f64 = 0.05;

pub(crate) fn sums(harness: &Harness) -> Result<()> {
    let groups = harness.size(1 << 13, 5);
    let values = noise_vector::<f32>(0, groups * GROUP);
    let input = Buffer::from_slice(&values);
    let collective = |queue: &Queue, out: &Buffer<f32>| {
        queue.submit(|h| {
            let (input, out) = (h.read(&input), h.write(out));
            h.parallel_for(NdRange::new(input.len(), GROUP), move |it| {
                let sum = it.group().reduce(input[it.global_id()], |a, b| a + b);
                if it.local_id() == 0 {
                    out.set(it.group_id(), sum);
                }
            })
        })
    };
    harness.compare(Comparison {
        kernels: &[
            ("group sums, `group().reduce`", &collective),
            ("group sums, nd-range tree", &|queue, out| reduction::nd_range(queue, &input, out)),
            ("group sums, hierarchical tree", &|queue, out| {
                reduction::hierarchical(queue, &input, out)
            }),
        ],
        output: groups,
        baseline: &Rayon::new(groups, |out| {
            let sum = |(out, values): (&mut f32, &[f32])| *out = values.iter().sum();
            out.par_iter_mut().zip(values.par_chunks(GROUP)).for_each(sum);
        }),
        target: TARGET,
        tolerance: 0.0,
    })
}

pub(crate) fn softmax(harness: &Harness) -> Result<()> {
    let extent @ [rows, columns] = harness.size([2048, 1024], [3, 300]);
    let values = noise_vector::<f32>(0, rows * columns);
    let input = Buffer::from_slice(&values).reshape(extent)?;
    harness.compare(Comparison {
        kernels: &[("softmax, `group().reduce`", &|queue, out| {
            queue.submit(|h| {
                let (input, out) = (h.read(&input), h.write(out));
                h.parallel_for(NdRange::new(rows * GROUP, GROUP), move |it| {
                    let own = (it.local_id()..columns).step_by(GROUP);
                    let ids = own.map(|column| [it.group_id(), column]);
                    let largest = ids.clone().map(|id| input[id]).fold(f32::MIN, f32::max);
                    let largest = it.group().reduce(largest, f32::max);
                    let weight = |id| (input[id] - largest).exp();
                    let sum = it.group().reduce(ids.clone().map(weight).sum::<f32>(), |a, b| a + b);
                    ids.for_each(|id| out.set(id, weight(id) / sum));
                })
            })
        })],
        output: extent,
        baseline: &Rayon::new(rows * columns, |out| {
            out.par_chunks_mut(columns).zip(values.par_chunks(columns)).for_each(|(out, row)| {
                let largest = row.iter().copied().fold(f32::MIN, f32::max);
                out.iter_mut().zip(row).for_each(|(out, value)| *out = (value - largest).exp());
                let sum: f32 = out.iter().sum();
                out.iter_mut().for_each(|weight| *weight /= sum);
            });
        }),
        target: TARGET,
        // The two sides add in different orders.
        tolerance: 1e-6,
    })
}
