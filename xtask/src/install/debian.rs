//! Packages from a suite of Debian, which may be newer than this system. They are unpacked, not installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

const PUBLIC_MIRROR: &str = "http://deb.debian.org/debian";

/// Unpacks `packages` of `suite`, and all that they need, in `folder/name`, which it returns.
pub(crate) fn unpack(folder: &Path, name: &str, suite: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = folder.join(name);
    super::once(&prefix, packages, || {
        ensure!(Path::new(KEYRING).exists(), "the package debian-archive-keyring is not installed");
        let state = prefix.join("apt");
        let archives = state.join("archives");
        fs::create_dir_all(state.join("lists/partial"))?;
        fs::create_dir_all(archives.join("partial"))?;
        // With an empty status, apt takes nothing for installed.
        fs::write(state.join("status"), "")?;
        let source = format!("deb [signed-by={KEYRING}] {} {suite} main\n", mirror()?);
        fs::write(state.join("sources.list"), source)?;

        process::run(apt(&state).arg("update"))?;
        let download = ["install", "--yes", "--download-only", "--no-install-recommends"];
        process::run(apt(&state).args(download).args(packages))?;
        for entry in fs::read_dir(&archives)? {
            let file = entry?.path();
            if file.extension().is_some_and(|extension| extension == "deb") {
                process::run(Command::new("dpkg-deb").arg("--extract").arg(file).arg(&prefix))?;
            }
        }
        Ok(fs::remove_dir_all(state)?)
    })?;
    Ok(prefix)
}

/// The system's own mirror, if it is a Debian.
fn mirror() -> Result<String> {
    let question = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"];
    let sources = process::read(Command::new("apt-get").args(question))?;
    let own = sources.lines().find(|source| source.trim_end_matches('/').ends_with("/debian"));
    Ok(own.unwrap_or(PUBLIC_MIRROR).into())
}

/// An apt that keeps all its files in `state`, and so needs no root.
fn apt(state: &Path) -> Command {
    let mut apt = Command::new("apt-get");
    apt.args(["-qq", "-oDir::Etc::SourceParts=-", "-oAPT::Sandbox::User=root"]);
    for (option, file) in [
        ("Dir::Etc::SourceList", "sources.list"),
        ("Dir::State::Lists", "lists"),
        ("Dir::State::status", "status"),
        ("Dir::Cache", ""),
    ] {
        apt.arg(format!("-o{option}={}", state.join(file).display()));
    }
    apt
}
