//! Solves `A x = b` for a sparse, symmetric, positive definite `A` and a `b` of ones, by conjugate
//! gradients with the diagonal as preconditioner. The vectors stay on the device, and each pass over
//! them also gives the sums that the next step needs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use sparse::CompressedRows;
use sparse::matrix_market::{self, Entry, Matrix};
use sycl::prelude::*;

/// How small the residual must be, as a share of `b`.
const TOLERANCE: f64 = 1e-9;

/// Solves a linear system, and checks the result against the host.
#[derive(Parser)]
struct Options {
    /// A Matrix Market file [default: Poisson's equation on a square]
    file: Option<PathBuf>,
    /// When to give up.
    #[arg(long, default_value_t = 10_000)]
    max_iterations: usize,
}

struct System {
    /// Columns and values.
    matrix: CompressedRows<(u32, f64)>,
    diagonal: Vec<f64>,
}

fn row_times(row: &[(u32, f64)], x: &[f64]) -> f64 {
    row.iter().map(|&(column, value)| value * x[column as usize]).sum()
}

/// Gives the solution, and the number of iterations that it took.
fn solve(queue: &Queue, system: &System, max_iterations: usize) -> Result<(Vec<f64>, usize)> {
    let System { matrix, diagonal } = system;
    let n = diagonal.len();
    let (starts, entries) =
        (Buffer::from_slice(&matrix.starts), Buffer::from_slice(&matrix.entries));
    // The solution, its residual, the direction of search, and the matrix times that.
    let (x, r) = (Buffer::<f64>::zeroed(n), Buffer::filled(n, 1.0));
    let (p, ap) = (Buffer::<f64>::zeroed(n), Buffer::<f64>::zeroed(n));
    let (mut weighted, mut beta) = (diagonal.iter().map(|d| 1.0 / d).sum::<f64>(), 0.0);
    let (diagonal, sum, sums) =
        (Buffer::from_slice(diagonal), Buffer::zeroed(1), Buffer::zeroed(1));

    for iteration in 1..=max_iterations {
        queue.submit(|h| {
            let (r, diagonal) = (h.read(&r), h.read(&diagonal));
            h.parallel_for_each(&p, move |i, p: &mut f64| *p = r[i] / diagonal[i] + beta * *p)
        })?;
        queue.submit(|h| {
            let (starts, entries, p, ap) =
                (h.read(&starts), h.read(&entries), h.read(&p), h.write(&ap));
            let term = move |i| {
                let row = &entries.as_slice()[starts[i] as usize..starts[i + 1] as usize];
                let product = row_times(row, p.as_slice());
                ap.set(i, product);
                p[i] * product
            };
            h.parallel_reduce(n, &sum, 0.0, term, |a, b| a + b)
        })?;
        let alpha = weighted / sum.get(0)?;
        ensure!(alpha > 0.0 && alpha.is_finite(), "the matrix is not positive definite");
        queue.submit(|h| {
            let (p, ap, diagonal) = (h.read(&p), h.read(&ap), h.read(&diagonal));
            let (x, r) = (h.write(&x), h.write(&r));
            let term = move |i| {
                let residual = r.get(i) - alpha * ap[i];
                r.set(i, residual);
                x.update(i, |x| *x += alpha * p[i]);
                [residual * residual, residual * residual / diagonal[i]]
            };
            h.parallel_reduce(n, &sums, [0.0; 2], term, |a, b| [a[0] + b[0], a[1] + b[1]])
        })?;
        let [square, next] = sums.get(0)?;
        if (square / n as f64).sqrt() < TOLERANCE {
            return Ok((x.to_vec()?, iteration));
        }
        (beta, weighted) = (next / weighted, next);
    }
    bail!("there is no solution after {max_iterations} iterations: raise --max-iterations")
}

fn solve_on_host(System { matrix, diagonal }: &System, max_iterations: usize) -> Vec<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let n = diagonal.len();
    let (mut x, mut r, mut p, mut last) = (vec![0.0; n], vec![1.0; n], vec![0.0; n], 1.0);
    for _ in 0..max_iterations {
        let z: Vec<_> = r.iter().zip(diagonal).map(|(r, d)| r / d).collect();
        let weighted = dot(&r, &z);
        (0..n).for_each(|i| p[i] = z[i] + weighted / last * p[i]);
        let ap: Vec<_> = (0..n).map(|i| row_times(matrix.row(i), &p)).collect();
        let alpha = weighted / dot(&p, &ap);
        (0..n).for_each(|i| (x[i], r[i]) = (x[i] + alpha * p[i], r[i] - alpha * ap[i]));
        if (dot(&r, &r) / n as f64).sqrt() < TOLERANCE {
            break;
        }
        last = weighted;
    }
    x
}

impl System {
    fn new(Matrix { size, entries }: Matrix) -> Result<Self> {
        let mut sums = BTreeMap::new();
        entries.iter().for_each(|entry| *sums.entry(entry.at).or_insert(0.0) += entry.value);
        let value = |at| sums.get(&at).copied().unwrap_or(0.0f64);
        for &Entry { at: [row, column], line, .. } in &entries {
            let (here, there) = (value([row, column]), value([column, row]));
            let is_symmetric = (here - there).abs() <= 1e-12 * here.abs();
            ensure!(
                is_symmetric,
                "line {line}: {here} has {there} across the diagonal, not itself"
            );
        }
        let on_diagonal = |i| match value([i, i]) {
            value if value > 0.0 => Ok(value),
            value => {
                bail!("it is not positive definite: row {} has {value} on the diagonal", i + 1)
            }
        };
        let diagonal: Vec<_> = (0..size).map(on_diagonal).collect::<Result<_>>()?;
        ensure!(size > 0, "the matrix is empty");
        let entries = sums.iter().map(|(&[row, column], &value)| (row, (column, value))).collect();
        Ok(Self { matrix: CompressedRows::new(diagonal.len(), entries)?, diagonal })
    }

    fn read(path: &Path) -> Result<Self> {
        Self::new(matrix_market::parse_matrix(&sparse::read_text(path)?)?)
    }

    /// The five-point stencil on a square grid.
    fn poisson(side: u32) -> Result<Self> {
        let (mut entries, size) = (Vec::new(), side * side);
        for i in 0..size {
            let entry = |at, value| Entry { at, value, line: 0 };
            let before = [(i % side > 0).then(|| i - 1), i.checked_sub(side)].into_iter().flatten();
            entries.push(entry([i, i], 4.0));
            entries.extend(before.flat_map(|j| [entry([i, j], -1.0), entry([j, i], -1.0)]));
        }
        Self::new(Matrix { size, entries })
    }

    /// The length of `b - A x`, as a share of that of `b`.
    fn residual(&self, x: &[f64]) -> f64 {
        let squares = (0..x.len()).map(|i| (1.0 - row_times(self.matrix.row(i), x)).powi(2));
        (squares.sum::<f64>() / x.len() as f64).sqrt()
    }
}

fn main() -> Result<()> {
    let Options { file, max_iterations } = Options::parse();
    let system = match file {
        Some(path) => {
            System::read(&path).with_context(|| format!("cannot use {}", path.display()))?
        }
        None => System::poisson(40)?,
    };
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let (x, iterations) = solve(&queue, &system, max_iterations)?;
    let (entries, mean) = (system.matrix.entries.len(), x.iter().sum::<f64>() / x.len() as f64);
    println!("{} unknowns and {entries} entries, solved in {iterations} iterations", x.len());
    println!("the solution's mean is {mean:.5e}");

    // The sums are in another order there, so the two are held to the same residual and not the same bits.
    let (found, expected) =
        (system.residual(&x), system.residual(&solve_on_host(&system, max_iterations)));
    ensure!(
        found <= 10.0 * expected.max(TOLERANCE),
        "the residual is {found:e}, the host's {expected:e}"
    );
    println!("matches the host");
    Ok(())
}
