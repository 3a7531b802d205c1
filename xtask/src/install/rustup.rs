//! Toolchains from rustup.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process;

/// Installs `release` under `folder`, with further `options` such as a target. Returns its sysroot.
pub(crate) fn install(folder: &Path, release: &str, options: &[&str]) -> Result<PathBuf> {
    let rustup = || {
        let mut rustup = Command::new("rustup");
        rustup.env("RUSTUP_HOME", folder.join("rustup")).env_remove("RUSTUP_TOOLCHAIN");
        rustup
    };
    let install = ["--quiet", "toolchain", "install", "--profile=minimal", "--no-self-update"];
    let installed = process::read(rustup().args(install).arg(release).args(options));
    // Offline, one that was installed before will do, but it may lack what the options add.
    let installed = if options.is_empty() { installed } else { Ok(installed?) };
    let sysroot = process::read(rustup().args(["run", release, "rustc", "--print", "sysroot"]));
    Ok(sysroot.map_err(|error| installed.err().unwrap_or(error))?.trim_end().into())
}
