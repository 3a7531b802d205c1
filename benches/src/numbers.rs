//! The values that kernels are given.

use std::fmt::Debug;

use sycl::bytemuck::Pod;

/// The elements of inputs and outputs.
pub trait Number: Pod + Debug + PartialEq + From<u8> + Into<f64> + Send + Sync {}

impl Number for f32 {}
impl Number for f64 {}

/// A whole number from 1 to 32 that looks random. The workloads' sums of these are exact in any order,
/// and never the zero that an output starts as.
pub fn noise<T: Number>(seed: usize, index: usize) -> T {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = ((seed as u64) << 32 ^ index as u64).wrapping_mul(ODD);
    T::from(((mixed ^ mixed >> 29).wrapping_mul(ODD) >> 59) as u8 + 1)
}

/// The first `len` values of [`noise`].
pub fn noise_vector<T: Number>(seed: usize, len: usize) -> Vec<T> {
    (0..len).map(|index| noise(seed, index)).collect()
}
