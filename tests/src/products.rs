//! Checks `sycl::algorithms::matrix_product`.

use sycl::algorithms::{MatrixElement, matrix_product};
use sycl::prelude::*;

use crate::expect::assert_holds;

/// Multiplies matrices of `m × k` and `k × n` small whole numbers, whose sums are exact in any order.
///
/// # Errors
/// If a command fails.
pub fn assert_multiplies<T: MatrixElement>(
    queue: &Queue,
    [m, k, n]: [usize; 3],
    narrow: fn(f32) -> T,
) -> sycl::Result<()> {
    let numbers = |len, modulus| {
        Vec::from_iter((0..len).map(|at: usize| (at * at % 1009 % modulus) as f32 - 5.0))
    };
    let (a, b) = (numbers(m * k, 11), numbers(k * n, 13));
    let matrix = |numbers: &[f32], extent| {
        Buffer::from_vec(numbers.iter().copied().map(narrow).collect()).reshape(extent)
    };
    let c = Buffer::filled([m, n], f32::NAN);
    matrix_product(queue, &matrix(&a, [m, k])?, &matrix(&b, [k, n])?, &c)?;
    assert_holds(
        &c,
        (0..m * n).map(|at| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum()),
    )
}
