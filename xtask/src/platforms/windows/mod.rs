//! Windows: the lints, and programs that are linked here and run under Wine.

mod mingw;
mod msvc;
mod wine;

use std::process::Command;

use anyhow::{Context, Result};

use self::mingw::MinGw;
use self::wine::Wine;
use super::{Checks, lints, programs};
use crate::run::Tests;
use crate::test::Scope;
use crate::toolchains::Toolchain;
use crate::tools::{self, Environment};
use crate::workspace::{self, Artifact};

const MSVC: &str = "x86_64-pc-windows-msvc";
const GNU: &str = "x86_64-pc-windows-gnu";

/// The packages that a program links, and that have tests.
const LIBRARY: [&str; 11] = [
    "sycl-abi",
    "sycl-backend-cpu",
    "sycl-backend-cuda",
    "sycl-backend-host",
    "sycl-backend-level-zero",
    "sycl-backend-opencl",
    "sycl-backend-vulkan",
    "sycl-backends",
    "sycl-core",
    "sycl-device-lib",
    "sycl-hal",
];

/// The test binaries whose subject differs with MinGW: unwinding, thread-locals and the C library.
const FOR_GNU: [&str; 5] =
    ["--lib", "--test=exit", "--test=host", "--test=loader", "--test=windows_drivers"];

/// The builds of tests that run kernels.
const KERNELS_FOR_MSVC: [&[&str]; 4] = [
    &["--package=sycl-tests", "--test=device"],
    &["--package=sycl-crate-tests", "--test=crates"],
    &["--package=sycl-random-kernels", "--test=random"],
    &["--package=sycl-random-kernels", "--test=random", "--release"],
];

/// MinGW's C library is too inexact to be the reference for the suite's mathematics.
const KERNELS_FOR_GNU: [&[&str]; 1] = [&["--package=sycl-random-kernels", "--test=random"]];

/// These run cargo and rustc, which Wine does not have.
const NEEDS_A_TOOLCHAIN: &str = "compile_fail";

/// Windows ends a process in which an exception leaves a destructor of MSVC's. Wine runs it again, for ever.
const HANGS_WITH_MSVC: &str = "a_second_panic_that_must_abort_names_both";

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    lints::check(checks, MSVC)?;
    if let Scope::Usual = checks.scope {
        return programs::build_small(checks, MSVC, "msvc");
    }
    let folder = checks.folder()?;
    let (wine, mingw) =
        match Wine::install(&folder).and_then(|wine| Ok((wine, MinGw::install(&folder)?))) {
            Ok(installed) => installed,
            Err(error) => return tools::skip(&format!("the tests under Wine: {error:#}")),
        };
    for triple in [MSVC, GNU] {
        let toolchain = checks.toolchain_for(triple)?;
        let linker = match triple {
            MSVC => msvc::linker(checks.run, &toolchain, &wine, &mingw, &folder)?,
            _ => mingw.linker(&checks.run.command(&toolchain, toolchain.cargo())?)?,
        };
        let target = Target { triple, toolchain, linker, wine: &wine };
        target.library_tests(checks)?;
        target.command_tests(checks)?;
        for words in if triple == GNU { &KERNELS_FOR_GNU[..] } else { &KERNELS_FOR_MSVC } {
            target.kernel_tests(checks, words)?;
        }
    }
    Ok(())
}

/// One of Rust's targets for Windows, ready to build and to run.
struct Target<'a> {
    triple: &'static str,
    toolchain: Toolchain,
    /// Has cargo link for it.
    linker: Environment,
    wine: &'a Wine,
}

impl Target<'_> {
    /// The library's own tests, which plain cargo builds.
    fn library_tests(&self, checks: &mut Checks) -> Result<()> {
        let mut cargo = checks.run.command(&self.toolchain, self.toolchain.cargo())?;
        cargo.args(["test", "--no-run"]).args(LIBRARY.iter().flat_map(|name| ["--package", name]));
        cargo.args(if self.triple == GNU { &FOR_GNU[..] } else { &["--tests"] });
        for tests in self.build(cargo)? {
            if tests.is_test && tests.name != NEEDS_A_TOOLCHAIN {
                let subject = format!("`{}` for {} under Wine", tests.name, self.triple);
                let mut command = self.test_binary(checks, &tests)?;
                if self.triple == MSVC {
                    command.args(["--skip", HANGS_WITH_MSVC]);
                }
                checks.run.watched_stage(&self.toolchain, &subject, command, Tests::Usual);
            }
        }
        Ok(())
    }

    /// Small projects, which cargo runs under Wine.
    fn command_tests(&self, checks: &mut Checks) -> Result<()> {
        let (module, runner) = match self.triple {
            MSVC => ("msvc::", "CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER"),
            _ => ("gnu::", "CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER"),
        };
        let wine = self.wine.as_runner(runner)?;
        programs::command_tests(
            checks,
            &self.toolchain,
            module,
            [wine, self.linker.clone()].concat(),
        )
    }

    /// The one test binary that `cargo sycl test` builds with these `words`.
    fn kernel_tests(&self, checks: &mut Checks, words: &[&str]) -> Result<()> {
        let mut build = checks.sycl(&self.toolchain, &["test", "--no-run"])?;
        // Otherwise the host, which is the reference, takes `mul_add` from MinGW's C library, and that rounds twice.
        build
            .args(words)
            .env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS", "-Ctarget-feature=+fma");
        let built = self.build(build)?;
        let tests = built.iter().find(|it| it.is_test).context("cargo built no tests")?;
        programs::validate(checks, tests, self.triple)?;
        let mut command = self.test_binary(checks, tests)?;
        // Wine has no validators, and its OpenCL is too old.
        command.env_remove("CI").env("SYCL_TEST_REQUIRE", "vulkan,cpu,host");
        let subject = format!("`{}` for {} under Wine", words.join(" "), self.triple);
        checks.run.watched_stage(&self.toolchain, &subject, command, Tests::Usual);
        Ok(())
    }

    /// Runs a command of `cargo` or `cargo sycl` that builds.
    fn build(&self, mut cargo: Command) -> Result<Vec<Artifact>> {
        workspace::build(cargo.envs(self.linker.clone()).args(["--target", self.triple]))
    }

    /// The command that runs all of `tests`.
    fn test_binary(&self, checks: &Checks, tests: &Artifact) -> Result<Command> {
        let mut command = self.wine.command(checks.run, &self.toolchain, &tests.path)?;
        command.current_dir(&tests.folder);
        Ok(command)
    }
}
