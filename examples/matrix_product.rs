//! Multiplies two matrices with an nd-range kernel. Each work-group passes square tiles of both
//! through work-group memory, so it loads an element once and uses it `TILE` times.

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
        let a_tile = h.local::<f32, _>([TILE, TILE]);
        let b_tile = h.local::<f32, _>([TILE, TILE]);
        h.parallel_for(NdRange::new([N, N], [TILE, TILE]), move |it| {
            let ([row, column], [r, c]) = (it.global_id(), it.local_id());
            let mut sum = 0.0;
            for tile in 0..N / TILE {
                a_tile.set([r, c], a[[row, tile * TILE + c]]);
                b_tile.set([r, c], b[[tile * TILE + r, column]]);
                it.barrier();
                for k in 0..TILE {
                    sum = a_tile.get([r, k]).mul_add(b_tile.get([k, c]), sum);
                }
                it.barrier();
            }
            product.set([row, column], sum);
        })
    })?;

    let product = product.to_vec()?;
    println!("first row: {:?} ...", &product[..4]);
    println!("total: {}", product.into_iter().map(f64::from).sum::<f64>());
    Ok(())
}
