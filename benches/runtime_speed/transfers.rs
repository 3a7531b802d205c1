//! Copies between the host and the device, alone and around a kernel.

use std::cell::RefCell;

use sycl::prelude::*;
use sycl_benches::Result;

use crate::{Bench, check};

/// Enough to make the kernel about as long as a copy, so that overlap matters most.
pub(crate) const ROUNDS: usize = 512;

/// One element in so many is checked after each sample, since the host is slow at [`scramble`].
pub(crate) const SAMPLE: usize = 4099;

/// A sample of pageable copies moves a quarter of the elements, in one copy or up to so many.
pub(crate) const MOST_REPEATS: usize = 128;

fn scramble(value: u32) -> u32 {
    (0..ROUNDS).fold(value, |value, _| (value ^ value >> 15).wrapping_mul(0x2c1b_3c6d))
}

/// Pinned memory with each element's index in it, and as much again.
fn pinned(bench: &Bench) -> Result<[Usm<u32>; 2]> {
    let new = || Usm::host(bench.queue.device(), bench.sizes.elements);
    let (input, output) = (new()?, new()?);
    input.host_write()?.iter_mut().zip(0..).for_each(|(element, index)| *element = index);
    Ok([input, output])
}

/// Checks that `output` has `expected` of each index, and leaves it wrong for the next sample.
fn consume(output: &mut [u32], expected: fn(u32) -> u32) -> Result<()> {
    let mut samples = output.iter_mut().zip(0..).step_by(SAMPLE);
    check(
        samples.all(|(element, index)| std::mem::replace(element, 1) == expected(index)),
        "a transfer",
    )
}

pub(crate) fn copies(bench: &Bench) -> Result<()> {
    let (Bench { queue, sizes, .. }, [input, output]) = (bench, pinned(bench)?);
    let data = Buffer::<u32>::zeroed(sizes.elements);
    let (slice, target) = (input.to_vec()?, RefCell::new(vec![1; sizes.elements]));
    let clear = || queue.submit(|h| h.fill(&data, 1));
    let copy = |from: &Buffer<u32>, to: &Buffer<u32>| {
        bench.time(sizes.copies, |_| queue.submit(|h| h.copy(from, to)))
    };
    let arrived = |seconds| {
        queue.submit(|h| h.copy(&data, &output))?;
        consume(&mut output.host_write()?, |index| index).map(|()| seconds)
    };

    let upload = || clear().map(|_| copy(&input, &data))?.and_then(arrived);
    bench.row("upload, pinned", &upload, &["upload"])?;
    let download = || {
        let seconds = copy(&data, &output)?;
        consume(&mut output.host_write()?, |index| index).map(|()| seconds)
    };
    bench.row("download, pinned", &download, &["download"])?;

    for len in [0, 4, 6, 8, 12].map(|shift| (sizes.elements >> shift).max(1)) {
        let copies = (sizes.elements / 4 / len).clamp(1, MOST_REPEATS);
        let size = format!("{} KiB", len * size_of::<u32>() / 1024);
        let consume_target = || consume(&mut target.borrow_mut()[..len], |index| index);
        let read = |_| data.copy_to_slice(0, &mut target.borrow_mut()[..len]);
        let upload = || {
            clear()?;
            let seconds = bench.time(copies, |_| data.copy_from_slice(0, &slice[..len]))?;
            read(0)?;
            consume_target().map(|()| seconds)
        };
        let workload = format!("pageable upload {len}");
        bench.row(&format!("upload of {size}, pageable"), &upload, &[&workload])?;
        let download = || {
            let seconds = bench.time(copies, read)?;
            consume_target().map(|()| seconds)
        };
        let workload = format!("pageable download {len}");
        bench.row(&format!("download of {size}, pageable"), &download, &[&workload])?;
    }
    Ok(())
}

pub(crate) fn pipeline(bench: &Bench) -> Result<()> {
    let (Bench { queue, sizes, .. }, [input, output]) = (bench, pinned(bench)?);
    let (data, len) = (Buffer::<u32>::zeroed(sizes.elements), sizes.elements / sizes.chunks);
    let chunk = |index: usize| {
        let [input, data, output] =
            [&*input, &data, &*output].map(|it| it.slice(index * len..(index + 1) * len));
        queue.submit(|h| h.copy(&input, &data))?;
        queue.submit(|h| h.parallel_for_each(&data, |_, value| *value = scramble(*value)))?;
        queue.submit(|h| h.copy(&data, &output))
    };
    let sample = || {
        let seconds = bench.time(sizes.chunks, chunk)? * sizes.chunks as f64;
        consume(&mut output.host_write()?, scramble).map(|()| seconds)
    };
    bench.row("pipeline", &sample, &["pipeline 0", "pipeline 3", "pipeline 4"])
}
