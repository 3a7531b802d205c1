//! macOS, for which nothing can be linked or run here.

use anyhow::Result;

use super::{Checks, lints};

const TARGET: &str = "aarch64-apple-darwin";

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    lints::check(checks, TARGET)
}
