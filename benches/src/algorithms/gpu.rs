//! Times the algorithms on the CUDA and Vulkan back ends beside the vendor's libraries.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, fs};

use clap::Parser;
use sycl::Queue;

use super::problem::Implementation;
use super::{Case, Family, Problem, Size, chart, chosen, size_name};
use crate::timing::{Launcher, Method, Time};
use crate::vendor::Vendor;
use crate::{Result, selection};

const IMPLEMENTATIONS: [&str; 3] = ["the vendor's library", "CUDA", "Vulkan"];

const METHOD: Method = Method { batch: Duration::from_millis(8), rounds: 5 };

const COLUMNS: &str = "\
| Algorithm | Size | Vendor (µs) | CUDA (µs) | Vulkan (µs) | Spread | CUDA's rate | CUDA / vendor | Vulkan / CUDA |
|---|--:|--:|--:|--:|--:|--:|--:|--:|";

/// Times the algorithms beside CUB, Thrust and cuBLAS, and checks their results.
#[derive(Parser)]
pub struct Options {
    /// Run only the algorithms whose names contain one of these.
    filters: Vec<String>,
    /// Run only this size, as the table writes it: 2^24 or 512x512x512. May be repeated.
    #[arg(long)]
    size: Vec<String>,
    /// Run only the largest size of each.
    #[arg(long, conflicts_with = "size")]
    largest: bool,
    /// Write the chart to this SVG file.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Keep the libraries that nvcc builds in this folder, and use those that are there already.
    #[arg(long, value_name = "FOLDER")]
    vendor: Option<PathBuf>,
}

impl Options {
    fn sizes(&self, case: &Case) -> impl Iterator<Item = Size> {
        let skipped = if self.largest { case.gpu_sizes.len().saturating_sub(1) } else { 0 };
        let is_chosen = |size: &Size| self.size.is_empty() || self.size.contains(&size_name(size));
        case.gpu_sizes[skipped..].iter().copied().filter(is_chosen)
    }
}

/// Prints a table of the cases that `options` chooses.
pub fn run(families: &'static [Family], options: &Options) -> Result<()> {
    let cases = chosen(families, &options.filters)?;
    if cfg!(debug_assertions) {
        return Err("the times of a debug build mean nothing; add `--release`".into());
    }
    let queues = selection::nvidia_queues()?.ok_or("there is no CUDA device")?;
    let queues: Vec<_> = queues.iter().map(Queue::in_order).collect();
    let drivers: Vec<_> = queues.iter().map(|queue| queue.device().driver().to_string()).collect();
    println!("{}, under {}.\n\n{COLUMNS}", queues[0].device().name(), drivers.join(" and Vulkan "));
    options.vendor.iter().try_for_each(fs::create_dir_all)?;

    let mut rows = Vec::new();
    for cases in cases.chunk_by(|(a, _), (b, _)| a.name == b.name) {
        let Family { name, cuda, .. } = cases[0].0;
        let kept = options.vendor.as_ref().map(|folder| folder.join(format!("{name}.so")));
        let vendor = Vendor::open(cuda, kept.as_deref())?;
        for &(_, case) in cases {
            for size in options.sizes(case) {
                (case.run)(size, &mut |problem| {
                    let row = Row::measure(case, size, &problem, &vendor, &queues)?;
                    println!("{row}");
                    rows.push(row);
                    Ok(())
                })?;
            }
        }
    }
    if rows.is_empty() {
        return Err("no algorithm that was chosen has such a size".into());
    }
    if let Some(path) = &options.chart {
        fs::write(path, chart::draw(queues[0].device().name(), &rows))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    match rows.iter().flat_map(|row| &row.times).filter(|time| time.is_none()).count() {
        0 => Ok(()),
        failures => Err(format!("{failures} of the runs failed").into()),
    }
}

pub(super) struct Row {
    pub(super) case: &'static Case,
    pub(super) size: Size,
    /// For each of [`IMPLEMENTATIONS`] that is there. `None` for one that failed.
    times: Vec<Option<Time>>,
}

impl Row {
    fn measure(
        case: &'static Case,
        size: Size,
        problem: &Problem<'_>,
        vendor: &Vendor,
        queues: &[Queue],
    ) -> Result<Self> {
        let (vendor, check) = (problem.on_vendor(vendor)?, problem.checker());
        let ours: Vec<_> = queues.iter().map(|queue| problem.on(queue)).collect();
        let mut all: Vec<&dyn Implementation> = vec![&vendor];
        all.extend(ours.iter().map(|it| it as &dyn Implementation));
        let launchers: Vec<_> = all.iter().map(|&it| it as &dyn Launcher).collect();
        let checked = |((time, implementation), name): ((Result<Time>, _), _)| {
            let time = time.and_then(|time| check(implementation).map(|()| time));
            let report = |error: &_| {
                eprintln!("error: {} of {}, {name}: {error}", case.name, size_name(size))
            };
            time.inspect_err(report).ok()
        };
        let times =
            METHOD.measure(&launchers).into_iter().zip(all).zip(IMPLEMENTATIONS).map(checked);
        Ok(Self { case, size, times: times.collect() })
    }

    fn seconds(&self, implementation: usize) -> Option<f64> {
        Some(self.times.get(implementation).copied()??.median)
    }

    /// The speed of one implementation as a share of another's.
    pub(super) fn speed(&self, implementation: usize, other: usize) -> Option<f64> {
        Some(self.seconds(other)? / self.seconds(implementation)?)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spread = self.times.iter().flatten().map(|time| time.spread).fold(0.0, f64::max);
        let times =
            [0, 1, 2].map(|it| self.seconds(it).map(|seconds| format!("{:.1}", seconds * 1e6)));
        let rate = self.seconds(1).map(|seconds| self.case.work.rate(self.size, seconds));
        let speeds = [1, 2].map(|it| self.speed(it, it - 1).map(|speed| format!("{speed:.2}")));
        write!(f, "| {} | {} |", self.case.name, size_name(self.size))?;
        let mut cells =
            times.into_iter().chain([Some(format!("{:.0}%", spread * 100.0)), rate]).chain(speeds);
        cells.try_for_each(|cell| write!(f, " {} |", cell.as_deref().unwrap_or("none")))
    }
}
