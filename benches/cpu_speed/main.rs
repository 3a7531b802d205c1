//! Times the `cpu` and `host` devices beside rayon and beside an OpenCL runtime for the CPU, checks every
//! result, and prints a Markdown table for each. `docs/performance.md` describes the method.

#[path = "../algorithms/mod.rs"]
mod algorithms;
mod arithmetic;
mod groups;
mod harness;
#[path = "../kernels/mod.rs"]
mod kernels;
mod opencl;
mod scan;
mod stream;
mod tiled;

use std::process::ExitCode;

use clap::Parser;
use sycl_benches::Result;

use self::harness::Harness;

type Benchmark = fn(&Harness) -> Result<()>;

/// The devices that a benchmark is for.
#[derive(Clone, Copy, PartialEq)]
enum For {
    All,
    Host,
    Others,
}

const BENCHMARKS: [(&str, For, Benchmark); 11] = [
    ("stream", For::All, stream::run),
    ("n-body", For::All, arithmetic::n_body),
    ("mandelbrot", For::All, arithmetic::mandelbrot),
    ("black-scholes", For::All, arithmetic::black_scholes),
    ("group-sums", For::Host, groups::sums),
    ("softmax", For::Host, groups::softmax),
    ("reduction", For::Others, tiled::reduction),
    ("scan", For::Others, tiled::scan),
    ("stencil", For::Others, tiled::stencil),
    ("matrix-product", For::Others, tiled::matrix_product),
    ("algorithms", For::Others, |harness| harness.compare_algorithms(algorithms::FAMILIES)),
];

/// Times the `cpu` and `host` devices beside rayon and OpenCL C, and checks their results.
#[derive(Parser)]
struct Options {
    /// Run only these.
    #[arg(value_parser = BENCHMARKS.map(|(name, ..)| name))]
    benchmarks: Vec<String>,
    /// Only check results, at small sizes.
    #[arg(long)]
    small: bool,
    /// A device, named as for SYCL_DEVICE. May be repeated.
    #[arg(long, default_values = ["cpu", "host"])]
    device: Vec<String>,
}

fn main() -> ExitCode {
    sycl_benches::finish(run(Options::parse()))
}

fn run(Options { benchmarks, small, device }: Options) -> Result<()> {
    // Kernels on `host` are compiled with the same flags as rayon's.
    let is_fair = uses_this_processor() || device == ["host"];
    if !small && (cfg!(debug_assertions) || !is_fair) {
        return Err("rayon must be at its best: \
            build with `--release` and RUSTFLAGS=\"-C target-cpu=native\""
            .into());
    }
    let is_wanted = |name| benchmarks.is_empty() || benchmarks.iter().any(|it| it == name);
    for device in &device {
        let harness = Harness::start(device, small)?;
        let own = if harness.is_host { For::Host } else { For::Others };
        for (name, devices, run) in BENCHMARKS {
            if is_wanted(name) && [For::All, own].contains(&devices) {
                run(&harness)?;
            }
        }
        println!();
    }
    Ok(())
}

fn uses_this_processor() -> bool {
    #[cfg(target_arch = "x86_64")]
    return cfg!(target_feature = "avx2") == is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    true
}
