//! Checks of other systems, processors and drivers, from x86-64 Linux. Each installs what it needs under
//! `target/platforms`.

mod aarch64;
mod lints;
mod macos;
mod mesa;
mod metal;
mod pocl;
mod programs;
mod widths;
mod windows;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::run::Run;
use crate::test::Scope;
use crate::toolchains::{self, Toolchain};
use crate::workspace::{self, Artifact, Workspace};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Platform {
    /// The device suite and random kernels on PoCL
    Pocl,
    /// The device suite at other sub-group widths
    Widths,
    /// Windows, under Wine
    Windows,
    /// macOS, as far as it can be built here
    Macos,
    /// AArch64 Linux, under QEMU
    Aarch64,
    /// Mesa's compilers for AMD's, NVIDIA's, Apple's and Qualcomm's GPUs
    Mesa,
    /// The translation of images to Metal's language
    Metal,
}

/// Runs the checks of one other system or driver
#[derive(Parser)]
#[command(bin_name = "cargo xtask platform")]
pub(crate) struct Options {
    platform: Platform,
    /// Also run those that CI has no time for
    #[arg(long)]
    all: bool,
}

/// None on another processor, for which their packages are not built.
pub(crate) fn all() -> &'static [Platform] {
    if cfg!(target_arch = "x86_64") { Platform::value_variants() } else { &[] }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let workspace = Workspace::load()?;
    let mut run = Run::set_up(&workspace)?;
    let active = Toolchain::active(&workspace.target)?;
    let mut cargo = run.command(&active, active.cargo())?;
    let built = workspace::build(cargo.args(["build", "--package=cargo-sycl"]))?;
    let scope = if options.all { Scope::All } else { Scope::Usual };
    Checks { run: &mut run, active: &active, built, scope }.check(&[options.platform])?;
    run.finish()
}

/// What the checks of each platform start from.
pub(crate) struct Checks<'a, 'workspace> {
    pub(crate) run: &'a mut Run<'workspace>,
    pub(crate) active: &'a Toolchain,
    /// What has been built for this machine so far, `cargo-sycl` among it.
    pub(crate) built: Vec<Artifact>,
    pub(crate) scope: Scope,
}

impl Checks<'_, '_> {
    pub(crate) fn check(&mut self, platforms: &[Platform]) -> Result<()> {
        platforms.iter().try_for_each(|platform| match platform {
            Platform::Pocl => pocl::check(self),
            Platform::Widths => widths::check(self),
            Platform::Windows => windows::check(self),
            Platform::Macos => macos::check(self),
            Platform::Aarch64 => aarch64::check(self),
            Platform::Mesa => mesa::check(self),
            Platform::Metal => metal::check(self),
        })
    }

    fn folder(&self) -> Result<PathBuf> {
        self.run.workspace.installed("platforms")
    }

    fn toolchain_for(&self, target: &str) -> Result<Toolchain> {
        toolchains::for_target(self.active, &self.run.workspace.installed("toolchains")?, target)
    }

    fn cargo(&self, words: &[&str]) -> Result<Command> {
        let mut cargo = self.run.command(self.active, self.active.cargo())?;
        cargo.args(words);
        Ok(cargo)
    }

    fn sycl(&self, toolchain: &Toolchain, words: &[&str]) -> Result<Command> {
        self.run.sycl(toolchain, &self.built, words)
    }

    /// The program or the test `name`, for which `build` is run unless it has been built.
    fn artifact(&mut self, name: &str, is_test: bool, mut build: Command) -> Result<Artifact> {
        if workspace::find(&self.built, name, is_test).is_err() {
            self.built.extend(workspace::build(&mut build)?);
        }
        workspace::find(&self.built, name, is_test).cloned()
    }

    /// The debug build of the test `name`, such as `device`, in `package`.
    fn kernel_test(&mut self, package: &str, name: &str) -> Result<Artifact> {
        let words = ["test", "--no-run", "--package", package, "--test", name];
        self.artifact(name, true, self.sycl(self.active, &words)?)
    }
}
