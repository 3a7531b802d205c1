//! Counts how often each byte occurs, with a hierarchical kernel. A work-group counts its part in its own
//! memory, where atomics are quick, and adds to the whole launch's bins once at the end.

use anyhow::{Result, ensure};
use sycl::prelude::*;

const COUNT: usize = 300_000;
const BINS: usize = 256;
const ITEMS: usize = 128;
/// A work-group's share: enough that clearing and adding its bins costs little beside counting.
const PART: usize = 64 * ITEMS;

fn histogram(queue: &Queue, bytes: &Buffer<u8>) -> sycl::Result<Buffer<u32>> {
    let totals = Buffer::zeroed(BINS);
    queue.submit(|h| {
        let (bytes, totals) = (h.read(bytes), h.write(&totals));
        h.parallel_for_work_group(bytes.len().div_ceil(PART), ITEMS, move |g| {
            let (bins, first) = (g.local::<u32, BINS>(), g.group_id() * PART);
            g.parallel_for_work_item_in(BINS, |it| bins.set(it.local_id(), 0));
            g.parallel_for_work_item_in(PART.min(bytes.len() - first), |it| {
                let bin = usize::from(bytes[first + it.local_id()]);
                bins.atomic(bin).fetch_add(1, Ordering::Relaxed);
            });
            g.parallel_for_work_item_in(BINS, |it| {
                let bin = it.local_id();
                totals.atomic(bin).fetch_add(bins.get(bin), Ordering::Relaxed);
            });
        })
    })?;
    Ok(totals)
}

fn main() -> Result<()> {
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    // Sums of four dice with 64 sides, which pile up in the middle.
    let mut rng = fastrand::Rng::with_seed(1);
    let bytes: Vec<u8> = (0..COUNT).map(|_| (0..4).map(|_| rng.u8(..64)).sum()).collect();
    let counts = histogram(&queue, &Buffer::from_slice(&bytes))?.to_vec()?;
    for (first, row) in (0..).step_by(32).zip(counts.chunks(32)) {
        let count: u32 = row.iter().sum();
        println!("{first:3}.. {count:6} {}", "#".repeat(count as usize / 2000));
    }

    let mut expected = [0; BINS];
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    ensure!(counts == expected, "the counts differ from the host's");
    println!("matches the host");
    Ok(())
}
