//! The sorts.

use rayon::prelude::*;
use sycl::algorithms;
use sycl_benches::Result;
use sycl_benches::algorithms::{Case, Family, Problem, Runner, Work, fraction, random};

pub(crate) const FAMILY: Family = Family {
    name: "sorts",
    cuda: include_str!("../cuda/algorithms/sorts.cu"),
    cases: &[
        Case::new("sort, u32", Work::Keys, integers),
        Case::new("sort, f32", Work::Keys, floats),
        Case::new("sort, u32 pairs", Work::Keys, pairs),
    ],
};

fn integers(size: &[usize], run: Runner<'_>) -> Result<()> {
    let keys = random(size[0], 6, |bits| bits);
    let problem =
        Problem::new(|queue, data| algorithms::sort(queue, data.input::<u32>(0), data.output(0)))
            .input(&keys)
            .output::<u32>(keys.len())
            .peer("par_sort_unstable", |out| {
                let mut sorted = out.get::<u32>(0);
                keys.par_iter().copied().collect_into_vec(&mut sorted);
                sorted.par_sort_unstable();
            });
    // SAFETY: it reads and writes one array of that length.
    run(unsafe { problem.vendor("sort_integers", size) })
}

fn floats(size: &[usize], run: Runner<'_>) -> Result<()> {
    let keys = random(size[0], 7, fraction);
    let problem =
        Problem::new(|queue, data| algorithms::sort(queue, data.input::<f32>(0), data.output(0)))
            .input(&keys)
            .output::<f32>(keys.len())
            .peer("par_sort_unstable_by", |out| {
                let mut sorted = out.get::<f32>(0);
                keys.par_iter().copied().collect_into_vec(&mut sorted);
                sorted.par_sort_unstable_by(f32::total_cmp);
            });
    // SAFETY: it reads and writes one array of that length.
    run(unsafe { problem.vendor("sort_floats", size) })
}

fn pairs(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (keys, values) = (random(size[0], 8, |bits| bits), Vec::from_iter(0..size[0] as u32));
    let problem = Problem::new(|queue, data| {
        let input = (data.input::<u32>(0), data.input::<u32>(1));
        algorithms::sort_pairs(queue, input, (data.output(0), data.output(1)))
    })
    .input(&keys)
    .input(&values)
    .output::<u32>(keys.len())
    .output::<u32>(keys.len())
    .peer("par_sort_by_key", |out| {
        let mut pairs: Vec<(u32, u32)> =
            keys.par_iter().copied().zip(values.par_iter().copied()).collect();
        pairs.par_sort_by_key(|&(key, _)| key);
        pairs.into_par_iter().unzip_into_vecs(&mut out.get(0), &mut out.get(1));
    });
    // SAFETY: it reads and writes two arrays of that length.
    run(unsafe { problem.vendor("sort_pairs", size) })
}
