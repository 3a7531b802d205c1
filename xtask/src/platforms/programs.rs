//! What the checks of programs for other operating systems share.

use anyhow::Result;

use super::Checks;
use crate::process;
use crate::run::Tests;
use crate::toolchains::Toolchain;
use crate::tools::{self, Environment};
use crate::workspace::{self, Artifact};

/// Builds a small program for `target`, which needs no SDK. Its test is in the `module` of the command's `platforms`.
pub(super) fn build_small(checks: &mut Checks, target: &str, module: &str) -> Result<()> {
    match checks.toolchain_for(target) {
        Ok(toolchain) => {
            let test = format!("{module}::kernels_are_valid");
            command_tests(checks, &toolchain, &test, Environment::new())
        }
        Err(error) => tools::skip(&format!("a program for {target}: {error:#}")),
    }
}

/// Runs those of the command's `platforms` tests that start with `filter`.
pub(super) fn command_tests(
    checks: &mut Checks,
    toolchain: &Toolchain,
    filter: &str,
    environment: Environment,
) -> Result<()> {
    let binary = match workspace::find(checks.built, "command", true) {
        Ok(binary) => binary.clone(),
        Err(_) => {
            let mut cargo = checks.run.command(checks.active, checks.active.cargo())?;
            cargo.args(["test", "--no-run", "--package=cargo-sycl", "--test=command"]);
            workspace::find(&workspace::build(&mut cargo)?, "command", true)?.clone()
        }
    };
    let filter = format!("platforms::{filter}");
    let mut tests = checks.run.test_binary(toolchain, &binary, &[&filter], Tests::Slow)?;
    tests.envs(environment);
    checks.run.watched_stage(toolchain, &format!("the command's `{filter}`"), tests, Tests::Usual);
    Ok(())
}

/// Passes the images in `binary` to the validators, which that system may not have.
pub(super) fn validate(checks: &mut Checks, binary: &Artifact, target: &str) -> Result<()> {
    let mut cargo = checks.run.command(checks.active, checks.active.cargo())?;
    cargo.args(["run", "--package=sycl-tests", "--example=validate"]).arg(&binary.path);
    let subject = format!("the images of `{}` for {target}", binary.name);
    checks.run.stage(checks.active, &subject, || process::run(&mut cargo));
    Ok(())
}
