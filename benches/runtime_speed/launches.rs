//! Launch overhead: almost empty kernels, submitted one by one, replayed from a recording, and each
//! followed by a read of its result.

use sycl::prelude::*;
use sycl_benches::Result;

use crate::{Bench, check, print_row};

pub(crate) const ITEMS: usize = 256;

/// In a recording.
pub(crate) const KERNELS: usize = 100;

pub(crate) fn increment(
    queue: &Queue,
    input: &Buffer<u32>,
    output: &Buffer<u32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for(output.len(), move |i| output.set(i, input[i].wrapping_add(1)))
    })
}

/// As [`increment`], but nothing can prove that it will not panic.
fn checked_increment(
    queue: &Queue,
    input: &Buffer<u32>,
    output: &Buffer<u32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for(output.len(), move |i| output.set(i, input[i].strict_add(1)))
    })
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let (Bench { queue, sizes, .. }, pair) = (bench, [(); 2].map(|()| Buffer::zeroed(ITEMS)));
    let count_up = |steps: usize, timed: &dyn Fn() -> Result<f64>| {
        queue.submit(|h| h.fill(&pair[0], 0))?;
        let seconds = timed()?;
        check(pair[0].to_vec()? == [steps as u32; ITEMS], "a chain of launches").map(|()| seconds)
    };
    type Kernel = fn(&Queue, &Buffer<u32>, &Buffer<u32>) -> sycl::Result<Event>;
    for (kind, kernel) in [("", increment as Kernel), (" that can panic", checked_increment)] {
        let step = |queue: &Queue, step: usize| kernel(queue, &pair[step % 2], &pair[1 - step % 2]);
        let launches =
            || count_up(sizes.launches, &|| bench.time(sizes.launches, |it| step(queue, it)));
        bench.row(&format!("submit of a kernel{kind}"), &launches, &["launch"])?;

        let recording =
            queue.record(|queue| (0..KERNELS).try_for_each(|it| step(queue, it).map(drop)))?;
        let replay = |_| queue.submit(|h| h.replay(&recording));
        let replays = || count_up(sizes.replays * KERNELS, &|| bench.time(sizes.replays, replay));
        bench.row(&format!("replay of {KERNELS} kernels{kind}"), &replays, &["replay"])?;

        let launch_and_read = |it: usize| {
            step(queue, it)?;
            check(pair[1 - it % 2].get(0)? == it as u32 + 1, "a read after a launch")
        };
        let reads = || count_up(sizes.reads, &|| bench.time(sizes.reads, launch_and_read));
        let name = format!("launch a kernel{kind}, and read one number");
        bench.rows(&name, &reads, &[("pageable", "read"), ("pinned", "read pinned")])?;
    }
    overlap(bench)
}

/// Kernels of one work-item, which leave nearly all of the device free.
fn overlap(bench: &Bench) -> Result<()> {
    let rounds = 20 * bench.sizes.launches;
    let churn = move |start| {
        (0..rounds).fold(start, |value: u32, _| (value ^ value >> 15).wrapping_mul(0x2c1b_3c6d))
    };
    let side_by_side = |count| {
        let values: Vec<_> = (0..count).map(|_| Buffer::filled(1, 1)).collect();
        let submit = |it: usize| {
            bench.queue.submit(|h| {
                h.parallel_for_each(&values[it], move |_, value| *value = churn(*value))
            })
        };
        let seconds = bench.time(count, submit)? * count as f64;
        check(values[count - 1].get(0)? == churn(1), "a long kernel").map(|()| seconds)
    };
    let times = bench.medians(&[&|| side_by_side(4), &|| side_by_side(1)])?;
    print_row("4 independent kernels, beside one", times[0], Some(times[1]));
    Ok(())
}
