//! The problems: their inputs, their calls, and what the host expects of them.

use rayon::prelude::*;
use sycl::algorithms::{self, MatrixElement};
use sycl::f16;
use sycl::prelude::*;
use sycl_benches::Result;

use crate::harness::{Data, Harness, Problem, Times};

/// What a rate counts.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// The bytes that must be read and written for each element.
    Bytes(usize),
    Keys,
    /// The operations of a product of square matrices.
    Product,
}

#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub(crate) name: &'static str,
    pub(crate) sizes: [usize; 4],
    pub(crate) work: Work,
    /// The least speed of the CUDA back end at the largest size, as a share of the vendor's.
    pub(crate) target: Option<f64>,
    pub(crate) run: fn(&Harness, usize) -> Result<Times>,
}

const fn case(
    name: &'static str,
    work: Work,
    target: Option<f64>,
    run: fn(&Harness, usize) -> Result<Times>,
) -> Case {
    let sizes = match work {
        Work::Product => [256, 1024, 4096, 8192],
        _ => [1 << 16, 1 << 20, 1 << 24, 1 << 28],
    };
    Case { name, sizes, work, target, run }
}

pub(crate) const CASES: [Case; 11] = [
    case("map, u32", Work::Bytes(8), None, map),
    case("reduce, f32", Work::Bytes(4), Some(0.98), reduce),
    case("inclusive scan, u32", Work::Bytes(8), Some(0.95), scan::<true>),
    case("exclusive scan, u32", Work::Bytes(8), Some(0.95), scan::<false>),
    case("filter, half of u32", Work::Bytes(6), Some(0.9), filter),
    case("histogram, u8", Work::Bytes(1), Some(0.9), histogram),
    case("sort, u32", Work::Keys, Some(0.8), sort_integers),
    case("sort, f32", Work::Keys, Some(0.8), sort_floats),
    case("sort, u32 pairs", Work::Keys, Some(0.8), sort_pairs),
    case("matrix product, f32", Work::Product, Some(0.85), |harness, n| {
        product(harness, n, "product_f32", |x| x)
    }),
    case("matrix product, f16", Work::Product, Some(0.5), |harness, n| {
        product(harness, n, "product_f16", f16::from_f32)
    }),
];

/// Values made of uniform bits, which are the same in every run.
fn random<T: Send>(len: usize, seed: u64, from_bits: impl Fn(u32) -> T + Sync) -> Vec<T> {
    let mix = |x: u64| (x ^ x >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..len)
        .into_par_iter()
        .map(|at| from_bits((mix(mix(mix(seed << 40 | at as u64))) >> 32) as u32))
        .collect()
}

/// From -1 to 1.
fn fraction(bits: u32) -> f32 {
    bits.cast_signed() as f32 / 2f32.powi(31)
}

/// A problem with one input and one output, which must be just as the host `expected`.
fn exactly<T: PodElement, U: PodElement + PartialEq>(
    harness: &Harness,
    baseline: &'static str,
    input: &[T],
    expected: &[U],
    submit: fn(&Queue, &Data<T, U, usize>) -> sycl::Result<()>,
) -> Result<Times> {
    let problem = Problem {
        baseline: (baseline, input.len()),
        inputs: &[input],
        input_extent: input.len(),
        outputs: &[expected.len()],
        submit,
        is_right: &|outputs, _| outputs[0] == expected,
    };
    // SAFETY: each caller expects as many elements as its baseline writes.
    unsafe { harness.compare(&problem) }
}

fn map(harness: &Harness, len: usize) -> Result<Times> {
    fn affine(x: u32) -> u32 {
        x.wrapping_mul(3).wrapping_add(1)
    }
    let input = random(len, 1, |bits| bits);
    let expected: Vec<_> = input.par_iter().map(|&x| affine(x)).collect();
    exactly(harness, "map", &input, &expected, |queue, data| {
        algorithms::map(queue, &data.inputs[0], &data.outputs[0], affine)
    })
}

fn reduce(harness: &Harness, len: usize) -> Result<Times> {
    // Small whole numbers around zero, so that the sum is exact in any order.
    let input = random(len, 2, |bits| (bits % 15) as f32 - 7.0);
    let sum = input.par_iter().map(|&x| f64::from(x)).sum::<f64>() as f32;
    exactly(harness, "reduce", &input, &[sum], |queue, data| {
        algorithms::reduce(queue, &data.inputs[0], &data.outputs[0], 0.0, |a, b| a + b)
    })
}

fn scan<const INCLUSIVE: bool>(harness: &Harness, len: usize) -> Result<Times> {
    let (input, mut sum) = (random(len, 3, |bits| bits), 0u32);
    let step = |&x: &u32| {
        sum = sum.wrapping_add(x);
        if INCLUSIVE { sum } else { sum.wrapping_sub(x) }
    };
    let expected: Vec<_> = input.iter().map(step).collect();
    let baseline = if INCLUSIVE { "inclusive_scan" } else { "exclusive_scan" };
    exactly(harness, baseline, &input, &expected, |queue, data| {
        let scan = if INCLUSIVE { algorithms::inclusive_scan } else { algorithms::exclusive_scan };
        scan(queue, &data.inputs[0], &data.outputs[0], 0, u32::wrapping_add)
    })
}

fn filter(harness: &Harness, len: usize) -> Result<Times> {
    let input = random(len, 4, |bits| bits);
    let expected: Vec<_> = input.par_iter().copied().filter(|x| x % 2 == 0).collect();
    let problem = Problem {
        baseline: ("filter", len),
        inputs: &[&input],
        input_extent: len,
        outputs: &[len],
        submit: |queue, data| {
            algorithms::filter(queue, &data.inputs[0], &data.outputs[0], &data.count, |x| {
                x % 2 == 0
            })
        },
        is_right: &|outputs, count| outputs[0].get(..count) == Some(&expected),
    };
    // SAFETY: the baseline writes at most all the elements, and a count.
    unsafe { harness.compare(&problem) }
}

fn histogram(harness: &Harness, len: usize) -> Result<Times> {
    let (input, mut expected) = (random(len, 5, |bits| bits as u8), [0u32; 256]);
    input.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    exactly(harness, "histogram", &input, &expected, |queue, data| {
        algorithms::histogram(queue, &data.inputs[0], &data.outputs[0], usize::from)
    })
}

fn sort_integers(harness: &Harness, len: usize) -> Result<Times> {
    let input = random(len, 6, |bits| bits);
    let mut expected = input.clone();
    expected.par_sort_unstable();
    exactly(harness, "sort_integers", &input, &expected, |queue, data| {
        algorithms::sort(queue, &data.inputs[0], &data.outputs[0])
    })
}

fn sort_floats(harness: &Harness, len: usize) -> Result<Times> {
    let input = random(len, 7, fraction);
    let mut expected = input.clone();
    expected.par_sort_unstable_by(f32::total_cmp);
    exactly(harness, "sort_floats", &input, &expected, |queue, data| {
        algorithms::sort(queue, &data.inputs[0], &data.outputs[0])
    })
}

fn sort_pairs(harness: &Harness, len: usize) -> Result<Times> {
    let (keys, places) = (random(len, 8, |bits| bits), Vec::from_iter(0..len as u32));
    // Pairs that ascend strictly, each of which is one of the input's, are all of those in a stable order.
    let is_right = |outputs: &[Vec<u32>], _| {
        let pair = |at: usize| (outputs[0][at], outputs[1][at]);
        (0..len).into_par_iter().all(|at| {
            keys.get(pair(at).1 as usize) == Some(&pair(at).0)
                && (at == 0 || pair(at - 1) < pair(at))
        })
    };
    let problem = Problem {
        baseline: ("sort_pairs", len),
        inputs: &[&keys, &places],
        input_extent: len,
        outputs: &[len, len],
        submit: |queue, Data { inputs, outputs, .. }| {
            algorithms::sort_pairs(queue, (&inputs[0], &inputs[1]), (&outputs[0], &outputs[1]))
        },
        is_right: &is_right,
    };
    // SAFETY: the baseline reads and writes two arrays of that length.
    unsafe { harness.compare(&problem) }
}

fn product<T: MatrixElement + Into<f64>>(
    harness: &Harness,
    side: usize,
    baseline: &'static str,
    narrow: fn(f32) -> T,
) -> Result<Times> {
    fn times<T: Element + Into<f64>>(matrix: &[T], vector: &[f64]) -> Vec<f64> {
        let dot = |row: &[T]| row.iter().zip(vector).map(|(&x, y)| x.into() * y).sum();
        matrix.par_chunks(vector.len()).map(dot).collect()
    }
    let [a, b] = [9, 10].map(|seed| random(side * side, seed, |bits| narrow(fraction(bits))));
    // Freivalds's check. The tolerance is under a twentieth of a typical element of the product.
    let signs = random(side, 11, |bits| if bits % 2 == 0 { 1.0 } else { -1.0 });
    let (expected, tolerance) = (times(&a, &times(&b, &signs)), 1e-4 * side as f64);
    let problem = Problem {
        baseline: (baseline, side),
        inputs: &[&a, &b],
        input_extent: [side; 2],
        outputs: &[[side; 2]],
        submit: |queue, Data { inputs, outputs, .. }| {
            algorithms::matrix_product(queue, &inputs[0], &inputs[1], &outputs[0])
        },
        is_right: &|outputs, _| {
            times(&outputs[0], &signs).iter().zip(&expected).all(|(x, y)| (x - y).abs() < tolerance)
        },
    };
    // SAFETY: the baseline reads two square matrices of `T` and writes one of `f32`.
    unsafe { harness.compare(&problem) }
}
