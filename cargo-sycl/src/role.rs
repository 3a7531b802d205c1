//! Selects what this multi-call binary does, from the name that it was started by.
//!
//! Cargo and rustc take a tool's path and no arguments for it, so each role that they start has an alias
//! of this executable. An environment variable would not do: a test that runs `cargo sycl` would inherit it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{IoContext, Result};
use crate::os;

pub(crate) const RUSTC: &str = "sycl-rustc";
pub(crate) const RUSTDOC: &str = "sycl-rustdoc";
/// The one argument of a child that this executable starts itself, under any of its names.
pub(crate) const LOWERING: &str = "--sycl-lowering";
/// Like [`LOWERING`].
pub(crate) const PROBE: &str = "--sycl-probe";
/// A folder. The alias in it has the real linker's name, from which rustc infers what to pass it.
pub(crate) const LINKER: &str = "sycl-linker";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The command that the user typed.
    Command,
    /// Cargo's rustc wrapper.
    Rustc,
    /// Cargo's rustdoc.
    Rustdoc,
    /// rustc's linker.
    Linker,
    /// The child process that runs the device compiler.
    Lowering,
    /// The child process that loads a device's driver.
    Probe,
}

impl Role {
    /// The role of a process that was started as `program`, with `arguments`.
    pub(crate) fn of(program: &OsStr, arguments: &[OsString]) -> Self {
        let program = Path::new(program);
        match program.file_stem().and_then(OsStr::to_str) {
            _ if arguments == [LOWERING] => Self::Lowering,
            _ if arguments == [PROBE] => Self::Probe,
            _ if program.parent().is_some_and(|folder| folder.ends_with(LINKER)) => Self::Linker,
            Some(RUSTC) => Self::Rustc,
            Some(RUSTDOC) => Self::Rustdoc,
            _ => Self::Command,
        }
    }
}

/// The path of this executable.
pub(crate) fn executable() -> Result<PathBuf> {
    env::current_exe().while_trying("find", "cargo-sycl")
}

/// Gives this executable the alias `name` in `folder`, if it has not got it already.
pub(crate) fn install(folder: &Path, name: impl AsRef<Path>) -> Result<PathBuf> {
    fs::create_dir_all(folder).while_trying("create", folder)?;
    let alias = folder.join(name);
    os::alias(&executable()?, &alias).while_trying("create", alias)
}
