//! The toolchains that are tested beside the active one. They are installed under `target/`, so the
//! user's own stay as they are.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::tools::{self, Environment};
use crate::{process, workspace};

/// Each release that the README names, oldest first, and whatever is current.
const RELEASES: [&str; 7] = ["1.95", "1.96", "1.97", "1.98", "1.99", "1.100", "stable"];

/// This one comes from conda-forge, for the sake of its layout. The others come from rustup.
const FROM_CONDA: &str = "1.96";

/// The newest LLVM that is tested. The active toolchain is also tried with this in `SYCL_LLVM`.
const LLVM: u32 = 23;

#[derive(Debug)]
pub(crate) struct Toolchain {
    pub(crate) name: String,
    /// The major version of the LLVM that lowers its kernels.
    pub(crate) llvm_major: u32,
    /// The folder of its cargo and rustc, unless it is the active one.
    bin: Option<PathBuf>,
    /// The library to use in place of its own.
    llvm: Option<PathBuf>,
    /// Its target folder.
    target: PathBuf,
}

impl Toolchain {
    pub(crate) fn active(target: &Path) -> Result<Self> {
        Self::of(None, target.into())
    }

    fn of(bin: Option<PathBuf>, target: PathBuf) -> Result<Self> {
        let rustc = bin.clone().unwrap_or_default().join("rustc");
        let about = process::read(Command::new(rustc).arg("-vV"))?;
        let field = |name| about.lines().find_map(|line| line.strip_prefix(name));
        let name = format!("Rust {}", field("release: ").context("rustc names no release")?);
        let major = field("LLVM version: ").and_then(|it| it.split('.').next()?.parse().ok());
        Ok(Self {
            name,
            llvm_major: major.context("rustc names no LLVM")?,
            bin,
            llvm: None,
            target,
        })
    }

    pub(crate) fn cargo(&self) -> PathBuf {
        let active = || workspace::cargo().get_program().into();
        self.bin.as_ref().map_or_else(active, |bin| bin.join("cargo"))
    }

    /// `program`, which finds this toolchain and the `tools`.
    pub(crate) fn command(
        &self,
        program: impl AsRef<OsStr>,
        tools: &Environment,
    ) -> Result<Command> {
        let mut command = Command::new(program);
        command.envs(tools.clone()).envs(self.llvm.as_ref().map(|file| ("SYCL_LLVM", file)));
        if let Some(bin) = &self.bin {
            let path = tools.iter().find(|(name, _)| *name == "PATH").map(|(_, path)| path.clone());
            let path = path.or_else(|| env::var_os("PATH")).unwrap_or_default();
            command.env(
                "PATH",
                env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))?,
            );
            command.env("CARGO", self.cargo()).env("CARGO_TARGET_DIR", &self.target);
            for variable in ["RUSTUP_TOOLCHAIN", "RUSTC", "RUSTDOC", "SYCL_LLVM"] {
                command.env_remove(variable);
            }
        }
        Ok(command)
    }
}

/// Installs what it can in `folder`, and returns those that are not `active`.
pub(crate) fn others(active: &Toolchain, folder: &Path) -> Result<Vec<Toolchain>> {
    let mut others = Vec::new();
    if active.llvm_major <= LLVM {
        let name = format!("{} with LLVM {LLVM}", active.name);
        match from_conda(folder, &format!("libllvm{LLVM}")) {
            Ok(prefix) => {
                let llvm = Some(prefix.join(format!("lib/libLLVM-{LLVM}.so")));
                let target = active.target.clone();
                others.push(Toolchain { name, llvm_major: LLVM, bin: None, llvm, target });
            }
            Err(error) => tools::skip(&format!("{name}: {error:#}"))?,
        }
    }
    for release in RELEASES {
        let rustup = || from_rustup(folder, release);
        let sysroot = match release {
            FROM_CONDA => from_conda(folder, &format!("rust={release}")).or_else(|_| rustup()),
            _ => rustup(),
        };
        let bin = match sysroot {
            Ok(sysroot) => sysroot.join("bin"),
            // Not even CI can count on rustup's server, and the LLVM above is tested without it.
            Err(error) => {
                eprintln!("SKIPPED: Rust {release}: {error:#}");
                continue;
            }
        };
        let toolchain = Toolchain::of(Some(bin), folder.join(format!("target-{release}")))?;
        if others.iter().chain([active]).all(|known| known.name != toolchain.name) {
            others.push(toolchain);
        }
    }
    Ok(others)
}

fn from_conda(folder: &Path, package: &str) -> Result<PathBuf> {
    let prefix = folder.join(package.replace('=', "-"));
    // A conda prefix holds its own path, so it cannot be moved.
    let (receipt, wanted) = (prefix.join("installed"), prefix.display().to_string());
    if !fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
        let micromamba = process::find("micromamba").context("`micromamba` is not on PATH")?;
        process::status("Installing", format!("{package} in {wanted}"));
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        tools::create_prefix(&micromamba, folder, &prefix, &[package])?;
        fs::write(receipt, wanted)?;
    }
    Ok(prefix)
}

fn from_rustup(folder: &Path, release: &str) -> Result<PathBuf> {
    let rustup = || {
        let mut rustup = Command::new("rustup");
        rustup.env("RUSTUP_HOME", folder.join("rustup")).env_remove("RUSTUP_TOOLCHAIN");
        rustup
    };
    let install = ["--quiet", "toolchain", "install", "--profile=minimal", "--no-self-update"];
    let installed = process::read(rustup().args(install).arg(release));
    // Offline, one that was installed before will do.
    let sysroot = process::read(rustup().args(["run", release, "rustc", "--print", "sysroot"]));
    Ok(sysroot.map_err(|error| installed.err().unwrap_or(error))?.trim_end().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readme_names_what_is_tested() {
        let [oldest, .., newest, _stable] = RELEASES;
        let (_, rest) = include_str!("../../README.md").split_once("It is tested with ").unwrap();
        assert!(rest.starts_with(&format!("Rust {oldest} to {newest}, on LLVM ")), "{rest}");
        assert!(rest.lines().next().unwrap().contains(&format!(" or {LLVM},")), "{rest}");
    }
}
