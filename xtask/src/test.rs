//! `cargo xtask test`.

use std::process::Command;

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
    /// Also the whole device suite in a release build, the embeddings, the benchmarks' results and the
    /// tests that are ignored for being slow, on every toolchain.
    All,
}

/// The packages with kernels that there is time for. The embeddings bring a tokenizer and an HTTP client.
const QUICK_FOLDERS: [&str; 3] = ["tests", "examples/Cargo.toml", "examples/heat"];

/// The part of the suite that runs in a release build, where there is no time for all of it.
const QUICK_KERNELS: [&str; 4] =
    ["--test=optimised", "--test=random", "--package=sycl-tests", "--package=sycl-random-kernels"];

/// The tests of the command that bear on rustc and cargo, and that compile no real library.
const QUICK_COMMANDS: [&str; 4] =
    ["assumptions::", "build_scripts_and", "diagnostics::", "freshness::"];

/// The features of `sycl-core` that each bring in the crate `sycl-backend-<feature>`.
const BACKEND_FEATURES: [&str; 5] = ["cpu", "cuda", "level-zero", "opencl", "vulkan"];

pub(crate) fn run(workspace: &Workspace, scope: Scope) -> Result<()> {
    let mut run = Run::set_up(workspace)?;
    let active = Toolchain::active(&workspace.target)?;
    let others = toolchains::others(&active, &workspace.installed("toolchains")?, scope)?;
    // Of those with the newest LLVM, this is the last: the current release, if it could be installed.
    let newest = others.iter().max_by_key(|it| it.llvm_major);
    let newest = newest.filter(|it| it.llvm_major > active.llvm_major).unwrap_or(&active);

    let built = run.build_plain_tests(&active)?;
    run.plain_tests(&active, &built, scope)?;
    let kernel_tests = run.debug_kernels(&active, &built, scope)?;
    Checks { run: &mut run, active: &active, built: [&built[..], &kernel_tests].concat(), scope }
        .check(platforms::all())?;
    match scope {
        // There is time for two builds of kernels, so one has the active LLVM and one the newest.
        Scope::Usual => run.release_kernels(newest, &built, scope)?,
        Scope::All => run.release_kernels(&active, &built, scope)?,
    }
    run.backend_features(&active)?;
    run.stage(&active, "the Python scripts", || scripts::check(workspace));

    for toolchain in &others {
        match scope {
            Scope::Usual => run.short_check(toolchain, &built)?,
            Scope::All => {
                let built = run.build_plain_tests(toolchain)?;
                run.plain_tests(toolchain, &built, scope)?;
                run.debug_kernels(toolchain, &built, scope)?;
                run.release_kernels(toolchain, &built, scope)?;
            }
        }
    }
    run.finish()
}

impl Run<'_> {
    /// `cargo test` for the packages that need no `cargo sycl`.
    fn plain_cargo(&self, toolchain: &Toolchain) -> Result<Command> {
        let mut cargo = self.command(toolchain, toolchain.cargo())?;
        cargo.args(["test", "--no-fail-fast", "--workspace"]);
        cargo.args(self.workspace.select("--exclude", &KERNEL_FOLDERS));
        Ok(cargo)
    }

    /// Its own tests need cargo-sycl built, and with the same features nothing compiles twice.
    fn build_plain_tests(&self, toolchain: &Toolchain) -> Result<Vec<Artifact>> {
        let built = workspace::build(self.plain_cargo(toolchain)?.arg("--no-run"))?;
        if !validation::works_in(&mut self.sycl(toolchain, &built, &["devices"])?)? {
            let layer = validation::LAYER;
            tools::skip(&format!("the validation of Vulkan calls: {layer} does not load"))?;
        }
        Ok(built)
    }

    fn plain_tests(
        &mut self,
        toolchain: &Toolchain,
        built: &[Artifact],
        scope: Scope,
    ) -> Result<()> {
        let tests = self.plain_cargo(toolchain)?;
        self.cargo_stage(toolchain, "the compiler, the runtime and the command", tests)?;
        match scope {
            Scope::Usual => Ok(()),
            Scope::All => self.slow_tests(toolchain, built),
        }
    }

    /// Returns the tests that it ran.
    fn debug_kernels(
        &mut self,
        toolchain: &Toolchain,
        built: &[Artifact],
        scope: Scope,
    ) -> Result<Vec<Artifact>> {
        let mut words = vec!["test", "--no-fail-fast"];
        match tools::has_mpi(&self.tools) {
            true => words.push("--features=sycl-heat/mpi"),
            false => tools::skip("the MPI example: `mpicc` is not on PATH")?,
        }
        words.extend(self.workspace.select(
            "--package",
            match scope {
                Scope::Usual => &QUICK_FOLDERS,
                Scope::All => &KERNEL_FOLDERS,
            },
        ));
        let tests = workspace::build(self.sycl(toolchain, built, &words)?.arg("--no-run"))?;
        let command = self.sycl(toolchain, built, &words)?;
        self.cargo_stage(toolchain, "kernels in a debug build", command)?;
        Ok(tests)
    }

    fn release_kernels(
        &mut self,
        toolchain: &Toolchain,
        built: &[Artifact],
        scope: Scope,
    ) -> Result<()> {
        let mut command = self.sycl(toolchain, built, &["test", "--no-fail-fast", "--release"])?;
        match scope {
            Scope::Usual => command.args(QUICK_KERNELS),
            Scope::All => command.args(self.workspace.select("--package", &["tests"])),
        };
        // The driver for tests compiles each kernel as OpenCL does, so one build of the two is enough.
        let driver = workspace::find(built, "sycl_level_zero_driver", false)?;
        command.envs(tools::level_zero(&driver.path));
        self.cargo_stage(toolchain, "kernels in a release build", command)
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
