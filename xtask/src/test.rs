//! `cargo xtask test`.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace::{self, KERNEL_FOLDERS, Workspace};
use crate::{process, tools, validation, watchdog};

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// What CI has time for.
    Usual,
    /// Also the whole device suite in a release build, and the benchmarks' results.
    All,
}

pub(crate) fn run(workspace: &Workspace, scope: Scope) -> Result<()> {
    let environment = tools::set_up(&workspace.target.join("tools"))?;
    let with_tools = |mut command: Command, words: &[&str], packages: Vec<&str>| {
        command.current_dir(&workspace.root).envs(environment.clone()).args(words).args(packages);
        command.env("SYCL_CACHE", workspace.target.join("driver-cache"));
        command
    };
    let plain_tests = || {
        let words = ["test", "--no-fail-fast", "--workspace"];
        with_tools(workspace::cargo(), &words, workspace.select("--exclude", &KERNEL_FOLDERS))
    };
    // Its own tests need cargo-sycl built, and with the same features nothing compiles twice.
    let cargo_sycl = workspace::build_cargo_sycl(plain_tests().arg("--no-run"))?;
    let sycl = |words: &[&str], packages| with_tools(Command::new(&cargo_sycl), words, packages);
    if !validation::works_in(&mut sycl(&["devices"], Vec::new()))? {
        tools::skip(&format!(
            "the validation of Vulkan calls: {} does not load",
            validation::LAYER
        ))?;
    }

    let mut debug = vec!["test", "--no-fail-fast"];
    match tools::has_mpi(&environment) {
        true => debug.push("--features=sycl-heat/mpi"),
        false => tools::skip("the MPI example: `mpicc` is not on PATH")?,
    }

    let mut release = vec!["test", "--no-fail-fast", "--release"];
    let (debug, mut release) = match scope {
        Scope::Usual => {
            release.extend(["--test=optimised", "--test=random"]);
            let suites = vec!["--package=sycl-tests", "--package=sycl-random-kernels"];
            (
                sycl(&debug, workspace.select("--package", &["tests", "examples"])),
                sycl(&release, suites),
            )
        }
        Scope::All => (
            sycl(&debug, workspace.select("--package", &KERNEL_FOLDERS)),
            sycl(&release, workspace.select("--package", &["tests"])),
        ),
    };
    // The driver for tests compiles each kernel as OpenCL does, so one build of the two is enough.
    release.envs(tools::level_zero(&workspace.target));
    let stages = [
        ("kernels in a debug build", debug),
        ("kernels in a release build", release),
        ("the compiler, the runtime and the command", plain_tests()),
    ];
    let mut failures = Vec::new();
    for (subject, mut command) in stages {
        process::status("Testing", subject);
        if let Err(error) = process::run(watchdog::enable(validation::enable(&mut command))?) {
            failures.push(format!("\n  {subject}: {error:#}"));
        }
    }
    ensure!(failures.is_empty(), "tests failed:{}", failures.concat());
    process::status("Passed", "all that ran");
    Ok(())
}
