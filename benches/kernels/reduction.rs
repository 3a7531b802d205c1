//! The sum of each work-group's elements, by halving a tile in work-group memory.

use sycl::prelude::*;

pub(crate) const GROUP: usize = 256;

pub(crate) fn nd_range(
    queue: &Queue,
    input: &Buffer<f32>,
    sums: &Buffer<f32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, sums) = (h.read(input), h.write(sums));
        let tile = h.local::<f32, _>(GROUP);
        h.parallel_for(NdRange::new(input.len(), GROUP), move |it| {
            let i = it.local_id();
            tile.set(i, input[it.global_id()]);
            it.barrier();
            let mut half = GROUP / 2;
            while half > 0 {
                if i < half {
                    tile.set(i, tile.get(i) + tile.get(i + half));
                }
                it.barrier();
                half /= 2;
            }
            if i == 0 {
                sums.set(it.group_id(), tile.get(0));
            }
        })
    })
}

pub(crate) fn hierarchical(
    queue: &Queue,
    input: &Buffer<f32>,
    sums: &Buffer<f32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, sums) = (h.read(input), h.write(sums));
        h.parallel_for_work_group(sums.len(), GROUP, move |g| {
            let tile = g.local::<f32, GROUP>();
            g.parallel_for_work_item(|it| tile.set(it.local_id(), input[it.global_id()]));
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
    })
}
