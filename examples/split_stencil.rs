//! Spreads heat over a plate, with a band of rows on each of several devices.
//!
//! A device reads its band and one more row on each side. The runtime sees that, and moves only those
//! rows between devices. The arguments name the devices (`cuda:0 cuda:1`); the default is all of them.

use sycl::prelude::*;

const ROWS: usize = 192;
const COLUMNS: usize = 256;
const STEPS: usize = 40;

type Plate = Buffer<f32, [usize; 2]>;

fn simulate(queues: &[Queue]) -> sycl::Result<Vec<f32>> {
    let hot = |i: usize| if (i / COLUMNS + i % COLUMNS).is_multiple_of(32) { 1000.0 } else { 0.0 };
    let new = || Buffer::from_vec((0..ROWS * COLUMNS).map(hot).collect()).reshape([ROWS, COLUMNS]);
    let (mut now, mut next): (Plate, Plate) = (new()?, new()?);

    // The first and the last row keep their temperature.
    let edge = |band: usize| 1 + band * (ROWS - 2) / queues.len();
    for _ in 0..STEPS {
        for (band, queue) in queues.iter().enumerate() {
            let (top, bottom) = (edge(band), edge(band + 1));
            queue.submit(|h| {
                let now = h.read(&now.slice(top - 1..bottom + 1));
                let next = h.write_only(&next.slice(top..bottom));
                h.parallel_for(next.extent(), move |[r, c]| {
                    let (left, right) = (c.saturating_sub(1), (c + 1).min(COLUMNS - 1));
                    let around =
                        now[[r, c]] + now[[r + 2, c]] + now[[r + 1, left]] + now[[r + 1, right]];
                    next.set([r, c], 0.5 * now[[r + 1, c]] + 0.125 * around);
                })
            })?;
        }
        (now, next) = (next, now);
    }
    now.to_vec()
}

fn main() -> sycl::Result<()> {
    let mut devices = Vec::new();
    for selector in std::env::args().skip(1) {
        devices.push(Device::select(&selector)?);
    }
    if devices.is_empty() {
        devices.extend(Device::distinct().into_iter().filter(Device::has_images));
    }
    let queues = devices.iter().map(Queue::on).collect::<sycl::Result<Vec<_>>>()?;
    println!("device: {}", devices[0].name());
    println!("bands: {}", devices.len());

    let (split, whole) = (simulate(&queues)?, simulate(&queues[..1])?);
    println!("centre: {:.3}", split[ROWS / 2 * COLUMNS + COLUMNS / 2]);
    println!("the same as on one device: {}", split == whole);
    Ok(())
}
