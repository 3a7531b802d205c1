//! The algorithms that have neither keys nor segments.

use rayon::prelude::*;
use sycl::algorithms;
use sycl_benches::Result;
use sycl_benches::algorithms::{Problem, Runner, random};

use super::pieces::{self, Appender, piece_of, split};

pub(super) fn map(size: &[usize], run: Runner<'_>) -> Result<()> {
    let affine = |x: u32| x.wrapping_mul(3).wrapping_add(1);
    let (input, piece) = (random(size[0], 1, |bits| bits), piece_of(size[0]));
    let each =
        |from: &[u32], to: &mut [u32]| to.iter_mut().zip(from).for_each(|(y, &x)| *y = affine(x));
    let problem =
        Problem::new(|queue, data| algorithms::map(queue, data.input(0), data.output(0), affine))
            .input(&input)
            .output::<u32>(input.len())
            .peer("rayon", |out| {
                input
                    .par_chunks(piece)
                    .zip(out.get(0).par_chunks_mut(piece))
                    .for_each(|(from, to)| each(from, to))
            })
            .peer("a loop", |out| each(&input, &mut out.get(0)));
    // SAFETY: it reads and writes one array of that length.
    run(unsafe { problem.vendor("map", size) })
}

pub(super) fn reduce(size: &[usize], run: Runner<'_>) -> Result<()> {
    // Small whole numbers around zero, so that the sum is exact in any order.
    let input = random(size[0], 2, |bits| (bits % 15) as f32 - 7.0);
    // Many totals, since LLVM does not reorder a sum of floats.
    let sum = |values: &[f32]| {
        let (mut totals, (chunks, rest)) = ([0.0; 32], values.as_chunks::<32>());
        chunks
            .iter()
            .for_each(|chunk| totals.iter_mut().zip(chunk).for_each(|(total, x)| *total += x));
        totals.iter().chain(rest).sum::<f32>()
    };
    let problem = Problem::new(|queue, data| {
        algorithms::reduce(queue, data.input(0), data.output(0), 0.0f32, |a, b| a + b)
    })
    .input(&input)
    .output::<f32>(1)
    .peer("rayon", |out| {
        out.get(0)[0] = input.par_chunks(piece_of(input.len())).map(sum).sum::<f32>()
    })
    .peer("a loop", |out| out.get(0)[0] = sum(&input));
    // SAFETY: it reads an array of that length, and writes one element.
    run(unsafe { problem.vendor("reduce", size) })
}

pub(super) fn scan<const INCLUSIVE: bool>(size: &[usize], run: Runner<'_>) -> Result<()> {
    let input = random(size[0], 3, |bits| bits);
    let problem = Problem::new(|queue, data| {
        let scan = if INCLUSIVE { algorithms::inclusive_scan } else { algorithms::exclusive_scan };
        scan(queue, data.input(0), data.output(0), 0, u32::wrapping_add)
    })
    .input(&input)
    .output::<u32>(input.len())
    .peer("rayon", |out| pieces::scan_in_two_passes::<INCLUSIVE>(&input, &mut out.get(0)))
    .peer("a loop", |out| pieces::scan::<INCLUSIVE>(&input, &mut out.get(0), 0));
    // SAFETY: it reads and writes one array of that length.
    run(unsafe {
        problem.vendor(if INCLUSIVE { "inclusive_scan" } else { "exclusive_scan" }, size)
    })
}

fn is_even(x: u32) -> bool {
    x.is_multiple_of(2)
}

fn count_even(values: &[u32]) -> usize {
    values.iter().map(|&x| u32::from(is_even(x))).sum::<u32>() as usize
}

pub(super) fn filter(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (input, piece) = (random(size[0], 4, |bits| bits), piece_of(size[0]));
    let keep_even = |values: &[u32], kept: &mut [u32]| {
        let mut kept = Appender::new(kept);
        values.iter().for_each(|&x| kept.push_if(x, is_even(x)));
        kept.len
    };
    let problem = Problem::new(|queue, data| {
        algorithms::filter(queue, data.input(0), data.output(0), data.output(1), is_even)
    })
    .input(&input)
    .output::<u32>(input.len())
    .output::<usize>(1)
    .peer("rayon", |out| {
        let (mut kept, counts) =
            (out.get(0), Vec::from_par_iter(input.par_chunks(piece).map(count_even)));
        let pieces = input.par_chunks(piece).zip(split(&mut kept, counts));
        let count = pieces.map(|(values, kept)| keep_even(values, kept)).sum();
        kept.truncate(count);
        out.get(1)[0] = count;
    })
    .peer("a loop", |out| out.get(1)[0] = keep_even(&input, &mut out.get(0)));
    // SAFETY: it writes at most all the elements, and a count.
    run(unsafe { problem.vendor("filter", size) })
}

pub(super) fn partition(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (input, piece) = (random(size[0], 6, |bits| bits), piece_of(size[0]));
    let separate = |values: &[u32], even: &mut [u32], odd: &mut [u32]| {
        let (mut even, mut odd) = (Appender::new(even), Appender::new(odd));
        for &x in values {
            even.push_if(x, is_even(x));
            odd.push_if(x, !is_even(x));
        }
    };
    let problem = Problem::new(|queue, data| {
        algorithms::partition(queue, data.input(0), data.output(0), data.output(1), is_even)
    })
    .input(&input)
    .output::<u32>(input.len())
    .output::<usize>(1)
    .peer("rayon", |out| {
        let (mut all, counts) =
            (out.get(0), Vec::from_par_iter(input.par_chunks(piece).map(count_even)));
        let others = input.chunks(piece).zip(&counts).map(|(values, even)| values.len() - even);
        let (even, odd) = all.split_at_mut(counts.iter().sum());
        out.get(1)[0] = even.len();
        (input.par_chunks(piece), split(even, counts.clone()), split(odd, others))
            .into_par_iter()
            .for_each(|(values, even, odd)| separate(values, even, odd));
    })
    .peer("a loop", |out| {
        let mut all = out.get(0);
        let (even, odd) = all.split_at_mut(count_even(&input));
        out.get(1)[0] = even.len();
        separate(&input, even, odd);
    });
    // SAFETY: it writes all the elements, and a count.
    run(unsafe { problem.vendor("partition", size) })
}

pub(super) fn histogram(size: &[usize], run: Runner<'_>) -> Result<()> {
    let input = random(size[0], 5, |bits| bits as u8);
    let add = |a: [u32; 256], b: [u32; 256]| std::array::from_fn(|bin| a[bin] + b[bin]);
    // Four tables, so that equal bytes do not wait for each other's stores.
    let count = |bytes: &[u8]| {
        let (mut tables, (chunks, rest)) = ([[0u32; 256]; 4], bytes.as_chunks::<4>());
        let mut count = |bytes: &[u8]| {
            tables.iter_mut().zip(bytes).for_each(|(table, &byte)| table[usize::from(byte)] += 1)
        };
        chunks.iter().for_each(|chunk| count(chunk));
        count(rest);
        tables.into_iter().fold([0; 256], add)
    };
    let problem = Problem::new(|queue, data| {
        algorithms::histogram(queue, data.input::<u8>(0), data.output(0), usize::from)
    })
    .input(&input)
    .output::<u32>(256)
    .peer("rayon", |out| {
        let counts = input.par_chunks(piece_of(input.len())).map(count).reduce(|| [0; 256], add);
        out.get(0).copy_from_slice(&counts);
    })
    .peer("a loop", |out| out.get(0).copy_from_slice(&count(&input)));
    // SAFETY: it reads an array of that length, and writes a count for each byte.
    run(unsafe { problem.vendor("histogram", size) })
}
