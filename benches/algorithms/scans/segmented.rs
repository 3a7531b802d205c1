//! Reductions and scans by segments. CUB has no such scan, so that peer is its scan by key, for which offsets have
//! been expanded to keys beforehand.

use rayon::prelude::*;
use sycl::algorithms::{self, Rows};
use sycl_benches::Result;
use sycl_benches::algorithms::{Problem, Runner, random};

use super::pieces::{self, piece_of, split};

/// A segment from this length is shared among the host's threads.
const LONG: usize = 1 << 18;

/// How an input is divided.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Rows(usize),
    /// Lengths from zero to twice this.
    Offsets(u32),
    /// One segment has all the items, and one for every 256 items has none.
    Huge,
}

impl Shape {
    /// The offsets, of which the last is the input's length.
    fn offsets(self, len: usize) -> Vec<u32> {
        match self {
            Self::Rows(width) => (0..=len as u32).step_by(width).collect(),
            Self::Offsets(mean) => {
                let lengths = random(2 * len / mean as usize + 9, 10, |bits| bits % (2 * mean + 1));
                let starts =
                    lengths.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)));
                starts.take_while(|&start| start < len as u32).chain([len as u32]).collect()
            }
            Self::Huge => [vec![0; len / 512 + 1], vec![len as u32; len / 512 + 1]].concat(),
        }
    }

    /// What the vendor's function is given: the items, the segments, and the width of a row or else zero.
    fn sizes(self, offsets: &[u32]) -> [usize; 3] {
        let width = if let Self::Rows(width) = self { width } else { 0 };
        [offsets[offsets.len() - 1] as usize, offsets.len() - 1, width]
    }
}

/// The offsets of consecutive segments, for each piece of the work.
fn pieces_of(offsets: &[u32]) -> Vec<&[u32]> {
    let (count, piece) = (offsets.len() - 1, piece_of(offsets.len() - 1));
    (0..count).step_by(piece).map(|first| &offsets[first..=count.min(first + piece)]).collect()
}

fn segments<'a>(values: &'a [u32], offsets: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
    offsets.windows(2).map(|pair| &values[pair[0] as usize..pair[1] as usize])
}

pub(super) fn reduce(shape: Shape, size: &[usize], run: Runner<'_>) -> Result<()> {
    let offsets = shape.offsets(size[0]);
    let sizes @ [len, count, width] = shape.sizes(&offsets);
    let values = random(len, 11, |bits| bits);
    let sum_each = |offsets: &[u32], sums: &mut [u32], long| {
        for (sum, values) in sums.iter_mut().zip(segments(&values, offsets)) {
            *sum = if values.len() < long {
                pieces::sum(values)
            } else {
                pieces::sum_in_parallel(values)
            };
        }
    };
    let problem = Problem::new(|queue, data| {
        let (values, sums, add) = (data.input(0), data.output(0), u32::wrapping_add);
        match width {
            0 => algorithms::segmented_reduce(queue, values, data.input::<u32>(1), sums, 0, add),
            _ => algorithms::segmented_reduce(queue, values, Rows(width), sums, 0, add),
        }
    })
    .input(&values)
    .input(&offsets)
    .output::<u32>(count)
    .peer("rayon", |out| {
        let mut sums = out.get(0);
        let pieces = pieces_of(&offsets).into_par_iter().zip(sums.par_chunks_mut(piece_of(count)));
        pieces.for_each(|(offsets, sums)| sum_each(offsets, sums, LONG));
    })
    .peer("a loop", |out| sum_each(&offsets, &mut out.get(0), usize::MAX));
    // SAFETY: it reads the values that the offsets name, and writes a sum for each segment.
    run(unsafe { problem.vendor("segmented_reduce", &sizes) })
}

pub(super) fn scan<const INCLUSIVE: bool>(
    shape: Shape,
    size: &[usize],
    run: Runner<'_>,
) -> Result<()> {
    let offsets = shape.offsets(size[0]);
    let sizes @ [len, _, width] = shape.sizes(&offsets);
    let values = random(len, 12, |bits| bits);
    let mut keys = Vec::new();
    if width == 0 {
        offsets.iter().for_each(|&end| keys.resize(end as usize, end));
    }
    let scan_each = |offsets: &[u32], mut sums: &mut [u32], long| {
        for values in segments(&values, offsets) {
            let sums = sums.split_off_mut(..values.len()).expect("the segments fit");
            match values.len() < long {
                true => pieces::scan::<INCLUSIVE>(values, sums, 0),
                false => pieces::scan_in_two_passes::<INCLUSIVE>(values, sums),
            }
        }
    };
    let problem = Problem::new(|queue, data| {
        let (values, offsets, sums) = (data.input(0), data.input::<u32>(1), data.output(0));
        let add = u32::wrapping_add;
        match (width, INCLUSIVE) {
            (0, true) => algorithms::segmented_inclusive_scan(queue, values, offsets, sums, 0, add),
            (0, false) => {
                algorithms::segmented_exclusive_scan(queue, values, offsets, sums, 0, add)
            }
            (_, true) => {
                algorithms::segmented_inclusive_scan(queue, values, Rows(width), sums, 0, add)
            }
            (_, false) => {
                algorithms::segmented_exclusive_scan(queue, values, Rows(width), sums, 0, add)
            }
        }
    })
    .input(&values)
    .input(&offsets)
    .input(&keys)
    .output::<u32>(len)
    .peer("rayon", |out| {
        let (pieces, mut sums) = (pieces_of(&offsets), out.get(0));
        let parts = split(&mut sums, pieces.iter().map(|it| (it[it.len() - 1] - it[0]) as usize));
        pieces
            .into_par_iter()
            .zip(parts)
            .for_each(|(offsets, sums)| scan_each(offsets, sums, LONG));
    })
    .peer("a loop", |out| scan_each(&offsets, &mut out.get(0), usize::MAX));
    let function = if INCLUSIVE { "segmented_inclusive_scan" } else { "segmented_exclusive_scan" };
    // SAFETY: it reads the values, and keys unless it is given a width, and writes as many sums.
    run(unsafe { problem.vendor(function, &sizes) })
}
