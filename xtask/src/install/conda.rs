//! Packages from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process;

/// Installs `packages` in the prefix `folder/name`, which it returns. The downloads stay in `folder`.
pub(crate) fn install(folder: &Path, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = folder.join(name);
    super::once(&prefix, packages, || {
        let micromamba = process::find("micromamba").context("`micromamba` is not on PATH")?;
        process::run(
            Command::new(micromamba)
                .args([
                    "create",
                    "--yes",
                    "--quiet",
                    "--override-channels",
                    "--channel=conda-forge",
                ])
                .arg("--root-prefix")
                .arg(folder.join("downloads"))
                .arg("--prefix")
                .arg(&prefix)
                .args(packages),
        )
    })?;
    Ok(prefix)
}
