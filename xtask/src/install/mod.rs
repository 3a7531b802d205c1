//! Installs packages in folders of their own, and leaves the system alone.

pub(crate) mod conda;
pub(crate) mod debian;
pub(crate) mod rustup;

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::process;

/// Has `install` make the folder `prefix` anew, unless that already holds these `packages`.
pub(crate) fn once(
    prefix: &Path,
    packages: &[&str],
    install: impl FnOnce() -> Result<()>,
) -> Result<()> {
    // What is installed may hold its own path, so it cannot be moved.
    let wanted = format!("{}\n{}\n", prefix.display(), packages.join("\n"));
    let receipt = prefix.join("installed");
    if fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    process::status("Installing", format!("{} in {}", packages.join(", "), prefix.display()));
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    install()?;
    Ok(fs::write(receipt, wanted)?)
}
