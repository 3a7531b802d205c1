//! The active Rust toolchain: its LLVM and standard library, and whether kernels can be built with it.

mod advice;
mod verify;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use sycl_compiler::{Compiler, LLVM_VARIABLE, LlvmLibraryError, LlvmVersion};

use self::advice::Installer;
use crate::error::{Error, IoContext, Result};
use crate::{folder, os, settings};

/// The releases `1.x` of Rust on which this command has passed its tests.
const TESTED: RangeInclusive<u32> = 95..=100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Toolchain {
    pub(crate) rustc: PathBuf,
    pub(crate) sysroot: PathBuf,
    /// The platform that rustc runs on.
    pub(crate) host: String,
    /// Such as `1.95.0`, or `1.101.0-beta.2`.
    release: String,
    /// The library that lowers kernels.
    pub(crate) llvm: PathBuf,
    llvm_version: String,
    /// Whether this command has passed its tests with both.
    pub(crate) is_tested: bool,
    is_rustc_tested: bool,
    /// Changes when rustc or that library does.
    pub(crate) identity: String,
}

impl Toolchain {
    /// Asks `rustc` about itself, and finds its LLVM. What is untested has yet to be [verified](Self::verify).
    pub(crate) fn of(rustc: &Path) -> Result<Self> {
        let rustc = &os::on_path(rustc).while_trying("run", rustc)?;
        let sysroot = ask(rustc, &["--print", "sysroot"])?;
        let sysroot = PathBuf::from(sysroot.trim_end_matches(['\r', '\n']));
        let about = ask(rustc, &["-vV"])?;
        let field = |name: &str| {
            let value = about.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
            value.ok_or_else(|| Error::Tool {
                command: format!("{} -vV", rustc.display()),
                output: format!("it gives no {name}"),
            })
        };
        let (host, release, own_llvm) = (field("host")?, field("release")?, field("LLVM version")?);
        let (installer, own_major) = (Installer::of(&sysroot), component(own_llvm, 0));
        let refuse = |reason: String| Error::Toolchain { reason, help: installer.to_switch() };
        let explain = |error: LlvmLibraryError| Error::Toolchain {
            reason: error.to_string(),
            help: installer.to_repair(&error, own_major),
        };

        let minor = component(release, 1);
        if minor < *TESTED.start() {
            return Err(refuse(format!("rustc {release} is too old for cargo-sycl")));
        }
        let llvm = sycl_compiler::locate_llvm(rustc, own_major).map_err(explain)?;
        let version = Compiler::version_of(&llvm).map_err(explain)?;
        if version.major < own_major {
            return Err(Error::Toolchain {
                reason: format!(
                    "{} is LLVM {version}, which cannot read the bitcode of rustc's LLVM {own_llvm}",
                    llvm.display()
                ),
                help: advice::to_get_llvm(own_major),
            });
        }
        let is_llvm_tested = LlvmVersion::TESTED.contains(&version.major);
        // A newer library may crash, so only a child loads it.
        if is_llvm_tested || version.major < LlvmVersion::TESTED[0] {
            Compiler::load(&llvm).map_err(explain)?;
        }
        let is_rustc_tested = TESTED.contains(&minor) && !release.contains('-');
        let file = fs::metadata(&llvm).while_trying("read", &llvm)?;
        Ok(Self {
            rustc: rustc.into(),
            sysroot,
            host: host.into(),
            release: release.into(),
            llvm_version: version.to_string(),
            is_tested: is_llvm_tested && is_rustc_tested,
            is_rustc_tested,
            identity: settings::digest((&about, &llvm, file.len(), file.modified().ok())),
            llvm,
        })
    }

    /// What to add to an error of the device compiler, if this toolchain could be its cause.
    pub(crate) fn note_if_untested(&self) -> Option<String> {
        (!self.is_tested).then(|| {
            let (ours, tested) = (env!("CARGO_PKG_VERSION"), advice::tested_versions());
            format!("cargo-sycl {ours} has not been tested with {self}, only with {tested}")
        })
    }

    /// How to get a toolchain that works.
    fn advice(&self) -> String {
        let advice = match sycl_compiler::chosen_llvm() {
            Some(_) if self.is_rustc_tested => {
                format!("{}; unset `{LLVM_VARIABLE}`", advice::what_works())
            }
            // The library was installed by itself, and another Rust would find the same one.
            None if self.is_rustc_tested && os::ADVICE.install_llvm.is_some() => {
                format!("{}; set `{LLVM_VARIABLE}` to such a library", advice::what_works())
            }
            _ => Installer::of(&self.sysroot).to_switch(),
        };
        format!("{advice}, or else upgrade cargo-sycl")
    }
}

impl fmt::Display for Toolchain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rustc {} and LLVM {}", self.release, self.llvm_version)
    }
}

fn ask(rustc: &Path, arguments: &[&str]) -> Result<String> {
    let name = format!("{} {}", rustc.display(), arguments.join(" "));
    output_of(Command::new(rustc).args(arguments), name)
}

/// Runs `tool`, and returns what it printed. If it fails, the error calls it `name`.
pub(crate) fn output_of(tool: &mut Command, name: String) -> Result<String> {
    let output = tool.output().while_trying("run", tool.get_program())?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(Error::Tool {
            command: name,
            output: String::from_utf8_lossy(&output.stderr).trim().into(),
        }),
    }
}

/// One of the numbers in a version such as `22.1.2`, or zero.
fn component(version: &str, index: usize) -> u32 {
    version.split('.').nth(index).and_then(|number| number.parse().ok()).unwrap_or(0)
}

/// The standard library's rlibs for `platform`, in a fixed order.
pub(crate) fn standard_libraries(sysroot: &Path, platform: &str) -> Result<Vec<PathBuf>> {
    let mut files = folder::entries(&sysroot.join("lib/rustlib").join(platform).join("lib"))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rlib"));
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manifest_and_the_readme_name_the_tested_versions() {
        assert_eq!(env!("CARGO_PKG_RUST_VERSION"), format!("1.{}", TESTED.start()));
        let readme = Path::new(env!("CARGO_MANIFEST_DIR")).join(env!("CARGO_PKG_README"));
        let readme = fs::read_to_string(readme).unwrap();
        assert!(readme.contains(&advice::tested_versions()), "{}", advice::tested_versions());
    }
}
