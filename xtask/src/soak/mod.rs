//! `cargo xtask soak`: builds random kernels from fresh seeds, in batches, and runs them.

mod runner;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use self::runner::Results;
use crate::process;
use crate::workspace::{self, Workspace};

/// One batch in so many is a debug build.
const DEBUG_PERIOD: u64 = 4;

/// Tries fresh random kernels on every device, or on the one that SYCL_DEVICE names.
#[derive(clap::Parser)]
#[command(bin_name = "cargo xtask soak")]
pub(crate) struct Options {
    /// How many kernels
    #[arg(default_value = "400")]
    count: NonZero<u64>,
    /// The first seed [default: a random one]
    #[arg(long)]
    seed: Option<u32>,
    /// The distance between seeds
    #[arg(long, default_value = "1")]
    step: NonZero<u32>,
    /// How many kernels go in one executable. Every fourth is a debug build
    #[arg(long, default_value = "100")]
    batch: NonZero<u64>,
    /// As for `cargo sycl build`
    #[arg(long)]
    targets: Option<String>,
    /// Run nothing, but put the batches in a folder, with a copy of this program as `xtask`
    #[arg(long, value_name = "FOLDER")]
    pack: Option<PathBuf>,
    /// Build nothing, but run the batches that `--pack` put in a folder. This needs no Rust
    #[arg(long, value_name = "FOLDER", exclusive = true)]
    run: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut results = Results::default();
    if let Some(folder) = &options.run {
        runner::run(&batches_in(folder)?, &mut results)?;
        return results.finish();
    }
    let workspace = Workspace::load()?;
    let folder = options.pack.clone().unwrap_or_else(|| workspace.target.join("soak"));
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let built = workspace::build(workspace::cargo().args(["build", "--package=cargo-sycl"]))?;
    let sycl = &workspace::find(&built, "cargo-sycl", false)?.path;

    let first = u64::from(options.seed.unwrap_or_else(|| fastrand::u32(..)));
    let (count, size) = (options.count.get(), options.batch.get());
    let step = u64::from(options.step.get());
    for index in 0..count.div_ceil(size) {
        let is_debug = index % DEBUG_PERIOD == DEBUG_PERIOD - 1;
        let (seed, count) = (first + index * size * step, size.min(count - index * size));
        let batch =
            folder.join(format!("batch-{seed}-{}", if is_debug { "debug" } else { "release" }));
        process::status("Building", format!("{count} kernels as {}", batch.display()));
        let mut build = Command::new(sycl);
        build.args(["test", "--no-run", "--package=sycl-random-kernels"]);
        build.args((!is_debug).then_some("--release"));
        build.args(options.targets.iter().map(|targets| format!("--targets={targets}")));
        build.env("SYCL_RANDOM_SEED", seed.to_string()).env("SYCL_RANDOM_COUNT", count.to_string());
        build.env("SYCL_RANDOM_STEP", step.to_string());
        process::strip(
            &workspace::find(&workspace::build(&mut build)?, "random", true)?.path,
            &batch,
        )?;
        if options.pack.is_none() {
            let failures = results.failed.len();
            runner::run(std::slice::from_ref(&batch), &mut results)?;
            if results.failed.len() == failures {
                fs::remove_file(&batch)?;
            }
        }
    }
    if options.pack.is_none() {
        return results.finish();
    }
    process::strip(&env::current_exe()?, &folder.join("xtask"))?;
    process::status("Packed", format!("{}: in it, start `./xtask soak --run .`", folder.display()));
    Ok(())
}

fn batches_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut batches = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?
    {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b"batch-") {
            batches.push(entry.path());
        }
    }
    ensure!(!batches.is_empty(), "{} holds no batch; make some with `--pack`", folder.display());
    batches.sort();
    Ok(batches)
}
