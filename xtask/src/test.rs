//! `cargo xtask test`.

use anyhow::{Result, ensure};

use crate::platforms::{self, Checks};
use crate::run::{Run, Tests};
use crate::toolchains::{self, Toolchain};
use crate::workspace::{self, Artifact, KERNEL_FOLDERS, Workspace};
use crate::{process, scripts, tools, validation};

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// What CI has time for.
    Usual,
    /// Also the whole device suite in a release build, the benchmarks' results and the tests that are
    /// ignored for being slow, on every toolchain.
    All,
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

pub(crate) fn run(workspace: &Workspace, scope: Scope) -> Result<()> {
    let mut run = Run::set_up(workspace)?;
    let active = Toolchain::active(&workspace.target)?;
    let (built, kernel_tests) = run.suite(&active, scope)?;
    run.backend_features(&active)?;
    run.stage(&active, "the Python scripts", || scripts::check(workspace));
    Checks { run: &mut run, active: &active, built: &built, kernel_tests, scope }
        .check(platforms::all())?;

    let others = toolchains::others(&active, &workspace.installed("toolchains")?)?;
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
    run.finish()
}

impl Run<'_> {
    /// Builds everything with `toolchain` and tests it. Returns what plain cargo built, and the
    /// debug build of the tests that run kernels.
    fn suite(
        &mut self,
        toolchain: &Toolchain,
        scope: Scope,
    ) -> Result<(Vec<Artifact>, Vec<Artifact>)> {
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

        let mut debug = vec!["test", "--no-fail-fast"];
        match tools::has_mpi(&self.tools) {
            true => debug.push("--features=sycl-heat/mpi"),
            false => tools::skip("the MPI example: `mpicc` is not on PATH")?,
        }
        let mut release = match scope {
            Scope::Usual => {
                debug.extend(workspace.select("--package", &["tests", "examples"]));
                sycl(&QUICK_KERNELS)?
            }
            Scope::All => {
                debug.extend(workspace.select("--package", &KERNEL_FOLDERS));
                let mut release = sycl(&["test", "--no-fail-fast", "--release"])?;
                release.args(workspace.select("--package", &["tests"]));
                release
            }
        };
        let kernel_tests = workspace::build(sycl(&debug)?.arg("--no-run"))?;
        // The driver for tests compiles each kernel as OpenCL does, so one build of the two is enough.
        let driver = workspace::find(&built, "sycl_level_zero_driver", false)?;
        release.envs(tools::level_zero(&driver.path));
        for (subject, command) in [
            ("kernels in a debug build", sycl(&debug)?),
            ("kernels in a release build", release),
            ("the compiler, the runtime and the command", plain_tests()?),
        ] {
            self.cargo_stage(toolchain, subject, command)?;
        }
        if let Scope::All = scope {
            self.slow_tests(toolchain, &built)?;
        }
        Ok((built, kernel_tests))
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
}
