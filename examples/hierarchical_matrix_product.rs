//! The tiled matrix product as a hierarchical kernel. The loop over tiles belongs to the work-group,
//! and the barriers follow from the item loops inside it.

use sycl::prelude::*;

const N: usize = 256;
const TILE: usize = 16;

fn main() -> sycl::Result<()> {
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let a = Buffer::from_vec((0..N * N).map(|i| (i % 7) as f32).collect()).reshape([N, N])?;
    let b = Buffer::from_vec((0..N * N).map(|i| (i % 11) as f32).collect()).reshape([N, N])?;
    let product = Buffer::<f32, _>::zeroed([N, N]);

    queue.submit(|h| {
        let (a, b, product) = (h.read(&a), h.read(&b), h.write(&product));
        h.parallel_for_work_group([N / TILE, N / TILE], [TILE, TILE], move |g| {
            let a_tile = g.local_2d::<f32, TILE, TILE>();
            let b_tile = g.local_2d::<f32, TILE, TILE>();
            let sum = g.private(0.0f32);
            for tile in 0..N / TILE {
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
            g.parallel_for_work_item(|it| product.set(it.global_id(), sum.get(&it)));
        })
    })?;

    let product = product.to_vec()?;
    println!("first row: {:?} ...", &product[..4]);
    println!("total: {}", product.into_iter().map(f64::from).sum::<f64>());
    Ok(())
}
