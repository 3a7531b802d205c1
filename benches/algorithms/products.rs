//! The matrix products.

use rayon::prelude::*;
use sycl::algorithms::{self, MatrixElement};
use sycl::f16;
use sycl_benches::Result;
use sycl_benches::algorithms::{Case, Family, Problem, Runner, Size, Work, fraction, random};

const SQUARES: &[Size] = &[&[1024; 3], &[4096; 3], &[8192; 3]];

pub(crate) const FAMILY: Family = Family {
    name: "products",
    cuda: include_str!("../cuda/algorithms/products.cu"),
    cases: &[
        case("matrix product, f32", |size, run| product(size, run, "product_f32", |x| x)),
        case("matrix product, f16", |size, run| product(size, run, "product_f16", f16::from_f32)),
    ],
};

const fn case(name: &'static str, run: fn(&[usize], Runner<'_>) -> Result<()>) -> Case {
    Case { name, work: Work::Product, gpu_sizes: SQUARES, cpu_sizes: &[&[512; 3]], run }
}

fn product<T: MatrixElement + Into<f64>>(
    size: &[usize],
    run: Runner<'_>,
    function: &'static str,
    narrow: fn(f32) -> T,
) -> Result<()> {
    fn times<T: Copy + Sync + Into<f64>>(matrix: &[T], vector: &[f64]) -> Vec<f64> {
        let dot = |row: &[T]| row.iter().zip(vector).map(|(&x, y)| x.into() * y).sum();
        matrix.par_chunks(vector.len()).map(dot).collect()
    }
    let side = size[0];
    let [a, b] = [9, 10].map(|seed| random(side * side, seed, |bits| narrow(fraction(bits))));
    // Freivalds's check. The tolerance is under a twentieth of a typical element of the product.
    let signs = random(side, 11, |bits| if bits % 2 == 0 { 1.0 } else { -1.0 });
    let (expected, tolerance) = (times(&a, &times(&b, &signs)), 1e-4 * side as f64);
    let problem = Problem::new(|queue, data| {
        let [a, b] = [0, 1].map(|index| data.input::<T>(index).share().reshape([side; 2]));
        algorithms::matrix_product(queue, &a?, &b?, &data.output(0).share().reshape([side; 2])?)
    })
    .input(&a)
    .input(&b)
    .output::<f32>(side * side)
    .check(|out| {
        times(&out.get::<f32>(0), &signs)
            .iter()
            .zip(&expected)
            .all(|(x, y)| (x - y).abs() < tolerance)
    });
    // SAFETY: it reads two square matrices of `T` and writes one of `f32`.
    run(unsafe { problem.vendor(function, size) })
}
