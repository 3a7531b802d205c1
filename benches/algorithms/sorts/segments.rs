//! The segmented sort.

use rayon::prelude::*;
use sycl::algorithms::{Rows, segmented_sort};
use sycl_benches::Result;
use sycl_benches::algorithms::{Problem, Runner, random};

/// Halves the segments until they are one, or have few keys together.
fn sort_each(keys: &[u32], offsets: &[u32], output: &mut [u32]) {
    let at = |index: usize| (offsets[index] - offsets[0]) as usize;
    if keys.len() < 1 << 14 {
        output.copy_from_slice(keys);
        (1..offsets.len()).for_each(|end| output[at(end - 1)..at(end)].sort_unstable());
    } else if offsets.len() == 2 {
        output.copy_from_slice(keys);
        output.par_sort_unstable();
    } else {
        let middle = offsets.len() / 2;
        let (keys, output) = (keys.split_at(at(middle)), output.split_at_mut(at(middle)));
        rayon::join(
            || sort_each(keys.0, &offsets[..=middle], output.0),
            || sort_each(keys.1, &offsets[middle..], output.1),
        );
    }
}

/// We are told the `width` of rows, if they are.
fn sort(offsets: &Vec<u32>, width: Option<usize>, run: Runner<'_>) -> Result<()> {
    let keys = random(offsets[offsets.len() - 1] as usize, 20, |bits| bits);
    let problem = Problem::new(|queue, data| match width {
        Some(width) => segmented_sort(queue, data.input::<u32>(0), Rows(width), data.output(0)),
        None => segmented_sort(queue, data.input::<u32>(0), data.input::<u32>(1), data.output(0)),
    })
    .input(&keys)
    .input(offsets)
    .output::<u32>(keys.len())
    .peer("sort_unstable in rayon", |out| sort_each(&keys, offsets, &mut out.get(0)));
    // SAFETY: it reads and writes an array of the first length, and reads one more offset than the second.
    run(unsafe { problem.vendor("segmented_sort", &[keys.len(), offsets.len() - 1]) })
}

pub(super) fn rows<const WIDTH: usize>(size: &[usize], run: Runner<'_>) -> Result<()> {
    sort(&(0..=size[0] as u32).step_by(WIDTH).collect(), Some(WIDTH), run)
}

/// Every length from zero is as likely.
pub(super) fn up_to<const LONGEST: u32>(size: &[usize], run: Runner<'_>) -> Result<()> {
    let (len, mut offsets) = (size[0] as u32, vec![0]);
    let lengths = random(4 * size[0] / LONGEST as usize, 21, |bits| bits % (LONGEST + 1));
    let ends = lengths.into_iter().scan(0, |end, length| {
        *end += length;
        (*end < len).then_some(*end)
    });
    offsets.extend(ends.chain([len]));
    sort(&offsets, None, run)
}

/// One segment has all keys, among a thousand empty ones.
pub(super) fn one(size: &[usize], run: Runner<'_>) -> Result<()> {
    sort(&[[0; 501], [size[0] as u32; 501]].concat(), None, run)
}
