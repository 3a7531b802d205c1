//! AArch64 Linux: programs that are linked here and run under QEMU, on `cpu` and `host`.
//!
//! QEMU keeps x86's strong memory ordering, so a missing fence goes unseen.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Checks, lints, programs};
use crate::install::conda;
use crate::run::Tests;
use crate::test::Scope;
use crate::toolchains::Toolchain;
use crate::workspace::{self, Artifact};
use crate::{process, tools};

const TARGET: &str = "aarch64-unknown-linux-gnu";

const PACKAGES: [&str; 3] =
    ["qemu-execve-aarch64=10.2", "gcc_impl_linux-aarch64=15", "sysroot_linux-aarch64=2.34"];

/// The packages that run kernels, and the test of each.
const SUITES: [(&str, &str); 3] =
    [("sycl-tests", "device"), ("sycl-crate-tests", "crates"), ("sycl-random-kernels", "random")];

/// The tests that start this machine's validators. QEMU would take those for AArch64's programs.
const VALIDATING: [&str; 2] = ["pass_their_validators", "images_are_valid"];

/// The test of some extensions that [`QUICK_PROCESSOR`] lacks.
const EXTENSIONS: &str = "neon::extensions";

/// That of Graviton 2. QEMU is much slower with SVE and pointer authentication.
const QUICK_PROCESSOR: &str = "neoverse-n1";

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    lints::check(checks, TARGET)?;
    if let Scope::Usual = checks.scope {
        return Ok(());
    }
    let folder = checks.folder()?;
    let installed = checks.toolchain_for(TARGET).and_then(|toolchain| {
        Ok(Cross { toolchain, prefix: conda::install(&folder, "aarch64", &PACKAGES)? })
    });
    let cross = match installed {
        Ok(cross) => cross,
        Err(error) => return tools::skip(&format!("the tests for AArch64: {error:#}")),
    };
    for (package, name) in SUITES {
        let tests = cross.build(checks, package, name)?;
        programs::validate(checks, &tests, TARGET)?;
        let mut run = cross.emulate(checks, &tests, QUICK_PROCESSOR)?;
        run.args(VALIDATING.iter().chain([&EXTENSIONS]).flat_map(|name| ["--skip", name]));
        let subject = format!("`{name}` for AArch64 under QEMU");
        checks.run.watched_stage(&cross.toolchain, &subject, run, Tests::Usual);
        if name == "device" {
            let mut run = cross.emulate(checks, &tests, "max")?;
            run.arg(EXTENSIONS);
            checks.run.watched_stage(&cross.toolchain, "NEON's extensions", run, Tests::Usual);
        }
    }
    Ok(())
}

/// What builds and runs a program for AArch64.
struct Cross {
    toolchain: Toolchain,
    /// Where the [`PACKAGES`] are.
    prefix: PathBuf,
}

impl Cross {
    fn gcc(&self) -> PathBuf {
        self.prefix.join("bin/aarch64-conda-linux-gnu-gcc")
    }

    fn build(&self, checks: &Checks, package: &str, name: &str) -> Result<Artifact> {
        let words = ["test", "--no-run", "--target", TARGET, "--package", package, "--test", name];
        let mut build = checks.sycl(&self.toolchain, &words)?;
        build.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", self.gcc());
        workspace::find(&workspace::build(&mut build)?, name, true).cloned()
    }

    fn emulate(&self, checks: &Checks, tests: &Artifact, processor: &str) -> Result<Command> {
        let qemu = self.prefix.join("bin/qemu-execve-aarch64");
        let unwinder =
            process::read(Command::new(self.gcc()).arg("-print-file-name=libgcc_s.so.1"))?;
        let libraries = Path::new(unwinder.trim_end()).parent().context("gcc has no `libgcc_s`")?;
        let mut command = checks.run.command(&self.toolchain, &qemu)?;
        command.arg(&tests.path).current_dir(&tests.folder);
        // No driver is installed for it.
        command.env_remove("CI").envs([("SYCL_TEST_REQUIRE", "cpu,host"), ("QEMU_CPU", processor)]);
        command.env("QEMU_LD_PREFIX", self.prefix.join("aarch64-conda-linux-gnu/sysroot"));
        // With this, a test's children run under QEMU too, which otherwise needs root to arrange.
        command.env("QEMU_EXECVE", qemu).env("LD_LIBRARY_PATH", libraries);
        Ok(command)
    }
}
