//! Ordinary Rust in a kernel gives what it gives on the host.

mod aggregates;
mod control_flow;
mod crates;
mod floats;
mod host_code;
mod host_pointers;
mod indices;
mod indirect_calls;
mod integers;
mod iterators;
mod large_variables;
mod math;
mod memory;
#[cfg(target_arch = "aarch64")]
mod neon;
mod recursion;
mod references;
mod short_variants;
mod single_bits;
mod text;
mod wide_integers;

/// The same well-mixed values on every run.
fn random_words(count: usize) -> impl Iterator<Item = u64> + Clone {
    let mut rng = fastrand::Rng::with_seed(1);
    std::iter::repeat_with(move || rng.u64(..)).take(count)
}

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)))
}
