//! Times kernels on the CUDA and Vulkan back ends beside the same kernels in CUDA C++, checks every
//! result, and prints a Markdown table. `docs/performance.md` describes the method.

mod cuda;
mod harness;
#[path = "../kernels/mod.rs"]
mod kernels;
mod opencl;
mod report;
mod triad;
mod workload;
mod workloads;

use std::process::ExitCode;

use clap::Parser;
use sycl_benches::{Result, selection};

use self::harness::Harness;

/// Times kernels beside the same kernels in CUDA C++, and checks their results.
#[derive(Parser)]
struct Options {
    /// Run only the kernels whose names contain one of these.
    filters: Vec<String>,
    /// Only check results: small sizes, on the default device, without CUDA C++.
    #[arg(long)]
    small: bool,
    /// Time the OpenCL back end beside OpenCL C instead.
    #[arg(long, conflicts_with = "small")]
    opencl: bool,
}

fn main() -> ExitCode {
    sycl_benches::finish(run(Options::parse()))
}

fn run(Options { filters, small, opencl }: Options) -> Result<()> {
    let kernels = selection::by_name(&workloads::ALL, &filters)?;
    if cfg!(debug_assertions) && !small {
        return Err("the times of a debug build mean nothing; add `--release`".into());
    }
    let harness = if small {
        Harness::small()?
    } else if opencl {
        Harness::opencl()?
    } else {
        Harness::full()?
    };
    println!("{}", report::heading(&harness));
    let mut failures = 0;
    for (name, workload) in kernels {
        let has_baseline = !opencl || opencl::WORKLOADS.iter().any(|start| name.starts_with(start));
        if has_baseline {
            let outcome = workload(&harness)?;
            print!("{}", report::rows(name, &outcome));
            for entry in &outcome.entries {
                if let Err(error) = &entry.time {
                    eprintln!(
                        "error: {}, {}: {error}",
                        entry.form.title(name),
                        entry.implementation
                    );
                    failures += 1;
                }
            }
        }
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the rows failed").into()) }
}
