//! Where the active Rust toolchain keeps LLVM and the standard library.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use sycl_compiler::Compiler;

use crate::error::{Error, IoContext, Result};
use crate::folder;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Toolchain {
    pub(crate) sysroot: PathBuf,
    /// The platform that rustc runs on.
    pub(crate) host: String,
}

impl Toolchain {
    /// Asks `rustc` about itself, and checks that its LLVM can be used.
    pub(crate) fn of(rustc: &Path) -> Result<Self> {
        let output = Command::new(rustc)
            .args(["--print", "sysroot", "--print", "host-tuple"])
            .output()
            .while_trying("run", rustc)?;
        let answer = String::from_utf8_lossy(&output.stdout);
        match answer.trim_end().rsplit_once('\n') {
            Some((sysroot, host)) if output.status.success() => {
                Compiler::load(sysroot.as_ref())?;
                Ok(Self { sysroot: sysroot.into(), host: host.into() })
            }
            _ => Err(Error::Tool {
                command: format!("{} --print sysroot", rustc.display()),
                output: String::from_utf8_lossy(&output.stderr).trim().into(),
            }),
        }
    }
}

/// The releases of Rust on which this command has passed its tests. Any other is tried.
const TESTED: [&str; 1] = ["1.95"];

/// What to add to an error of the device compiler, if the toolchain in `sysroot` could be its cause.
pub(crate) fn note_if_untested(sysroot: &Path) -> Option<String> {
    let output = Command::new(sysroot.join("bin/rustc")).arg("-vV").output().ok()?;
    let answer = String::from_utf8_lossy(&output.stdout);
    let field = |name| answer.lines().find_map(|line| line.strip_prefix(name));
    let (release, llvm) = (field("release: ")?, field("LLVM version: ")?);
    let (ours, newest) = (env!("CARGO_PKG_VERSION"), TESTED.last()?);
    (!TESTED.contains(&release.rsplit_once('.')?.0)).then(|| {
        format!(
            "cargo-sycl {ours} has not been tested with rustc {release} and its LLVM {llvm}; \
             if that is the cause, upgrade cargo-sycl or use `cargo +{newest} sycl`"
        )
    })
}

/// The standard library's rlibs for `platform`, in a fixed order.
pub(crate) fn standard_libraries(sysroot: &Path, platform: &str) -> Result<Vec<PathBuf>> {
    let mut files = folder::entries(&sysroot.join("lib/rustlib").join(platform).join("lib"))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rlib"));
    Ok(files)
}
