//! Times `sycl::algorithms` on the CUDA and Vulkan back ends beside CUB, Thrust and cuBLAS, checks every
//! result, and writes a Markdown table and a chart. `docs/performance.md` describes the method.

mod algorithms;

use std::process::ExitCode;

use clap::Parser;
use sycl_benches::algorithms::gpu;

fn main() -> ExitCode {
    sycl_benches::finish(gpu::run(algorithms::FAMILIES, &gpu::Options::parse()))
}
