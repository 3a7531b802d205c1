//! The matrix products. A size is `m × k × n`, after the number of matrices if it is a batch.

use std::borrow::Cow;

use gemm::Parallelism;
use rayon::prelude::*;
use sycl::algorithms::{
    MatrixElement, matrix_product, matrix_product_reading, matrix_product_with,
};
use sycl::{AsView, Buffer, PodElement, View, bf16, bytemuck, f16};
use sycl_benches::Result;
use sycl_benches::algorithms::{Case, Family, Problem, Runner, Size, Work, fraction, random};

const SQUARES: &[Size] = &[&[512; 3], &[1024; 3], &[2048; 3], &[4096; 3], &[8192; 3]];
const CPU_SQUARES: &[Size] = &[&[512; 3], &[1024; 3], &[2048; 3]];
const ONE: [&[Size]; 2] = [&[&[4096; 3]], &[&[1024; 3]]];
const SKINNY: &[Size] =
    &[&[4096, 4096, 16], &[4096, 4096, 64], &[16, 4096, 4096], &[128, 65536, 128]];
const BATCHES: &[Size] = &[&[1024, 32, 32, 32], &[1024, 64, 64, 64], &[1024, 128, 128, 128]];
/// The attention of a small transformer.
const HEADS: &[Size] = &[&[384, 128, 32, 128], &[384, 128, 128, 32]];
/// Its linear layers.
const LAYERS: &[Size] =
    &[&[128, 384, 1152], &[128, 1536, 384], &[4096, 384, 1536], &[4096, 1536, 384]];

/// Whether `a` and `b` are stored by columns.
type Transposed = [bool; 2];
const PLAIN: Transposed = [false, false];

pub(crate) const FAMILY: Family = Family {
    name: "products",
    cuda: include_str!("../cuda/algorithms/products.cu"),
    cases: &[
        case("matrix product, f32", [SQUARES, CPU_SQUARES], plain::<f32>),
        case("matrix product, f32, odd", [&[&[1001; 3], &[3001; 3]], &[&[1001; 3]]], plain::<f32>),
        case("matrix product, f32, skinny", [SKINNY; 2], plain::<f32>),
        case("matrix product, f32, batch", [BATCHES, HEADS], plain::<f32>),
        case("matrix product, f32, transposed a", ONE, |size, run| {
            product::<f32>(size, run, [true, false])
        }),
        case("matrix product, f32, transposed b", [ONE[0], LAYERS], |size, run| {
            product::<f32>(size, run, [false, true])
        }),
        case("matrix product, f32, bias and ReLU", [LAYERS; 2], layer::<f32>),
        case("matrix product, f64", [SQUARES.split_at(4).0, CPU_SQUARES], plain::<f64>),
        case("matrix product, f64, skinny", [SKINNY; 2], plain::<f64>),
        case("matrix product, f64, batch", [BATCHES, HEADS], plain::<f64>),
        case("matrix product, f64, transposed b", [ONE[0], LAYERS], |size, run| {
            product::<f64>(size, run, [false, true])
        }),
        case("matrix product, f16", [SQUARES.split_at(1).1, ONE[1]], plain::<f16>),
        case("matrix product, f16, transposed b", ONE, |size, run| {
            product::<f16>(size, run, [false, true])
        }),
        case("matrix product, f16, bias and ReLU", [LAYERS.split_at(2).1; 2], layer::<f16>),
        case("matrix product, f16, stored as f16", [SQUARES.split_at(3).1, &[]], narrowed),
        case("matrix product, bf16", [SQUARES.split_at(3).1, ONE[1]], plain::<bf16>),
    ],
};

const fn case(
    name: &'static str,
    [gpu_sizes, cpu_sizes]: [&'static [Size]; 2],
    run: fn(&[usize], Runner<'_>) -> Result<()>,
) -> Case {
    Case { name, work: Work::Product, gpu_sizes, cpu_sizes, run }
}

trait Factor: MatrixElement<Self::Total> + Into<f64> + Into<Self::Total> {
    /// The type of its sums.
    type Total: PodElement + Into<f64> + From<f32>;
    const NARROW: fn(f32) -> Self;
    /// In the family's CUDA C++.
    const PEER: &str;
}

macro_rules! factors {
    ($($factor:ident, $total:ty, $narrow:expr;)*) => {$(
        impl Factor for $factor {
            type Total = $total;
            const NARROW: fn(f32) -> Self = $narrow;
            const PEER: &str = concat!("product_", stringify!($factor));
        }
    )*};
}

factors! {
    f32, f32, |x| x;
    f64, f64, f64::from;
    f16, f32, f16::from_f32;
    bf16, f32, bf16::from_f32;
}

/// Random factors, as the host has them.
struct Factors<T> {
    size: [usize; 4],
    transposed: Transposed,
    elements: [Vec<T>; 2],
}

impl<T: Factor> Factors<T> {
    fn new(size: &[usize], transposed: Transposed) -> Self {
        let mut all = [1; 4];
        all[4 - size.len()..].copy_from_slice(size);
        let [batch, m, k, n] = all;
        let elements = [m, n].map(|lines| batch * lines * k);
        let elements = [0, 1]
            .map(|side| random(elements[side], 9 + side as u64, |bits| T::NARROW(fraction(bits))));
        Self { size: all, transposed, elements }
    }

    /// A factor's rows and columns, and their strides.
    fn layout(&self, side: usize) -> ([usize; 2], [usize; 2]) {
        let [rows, columns] = [self.size[1 + side], self.size[2 + side]];
        ([rows, columns], if self.transposed[side] { [1, rows] } else { [columns, 1] })
    }

    fn get(&self, side: usize, [matrix, row, column]: [usize; 3]) -> f64 {
        let ([rows, columns], [down, across]) = self.layout(side);
        self.elements[side][matrix * rows * columns + row * down + column * across].into()
    }

    /// The product of one matrix of a factor and `vector`.
    fn times(&self, side: usize, matrix: usize, vector: &[f64]) -> Vec<f64> {
        const BLOCK: usize = 16;
        let mut sums = vec![0.0; self.layout(side).0[0]];
        sums.par_chunks_mut(BLOCK).enumerate().for_each(|(block, sums)| {
            for (column, factor) in vector.iter().enumerate() {
                for (sum, row) in sums.iter_mut().zip(BLOCK * block..) {
                    *sum += self.get(side, [matrix, row, column]) * factor;
                }
            }
        });
        sums
    }

    fn view(&self, side: usize, buffer: &Buffer<T>) -> View<T, [usize; 3]> {
        let (batch, [rows, columns]) = (self.size[0], self.layout(side).0);
        match self.transposed[side] {
            true => buffer.as_view().reshape([batch, columns, rows]).permute([0, 2, 1]),
            false => buffer.as_view().reshape([batch, rows, columns]),
        }
    }

    /// What the CUDA C++ takes as its sizes.
    fn numbers(&self) -> Vec<usize> {
        self.size.into_iter().chain(self.transposed.map(usize::from)).collect()
    }

    /// Multiplies with the `gemm` crate, which has no sums that are wider than the factors.
    fn gemm(&self, output: &mut [T::Total]) {
        let [a, b] =
            self.elements.each_ref().map(|it| match size_of::<T>() == size_of::<T::Total>() {
                true => Cow::Borrowed(bytemuck::cast_slice(it)),
                false => it.par_iter().map(|&x| x.into()).collect::<Vec<T::Total>>().into(),
            });
        let [batch, m, k, n] = self.size;
        let [[a_down, a_across], [b_down, b_across]] =
            [0, 1].map(|side| self.layout(side).1.map(usize::cast_signed));
        let threads = if batch == 1 { Parallelism::Rayon(0) } else { Parallelism::None };
        let matrices = output.par_chunks_exact_mut(m * n).zip(a.par_chunks_exact(m * k));
        matrices.zip(b.par_chunks_exact(k * n)).for_each(|((c, a), b)| {
            let (c, a, b, [zero, one]) =
                (c.as_mut_ptr(), a.as_ptr(), b.as_ptr(), [0.0, 1.0].map(From::from));
            // SAFETY: each is a whole matrix with those strides.
            #[rustfmt::skip]
            unsafe {
                gemm::gemm(
                    m, n, k, c, 1, n.cast_signed(), false, a, a_across, a_down, b, b_across, b_down,
                    zero, one, false, false, false, threads,
                )
            };
        });
    }
}

fn plain<T: Factor>(size: &[usize], run: Runner<'_>) -> Result<()> {
    product::<T>(size, run, PLAIN)
}

fn product<T: Factor>(size: &[usize], run: Runner<'_>, transposed: Transposed) -> Result<()> {
    let factors = Factors::<T>::new(size, transposed);
    let [batch, m, k, n] = factors.size;
    // Freivalds's check. The tolerance is under a twentieth of a typical element of the product.
    let signs = random(n, 11, |bits| if bits % 2 == 0 { 1.0 } else { -1.0 });
    let times = |matrix| factors.times(0, matrix, &factors.times(1, matrix, &signs));
    let expected: Vec<_> = (0..batch).into_par_iter().flat_map(times).collect();
    let tolerance = if size_of::<T>() == 8 { 1e-9 } else { 1e-2 } * (k as f64).sqrt();
    let problem = Problem::new(|queue, data| {
        let [a, b] = [0, 1].map(|side| factors.view(side, data.input(side)));
        matrix_product(queue, &a, &b, &data.output::<T::Total>(0).share().reshape([batch, m, n])?)
    })
    .input(&factors.elements[0])
    .input(&factors.elements[1])
    .output::<T::Total>(batch * m * n)
    .peer("gemm", |out| factors.gemm(&mut out.get(0)))
    .check(|out| {
        out.get::<T::Total>(0).par_chunks(n).zip(&expected).all(|(row, expected)| {
            let found: f64 = row.iter().zip(&signs).map(|(&x, sign)| x.into() * sign).sum();
            (found - expected).abs() < tolerance
        })
    });
    // SAFETY: it reads and writes batches of those extents and types.
    run(unsafe { problem.vendor(T::PEER, &factors.numbers()) })
}

/// A product whose sums are rounded to the type of its factors.
fn narrowed(size: &[usize], run: Runner<'_>) -> Result<()> {
    let factors = Factors::<f16>::new(size, PLAIN);
    let [_, m, k, n] = factors.size;
    let is_right = |(at, &found): (usize, &f16)| {
        let term = |i| factors.get(0, [0, at / n, i]) * factors.get(1, [0, i, at % n]);
        let expected: f64 = (0..k).map(term).sum();
        (f64::from(found) - expected).abs() < 1e-2 + 1e-3 * expected.abs()
    };
    let problem = Problem::new(|queue, data| {
        let [a, b] = [0, 1].map(|side| factors.view(side, data.input(side)));
        let c = data.output(0).share().reshape([1, m, n])?;
        matrix_product_with(queue, &a, &b, &c, |_, sum| f16::from_f32(sum))
    })
    .input(&factors.elements[0])
    .input(&factors.elements[1])
    .output::<f16>(m * n)
    .check(|out| out.get::<f16>(0).par_iter().enumerate().step_by(2 * n + 61).all(is_right));
    // SAFETY: it reads and writes matrices of `f16` of those extents.
    run(unsafe { problem.vendor("narrowed_f16", &factors.numbers()) })
}

/// A linear layer with its weights stored by columns. The peers add the bias and clamp in a second pass.
fn layer<T: Factor<Total = f32>>(size: &[usize], run: Runner<'_>) -> Result<()> {
    let factors = Factors::<T>::new(size, [false, true]);
    let [_, m, k, n] = factors.size;
    let bias = random(n, 12, fraction);
    let is_right = |(at, found): (usize, &f32)| {
        let (row, column) = (at / n, at % n);
        let term = |i| factors.get(0, [0, row, i]) * factors.get(1, [0, i, column]);
        let expected = ((0..k).map(term).sum::<f64>() + f64::from(bias[column])).max(0.0);
        (f64::from(*found) - expected).abs() < 1e-3
    };
    let problem = Problem::new(|queue, data| {
        let [a, b] = [0, 1].map(|side| factors.view(side, data.input(side)));
        let (c, bias) = (data.output(0).share().reshape([1, m, n])?, data.input::<f32>(2));
        matrix_product_reading(queue, &a, &b, &c, bias, |[_, _, column], sum: f32, bias| {
            (sum + bias[column]).max(0.0)
        })
    })
    .input(&factors.elements[0])
    .input(&factors.elements[1])
    .input(&bias)
    .output::<f32>(m * n)
    .peer("gemm", |out| {
        let mut sums = out.get::<f32>(0);
        factors.gemm(&mut sums);
        sums.par_chunks_mut(n).for_each(|row| {
            row.iter_mut().zip(&bias).for_each(|(sum, bias)| *sum = (*sum + bias).max(0.0))
        });
    })
    .check(|out| out.get::<f32>(0).par_iter().enumerate().step_by(61).all(is_right));
    let peer = if size_of::<T>() == 4 { "layer_f32" } else { "layer_f16" };
    // SAFETY: it reads and writes matrices of those extents and types, and reads `n` numbers of the bias.
    run(unsafe { problem.vendor(peer, &factors.numbers()) })
}
