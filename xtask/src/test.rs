//! `cargo xtask test`.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace::{self, KERNEL_FOLDERS, Workspace};
use crate::{process, tools, validation};

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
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
    let sycl = |words: &[&str], folders: &[&str]| {
        let mut command = Command::new(&cargo_sycl);
        command.envs(tools::level_zero(&workspace.target));
        with_tools(command, words, workspace.select("--package", folders))
    };
    if !validation::is_loaded_by(&mut sycl(&["devices"], &[]))? {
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

    // Other people's crates take too long to build twice.
    let once = workspace.select("--package", &["tests/crates"]);
    let mut twice = workspace.select("--package", &["tests"]).as_chunks::<2>().0.to_vec();
    twice.retain(|package| package[..] != once);
    let release = ["test", "--no-fail-fast", "--release"];
    let stages = [
        ("the compiler, the runtime and the command", plain_tests()),
        ("kernels in a debug build", sycl(&debug, &KERNEL_FOLDERS)),
        (
            "kernels in a release build",
            with_tools(Command::new(&cargo_sycl), &release, twice.concat()),
        ),
    ];
    let mut failures = Vec::new();
    for (subject, mut command) in stages {
        process::status("Testing", subject);
        if let Err(error) = validation::run(&mut command) {
            failures.push(format!("\n  {subject}: {error:#}"));
        }
    }
    ensure!(failures.is_empty(), "tests failed:{}", failures.concat());
    process::status("Passed", "every test");
    Ok(())
}
