//! Published crates, unmodified and with their default features, give the host's results in kernels.

mod allocating;
mod arrays;
mod checksums;
mod collections;
mod geometry;
mod halves;
mod joint_matrices;
mod numbers;
mod randomness;
mod tensor_cores;

use rand::{RngExt, SeedableRng};

/// The same arrays of numbers from -4 to 4 on every run.
fn samples<const N: usize>(count: usize) -> impl Iterator<Item = [f32; N]> {
    let mut rng = rand_pcg::Pcg32::seed_from_u64(1);
    (0..count).map(move |_| std::array::from_fn(|_| rng.random_range(-4.0..4.0)))
}

#[test]
fn all_images_pass_their_validators() {
    sycl_tests::images::validate_own();
}
