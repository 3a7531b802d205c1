//! `cargo xtask test`.

use std::ffi::OsStr;
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};

use crate::toolchains::{self, Toolchain};
use crate::tools::{self, Environment};
use crate::workspace::{self, Artifact, KERNEL_FOLDERS, Workspace};
use crate::{process, scripts, validation, watchdog};

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// What CI has time for.
    Usual,
    /// Also the whole device suite in a release build, the benchmarks' results and the tests that are
    /// ignored for being slow, on every toolchain.
    All,
}

#[derive(Clone, Copy)]
enum Tests {
    Usual,
    /// Those that are ignored for being slow.
    Slow,
}

const PLAIN_TESTS: [&str; 3] = ["test", "--no-fail-fast", "--workspace"];

/// The part of the suite that runs in a release build, where there is no time for all of it.
const QUICK_KERNELS: [&str; 7] = [
    "test",
    "--no-fail-fast",
    "--release",
    "--test=optimised",
    "--test=random",
    "--package=sycl-tests",
    "--package=sycl-random-kernels",
];

/// The tests of the command that bear on rustc and cargo, and that compile no real library.
const QUICK_COMMANDS: [&str; 4] =
    ["assumptions::", "build_scripts_and", "diagnostics::", "freshness::"];

/// The features of `sycl-core` that each bring in the crate `sycl-backend-<feature>`.
const BACKEND_FEATURES: [&str; 5] = ["cpu", "cuda", "level-zero", "opencl", "vulkan"];

/// Each of these takes devices, features or kernels out of the tests.
const NARROWING_VARIABLES: [&str; 5] =
    ["SYCL_DEVICE", "SYCL_MASK", "SYCL_CHECK", "SYCL_RANDOM_COUNT", "SYCL_RANDOM_STEP"];

pub(crate) fn run(workspace: &Workspace, scope: Scope) -> Result<()> {
    for name in NARROWING_VARIABLES {
        if env::var_os(name).is_some_and(|value| !value.is_empty()) {
            tools::skip(&format!("what {name} leaves out"))?;
        }
    }
    let tools = tools::set_up(&workspace.target.join("tools"))?;
    let mut run = Run { workspace, tools, failures: Vec::new() };
    let active = Toolchain::active(&workspace.target)?;
    let built = run.suite(&active, scope)?;
    run.backend_features(&active)?;
    run.stage(&active, "the Python scripts", || scripts::check(workspace));

    let others = toolchains::others(&active, &workspace.target.join("toolchains"))?;
    for toolchain in &others {
        match scope {
            Scope::Usual => run.short_check(toolchain, &built)?,
            Scope::All => drop(run.suite(toolchain, scope)?),
        }
    }
    // Of those with the newest LLVM, this is the last: the current release, if it could be installed.
    if let (Scope::Usual, Some(newest)) = (scope, others.iter().max_by_key(|it| it.llvm_major)) {
        let words = ["test", "--release", "--package=sycl-random-kernels", "--test=random"];
        let kernels = run.sycl(newest, &built, &words)?;
        run.cargo_stage(newest, "random kernels in a release build", kernels)?;
    }
    ensure!(run.failures.is_empty(), "tests failed:{}", run.failures.concat());
    process::status("Passed", "all that ran");
    Ok(())
}

struct Run<'a> {
    workspace: &'a Workspace,
    tools: Environment,
    failures: Vec<String>,
}

impl Run<'_> {
    /// Builds everything with `toolchain` and tests it. Returns what plain cargo built.
    fn suite(&mut self, toolchain: &Toolchain, scope: Scope) -> Result<Vec<Artifact>> {
        let workspace = self.workspace;
        let plain_tests = || {
            let mut cargo = self.command(toolchain, toolchain.cargo())?;
            cargo.args(PLAIN_TESTS).args(workspace.select("--exclude", &KERNEL_FOLDERS));
            anyhow::Ok(cargo)
        };
        // Its own tests need cargo-sycl built, and with the same features nothing compiles twice.
        let built = workspace::build(plain_tests()?.arg("--no-run"))?;
        let sycl = |words: &[&str]| self.sycl(toolchain, &built, words);
        if !validation::works_in(&mut sycl(&["devices"])?)? {
            let layer = validation::LAYER;
            tools::skip(&format!("the validation of Vulkan calls: {layer} does not load"))?;
        }

        let mut debug = sycl(&["test", "--no-fail-fast"])?;
        match tools::has_mpi(&self.tools) {
            true => drop(debug.arg("--features=sycl-heat/mpi")),
            false => tools::skip("the MPI example: `mpicc` is not on PATH")?,
        }
        let mut release = match scope {
            Scope::Usual => {
                debug.args(workspace.select("--package", &["tests", "examples"]));
                sycl(&QUICK_KERNELS)?
            }
            Scope::All => {
                debug.args(workspace.select("--package", &KERNEL_FOLDERS));
                let mut release = sycl(&["test", "--no-fail-fast", "--release"])?;
                release.args(workspace.select("--package", &["tests"]));
                release
            }
        };
        // The driver for tests compiles each kernel as OpenCL does, so one build of the two is enough.
        let driver = workspace::find(&built, "sycl_level_zero_driver", false)?;
        release.envs(tools::level_zero(&driver.path));
        for (subject, command) in [
            ("kernels in a debug build", debug),
            ("kernels in a release build", release),
            ("the compiler, the runtime and the command", plain_tests()?),
        ] {
            self.cargo_stage(toolchain, subject, command)?;
        }
        if let Scope::All = scope {
            self.slow_tests(toolchain, &built)?;
        }
        Ok(built)
    }

    /// Checks that each back end's feature brings in no other's crate, and that the library works with none.
    fn backend_features(&mut self, toolchain: &Toolchain) -> Result<()> {
        let cargo = |words: &[&str]| {
            let mut cargo = self.command(toolchain, toolchain.cargo())?;
            cargo.args(words).args(["--package=sycl-core", "--no-default-features"]);
            anyhow::Ok(cargo)
        };
        for feature in BACKEND_FEATURES {
            let tree = process::read(&mut cargo(&["tree", "--features", feature])?)?;
            let is_built = |name: &&str| tree.contains(&format!("sycl-backend-{name} "));
            let built: Vec<_> = BACKEND_FEATURES.into_iter().filter(is_built).collect();
            ensure!(built == [feature], "the feature `{feature}` builds the back ends {built:?}");
        }
        let tests = cargo(&["test", "--test=backend_features"])?;
        self.cargo_stage(toolchain, "the library without optional back ends", tests)
    }

    /// Each is named, since most tests that are ignored are the children of others.
    fn slow_tests(&mut self, toolchain: &Toolchain, built: &[Artifact]) -> Result<()> {
        let commands = workspace::find(built, "command", true)?;
        self.binary_stage(
            toolchain,
            "a program with LTO, and an installation from git",
            commands,
            &["with_lto_abort", "from_a_repository"],
            Tests::Slow,
        )?;
        if process::find("ocloc").is_none() {
            return tools::skip("Intel's GPU compiler: `ocloc` is not on PATH");
        }
        let words = ["test", "--release", "--package=sycl-tests", "--test=device", "--no-run"];
        let suite = workspace::build(&mut self.sycl(toolchain, built, &words)?)?;
        let (suite, filter) = (workspace::find(&suite, "device", true)?, "compile_for_intel_gpus");
        self.binary_stage(toolchain, "Intel's GPU compiler", suite, &[filter], Tests::Slow)
    }

    /// Tries `toolchain` with the command and the tests that another has `built`.
    fn short_check(&mut self, toolchain: &Toolchain, built: &[Artifact]) -> Result<()> {
        let mut doctor = self.sycl(toolchain, built, &["doctor"])?;
        self.stage(toolchain, "the sample on each device", || process::run(&mut doctor));
        for (subject, name, filters) in [
            ("the compiler", "sycl_compiler", &[][..]),
            ("what is assumed of rustc and cargo", "command", &QUICK_COMMANDS),
        ] {
            let tests = workspace::find(built, name, true)?;
            self.binary_stage(toolchain, subject, tests, filters, Tests::Usual)?;
        }
        Ok(())
    }

    /// Runs those of `tests` that the `filters` choose. The harness would pass if they chose none.
    fn binary_stage(
        &mut self,
        toolchain: &Toolchain,
        subject: &str,
        tests: &Artifact,
        filters: &[&str],
        which: Tests,
    ) -> Result<()> {
        let (options, limit) = match which {
            Tests::Usual => (None, watchdog::LIMIT),
            Tests::Slow => (Some("--ignored"), 12 * watchdog::LIMIT),
        };
        let listed =
            process::read(self.command(toolchain, &tests.path)?.arg("--list").args(options))?;
        for filter in filters {
            ensure!(listed.contains(filter), "no test of `{}` matches `{filter}`", tests.name);
        }
        let mut command = self.command(toolchain, &tests.path)?;
        let package = tests.manifest.parent().context("a manifest is in a folder")?;
        command.args(filters).args(options).current_dir(package).env("CARGO_MANIFEST_DIR", package);
        let run = || watchdog::run(&mut command, limit, io::stdout());
        self.stage(toolchain, subject, run);
        Ok(())
    }

    fn command(&self, toolchain: &Toolchain, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = toolchain.command(program, &self.tools)?;
        command.current_dir(&self.workspace.root);
        command.env("SYCL_CACHE", self.workspace.target.join("driver-cache"));
        Ok(command)
    }

    fn sycl(&self, toolchain: &Toolchain, built: &[Artifact], words: &[&str]) -> Result<Command> {
        let mut sycl =
            self.command(toolchain, &workspace::find(built, "cargo-sycl", false)?.path)?;
        sycl.args(words);
        Ok(sycl)
    }

    fn cargo_stage(
        &mut self,
        toolchain: &Toolchain,
        subject: &str,
        mut cargo: Command,
    ) -> Result<()> {
        watchdog::enable(validation::enable(&mut cargo))?;
        self.stage(toolchain, subject, || process::run(&mut cargo));
        Ok(())
    }

    fn stage(&mut self, toolchain: &Toolchain, subject: &str, test: impl FnOnce() -> Result<()>) {
        let subject = format!("{subject} ({})", toolchain.name);
        process::status("Testing", &subject);
        if let Err(error) = test() {
            self.failures.push(format!("\n  {subject}: {error:#}"));
        }
    }
}
