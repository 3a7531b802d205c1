//! Matrix multiplication without work-group memory: each item computes a small block from the
//! operands.

use super::{Matrix, MatrixElement};
use crate::{Queue, Result, math, unroll};

const SIDE: usize = 4;

pub(super) fn multiply<T: MatrixElement>(
    queue: &Queue,
    a: &Matrix<T>,
    b: &Matrix<T>,
    c: &Matrix<f32>,
) -> Result<()> {
    queue.submit(|h| {
        let (a, b, c) = (h.read(a), h.read(b), h.write_only(c));
        let [m, n] = c.extent();
        h.parallel_for([m.div_ceil(SIDE), n.div_ceil(SIDE)], move |[down, across]| {
            math::relax();
            let (row, column) = (|i| SIDE * down + i, |j| SIDE * across + j);
            let mut sums = [[0.0; SIDE]; SIDE];
            for k in 0..a.extent()[1] {
                // Past the edge an item repeats the last row or column, and stores nothing of it.
                let mut right = [0.0; SIDE];
                unroll(SIDE, |j| right[j] = b[[k, column(j).min(n - 1)]].widen());
                unroll(SIDE, |i| {
                    let left = a[[row(i).min(m - 1), k]].widen();
                    unroll(SIDE, |j| sums[i][j] += left * right[j]);
                });
            }
            unroll(SIDE * SIDE, |index| {
                let (i, j) = (index / SIDE, index % SIDE);
                if row(i) < m && column(j) < n {
                    c.set([row(i), column(j)], sums[i][j]);
                }
            });
        })
    })?;
    Ok(())
}
