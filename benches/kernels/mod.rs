//! The tiled kernels that are timed on both GPUs and CPUs, each as an nd-range and a hierarchical kernel.
//!
//! They are not in the library, since every program that linked it would get their images.

pub(crate) mod blur;
pub(crate) mod matrix_product;
pub(crate) mod reduction;

pub(crate) type Matrix = sycl::Buffer<f32, [usize; 2]>;
