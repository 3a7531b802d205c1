//! The data and the peer of [`reduction`](crate::kernels::reduction).

use sycl_benches::Result;
use sycl_benches::numbers::noise;

use crate::contest::{Contest, Outcome};
use crate::kernels::reduction::{GROUP, hierarchical, nd_range};
use crate::peer::{PeerKernel, Shape};
use crate::workload::{Form, Input, Targets, Work, Workload};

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
