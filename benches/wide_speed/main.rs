//! Times many kinds of kernel, each as a Rust programmer first writes it, beside its *twin* in CUDA
//! C++. It checks every result, and prints a Markdown table. `docs/performance.md` describes the method.

mod case;
mod harness;
mod inputs;
mod kernels;
mod report;
mod twin;

use std::process::ExitCode;

use clap::Parser;
use sycl::prelude::*;
use sycl_benches::{Result, selection};

use self::harness::Harness;

/// Times many kinds of kernel beside their twins in CUDA C++, and checks their results.
#[derive(Parser)]
struct Options {
    /// Run only the kernels whose names contain one of these.
    filters: Vec<String>,
    /// Only check results: small sizes, on the default device, against the `host` device.
    #[arg(long)]
    small: bool,
    /// With `--small`, check against the twins instead.
    #[arg(long, requires = "small")]
    twins: bool,
}

fn main() -> ExitCode {
    sycl_benches::finish(run(Options::parse()))
}

fn run(Options { filters, small, twins }: Options) -> Result<()> {
    let kernels = selection::by_name(kernels::ALL, &filters)?;
    let queues = if small {
        vec![Queue::new()?]
    } else if cfg!(debug_assertions) {
        return Err("the times of a debug build mean nothing; add `--release`".into());
    } else {
        let advice = "there is no CUDA device; `--small` checks results without one";
        selection::nvidia_queues()?.ok_or(advice)?
    };
    let harness = Harness::new(&kernels, queues, small, twins || !small)?;
    let failures = if small { harness.check() } else { harness.time() };
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the kernels failed").into()) }
}
