//! Times kernels on the CUDA and Vulkan back ends beside the same kernels in CubeCL, checks every
//! result, and prints Markdown tables. `docs/performance.md` describes the method.

mod baseline;
mod baseline_kernels;
mod harness;
#[path = "../kernels/mod.rs"]
mod kernels;
#[path = "../kernel_speed/triad.rs"]
mod triad;
mod vector_kernels;
mod workloads;

use std::process::ExitCode;

use clap::Parser;
use cubecl::Runtime;
use cubecl::client::ComputeClient;
use sycl::{Device, Queue};
use sycl_benches::Result;

use self::harness::{Harness, Sizes};

/// Times kernels beside the same kernels in CubeCL, and checks their results.
#[derive(Parser)]
struct Options {
    /// Only check results, at small sizes.
    #[arg(long)]
    small: bool,
    /// Time at sizes that a software device, such as lavapipe, gets through.
    #[arg(long, conflicts_with = "small")]
    medium: bool,
    /// Run only this back end and its baseline, rather than each that has a device.
    #[arg(long, value_parser = ["cuda", "vulkan"])]
    backend: Option<String>,
}

fn main() -> ExitCode {
    sycl_benches::finish(run(Options::parse()))
}

fn run(Options { small, medium, backend }: Options) -> Result<()> {
    let sizes = match (small, medium) {
        (true, _) => Sizes::Small,
        (_, true) => Sizes::Medium,
        _ => Sizes::Full,
    };
    if cfg!(debug_assertions) && !small {
        return Err("the times of a debug build mean nothing; add `--release`".into());
    }
    let find = |name, selector| match &backend {
        Some(chosen) if chosen == name => Device::select(selector).map(Some),
        Some(_) => Ok(None),
        None => Ok(Device::select(selector).inspect_err(|why| eprintln!("warning: {why}")).ok()),
    };
    let (cuda, vulkan) = (find("cuda", "cuda:0")?, find("vulkan", "vulkan")?);
    if cuda.is_none() && vulkan.is_none() {
        return Err("there is neither a CUDA nor a Vulkan device".into());
    }
    let mut failures = 0;
    if let Some(device) = cuda {
        failures += compare(&device, baseline::first_cuda_device(), sizes)?;
    }
    if let Some(device) = vulkan {
        failures += compare(&device, baseline::vulkan_device(&device)?, sizes)?;
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the rows failed").into()) }
}

/// Prints the table of one device, and returns how many of its rows failed.
fn compare<R: Runtime>(device: &Device, client: ComputeClient<R>, sizes: Sizes) -> Result<usize> {
    println!("- Rust on {}: {}, {}", device.backend(), device.name(), device.driver());
    println!("- CubeCL: {}\n\n{}", R::name(&client), harness::COLUMNS);
    let harness = Harness { queue: Queue::on(device)?, client, sizes };
    let failures = workloads::triad(&harness)?
        + workloads::reduction(&harness)
        + workloads::matrix_product(&harness)?
        + workloads::blur(&harness)?;
    println!();
    Ok(failures)
}
