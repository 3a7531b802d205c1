//! The suite's images in Metal's language, as SPIRV-Cross translates them for MoltenVK. No Metal compiler sees them.

use anyhow::Result;

use super::Checks;
use super::mesa::{self, Sid};
use crate::process;
use crate::test::Scope;

pub(super) fn check(checks: &mut Checks) -> Result<()> {
    let Some(sid) = Sid::install(checks)? else { return Ok(()) };
    let suite = checks.kernel_test("sycl-tests", "device")?.path;
    let releases: &[&str] = match checks.scope {
        Scope::Usual => &["15"],
        Scope::All => &["13", "15"],
    };
    for release in releases {
        let mut command = mesa::compile_images(checks)?;
        command.arg(&suite).args(["--macos", release]).args(mesa::share(checks.scope, 0));
        command.arg("--").args(sid.loader()).arg(sid.usr.join("bin/spirv-cross"));
        let subject = format!("the suite's images through SPIRV-Cross, for macOS {release}");
        checks.run.stage(checks.active, &subject, || process::run(&mut command));
    }
    Ok(())
}
