//! The types that weights and activations are stored in.

use sycl::algorithms::MatrixElement;
use sycl::f16;

/// `f32` or `f16`. Arithmetic is in `f32` either way.
pub trait Real: MatrixElement + Into<f32> {
    /// The nearest value to `value`.
    fn from_f32(value: f32) -> Self;

    /// The nearest value to each of `values`.
    fn from_f32s(values: Vec<f32>) -> Vec<Self> {
        values.into_iter().map(Self::from_f32).collect()
    }
}

impl Real for f32 {
    #[inline]
    fn from_f32(value: f32) -> Self {
        value
    }

    fn from_f32s(values: Vec<f32>) -> Vec<Self> {
        values
    }
}

impl Real for f16 {
    #[inline]
    fn from_f32(value: f32) -> Self {
        f16::from_f32(value)
    }
}
