//! Adds two vectors, one element to each work-item.

use sycl::prelude::*;

fn main() -> sycl::Result<()> {
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let n = 1_000_000;
    let a = Buffer::from_vec((0..n).map(|i| i as f32).collect());
    let b = Buffer::filled(n, 0.5f32);
    let sum = Buffer::<f32>::zeroed(n);

    queue.submit(|h| {
        let (a, b, sum) = (h.read(&a), h.read(&b), h.write(&sum));
        h.parallel_for(n, move |i| sum.set(i, a[i] + b[i]))
    })?;

    let sum = sum.to_vec()?;
    println!("a + b = [{}, {}, ..., {}]", sum[0], sum[1], sum[n - 1]);
    println!("total: {}", sum.into_iter().map(f64::from).sum::<f64>());
    Ok(())
}
