//! Times transfers, a pipeline, replays and `submit` on the default device, beside CUDA C++ if that is an
//! NVIDIA GPU, and prints a Markdown table. `docs/performance.md` describes the method.

mod baseline;
mod launches;
mod scaling;
mod transfers;

use std::cell::RefCell;
use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use sycl::prelude::*;
use sycl_benches::Result;

use self::baseline::Baseline;

/// Takes one sample, in seconds, and checks the result.
type Sample<'a> = &'a dyn Fn() -> Result<f64>;

const USAGE: &str = "usage: runtime-speed [--small] [transfers] [pipeline] [launches] [scaling]";

#[derive(Clone, Copy)]
struct Sizes {
    /// `u32`s in a transfer, and in all of the pipeline.
    elements: usize,
    chunks: usize,
    /// How often each is done in a sample.
    copies: usize,
    launches: usize,
    replays: usize,
    reads: usize,
    /// Odd, so that one round is the median.
    rounds: usize,
}

const FULL: Sizes = Sizes {
    elements: 1 << 26,
    chunks: 32,
    copies: 2,
    launches: 10_000,
    replays: 100,
    reads: 1000,
    rounds: 7,
};
const SMALL: Sizes = Sizes {
    elements: 1 << 10,
    chunks: 4,
    copies: 1,
    launches: 20,
    replays: 2,
    reads: 2,
    rounds: 1,
};

#[derive(Clone, Copy, Default)]
struct Time {
    /// In seconds.
    median: f64,
    /// The slowest round minus the fastest, divided by the median.
    spread: f64,
}

struct Bench {
    queue: Queue,
    sizes: Sizes,
    baseline: Option<RefCell<Baseline>>,
}

impl Bench {
    /// Prints a row for `ours`, beside the fastest of the baseline's `workloads`.
    fn row(&self, name: &str, ours: Sample<'_>, workloads: &[&str]) -> Result<()> {
        let (ours, references) = self.beside(ours, workloads)?;
        print_row(name, ours, references.into_iter().min_by(|a, b| a.median.total_cmp(&b.median)));
        Ok(())
    }

    /// Prints a row for `ours` beside each of the baseline's workloads, which come after their labels.
    fn rows(&self, name: &str, ours: Sample<'_>, labelled: &[(&str, &str)]) -> Result<()> {
        let (labels, workloads): (Vec<_>, Vec<_>) = labelled.iter().copied().unzip();
        let (ours, references) = self.beside(ours, &workloads)?;
        for (index, label) in labels.iter().enumerate() {
            print_row(&format!("{name}, beside {label}"), ours, references.get(index).copied());
        }
        Ok(())
    }

    /// The times of `ours`, and of the `workloads` if there is a baseline.
    fn beside(&self, ours: Sample<'_>, workloads: &[&str]) -> Result<(Time, Vec<Time>)> {
        let workloads = self.baseline.iter().flat_map(|baseline| {
            workloads.iter().map(move |name| move || baseline.borrow_mut().sample(name))
        });
        let workloads: Vec<_> = workloads.collect();
        let samples: Vec<Sample<'_>> = workloads.iter().map(|it| it as _).chain([ours]).collect();
        let mut times = self.medians(&samples)?;
        Ok((times.pop().unwrap_or_default(), times))
    }

    /// The samples take turns, after a round that warms them up.
    fn medians(&self, samples: &[Sample<'_>]) -> Result<Vec<Time>> {
        let mut times = vec![Vec::new(); samples.len()];
        for _ in 0..=self.sizes.rounds {
            for (times, sample) in times.iter_mut().zip(samples) {
                times.push(sample()?);
            }
        }
        let median = |mut times: Vec<f64>| {
            times[1..].sort_by(f64::total_cmp);
            let median = times[1 + self.sizes.rounds / 2];
            Time { median, spread: (times[self.sizes.rounds] - times[1]) / median }
        };
        Ok(times.into_iter().map(median).collect())
    }

    /// The seconds that each of so many `repetitions` takes, until the queue has finished.
    fn time<T, E: Into<Box<dyn Error>>>(
        &self,
        repetitions: usize,
        mut work: impl FnMut(usize) -> std::result::Result<T, E>,
    ) -> Result<f64> {
        self.queue.wait()?;
        let start = Instant::now();
        (0..repetitions)
            .try_for_each(|repetition| work(repetition).map(drop).map_err(Into::into))?;
        self.queue.wait()?;
        Ok(start.elapsed().as_secs_f64() / repetitions as f64)
    }
}

fn print_row(name: &str, ours: Time, reference: Option<Time>) {
    let comparison = reference.map_or("|".into(), |reference| {
        format!("{:.2} | {:.2}", reference.median * 1e6, reference.median / ours.median)
    });
    println!("| {name} | {:.2} | {:.0}% | {comparison} |", ours.median * 1e6, ours.spread * 100.0);
}

fn check(is_right: bool, what: &str) -> Result<()> {
    if is_right { Ok(()) } else { Err(format!("{what} gave a wrong result").into()) }
}

fn main() -> ExitCode {
    sycl_benches::finish(run(std::env::args().skip(1).collect()))
}

fn run(mut arguments: Vec<String>) -> Result<()> {
    type Group = fn(&Bench) -> Result<()>;
    let groups: [(&str, Group); 4] = [
        ("transfers", transfers::copies),
        ("pipeline", transfers::pipeline),
        ("launches", launches::run),
        ("scaling", scaling::run),
    ];
    let is_small = arguments.extract_if(.., |argument| argument == "--small").count() > 0;
    if arguments.iter().any(|argument| groups.iter().all(|(name, _)| name != argument)) {
        return Err(USAGE.into());
    }
    if cfg!(debug_assertions) && !is_small {
        return Err("the times of a debug build mean nothing; add `--release`".into());
    }
    let (queue, sizes) = (Queue::new()?, if is_small { SMALL } else { FULL });
    let has_baseline =
        !is_small && Device::select("cuda").is_ok_and(|gpu| gpu.name() == queue.device().name());
    let baseline = has_baseline.then(|| Baseline::start(sizes)).transpose()?.map(RefCell::new);
    println!("{}, {}\n", queue.device(), queue.device().driver());
    println!(
        "| Workload | Time (µs) | Spread | Reference (µs) | Speed / reference |\n|---|--:|--:|--:|--:|"
    );
    let bench = Bench { queue, sizes, baseline };
    let is_wanted = |name: &str| arguments.is_empty() || arguments.iter().any(|it| it == name);
    groups.into_iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, group)| group(&bench))
}
