//! The radix sort.

use rayon::prelude::*;
use sycl::algorithms::{self, RadixKey};
use sycl_benches::Result;
use sycl_benches::algorithms::{Problem, Runner, fraction, random};

/// Beyond this, one thread is far behind.
pub(super) const MAX_SERIAL: usize = 1 << 21;

fn sort<K: RadixKey + Ord>(keys: &Vec<K>, vendor: &'static str, run: Runner<'_>) -> Result<()> {
    let mut problem =
        Problem::new(|queue, data| algorithms::sort(queue, data.input::<K>(0), data.output(0)))
            .input(keys)
            .output::<K>(keys.len())
            .peer("par_sort_unstable", |out| {
                let mut sorted = out.get::<K>(0);
                keys.par_iter().copied().collect_into_vec(&mut sorted);
                sorted.par_sort_unstable();
            });
    if keys.len() <= MAX_SERIAL {
        problem = problem.peer("sort_unstable", |out| {
            out.get(0).copy_from_slice(keys);
            out.get::<K>(0).sort_unstable();
        });
    }
    // SAFETY: it reads and writes one array of that length and type.
    run(unsafe { problem.vendor(vendor, &[keys.len()]) })
}

pub(super) fn integers(size: &[usize], run: Runner<'_>) -> Result<()> {
    sort(&random(size[0], 6, |bits| bits), "sort_integers", run)
}

pub(super) fn long_integers(size: &[usize], run: Runner<'_>) -> Result<()> {
    let halves = random(size[0], 9, u64::from).into_par_iter().zip(random(size[0], 10, u64::from));
    sort(&halves.map(|(high, low)| high << 32 | low).collect(), "sort_long_integers", run)
}

pub(super) fn sorted(size: &[usize], run: Runner<'_>) -> Result<()> {
    let mut keys = random(size[0], 11, |bits| bits);
    keys.par_sort_unstable();
    sort(&keys, "sort_integers", run)
}

pub(super) fn few_distinct(size: &[usize], run: Runner<'_>) -> Result<()> {
    let values = random(16, 12, |bits| bits);
    sort(&random(size[0], 13, |bits| values[bits as usize % 16]), "sort_integers", run)
}

pub(super) fn floats(size: &[usize], run: Runner<'_>) -> Result<()> {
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

/// Each key above its place, in order. No two are equal, so the sort need not be stable.
fn sorted_with_places(keys: &[u32]) -> Vec<u64> {
    let pack = |(place, &key): (usize, &u32)| u64::from(key) << 32 | place as u64;
    let mut both: Vec<_> = keys.par_iter().enumerate().map(pack).collect();
    both.par_sort_unstable();
    both
}

pub(super) fn pairs(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (keys, values) = (random(size[0], 8, |bits| bits), Vec::from_iter(0..size[0] as u32));
    let problem = Problem::new(|queue, data| {
        let input = (data.input::<u32>(0), data.input::<u32>(1));
        algorithms::sort_pairs(queue, input, (data.output(0), data.output(1)))
    })
    .input(&keys)
    .input(&values)
    .output::<u32>(keys.len())
    .output::<u32>(keys.len())
    .peer("par_sort_unstable", |out| {
        let pairs = sorted_with_places(&keys)
            .into_par_iter()
            .map(|both| ((both >> 32) as u32, both as u32));
        pairs.unzip_into_vecs(&mut out.get(0), &mut out.get(1));
    });
    // SAFETY: it reads and writes two arrays of that length.
    run(unsafe { problem.vendor("sort_pairs", size) })
}

pub(super) fn places(size: &[usize], run: Runner<'_>) -> Result<()> {
    let keys = random(size[0], 14, |bits| bits);
    let problem = Problem::new(|queue, data| {
        algorithms::argsort(queue, data.input::<u32>(0), data.output(0))
    })
    .input(&keys)
    .output::<usize>(keys.len())
    .peer("par_sort_unstable", |out| {
        let places = sorted_with_places(&keys).into_par_iter().map(|both| both as u32 as usize);
        places.collect_into_vec(&mut out.get(0));
    });
    // SAFETY: it reads an array of that length, and writes one of 64-bit places.
    run(unsafe { problem.vendor("argsort", size) })
}
