//! The data and the baseline of [`reduction`](crate::kernels::reduction).

use sycl_benches::Result;
use sycl_benches::numbers::noise;

use crate::cuda::{BaselineKernel, Shape};
use crate::harness::{Harness, Outcome};
use crate::kernels::reduction::{GROUP, hierarchical, nd_range};
use crate::workload::{Form, Input, Targets, Work, Workload};

pub(super) fn run(harness: &Harness) -> Result<Outcome> {
    let groups = harness.size(1 << 17, 5);
    let input = Input::vector(groups * GROUP, |i| noise::<f32>(0, i));
    Ok(harness.run(Workload {
        work: Work::Bytes(groups * (GROUP + 1) * size_of::<f32>()),
        targets: Targets::default(),
        inputs: &[&input],
        output: groups,
        expected: input.values.chunks(GROUP).map(|group| group.iter().sum()).collect(),
        kernels: &[
            (Form::NdRange, &|queue, sums| nd_range(queue, &input.buffer, sums)),
            (Form::Hierarchical, &|queue, sums| hierarchical(queue, &input.buffer, sums)),
        ],
        baseline: BaselineKernel {
            source: include_str!("../../cuda/reduction.cu"),
            name: "reduction",
            sizes: vec![],
            shapes: vec![Shape { blocks: [1, groups], threads: [1, GROUP] }],
        },
    }))
}
