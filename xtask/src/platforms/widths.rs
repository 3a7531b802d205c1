//! The device suite at the sub-group widths that lavapipe does not have by default.

use anyhow::Result;

use super::Checks;
use crate::run::Tests;
use crate::test::Scope;

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    let suite = checks.kernel_test("sycl-tests", "device")?;
    let filters: &[&str] = match checks.scope {
        Scope::Usual => &["lanes::"],
        Scope::All => &[],
    };
    for width in [4, 16] {
        let mut tests = checks.run.test_binary(checks.active, &suite, filters, Tests::Usual)?;
        tests.env("SYCL_DEVICE", "vulkan").env("LP_NATIVE_VECTOR_WIDTH", (32 * width).to_string());
        let subject = format!("sub-groups of {width} on lavapipe");
        checks.run.watched_stage(checks.active, &subject, tests, Tests::Usual);
    }
    Ok(())
}
