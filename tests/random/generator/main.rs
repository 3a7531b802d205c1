//! Writes random kernels as Rust source, a module and a test for each.
//!
//! A kernel depends on its seed alone. It is free of races, its loops and its recursion are bounded,
//! and it can panic only in the work-item that a launch names as its victim, so every launch has
//! exactly one right outcome.

mod calls;
mod chains;
mod collectives;
mod expression;
mod heap;
mod hierarchical;
mod kernel;
mod nd_range;
mod scope;
mod statement;
mod types;
mod writer;

use std::env::{self, VarError};
use std::error::Error;
use std::fs;
use std::path::PathBuf;

/// One kernel in so many is made of [`chains`].
const CHAINS_PERIOD: u64 = 8;

fn main() {
    if let Err(error) = write_kernels() {
        println!("cargo::error={error}");
    }
}

fn write_kernels() -> Result<(), Box<dyn Error>> {
    let first = number("SYCL_RANDOM_SEED", 0)?;
    let count = number("SYCL_RANDOM_COUNT", 32)?;
    let step = number("SYCL_RANDOM_STEP", 1)?;
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);

    let mut index = String::new();
    for seed in (0..count).map(|offset| first.wrapping_add(offset.wrapping_mul(step))) {
        let generate = if seed % CHAINS_PERIOD == 0 { chains::generate } else { kernel::generate };
        fs::write(folder.join(format!("seed_{seed}.rs")), generate(seed))?;
        index += &format!("random_kernel!(seed_{seed}, {seed});\n");
    }
    Ok(fs::write(folder.join("index.rs"), index)?)
}

fn number(variable: &str, default: u64) -> Result<u64, String> {
    println!("cargo::rerun-if-env-changed={variable}");
    match env::var(variable) {
        Err(VarError::NotPresent) => Ok(default),
        value => value
            .ok()
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| format!("{variable} must be a whole number, such as {default}")),
    }
}
