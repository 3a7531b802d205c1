//! Tells even numbers from odd ones the slow way, with two functions that call each other.

use anyhow::{Result, ensure};
use sycl::prelude::*;

const COUNT: usize = 500;

fn is_even(n: usize) -> bool {
    n == 0 || is_odd(n - 1)
}

fn is_odd(n: usize) -> bool {
    n != 0 && is_even(n - 1)
}

fn main() -> Result<()> {
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let answers = queue.collect(|h| {
        h.parallel_map(COUNT, |n| {
            // A work-item's stack is fixed when the kernel is built. Going past it is an error.
            sycl::recursion_depth::<COUNT>();
            is_even(n)
        })
    })?;
    let answers = answers.to_vec()?;
    println!("is_even(0..{COUNT}) = {:?} ...", &answers[..4]);

    ensure!(answers.into_iter().eq((0..COUNT).map(|n| n % 2 == 0)), "the host disagrees");
    println!("matches the host");
    Ok(())
}
