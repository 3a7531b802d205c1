//! Products of the sizes and layouts that choose each of the kernels for Hopper. Other GPUs with tensor cores run them too.

use sycl::algorithms::{matrix_product, matrix_product_reading};
use sycl::{AsView, View, bf16, f16};
use sycl_tests::prelude::*;

type Matrices<T> = View<T, [usize; 3]>;

/// The batch, `m`, `k` and `n`. None is a whole number of tiles.
const SIZES: [[usize; 4]; 12] = [
    [2, 2040, 328, 2040],
    [1, 1400, 200, 1400],
    [1, 1000, 520, 1016],
    [1, 504, 712, 504],
    [1, 4000, 520, 8],
    [1, 8, 520, 4000],
    // `k` is split.
    [2, 56, 40_008, 72],
    [700, 24, 40, 24],
    [3000, 16, 8, 8],
    // The factors must be copied, and the output's rows are not aligned.
    [2, 131, 133, 135],
    [1, 1, 256, 1],
    [1, 1048, 200, 1528],
];

/// Small whole numbers, so that sums are exact in any order.
fn numbers(len: usize, seed: u64) -> Vec<f64> {
    let mix = |x: u64| (x ^ x >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..len as u64)
        .map(|at| (mix(mix(seed << 40 | at)) >> 32) as u32 % 7)
        .map(|it| f64::from(it) - 3.0)
        .collect()
}

struct Factor {
    extent: [usize; 3],
    /// In row-major order.
    numbers: Vec<f64>,
}

impl Factor {
    fn new(extent: [usize; 3], seed: u64) -> Self {
        Self { extent, numbers: numbers(extent.iter().product(), seed) }
    }

    /// A view that starts `margin` elements into each line of a buffer whose other elements are NaN.
    fn stored<T: Element>(
        &self,
        by_columns: bool,
        margin: usize,
        narrow: fn(f64) -> T,
    ) -> Matrices<T> {
        let [batch, rows, columns] = self.extent;
        let [lines, len] = if by_columns { [columns, rows] } else { [rows, columns] };
        let mut elements = vec![narrow(f64::NAN); batch * lines * (len + 8)];
        for (at, &number) in self.numbers.iter().enumerate() {
            let (row, column) = (at / columns % rows, at % columns);
            let [line, place] = if by_columns { [column, row] } else { [row, column] };
            elements[(at / columns / rows * lines + line) * (len + 8) + margin + place] =
                narrow(number);
        }
        let all = Buffer::from_vec(elements).as_view().reshape([batch, lines, len + 8]);
        all.view((.., .., margin..margin + len)).permute(if by_columns {
            [0, 2, 1]
        } else {
            [0, 1, 2]
        })
    }

    /// The product of each matrix and its own part of `vectors`, or all of that.
    fn times(&self, vectors: &[f64]) -> Vec<f64> {
        let [_, rows, columns] = self.extent;
        let dot = |(index, row): (usize, &[f64])| {
            let vector = &vectors[index / rows * columns % vectors.len()..];
            row.iter().zip(vector).map(|(x, y)| x * y).sum()
        };
        self.numbers.chunks(columns).enumerate().map(dot).collect()
    }
}

/// Runs the sizes from `first`, in steps of `step`, in changing layouts. `multiply` returns the sums. Freivalds's check
/// of those is exact.
fn assert_multiplies<T: Element>(
    [first, step]: [usize; 2],
    narrow: fn(f64) -> T,
    multiply: impl Fn(&Queue, [&Matrices<T>; 2], [usize; 3]) -> sycl::Result<Vec<f64>>,
) {
    on_devices_with(&[Aspect::JointMatrices], |queue| {
        if size_of::<T>() == 8 && !queue.device().has(Aspect::Fp64) {
            return Ok(());
        }
        let sizes = if queue.device().has(Aspect::Gpu) { &SIZES[..] } else { &[[2, 9, 24, 17]; 2] };
        for (index, &[batch, m, k, n]) in sizes.iter().enumerate().skip(first).step_by(step) {
            let (a, b) = (Factor::new([batch, m, k], 1), Factor::new([batch, k, n], 2));
            let weights: Vec<_> = numbers(n, 3).iter().map(|number| number + 4.0).collect();
            let (layout, margin) = (index / step, if index == 3 { 1 } else { 8 });
            let stored =
                [(&a, 1), (&b, 2)].map(|(it, bit)| it.stored(layout & bit != 0, margin, narrow));
            let c = Factor {
                extent: [batch, m, n],
                numbers: multiply(queue, stored.each_ref(), [batch, m, n])?,
            };
            assert!(c.times(&weights) == a.times(&b.times(&weights)), "{:?}", [batch, m, k, n]);
        }
        Ok(())
    });
}

#[test]
fn products_of_f16() {
    assert_multiplies([0, 1], f16::from_f64, |queue, [a, b], extent| {
        let c = Buffer::filled(extent, f32::NAN);
        matrix_product(queue, a, b, &c)?;
        Ok(c.to_vec()?.into_iter().map(f64::from).collect())
    });
}

#[test]
fn products_of_f64() {
    assert_multiplies(
        [0, 1],
        |x| x,
        |queue, [a, b], extent| {
            let c = Buffer::filled(extent, f64::NAN);
            matrix_product(queue, a, b, &c)?;
            c.to_vec()
        },
    );
}

/// Stores each sum plus its column's bias plus its row.
fn layer(
    queue: &Queue,
    [a, b]: [&Matrices<bf16>; 2],
    bias: &Buffer<i16>,
    c: &Buffer<i16, [usize; 3]>,
) -> sycl::Result<()> {
    matrix_product_reading(queue, a, b, c, bias, |[_, row, column], sum, bias| {
        (sum as i16).wrapping_add(bias[column]).wrapping_add(row as i16)
    })
}

#[test]
fn products_of_bf16_with_a_bias_are_replayed() {
    assert_multiplies([0, 3], bf16::from_f64, |queue, factors, extent @ [_, m, n]| {
        let (bias, c) = (Buffer::zeroed(n), Buffer::zeroed(extent));
        let recording = queue.record(|queue| layer(queue, factors, &bias, &c))?;
        bias.copy_from_slice(0, &Vec::from_iter(0..n as i16))?;
        queue.submit(|h| h.replay(&recording))?;
        let sum = |(at, stored)| f64::from(stored) - (at % n + at / n % m) as f64;
        Ok(c.to_vec()?.into_iter().enumerate().map(sum).collect())
    });
}

#[test]
fn a_closure_that_panics_fails_the_product_and_leaves_the_device_usable() {
    on_devices_with(&[Aspect::JointMatrices], |queue| {
        // On a GPU each work-group has further tiles, whose copies are under way when some of its lanes fail.
        let side = if queue.device().has(Aspect::Gpu) { 4096 } else { 24 };
        let [a, b] = [[1, side, 320], [1, 320, side]]
            .map(|extent| Buffer::filled(extent, bf16::ONE).as_view());
        let run = |biases| {
            let c = Buffer::zeroed([1, side, side]);
            layer(queue, [&a, &b], &Buffer::filled(biases, 7), &c)?;
            queue.wait()?;
            c.get([0, 2, side - 1])
        };
        error_of(run(13), ErrorKind::KernelPanic, &["the len is 13", "tensor_cores.rs"]);
        assert_eq!(run(side)?, 320 + 7 + 2);
        Ok(())
    });
}
