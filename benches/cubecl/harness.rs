//! Times our kernels against CubeCL's on one device, checks what each computed, and prints their rows.

use std::time::Duration;

use cubecl::Runtime;
use cubecl::client::ComputeClient;
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::Number;
use sycl_benches::timing::{Launcher, Method, Run, Submit, Time, check};

use crate::baseline::{BaselineRun, Launch, Memory, Shape};

pub(crate) const COLUMNS: &str = "\
| Kernel | Runs as | Time (µs) | Spread | Speed / scalar CubeCL | Speed / fastest CubeCL |
|---|---|--:|--:|--:|--:|";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sizes {
    Full,
    Medium,
    Small,
}

pub(crate) struct Harness<R: Runtime> {
    pub(crate) queue: Queue,
    pub(crate) client: ComputeClient<R>,
    pub(crate) sizes: Sizes,
}

/// One problem, its right answer, and the kernels that solve it.
pub(crate) struct Comparison<'a, T, E> {
    pub(crate) name: &'a str,
    pub(crate) output: E,
    pub(crate) expected: Vec<T>,
    /// Ours, each with the name of its form.
    pub(crate) kernels: &'a [(&'a str, Submit<'a, T, E>)],
    pub(crate) baseline: Launch<'a>,
    /// The fastest scalar shape and the fastest vectorised one are timed.
    pub(crate) shapes: &'a [Shape],
}

impl<R: Runtime> Harness<R> {
    pub(crate) fn size<S>(&self, full: S, medium: S, small: S) -> S {
        match self.sizes {
            Sizes::Full => full,
            Sizes::Medium => medium,
            Sizes::Small => small,
        }
    }

    fn method(&self, milliseconds: u64, rounds: usize) -> Method {
        match self.sizes {
            Sizes::Small => Method { batch: Duration::ZERO, rounds: 1 },
            _ => Method { batch: Duration::from_millis(milliseconds), rounds },
        }
    }

    /// Returns how many rows failed.
    pub(crate) fn compare<T: Number, E: Extent>(&self, comparison: Comparison<'_, T, E>) -> usize {
        let Comparison { name, output, kernels, ref expected, .. } = comparison;
        let run = |&(_, submit)| Run { queue: &self.queue, submit, output: Buffer::zeroed(output) };
        let ours: Vec<_> = kernels.iter().map(run).collect();
        let baselines = [false, true].map(|is_vectorised| self.fastest(&comparison, is_vectorised));
        let mut launchers: Vec<&dyn Launcher> =
            baselines.iter().flatten().map(|it| it as _).collect();
        launchers.extend(ours.iter().map(|run| run as &dyn Launcher));
        let mut times = self.method(40, 7).measure(&launchers).into_iter();

        let mut rows = Vec::new();
        for baseline in baselines {
            rows.push(match baseline {
                Err(error) => ("CubeCL".to_owned(), Err(error)),
                Ok(run) => {
                    let time = times.next().expect("each launcher has a time");
                    let time = time.and_then(|time| check(&run.read()?, expected, time));
                    (format!("CubeCL, {}", run.shape), time)
                }
            });
        }
        for (((form, _), run), time) in kernels.iter().zip(&ours).zip(times) {
            let time = time.and_then(|time| check(&run.output.to_vec()?, expected, time));
            rows.push((format!("Rust on {}, {form}", self.queue.device().backend()), time));
        }
        self.print(name, &rows);
        rows.iter().filter(|(_, time)| time.is_err()).count()
    }

    /// The fastest of the scalar or of the vectorised shapes, all of which must be right.
    fn fastest<'a, T: Number, E>(
        &'a self,
        comparison: &Comparison<'a, T, E>,
        is_vectorised: bool,
    ) -> Result<BaselineRun<'a, R>> {
        let zeros = vec![T::zeroed(); comparison.expected.len()];
        let prepare = |shape| {
            let output = Memory::new(&self.client, &zeros);
            BaselineRun { client: &self.client, launch: comparison.baseline, shape, output }
        };
        let mut best = (f64::INFINITY, comparison.shapes[0]);
        for &shape in comparison.shapes.iter().filter(|shape| (shape.width > 1) == is_vectorised) {
            let run = prepare(shape);
            let time = self.method(20, 3).measure(&[&run]).remove(0);
            let time = time.and_then(|time| check(&run.read()?, &comparison.expected, time));
            let seconds = time.map_err(|error| format!("{shape}: {error}"))?.median;
            if seconds < best.0 {
                best = (seconds, shape);
            }
        }
        Ok(prepare(best.1))
    }

    /// The first two rows are CubeCL's, scalar and vectorised.
    fn print(&self, name: &str, rows: &[(String, Result<Time>)]) {
        let baselines = [0, 1].map(|row| rows[row].1.as_ref().ok().map(|time| time.median));
        for (row, (implementation, time)) in rows.iter().enumerate() {
            let figures = match time {
                Err(error) => {
                    eprintln!("error: {name}, {implementation}: {error}");
                    "**failed** | | |".to_owned()
                }
                Ok(_) if self.sizes == Sizes::Small => "right | | |".to_owned(),
                Ok(Time { median, spread, .. }) => {
                    let speeds = match baselines {
                        [Some(scalar), Some(vectorised)] if row >= baselines.len() => {
                            let speed = scalar.min(vectorised) / median;
                            format!("{:.3} | {speed:.3}", scalar / median)
                        }
                        _ => "|".to_owned(),
                    };
                    format!("{:.2} | {:.1}% | {speeds}", median * 1e6, spread * 100.0)
                }
            };
            println!("| {name} | {implementation} | {figures} |");
        }
    }
}
