//! macOS, for which programs are built here but cannot run.

use anyhow::Result;

use super::{Checks, lints, programs};
use crate::test::Scope;
use crate::tools::Environment;
use crate::workspace;

const TARGET: &str = "aarch64-apple-darwin";

/// Stands in for each of the system's libraries. The linker leaves their symbols to the loader.
const EMPTY_LIBRARY: &str = include_str!("../../../cargo-sycl/tests/fixtures/empty.tbd");

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    lints::check(checks, TARGET)?;
    if let Scope::Usual = checks.scope {
        return programs::build_small(checks, TARGET, "macos");
    }
    // The lints have reported it if there is none.
    let Ok(toolchain) = checks.toolchain_for(TARGET) else { return Ok(()) };
    programs::command_tests(checks, &toolchain, "macos::", Environment::new())?;

    let libraries = checks.folder()?.join("macos");
    std::fs::create_dir_all(&libraries)?;
    for name in ["System", "c", "m", "iconv"] {
        std::fs::write(libraries.join(format!("lib{name}.tbd")), EMPTY_LIBRARY)?;
    }
    let flags = format!("-L{}\x1f-Clink-args=-undefined dynamic_lookup", libraries.display());
    let words = ["test", "--no-run", "--package=sycl-tests", "--test=device", "--target", TARGET];
    let mut build = checks.sycl(&toolchain, &words)?;
    build.arg("--targets=nvptx,spirv,cpu").env("CARGO_ENCODED_RUSTFLAGS", flags);
    let built =
        workspace::build(build.env("CARGO_TARGET_AARCH64_APPLE_DARWIN_LINKER", "rust-lld"))?;
    programs::validate(checks, workspace::find(&built, "device", true)?, TARGET)
}
