//! The algorithms that go over their input once.

use rayon::prelude::*;
use sycl::algorithms;
use sycl_benches::Result;
use sycl_benches::algorithms::{Case, Family, Problem, Runner, Work, random};

pub(crate) const FAMILY: Family = Family {
    name: "scans",
    cuda: include_str!("../cuda/algorithms/scans.cu"),
    cases: &[
        Case::new("map, u32", Work::Bytes(8), map),
        Case::new("reduce, f32", Work::Bytes(4), reduce),
        Case::new("inclusive scan, u32", Work::Bytes(8), scan::<true>),
        Case::new("exclusive scan, u32", Work::Bytes(8), scan::<false>),
        Case::new("filter, half of u32", Work::Bytes(6), filter),
        Case::new("histogram, u8", Work::Bytes(1), histogram),
    ],
};

fn map(size: &[usize], run: Runner<'_>) -> Result<()> {
    let affine = |x: u32| x.wrapping_mul(3).wrapping_add(1);
    let input = random(size[0], 1, |bits| bits);
    let problem =
        Problem::new(|queue, data| algorithms::map(queue, data.input(0), data.output(0), affine))
            .input(&input)
            .output::<u32>(input.len())
            .peer("rayon", |out| {
                input.par_iter().map(|&x| affine(x)).collect_into_vec(&mut out.get(0))
            });
    // SAFETY: it reads and writes one array of that length.
    run(unsafe { problem.vendor("map", size) })
}

fn reduce(size: &[usize], run: Runner<'_>) -> Result<()> {
    // Small whole numbers around zero, so that the sum is exact in any order.
    let input = random(size[0], 2, |bits| (bits % 15) as f32 - 7.0);
    let problem = Problem::new(|queue, data| {
        algorithms::reduce(queue, data.input(0), data.output(0), 0.0f32, |a, b| a + b)
    })
    .input(&input)
    .output::<f32>(1)
    .peer("rayon", |out| out.get(0)[0] = input.par_iter().sum::<f32>());
    // SAFETY: it reads an array of that length, and writes one element.
    run(unsafe { problem.vendor("reduce", size) })
}

fn scan<const INCLUSIVE: bool>(size: &[usize], run: Runner<'_>) -> Result<()> {
    let input = random(size[0], 3, |bits| bits);
    let problem = Problem::new(|queue, data| {
        let scan = if INCLUSIVE { algorithms::inclusive_scan } else { algorithms::exclusive_scan };
        scan(queue, data.input(0), data.output(0), 0, u32::wrapping_add)
    })
    .input(&input)
    .output::<u32>(input.len())
    .peer("a loop", |out| {
        out.get(0).iter_mut().zip(&input).fold(0u32, |before, (sum, &x)| {
            *sum = if INCLUSIVE { before.wrapping_add(x) } else { before };
            before.wrapping_add(x)
        });
    });
    // SAFETY: it reads and writes one array of that length.
    run(unsafe {
        problem.vendor(if INCLUSIVE { "inclusive_scan" } else { "exclusive_scan" }, size)
    })
}

fn filter(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (input, is_even) = (random(size[0], 4, |bits| bits), |x: u32| x.is_multiple_of(2));
    let problem = Problem::new(|queue, data| {
        algorithms::filter(queue, data.input(0), data.output(0), data.output(1), is_even)
    })
    .input(&input)
    .output::<u32>(input.len())
    .output::<usize>(1)
    .peer("rayon", |out| {
        let mut kept = out.get::<u32>(0);
        kept.clear();
        kept.par_extend(input.par_iter().copied().filter(|&x| is_even(x)));
        out.get(1)[0] = kept.len();
    });
    // SAFETY: it writes at most all the elements, and a count.
    run(unsafe { problem.vendor("filter", size) })
}

fn histogram(size: &[usize], run: Runner<'_>) -> Result<()> {
    let input = random(size[0], 5, |bits| bits as u8);
    let problem = Problem::new(|queue, data| {
        algorithms::histogram(queue, data.input::<u8>(0), data.output(0), usize::from)
    })
    .input(&input)
    .output::<u32>(256)
    .peer("a loop", |out| {
        let mut counts = [0u32; 256];
        input.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        out.get(0).copy_from_slice(&counts);
    });
    // SAFETY: it reads an array of that length, and writes a count for each byte.
    run(unsafe { problem.vendor("histogram", size) })
}
