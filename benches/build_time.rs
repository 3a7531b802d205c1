//! Times a clean `cargo sycl build --release` of the examples against a clean `cargo build --release`.

use std::num::NonZero;
use std::process::{Command, ExitCode};
use std::time::Instant;

use clap::Parser;
use sycl_benches::Result;

/// The most that `cargo sycl` may multiply the time by.
const TARGET: f64 = 1.3;

const BUILD: [&str; 5] = ["build", "--release", "--frozen", "--package", "sycl-examples"];

/// Times clean release builds of the examples, with and without the `cargo-sycl` that is on PATH.
#[derive(Parser)]
struct Options {
    /// How many times to run each build. The best time counts.
    #[arg(long, default_value = "3")]
    rounds: NonZero<u32>,
}

fn main() -> ExitCode {
    sycl_benches::finish(compare(Options::parse()))
}

fn compare(Options { rounds }: Options) -> Result<()> {
    time("cargo", &["fetch", "--locked"])?;
    let (mut sycl, mut plain) = (f64::INFINITY, f64::INFINITY);
    for round in 1..=rounds.get() {
        eprintln!("round {round} of {rounds}");
        // In this checkout `cargo sycl` is an alias, which would build the tool too.
        sycl = sycl.min(time("cargo-sycl", &BUILD)?);
        plain = plain.min(time("cargo", &BUILD)?);
    }
    let ratio = sycl / plain;
    let remark = if ratio <= TARGET { "" } else { ", **missed**" };
    println!("| Clean build of the examples | Time (s) | Time / plain (target) |\n|---|--:|---|");
    println!("| `cargo build --release` | {plain:.1} | |");
    println!("| `cargo sycl build --release` | {sycl:.1} | {ratio:.2} ({TARGET}{remark}) |");
    Ok(())
}

/// Runs `program` in this workspace, with empty output folders and no compiler cache, and returns the
/// seconds that it took.
fn time(program: &str, arguments: &[&str]) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).env("RUSTC_WRAPPER", "");
    command.env("CARGO_TARGET_DIR", folder.path()).env("CARGO_BUILD_BUILD_DIR", folder.path());
    let start = Instant::now();
    let output = command.output().map_err(|error| format!("cannot run `{program}`: {error}"))?;
    let seconds = start.elapsed().as_secs_f64();
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(format!("`{program} {}` failed:\n{log}", arguments.join(" ")).into());
    }
    Ok(seconds)
}
