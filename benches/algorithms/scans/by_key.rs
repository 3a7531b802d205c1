//! The algorithms on groups of equal keys. The host's peers cut their pieces between two groups. They branch on the
//! end of a group only where groups are long.

use std::ops::Range;

use rayon::prelude::*;
use sycl::algorithms;
use sycl_benches::Result;
use sycl_benches::algorithms::{Problem, Runner, random};

use super::pieces::{self, Appender, piece_of, split};

/// From this mean length of a group, a branch on its end is predicted well enough.
const LONG: u32 = 100;

/// Rising keys, of which about every `mean`-th is new.
fn keys(len: usize, mean: u32) -> Vec<u32> {
    let (steps, mut keys) =
        (random(len, 7, |bits| u32::from(bits.is_multiple_of(mean))), vec![0; len]);
    pieces::scan_in_two_passes::<true>(&steps, &mut keys);
    keys
}

fn whole_groups(keys: &[u32]) -> Vec<Range<usize>> {
    let next_head = |at: usize| (at..keys.len()).find(|&at| at == 0 || keys[at - 1] != keys[at]);
    let starts = (0..keys.len()).step_by(piece_of(keys.len())).filter_map(next_head);
    let edges: Vec<_> = starts.chain([keys.len()]).collect();
    edges.windows(2).map(|pair| pair[0]..pair[1]).filter(|piece| !piece.is_empty()).collect()
}

fn count_groups(keys: &[u32], pieces: &[Range<usize>]) -> Vec<usize> {
    let count =
        |keys: &[u32]| keys.iter().zip(&keys[1..]).map(|(a, b)| u32::from(a != b)).sum::<u32>();
    pieces.par_iter().map(|piece| 1 + count(&keys[piece.clone()]) as usize).collect()
}

pub(super) fn unique(size: &[usize], run: Runner<'_>) -> Result<()> {
    let keys = keys(size[0], 4);
    let dedup = |keys: &[u32], firsts: &mut [u32]| {
        let mut firsts = Appender::new(firsts);
        firsts.push_if(keys[0], true);
        keys.iter().zip(&keys[1..]).for_each(|(&last, &key)| firsts.push_if(key, last != key));
        firsts.len
    };
    let problem = Problem::new(|queue, data| {
        algorithms::unique::<u32>(queue, data.input(0), data.output(0), data.output(1))
    })
    .input(&keys)
    .output::<u32>(keys.len())
    .output::<usize>(1)
    .peer("rayon", |out| {
        let (pieces, mut firsts) = (whole_groups(&keys), out.get(0));
        let parts = split(&mut firsts, count_groups(&keys, &pieces));
        let count = pieces
            .into_par_iter()
            .zip(parts)
            .map(|(piece, firsts)| dedup(&keys[piece], firsts))
            .sum();
        firsts.truncate(count);
        out.get(1)[0] = count;
    })
    .peer("a loop", |out| out.get(1)[0] = dedup(&keys, &mut out.get(0)));
    // SAFETY: it writes at most all the elements, and a count.
    run(unsafe { problem.vendor("unique", size) })
}

fn reduce_piece<const MEAN: u32>(
    keys: &[u32],
    values: &[u32],
    firsts: &mut [u32],
    sums: &mut [u32],
) -> usize {
    let (mut firsts, mut sums, mut last, mut sum) =
        (Appender::new(firsts), Appender::new(sums), keys[0], 0u32);
    for (&key, &value) in keys.iter().zip(values) {
        if MEAN < LONG || key != last {
            firsts.push_if(last, key != last);
            sums.push_if(sum, key != last);
        }
        (sum, last) = (if key == last { sum } else { 0 }.wrapping_add(value), key);
    }
    firsts.push_if(last, true);
    sums.push_if(sum, true);
    sums.len
}

pub(super) fn reduce<const MEAN: u32>(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (keys, values) = (keys(size[0], MEAN), random(size[0], 8, |bits| bits));
    let problem = Problem::new(|queue, data| {
        let (keys, values) = (data.input::<u32>(0), data.input(1));
        algorithms::reduce_by_key(
            queue,
            keys,
            values,
            data.output(0),
            data.output(1),
            data.output(2),
            u32::wrapping_add,
        )
    })
    .input(&keys)
    .input(&values)
    .output::<u32>(keys.len())
    .output::<u32>(keys.len())
    .output::<usize>(1)
    .peer("rayon", |out| {
        let (pieces, mut firsts, mut sums) = (whole_groups(&keys), out.get(0), out.get(1));
        let counts = count_groups(&keys, &pieces);
        let count = (pieces, split(&mut firsts, counts.clone()), split(&mut sums, counts))
            .into_par_iter()
            .map(|(piece, firsts, sums)| {
                reduce_piece::<MEAN>(&keys[piece.clone()], &values[piece], firsts, sums)
            })
            .sum();
        firsts.truncate(count);
        sums.truncate(count);
        out.get(2)[0] = count;
    })
    .peer("a loop", |out| {
        out.get(2)[0] = reduce_piece::<MEAN>(&keys, &values, &mut out.get(0), &mut out.get(1))
    });
    // SAFETY: it writes at most all the keys and values, and a count.
    run(unsafe { problem.vendor("reduce_by_key", size) })
}

pub(super) fn scan<const INCLUSIVE: bool, const MEAN: u32>(
    size: &[usize],
    run: Runner<'_>,
) -> Result<()> {
    let (keys, values) = (keys(size[0], MEAN), random(size[0], 9, |bits| bits));
    let scan = |keys: &[u32], values: &[u32], sums: &mut [u32]| {
        let (mut last, mut total) = (keys[0], 0u32);
        for ((&key, &value), sum) in keys.iter().zip(values).zip(sums) {
            let before = std::hint::select_unpredictable(key == last, total, 0);
            (last, total) = (key, before.wrapping_add(value));
            *sum = if INCLUSIVE { total } else { before };
        }
    };
    let problem = Problem::new(|queue, data| {
        let scan = if INCLUSIVE {
            algorithms::inclusive_scan_by_key
        } else {
            algorithms::exclusive_scan_by_key
        };
        scan(queue, data.input::<u32>(0), data.input(1), data.output(0), 0, u32::wrapping_add)
    })
    .input(&keys)
    .input(&values)
    .output::<u32>(keys.len())
    .peer("rayon", |out| {
        let (pieces, mut sums) = (whole_groups(&keys), out.get(0));
        let parts = split(&mut sums, pieces.iter().map(Range::len));
        pieces
            .into_par_iter()
            .zip(parts)
            .for_each(|(piece, sums)| scan(&keys[piece.clone()], &values[piece], sums));
    })
    .peer("a loop", |out| scan(&keys, &values, &mut out.get(0)));
    // SAFETY: it reads two arrays of that length, and writes one.
    run(unsafe {
        problem
            .vendor(if INCLUSIVE { "inclusive_scan_by_key" } else { "exclusive_scan_by_key" }, size)
    })
}
