//! Times iterator chains beside the same work written with `submit`, and beside Thrust on a GPU or rayon on
//! a CPU. It checks every result, and writes a Markdown table. `docs/performance.md` describes the method.

mod cases;
mod harness;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use sycl::prelude::*;
use sycl_benches::timing::{Method, processor_time, wall_time};
use sycl_benches::vendor::Vendor;
use sycl_benches::{Result, selection};

use self::harness::Harness;

/// Times iterator chains on the default device, or the one that SYCL_DEVICE names.
#[derive(Parser)]
struct Options {
    /// Run only the chains whose names contain one of these.
    filters: Vec<String>,
    /// Use inputs of 2 to the power of this many 32-bit words.
    #[arg(long, default_value_t = 26, value_parser = clap::value_parser!(u32).range(12..=30))]
    size: u32,
    /// Count the time of all threads, which other programs disturb less.
    #[arg(long)]
    processor_time: bool,
    /// Keep the library that nvcc builds in this file, and use it if it is there already.
    #[arg(long, value_name = "FILE")]
    vendor: Option<PathBuf>,
}

fn main() -> ExitCode {
    sycl_benches::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let (cases, queue) = (selection::by_name(&cases::CASES, &options.filters)?, Queue::new()?);
    let open = || Vendor::open(include_str!("../cuda/iterators.cu"), options.vendor.as_deref());
    let thrust = queue.device().has(Aspect::Gpu).then(open).transpose()?;
    let peer = if thrust.is_some() { "Thrust" } else { "rayon" };
    // The times of a debug build mean nothing, but its results are checked.
    let (batch, rounds) = if cfg!(debug_assertions) { (0, 1) } else { (30, 7) };
    let harness = Harness {
        queue,
        thrust,
        len: 1 << options.size,
        method: Method { batch: Duration::from_millis(batch), rounds },
        clock: if options.processor_time { processor_time } else { wall_time },
    };
    println!("{}, 2^{} words\n", harness.queue.device(), options.size);
    println!("| Chain | Time (µs) | Against `submit` | Against {peer} |\n|---|--:|--:|--:|");
    for (name, case) in cases {
        let [chain, by_hand, peer] = case(&harness).map_err(|error| format!("{name}: {error}"))?;
        println!("| {name} | {:.1} | {:.2} | {:.2} |", 1e6 * chain, by_hand / chain, peer / chain);
    }
    Ok(())
}
