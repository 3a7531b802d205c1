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

/// The standard library's rlibs for `platform`, in a fixed order.
pub(crate) fn standard_libraries(sysroot: &Path, platform: &str) -> Result<Vec<PathBuf>> {
    let mut files = folder::entries(&sysroot.join("lib/rustlib").join(platform).join("lib"))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rlib"));
    Ok(files)
}
