//! The five BabelStream kernels, on `f64`.

use sycl_benches::Result;
use sycl_benches::numbers::noise;
use sycl_benches::timing::Submit;

use crate::cuda::{BaselineKernel, Shape};
use crate::harness::{Harness, Outcome};
use crate::triad::{self, SCALAR};
use crate::workload::{Form, Input, Targets, Work, Workload, tabulate};

const SOURCE: &str = include_str!("../../cuda/stream.cu");
const BLOCK_SIZES: [usize; 4] = [128, 256, 512, 1024];
/// As in the baseline's source.
const MAX_DOT_BLOCKS: usize = 8192;

pub(super) fn copy(harness: &Harness) -> Result<Outcome> {
    let a = input(harness, 0);
    elementwise(harness, "copy", &[&a], &|i| a.values[i], &|queue, out| {
        queue.submit(|h| {
            let (a, out) = (h.read(&a.buffer), h.write(out));
            h.parallel_for(out.len(), move |i| out.set(i, a[i]))
        })
    })
}

pub(super) fn mul(harness: &Harness) -> Result<Outcome> {
    let a = input(harness, 0);
    elementwise(harness, "mul", &[&a], &|i| SCALAR * a.values[i], &|queue, out| {
        queue.submit(|h| {
            let (a, out) = (h.read(&a.buffer), h.write(out));
            h.parallel_for(out.len(), move |i| out.set(i, SCALAR * a[i]))
        })
    })
}

pub(super) fn add(harness: &Harness) -> Result<Outcome> {
    let (a, b) = (input(harness, 0), input(harness, 1));
    elementwise(harness, "add", &[&a, &b], &|i| a.values[i] + b.values[i], &|queue, out| {
        queue.submit(|h| {
            let (a, b, out) = (h.read(&a.buffer), h.read(&b.buffer), h.write(out));
            h.parallel_for(out.len(), move |i| out.set(i, a[i] + b[i]))
        })
    })
}

pub(super) fn triad(harness: &Harness) -> Result<Outcome> {
    let (a, b) = (input(harness, 0), input(harness, 1));
    let expected = |i: usize| SCALAR.mul_add(b.values[i], a.values[i]);
    elementwise(harness, "triad", &[&a, &b], &expected, &|queue, out| {
        triad::submit(queue, &a.buffer, &b.buffer, out)
    })
}

pub(super) fn dot(harness: &Harness) -> Result<Outcome> {
    let (a, b) = (input(harness, 0), input(harness, 1));
    let n = a.values.len();
    let submit: Submit<'_, f64, usize> = &|queue, total| {
        queue.submit(|h| {
            let (a, b) = (h.read(&a.buffer), h.read(&b.buffer));
            h.parallel_reduce(n, total, 0.0, move |i| a[i] * b[i], |x, y| x + y)
        })
    };
    let multiprocessors =
        harness.baseline.as_ref().map_or(1, |baseline| baseline.context.multiprocessors);
    let shapes = |threads| {
        [1024, 2048, 4096].map(|threads_per_multiprocessor| Shape {
            blocks: [1, MAX_DOT_BLOCKS.min(multiprocessors * threads_per_multiprocessor / threads)],
            threads: [1, threads],
        })
    };
    let shapes = BLOCK_SIZES.into_iter().flat_map(shapes).collect();
    Ok(harness.run(Workload {
        work: Work::Bytes(2 * n * size_of::<f64>()),
        targets: Targets::STREAM,
        inputs: &[&a, &b],
        output: 1,
        expected: vec![a.values.iter().zip(&b.values).map(|(a, b)| a * b).sum()],
        kernels: &[(Form::Plain, submit)],
        baseline: BaselineKernel { source: SOURCE, name: "dot", sizes: vec![n], shapes },
    }))
}

fn input(harness: &Harness, seed: usize) -> Input<f64> {
    Input::vector(harness.size(1 << 25, 10_007), |i| noise(seed, i))
}

fn elementwise(
    harness: &Harness,
    name: &'static str,
    inputs: &[&Input<f64>],
    expected: &(dyn Fn(usize) -> f64 + Sync),
    submit: Submit<'_, f64, usize>,
) -> Result<Outcome> {
    let n = inputs[0].values.len();
    let shapes = BLOCK_SIZES
        .map(|threads| Shape { blocks: [1, n.div_ceil(threads)], threads: [1, threads] });
    Ok(harness.run(Workload {
        work: Work::Bytes((inputs.len() + 1) * n * size_of::<f64>()),
        targets: Targets::STREAM,
        inputs,
        output: n,
        expected: tabulate(n, expected),
        kernels: &[(Form::Plain, submit)],
        baseline: BaselineKernel { source: SOURCE, name, sizes: vec![n], shapes: shapes.into() },
    }))
}
