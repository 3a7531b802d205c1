//! The kernels, by domain. Each is plain Rust that was not tuned for this compiler, and must stay so.
//!
//! To add one, write the kernel and its [`Case`] here, write its twin under the same name in
//! `cuda/wide/`, and list it in [`ALL`].

mod graphs;
mod images;
mod learning;
mod linear_algebra;
mod particles;
mod signals;
mod statistics;
mod stencils;
mod tables;

use rand::RngExt;
use sycl::Result;
use sycl::prelude::*;

use crate::case::{Case, instance};
use crate::inputs::Inputs;
use crate::twin::{GROUP, Out, Step, Twin};

pub(crate) type MakeCase = fn(&Inputs) -> Result<Case>;

pub(crate) const ALL: &[(&str, MakeCase)] = &[
    ("bfs_step", graphs::bfs_step_case),
    ("floyd_warshall", graphs::floyd_warshall_case),
    ("pathfinder", graphs::pathfinder_case),
    ("sepia", images::sepia_case),
    ("resize", images::resize_case),
    ("ray_spheres", images::ray_spheres_case),
    ("mandelbrot", images::mandelbrot_case),
    ("softmax", learning::softmax_case),
    ("layer_norm", learning::layer_norm_case),
    ("k_means", learning::k_means_case),
    ("spmv", linear_algebra::spmv_case),
    ("matrix_vector", linear_algebra::matrix_vector_case),
    ("matrix_product", linear_algebra::matrix_product_case),
    ("move_particles", particles::move_particles_case),
    ("n_body", particles::n_body_case),
    ("lennard_jones", particles::lennard_jones_case),
    ("deposit_charge", particles::deposit_charge_case),
    ("convolution", signals::convolution_case),
    ("decimate_slice", signals::decimate_slice_case),
    ("count_and_read", signals::count_and_read_case),
    ("black_scholes", statistics::black_scholes_case),
    ("gaussian_mixture", statistics::gaussian_mixture_case),
    ("monte_carlo", statistics::monte_carlo_case),
    ("histogram", statistics::histogram_case),
    ("life", stencils::life_case),
    ("hotspot", stencils::hotspot_case),
    ("heat_3d", stencils::heat_3d_case),
    ("binary_search", tables::binary_search_case),
    ("hash_probe", tables::hash_probe_case),
    ("bitonic_step", tables::bitonic_step_case),
];

type Matrix<T = f32> = Buffer<T, [usize; 2]>;

/// Lets one source serve for default and for relaxed arithmetic.
#[inline]
fn relax_if<const RELAX: bool>() {
    if RELAX {
        sycl::math::relax();
    }
}
