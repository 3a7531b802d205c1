//! Times `sycl::algorithms` on the CUDA and Vulkan back ends beside CUB and cuBLAS, checks every result,
//! and writes a Markdown table and a chart. `docs/performance.md` describes the method.

mod cases;
mod chart;
mod harness;
mod table;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use sycl_benches::Result;

use self::cases::CASES;
use self::harness::Harness;

/// Times the algorithms beside CUB and cuBLAS, and checks their results.
#[derive(Parser)]
struct Options {
    /// Run only the algorithms whose names contain one of these.
    filters: Vec<String>,
    /// Run only the largest size of each.
    #[arg(long)]
    largest: bool,
    /// Write the chart to this SVG file.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Keep the library that nvcc builds in this file, and use it if it is there already.
    #[arg(long, value_name = "FILE")]
    vendor: Option<PathBuf>,
}

fn main() -> ExitCode {
    sycl_benches::finish(run(&Options::parse()))
}

fn run(Options { filters, largest, chart, vendor }: &Options) -> Result<()> {
    let names = CASES.map(|case| case.name);
    if let Some(filter) = filters.iter().find(|&f| !names.iter().any(|name| name.contains(f))) {
        let names = names.join("; ");
        return Err(format!("no name contains `{filter}`; the names are: {names}").into());
    }
    if cfg!(debug_assertions) {
        return Err("the times of a debug build mean nothing; add `--release`".into());
    }
    let harness = Harness::open(vendor.as_deref())?;
    println!("{}", table::heading(&harness));
    let (mut rows, mut failures) = (Vec::new(), 0);
    for case in &CASES {
        if !filters.is_empty() && !filters.iter().any(|filter| case.name.contains(filter)) {
            continue;
        }
        for &size in &case.sizes[if *largest { case.sizes.len() - 1 } else { 0 }..] {
            let times = (case.run)(&harness, size)?;
            for (implementation, time) in harness::IMPLEMENTATIONS.iter().zip(&times) {
                if let Err(error) = time {
                    eprintln!("error: {} of {size}, {implementation}: {error}", case.name);
                    failures += 1;
                }
            }
            let row = table::Row { case, size, times: times.map(std::result::Result::ok) };
            println!("{row}");
            rows.push(row);
        }
    }
    if let Some(path) = chart {
        let drawn = chart::draw(harness.device_name(), &rows);
        fs::write(path, drawn)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the runs failed").into()) }
}
