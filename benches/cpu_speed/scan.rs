//! A Hillis-Steele inclusive scan within each work-group, double-buffered in work-group memory.

use sycl::prelude::*;

pub(crate) const GROUP: usize = 256;

pub(crate) fn nd_range(
    queue: &Queue,
    input: &Buffer<f32>,
    out: &Buffer<f32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, out, tile) = (h.read(input), h.write(out), h.local::<f32, _>(2 * GROUP));
        h.parallel_for(NdRange::new(input.len(), GROUP), move |it| {
            let (i, mut from) = (it.local_id(), 0);
            tile.set(i, input[it.global_id()]);
            it.barrier();
            for step in 0..GROUP.ilog2() {
                let earlier = if i >= 1 << step { tile.get(from + i - (1 << step)) } else { 0.0 };
                tile.set((from ^ GROUP) + i, tile.get(from + i) + earlier);
                it.barrier();
                from ^= GROUP;
            }
            out.set(it.global_id(), tile.get(from + i));
        })
    })
}

pub(crate) fn hierarchical(
    queue: &Queue,
    input: &Buffer<f32>,
    out: &Buffer<f32>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, out) = (h.read(input), h.write(out));
        h.parallel_for_work_group(input.len() / GROUP, GROUP, move |g| {
            let (tile, mut from) = (g.local::<f32, { 2 * GROUP }>(), 0);
            g.parallel_for_work_item(|it| tile.set(it.local_id(), input[it.global_id()]));
            for step in 0..GROUP.ilog2() {
                g.parallel_for_work_item(|it| {
                    let i = it.local_id();
                    let earlier =
                        if i >= 1 << step { tile.get(from + i - (1 << step)) } else { 0.0 };
                    tile.set((from ^ GROUP) + i, tile.get(from + i) + earlier);
                });
                from ^= GROUP;
            }
            g.parallel_for_work_item(|it| out.set(it.global_id(), tile.get(from + it.local_id())));
        })
    })
}
