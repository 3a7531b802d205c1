//! What the checks of programs for other operating systems share.

use anyhow::Result;

use super::Checks;
use crate::process;
use crate::run::Tests;
use crate::toolchains::Toolchain;
use crate::tools::{self, Environment};
use crate::workspace::Artifact;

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
    let build = checks.cargo(&["test", "--no-run", "--package=cargo-sycl", "--test=command"])?;
    let binary = checks.artifact("command", true, build)?;
    let filter = format!("platforms::{filter}");
    let mut tests = checks.run.test_binary(toolchain, &binary, &[&filter], Tests::Slow)?;
    tests.envs(environment);
    checks.run.watched_stage(toolchain, &format!("the command's `{filter}`"), tests, Tests::Usual);
    Ok(())
}

/// Passes the images in `binary` to the validators, which that system may not have.
pub(super) fn validate(checks: &mut Checks, binary: &Artifact, target: &str) -> Result<()> {
    let mut cargo = checks.cargo(&["run", "--package=sycl-tests", "--example=validate"])?;
    cargo.arg(&binary.path);
    let subject = format!("the images of `{}` for {target}", binary.name);
    checks.run.stage(checks.active, &subject, || process::run(&mut cargo));
    Ok(())
}
