//! Checks the matrix products of `sycl::algorithms`.

use sycl::algorithms::{MatrixElement, matrix_product};
use sycl::prelude::*;
use sycl::{AsView, BackendKind};

use crate::expect::assert_holds;

/// The rows of `a` and the columns of `b` repeat after these primes, so that large products are quick to check.
const PERIODS: [usize; 2] = [37, 41];

/// How a factor lies in its buffer.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    /// Row-major.
    Rows,
    /// Column-major.
    Columns,
    /// Every other element, from the second.
    Stepped,
}

/// Batches of `m × k` and `k × n` small whole numbers, whose sums are exact in any order.
pub struct Factors<T> {
    /// The left ones.
    pub a: View<T, [usize; 3]>,
    /// The right ones.
    pub b: View<T, [usize; 3]>,
}

/// The number at `k` in a row of `a`, if `side` is 0, or else in a column of `b`.
fn number(side: usize, line: usize, k: usize) -> f32 {
    ((line * 29 + k * (k + side + line)) % 1009 % (11 + 2 * side)) as f32 - 5.0
}

fn line(side: usize, matrix: usize, index: usize) -> usize {
    (5 * matrix + index) % PERIODS[side]
}

impl<T: Element> Factors<T> {
    /// # Panics
    /// If they are too large.
    pub fn new([batch, m, k, n]: [usize; 4], storage: [Storage; 2], narrow: fn(f32) -> T) -> Self {
        let factor = |side: usize, lines: usize| {
            let element = |matrix, index, k| narrow(number(side, line(side, matrix, index), k));
            let is_along_k = matches!(storage[side], Storage::Columns) == (side == 1);
            let [outer, inner] = if is_along_k { [lines, k] } else { [k, lines] };
            let elements = (0..batch * outer * inner).map(|at| {
                let (matrix, i, j) = (at / inner / outer, at / inner % outer, at % inner);
                if is_along_k { element(matrix, i, j) } else { element(matrix, j, i) }
            });
            let flat = match storage[side] {
                Storage::Stepped => {
                    let pairs = elements.flat_map(|it| [narrow(f32::NAN), it]);
                    Buffer::from_vec(pairs.chain([narrow(f32::NAN)]).collect()).view(1..).step_by(2)
                }
                _ => Buffer::from_vec(elements.collect()).as_view(),
            };
            let stored = flat.reshape([batch, outer, inner]);
            if matches!(storage[side], Storage::Columns) {
                stored.permute([0, 2, 1])
            } else {
                stored
            }
        };
        Self { a: factor(0, m), b: factor(1, n) }
    }

    /// Each `[batch, row, column]` of their product, and its sum.
    pub fn sums(&self) -> impl Iterator<Item = ([usize; 3], f32)> + use<T> {
        let ([batch, m, k], n) = (self.a.extent(), self.b.extent()[2]);
        let mut known = [[None; PERIODS[1]]; PERIODS[0]];
        (0..batch * m * n).map(move |at| {
            let id @ [matrix, row, column] = [at / n / m, at / n % m, at % n];
            let (row, column) = (line(0, matrix, row), line(1, matrix, column));
            let sum = || (0..k).fold(0.0, |sum, k| sum + number(0, row, k) * number(1, column, k));
            (id, *known[row][column].get_or_insert_with(sum))
        })
    }
}

/// Each storage of each factor, and each pair of the usual two.
pub const STORAGES: [[Storage; 2]; 5] = {
    use Storage::{Columns, Rows, Stepped};
    [[Rows, Rows], [Rows, Columns], [Columns, Rows], [Columns, Columns], [Stepped, Stepped]]
};

/// The sizes to try on the device. A software driver takes seconds for each shape and layout, so it gets the first few
/// of `small`, and only a GPU gets `large`.
pub fn sizes(
    queue: &Queue,
    few: usize,
    small: &[[usize; 4]],
    large: &[[usize; 4]],
) -> Vec<[usize; 4]> {
    match queue.device().backend() {
        BackendKind::Cpu | BackendKind::Host => small.to_vec(),
        _ if queue.device().has(Aspect::Gpu) => [small, large].concat(),
        _ => small[..few].to_vec(),
    }
}

/// Multiplies [`Factors`] of each size, with each of [`STORAGES`] in turn.
///
/// # Errors
/// If a command fails.
pub fn assert_multiplies<T: MatrixElement>(
    queue: &Queue,
    sizes: impl IntoIterator<Item = [usize; 4]>,
    narrow: fn(f32) -> T,
) -> sycl::Result<()> {
    sizes.into_iter().zip(STORAGES.into_iter().cycle()).try_for_each(|(size, storage)| {
        let (factors, [batch, m, _, n]) = (Factors::new(size, storage, narrow), size);
        let c = Buffer::filled([batch, m, n], f32::NAN);
        matrix_product(queue, &factors.a, &factors.b, &c)?;
        assert_holds(&c, factors.sums().map(|(_, sum)| sum))
    })
}
