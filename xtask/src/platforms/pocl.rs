//! The device suite on PoCL, a second OpenCL driver. It skips the tests whose kernels are refused there for a barrier.

use anyhow::Result;

use super::Checks;
use super::widths::{EXPECTED_SIZE, SIZE_TEST};
use crate::install::conda;
use crate::run::Tests;
use crate::test::Scope;
use crate::tools;

const PACKAGES: [&str; 1] = ["pocl-cpu>=7.1"];

const SHORT: [&str; 3] = [SIZE_TEST, "launches::each_id_once", "runtime::unified::a_vector"];

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    let folder = checks.folder()?;
    let prefix = match conda::install(&folder, "pocl", &PACKAGES) {
        Ok(prefix) => prefix,
        Err(error) => return tools::skip(&format!("PoCL: {error:#}")),
    };
    let suite = checks.suite()?;
    let filters = match checks.scope {
        Scope::Usual => &SHORT[..],
        Scope::All => &[],
    };
    let mut tests = checks.run.test_binary(checks.active, &suite, filters, Tests::Usual)?;
    tests
        .envs([("SYCL_DEVICE", "opencl"), (EXPECTED_SIZE, "1")])
        .env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors"))
        .env("POCL_CACHE_DIR", folder.join("pocl-cache"));
    // conda-forge's lavapipe has another LLVM, which shares some variables with PoCL's. Either then crashes.
    tests.env("VK_LOADER_DRIVERS_DISABLE", "*").env_remove("CI").env_remove("SYCL_TEST_REQUIRE");
    checks.run.watched_stage(checks.active, "the device suite on PoCL", tests, Tests::Usual);
    Ok(())
}
