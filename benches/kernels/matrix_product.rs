//! The product of two square matrices, through square tiles in work-group memory.

use sycl::prelude::*;

use super::Matrix;

pub(crate) const TILE: usize = 32;

pub(crate) fn nd_range(queue: &Queue, a: &Matrix, b: &Matrix, out: &Matrix) -> sycl::Result<Event> {
    let [n, _] = a.extent();
    queue.submit(|h| {
        let (a, b, out) = (h.read(a), h.read(b), h.write(out));
        let (a_tile, b_tile) = (h.local::<f32, _>([TILE, TILE]), h.local::<f32, _>([TILE, TILE]));
        h.parallel_for(NdRange::new([n, n], [TILE, TILE]), move |it| {
            let ([row, column], [r, c]) = (it.global_id(), it.local_id());
            let mut sum = 0.0;
            for tile in 0..n / TILE {
                a_tile.set([r, c], a[[row, tile * TILE + c]]);
                b_tile.set([r, c], b[[tile * TILE + r, column]]);
                it.barrier();
                for k in 0..TILE {
                    sum = a_tile.get([r, k]).mul_add(b_tile.get([k, c]), sum);
                }
                it.barrier();
            }
            out.set([row, column], sum);
        })
    })
}

pub(crate) fn hierarchical(
    queue: &Queue,
    a: &Matrix,
    b: &Matrix,
    out: &Matrix,
) -> sycl::Result<Event> {
    let [n, _] = a.extent();
    queue.submit(|h| {
        let (a, b, out) = (h.read(a), h.read(b), h.write(out));
        h.parallel_for_work_group([n / TILE, n / TILE], [TILE, TILE], move |g| {
            let a_tile = g.local_2d::<f32, TILE, TILE>();
            let b_tile = g.local_2d::<f32, TILE, TILE>();
            let sum = g.private(0.0f32);
            for tile in 0..n / TILE {
                g.parallel_for_work_item(|it| {
                    let ([row, column], [r, c]) = (it.global_id(), it.local_id());
                    a_tile.set([r, c], a[[row, tile * TILE + c]]);
                    b_tile.set([r, c], b[[tile * TILE + r, column]]);
                });
                g.parallel_for_work_item(|it| {
                    let [r, c] = it.local_id();
                    sum.update(&it, |sum| {
                        for k in 0..TILE {
                            *sum = a_tile.get([r, k]).mul_add(b_tile.get([k, c]), *sum);
                        }
                    });
                });
            }
            g.parallel_for_work_item(|it| out.set(it.global_id(), sum.get(&it)));
        })
    })
}
