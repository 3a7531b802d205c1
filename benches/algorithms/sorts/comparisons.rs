//! The merge sort, `merge` and `top_k`.

use std::cmp::Ordering;

use rayon::prelude::*;
use sycl::{PodElement, algorithms};
use sycl_benches::Result;
use sycl_benches::algorithms::{Problem, Runner, fraction, random};

use super::radix::MAX_SERIAL;

fn sort_by<T: PodElement>(
    items: &Vec<T>,
    compare: impl Fn(&T, &T) -> Ordering + Copy + Send + Sync + 'static,
    vendor: &'static str,
    run: Runner<'_>,
) -> Result<()> {
    let mut problem = Problem::new(|queue, data| {
        algorithms::sort_by(queue, data.input(0), data.output(0), compare)
    })
    .input(items)
    .output::<T>(items.len())
    .peer("par_sort_by", |out| {
        let mut sorted = out.get::<T>(0);
        items.par_iter().copied().collect_into_vec(&mut sorted);
        sorted.par_sort_by(compare);
    });
    if items.len() <= MAX_SERIAL {
        problem = problem.peer("sort_by", |out| {
            out.get(0).copy_from_slice(items);
            out.get(0).sort_by(compare);
        });
    }
    // SAFETY: it reads and writes one array of that length and type.
    run(unsafe { problem.vendor(vendor, &[items.len()]) })
}

pub(super) fn integers(size: &[usize], run: Runner<'_>) -> Result<()> {
    sort_by(&random(size[0], 15, |bits| bits), u32::cmp, "merge_sort_integers", run)
}

pub(super) fn records(size: &[usize], run: Runner<'_>) -> Result<()> {
    let records = random(size[0], 16, |bits| [bits >> 8, bits, !bits, 7]);
    sort_by(&records, |a, b| a[0].cmp(&b[0]), "merge_sort_records", run)
}

/// Halves the merge until its parts are `short`, and runs those without branches.
fn merge_in_parts(a: &[u32], b: &[u32], output: &mut [u32], short: usize) {
    let (a, b) = if a.len() < b.len() { (b, a) } else { (a, b) };
    if output.len() > short {
        let (a, rest_of_a) = a.split_at(a.len() / 2);
        let (b, rest_of_b) = b.split_at(b.partition_point(|&key| key < rest_of_a[0]));
        let (output, rest) = output.split_at_mut(a.len() + b.len());
        rayon::join(
            || merge_in_parts(a, b, output, short),
            || merge_in_parts(rest_of_a, rest_of_b, rest, short),
        );
        return;
    }
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        output[i + j] = a[i].min(b[j]);
        (i, j) = (i + usize::from(a[i] <= b[j]), j + usize::from(a[i] > b[j]));
    }
    output[i + j..].copy_from_slice(if i < a.len() { &a[i..] } else { &b[j..] });
}

pub(super) fn merge(size: &[usize], run: Runner<'_>) -> Result<()> {
    let [a, b] = [17, 18].map(|seed| {
        let mut keys = random(size[0] / 2, seed, |bits| bits);
        keys.par_sort_unstable();
        keys
    });
    let problem = Problem::new(|queue, data| {
        algorithms::merge(queue, data.input::<u32>(0), data.input(1), data.output(0))
    })
    .input(&a)
    .input(&b)
    .output::<u32>(2 * a.len())
    .peer("rayon::join", |out| merge_in_parts(&a, &b, &mut out.get(0), 1 << 15))
    .peer("loop", |out| merge_in_parts(&a, &b, &mut out.get(0), usize::MAX));
    // SAFETY: it reads two arrays of that length, and writes one of twice that.
    run(unsafe { problem.vendor("merge_integers", &[a.len()]) })
}

/// The `k` greatest, in any order. It keeps those that beat the last of the best so far.
fn select(keys: &[f32], k: usize) -> Vec<f32> {
    let (mut kept, rest) = (keys[..k.min(keys.len())].to_vec(), &keys[k.min(keys.len())..]);
    let cut = |kept: &mut Vec<f32>| {
        let last = k.min(kept.len()) - 1;
        let last = *kept.select_nth_unstable_by(last, |a, b| b.total_cmp(a)).1;
        kept.truncate(k);
        last
    };
    let mut last = cut(&mut kept);
    for &key in rest {
        if key.total_cmp(&last).is_gt() {
            kept.push(key);
            if kept.len() == 2 * k {
                last = cut(&mut kept);
            }
        }
    }
    cut(&mut kept);
    kept
}

pub(super) fn top_k<const K: usize>(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (keys, k) = (random(size[0], 19, fraction), K.min(size[0]));
    let problem =
        Problem::new(|queue, data| algorithms::top_k(queue, data.input::<f32>(0), data.output(0)))
            .input(&keys)
            .output::<f32>(k)
            .peer("par_chunks", |out| {
                let parts = keys.par_chunks(keys.len().div_ceil(rayon::current_num_threads()));
                *out.get(0) =
                    select(&parts.flat_map_iter(|part| select(part, k)).collect::<Vec<_>>(), k);
                out.get::<f32>(0).par_sort_unstable_by(|a, b| b.total_cmp(a));
            })
            .peer("loop", |out| {
                *out.get(0) = select(&keys, k);
                out.get::<f32>(0).sort_unstable_by(|a, b| b.total_cmp(a));
            });
    // SAFETY: it reads an array of the first length, and writes one of the second.
    run(unsafe { problem.vendor("top_k", &[keys.len(), k]) })
}
