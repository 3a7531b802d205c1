//! Times the `cpu` device beside rayon and beside an OpenCL runtime for the CPU, checks every result, and
//! prints a Markdown table. `docs/performance.md` describes the method.

mod arithmetic;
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

const BENCHMARKS: [(&str, Benchmark); 8] = [
    ("stream", stream::run),
    ("n-body", arithmetic::n_body),
    ("mandelbrot", arithmetic::mandelbrot),
    ("black-scholes", arithmetic::black_scholes),
    ("reduction", tiled::reduction),
    ("scan", tiled::scan),
    ("stencil", tiled::stencil),
    ("matrix-product", tiled::matrix_product),
];

/// Times the `cpu` device beside rayon and OpenCL C, and checks their results.
#[derive(Parser)]
struct Options {
    /// Run only these.
    #[arg(value_parser = BENCHMARKS.map(|(name, _)| name))]
    benchmarks: Vec<String>,
    /// Only check results, at small sizes.
    #[arg(long)]
    small: bool,
    /// The device, named as for SYCL_DEVICE.
    #[arg(long, default_value = "cpu")]
    device: String,
}

fn main() -> ExitCode {
    sycl_benches::finish(run(Options::parse()))
}

fn run(Options { benchmarks, small, device }: Options) -> Result<()> {
    if !small && (cfg!(debug_assertions) || !uses_this_processor()) {
        return Err("rayon must be at its best: \
            build with `--release` and RUSTFLAGS=\"-C target-cpu=native\""
            .into());
    }
    let harness = Harness::start(&device, small)?;
    let is_wanted = |name| benchmarks.is_empty() || benchmarks.iter().any(|it| it == name);
    BENCHMARKS
        .into_iter()
        .filter(|&(name, _)| is_wanted(name))
        .try_for_each(|(_, run)| run(&harness))
}

fn uses_this_processor() -> bool {
    #[cfg(target_arch = "x86_64")]
    return cfg!(target_feature = "avx2") == is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    true
}
