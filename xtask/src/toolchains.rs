//! The toolchains that are tested beside the active one. They are installed under `target/`, so the
//! user's own stay as they are.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::{conda, rustup};
use crate::test::Scope;
use crate::tools::{self, Environment};
use crate::{process, workspace};

/// Each release that the README names, oldest first, and whatever is current.
const RELEASES: [&str; 7] = ["1.95", "1.96", "1.97", "1.98", "1.99", "1.100", "stable"];

/// This one comes from conda-forge, for the sake of its layout. The others come from rustup.
const FROM_CONDA: &str = "1.96";

/// The newest LLVM that is tested. The active toolchain is also tried with this in `SYCL_LLVM`.
const LLVM: u32 = 23;

#[derive(Clone, Debug)]
pub(crate) struct Toolchain {
    pub(crate) name: String,
    release: String,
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
        let release = field("release: ").context("rustc names no release")?;
        let major = field("LLVM version: ").and_then(|it| it.split('.').next()?.parse().ok());
        Ok(Self {
            name: format!("Rust {release}"),
            release: release.into(),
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
            let folders = |variable| {
                let list = tools::variable(tools, variable).or_else(|| env::var_os(variable));
                list.iter().flat_map(env::split_paths).collect::<Vec<_>>()
            };
            command.env("PATH", env::join_paths([vec![bin.clone()], folders("PATH")].concat())?);
            // A rustc of the active release would load that one's library, and so use its sysroot.
            let mut libraries = folders("LD_LIBRARY_PATH");
            libraries.retain(|folder| !folder.join("rustlib").exists());
            command.env("LD_LIBRARY_PATH", env::join_paths(libraries)?);
            command.env("CARGO", self.cargo()).env("CARGO_TARGET_DIR", &self.target);
            for variable in ["RUSTUP_TOOLCHAIN", "RUSTC", "RUSTDOC", "SYCL_LLVM"] {
                command.env_remove(variable);
            }
        }
        Ok(command)
    }
}

/// A toolchain that can build for the Rust `target`: the `active` one if it has that standard library, and
/// otherwise one that is installed in `folder`.
pub(crate) fn for_target(active: &Toolchain, folder: &Path, target: &str) -> Result<Toolchain> {
    let question = ["--print=target-libdir", "--target", target];
    if Path::new(process::read(Command::new("rustc").args(question))?.trim_end()).is_dir() {
        return Ok(active.clone());
    }
    let options = ["--component=clippy", "--target", target];
    let sysroot = rustup::install(folder, &active.release, &options).or_else(|rustup| {
        let packages = [format!("rust={FROM_CONDA}"), format!("rust-std-{target}={FROM_CONDA}")];
        let name = format!("rust-{FROM_CONDA}-{target}");
        conda::install(folder, &name, &packages.each_ref().map(String::as_str)).context(rustup)
    })?;
    // What the active release has built for this machine need not be built again.
    let toolchain = Toolchain::of(Some(sysroot.join("bin")), active.target.clone())?;
    Ok(match toolchain.release == active.release {
        true => toolchain,
        false => Toolchain { target: folder.join(format!("target-{FROM_CONDA}")), ..toolchain },
    })
}

/// Installs what it can in `folder`, and returns those that are not `active`.
pub(crate) fn others(active: &Toolchain, folder: &Path, scope: Scope) -> Result<Vec<Toolchain>> {
    let mut others = Vec::new();
    if active.llvm_major <= LLVM {
        let name = format!("{} with LLVM {LLVM}", active.name);
        let library = format!("libllvm{LLVM}");
        match conda::install(folder, &library, &[&library]) {
            Ok(prefix) => {
                let llvm = Some(prefix.join(format!("lib/libLLVM-{LLVM}.so")));
                others.push(Toolchain { name, llvm_major: LLVM, llvm, ..active.clone() });
            }
            Err(error) => tools::skip(&format!("{name}: {error:#}"))?,
        }
    }
    let [oldest, .., stable] = RELEASES;
    let releases: &[&str] = match scope {
        Scope::Usual => &[oldest, FROM_CONDA, stable],
        Scope::All => &RELEASES,
    };
    let is_active = |release: &str| active.release.starts_with(&format!("{release}."));
    for &release in releases.iter().filter(|release| !is_active(release)) {
        let rustup = || rustup::install(folder, release, &[]);
        let sysroot = match release {
            FROM_CONDA => {
                let (name, package) = (format!("rust-{release}"), format!("rust={release}"));
                conda::install(folder, &name, &[&package]).or_else(|_| rustup())
            }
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
