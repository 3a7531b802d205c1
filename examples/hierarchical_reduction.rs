//! Sums a buffer with a hierarchical kernel. Each work-group folds its part in work-group memory,
//! and the kernel runs again on the groups' sums until one is left.
//!
//! `Handler::parallel_reduce` does this in one call; here it is spelt out.

use sycl::prelude::*;

const GROUP: usize = 256;

fn main() -> sycl::Result<()> {
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let mut values = Buffer::from_vec((1..=1_000_000u64).collect());
    while values.len() > 1 {
        values = group_sums(&queue, &values)?;
    }
    println!("1 + 2 + ... + 1000000 = {}", values.get(0)?);
    Ok(())
}

fn group_sums(queue: &Queue, values: &Buffer<u64>) -> sycl::Result<Buffer<u64>> {
    let groups = values.len().div_ceil(GROUP);
    let sums = Buffer::<u64>::zeroed(groups);
    queue.submit(|h| {
        let (values, sums) = (h.read(values), h.write(&sums));
        h.parallel_for_work_group(groups, GROUP, move |g| {
            let tile = g.local::<u64, GROUP>();
            g.parallel_for_work_item(|it| {
                let i = it.global_id();
                tile.set(it.local_id(), if i < values.len() { values[i] } else { 0 });
            });
            let mut half = GROUP / 2;
            while half > 0 {
                g.parallel_for_work_item_in(half, |it| {
                    let i = it.local_id();
                    tile.set(i, tile.get(i) + tile.get(i + half));
                });
                half /= 2;
            }
            sums.set(g.group_id(), tile.get(0));
        })
    })?;
    Ok(sums)
}
