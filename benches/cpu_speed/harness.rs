//! Times our kernels against one baseline, checks what each computed, and prints their rows.

use std::cell::RefCell;
use std::time::Duration;

use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::algorithms::{Family, cpu};
use sycl_benches::numbers::Number;
use sycl_benches::timing::{Launcher, Method, Run, Submit, Time, processor_time, wall_time};

use crate::opencl;

const COLUMNS: &str = "\
| Kernel | Best, median (ms) | Spread | Baseline | Best, median (ms) | Spread | Speed / baseline (target) |
|---|--:|--:|---|--:|--:|---|";

/// No target of the `host` device is higher.
const HOST_TARGET: f64 = 0.5;

/// Other code for the same problem.
pub(crate) trait Baseline<T>: Launcher {
    fn name(&self) -> &'static str;
    fn output(&self) -> Result<Vec<T>>;
}

pub(crate) struct Comparison<'a, T: Number, E: Extent> {
    pub(crate) kernels: &'a [(&'a str, Submit<'a, T, E>)],
    pub(crate) output: E,
    pub(crate) baseline: &'a dyn Baseline<T>,
    /// The least speed, as a multiple of the baseline's.
    pub(crate) target: f64,
    /// How far an element may be from the baseline's.
    pub(crate) tolerance: f64,
}

pub(crate) struct Harness {
    queue: Queue,
    pub(crate) is_host: bool,
    pub(crate) opencl: Result<opencl::Runtime>,
    small: bool,
}

impl Harness {
    pub(crate) fn start(device: &str, small: bool) -> Result<Self> {
        let queue = Queue::on(&Device::select(device)?)?;
        println!("- Ours: {}\n- rayon: {} threads", queue.device(), rayon::current_num_threads());
        let is_host = queue.device().backend() == sycl::BackendKind::Host;
        let opencl = if is_host {
            println!("- Times are processor time, of all threads together");
            Err("`host` is compared only with rayon".into())
        } else {
            opencl::Runtime::open()
        };
        opencl.iter().for_each(|runtime| println!("- OpenCL C: {}", runtime.title));
        println!("\n{COLUMNS}");
        Ok(Self { queue, is_host, opencl, small })
    }

    /// These have a table of their own.
    pub(crate) fn compare_algorithms(&self, families: &[Family]) -> Result<()> {
        println!();
        cpu::run(&self.queue, families, &[], self.small)
    }

    pub(crate) fn size<S>(&self, full: S, small: S) -> S {
        if self.small { small } else { full }
    }

    pub(crate) fn compare<T: Number, E: Extent>(
        &self,
        comparison: Comparison<'_, T, E>,
    ) -> Result<()> {
        let Comparison { kernels, output, baseline, target, tolerance } = comparison;
        let run = |&(_, submit)| Run { queue: &self.queue, submit, output: Buffer::zeroed(output) };
        let runs: Vec<_> = kernels.iter().map(run).collect();
        let mut launchers = vec![baseline as &dyn Launcher];
        launchers.extend(runs.iter().map(|run| run as &dyn Launcher));
        let method = self.size(
            Method { batch: Duration::from_millis(60), rounds: 15 },
            Method { batch: Duration::ZERO, rounds: 1 },
        );
        let clock = if self.is_host { processor_time } else { wall_time };
        let target = if self.is_host { target.min(HOST_TARGET) } else { target };
        let times = method.measure_by(clock, &launchers).into_iter().collect::<Result<Vec<_>>>()?;

        let (theirs, expected) = (times[0], baseline.output()?);
        if expected.iter().all(|&value| value.into() == 0.0) {
            return Err(format!("{} wrote nothing", baseline.name()).into());
        }
        for (((name, _), run), ours) in kernels.iter().zip(&runs).zip(&times[1..]) {
            for (index, (&right, found)) in expected.iter().zip(run.output.to_vec()?).enumerate() {
                let (right, found): (f64, f64) = (right.into(), found.into());
                if !(right - tolerance..=right + tolerance).contains(&found) {
                    return Err(format!("{name}: element {index} is {found}, not {right}").into());
                }
            }
            let speed = theirs.best / ours.best;
            let [ours, theirs] = [*ours, theirs].map(|time| {
                let Time { best, median, spread } = time;
                format!("{:.2}, {:.2} | {:.0}%", best * 1e3, median * 1e3, spread * 100.0)
            });
            let remark = if speed < target { ", **missed**" } else { "" };
            println!(
                "| {name} | {ours} | {} | {theirs} | {speed:.3} ({target:.2}{remark}) |",
                baseline.name()
            );
        }
        Ok(())
    }
}

/// A function that fills a slice on rayon's global pool.
pub(crate) struct Rayon<T, F> {
    fill: F,
    output: RefCell<Vec<T>>,
}

impl<T: Number, F: Fn(&mut [T])> Rayon<T, F> {
    pub(crate) fn new(len: usize, fill: F) -> Self {
        Self { fill, output: RefCell::new(vec![T::zeroed(); len]) }
    }
}

impl<T, F: Fn(&mut [T])> Launcher for Rayon<T, F> {
    fn run(&self, count: u32) -> Result<()> {
        (0..count).for_each(|_| (self.fill)(&mut self.output.borrow_mut()));
        Ok(())
    }
}

impl<T: Clone, F: Fn(&mut [T])> Baseline<T> for Rayon<T, F> {
    fn name(&self) -> &'static str {
        "rayon"
    }

    fn output(&self) -> Result<Vec<T>> {
        Ok(self.output.borrow().clone())
    }
}
