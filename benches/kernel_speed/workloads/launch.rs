//! Launch overhead: an almost empty kernel, so that `submit` is timed against a bare `cuLaunchKernel`.

use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::noise;

use crate::cuda::{BaselineKernel, Shape};
use crate::harness::{Harness, Outcome};
use crate::workload::{Form, Input, Targets, Work, Workload};

const ITEMS: usize = 256;

fn increment(queue: &Queue, input: &Buffer<f32>, out: &Buffer<f32>) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, out) = (h.read(input), h.write(out));
        h.parallel_for(out.len(), move |i| out.set(i, input[i] + 1.0))
    })
}

pub(super) fn run(harness: &Harness) -> Result<Outcome> {
    let input = Input::vector(ITEMS, |i| noise::<f32>(0, i));
    Ok(harness.run(Workload {
        work: Work::Launch,
        targets: Targets::LAUNCH,
        inputs: &[&input],
        output: ITEMS,
        expected: input.values.iter().map(|value| value + 1.0).collect(),
        kernels: &[(Form::Plain, &|queue, out| increment(queue, &input.buffer, out))],
        baseline: BaselineKernel {
            source: include_str!("../../cuda/launch.cu"),
            name: "increment",
            sizes: vec![ITEMS],
            shapes: vec![Shape { blocks: [1, 1], threads: [1, ITEMS] }],
        },
    }))
}
