//! The tests on PoCL, a second OpenCL driver. Each is skipped once its kernel is refused there for a barrier.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::Checks;
use super::widths::{EXPECTED_SIZE, SIZE_TEST};
use crate::install::conda;
use crate::run::Tests;
use crate::test::Scope;
use crate::tools;
use crate::workspace::Artifact;

const PACKAGES: [&str; 1] = ["pocl-cpu>=7.1"];

/// These are quick, and need most of the workarounds.
const SHORT: [&str; 6] = [
    SIZE_TEST,
    "algorithms::bytes_in_place",
    "capabilities::only_pocl_refuses",
    "is_its_own_absolute_value",
    "launches::each_id_once",
    "runtime::unified::a_vector",
];

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    let prefix = match conda::install(&checks.folder()?, "pocl", &PACKAGES) {
        Ok(prefix) => prefix,
        Err(error) => return tools::skip(&format!("PoCL: {error:#}")),
    };
    let (suite, is_all) =
        (checks.kernel_test("sycl-tests", "device")?, matches!(checks.scope, Scope::All));
    let tests = command(checks, &prefix, &suite, if is_all { &[] } else { &SHORT })?;
    checks.run.watched_stage(checks.active, "the device suite on PoCL", tests, Tests::Usual);
    if is_all {
        let random = checks.kernel_test("sycl-random-kernels", "random")?;
        let mut tests = command(checks, &prefix, &random, &[])?;
        // This skips those with sub-groups, which assume four lanes.
        tests.env("SYCL_MASK", "sub-groups");
        checks.run.watched_stage(checks.active, "random kernels on PoCL", tests, Tests::Usual);
    }
    Ok(())
}

fn command(checks: &Checks, prefix: &Path, tests: &Artifact, filters: &[&str]) -> Result<Command> {
    let mut command = checks.run.test_binary(checks.active, tests, filters, Tests::Usual)?;
    command
        .envs([("SYCL_DEVICE", "opencl"), (EXPECTED_SIZE, "1")])
        .env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors"))
        .env("POCL_CACHE_DIR", prefix.with_file_name("pocl-cache"));
    // conda-forge's lavapipe has another LLVM, which shares some variables with PoCL's. Either then crashes.
    command.env("VK_LOADER_DRIVERS_DISABLE", "*").env_remove("CI").env_remove("SYCL_TEST_REQUIRE");
    Ok(command)
}
