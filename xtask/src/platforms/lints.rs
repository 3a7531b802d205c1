//! Clippy for another system, which needs that system's standard library but not its linker.

use anyhow::Result;

use super::Checks;
use crate::test::Scope;
use crate::{process, tools};

/// Its dependency `ring` needs a C compiler for the target.
const NEEDS_C: &str = "sycl-embeddings";

/// These set up the tests on Linux, with calls that Windows lacks.
const UNIX_ONLY: [&str; 2] = ["sycl-level-zero-driver", "xtask"];

pub(super) fn check(checks: &mut Checks, target: &str) -> Result<()> {
    let toolchain = match checks.toolchain_for(target) {
        Ok(toolchain) => toolchain,
        Err(error) => return tools::skip(&format!("the lints for {target}: {error:#}")),
    };
    let mut clippy = checks.run.command(&toolchain, toolchain.cargo())?;
    clippy.args(["clippy", "--keep-going", "--target", target]);
    match checks.scope {
        Scope::Usual => clippy.arg("--package=sycl-core"),
        Scope::All => {
            let unix_only = if target.contains("windows") { &UNIX_ONLY[..] } else { &[] };
            let excluded = unix_only.iter().chain([&NEEDS_C]).flat_map(|name| ["--exclude", name]);
            clippy.args(["--workspace", "--all-targets"]).args(excluded)
        }
    };
    clippy.args(["--", "-Dwarnings"]);
    checks.run.stage(&toolchain, &format!("the lints for {target}"), || process::run(&mut clippy));
    Ok(())
}
