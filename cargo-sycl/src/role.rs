//! Selects what this multi-call binary does, from the name that it was started by.
//!
//! Cargo and rustc take a tool's path and no arguments for it, so each role has a symbolic link to this
//! executable. An environment variable would not do: a test that runs `cargo sycl` would inherit it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::error::{IoContext, Result};

pub(crate) const RUSTC: &str = "sycl-rustc";
pub(crate) const RUSTDOC: &str = "sycl-rustdoc";
pub(crate) const LOWERING: &str = "sycl-lowering";
pub(crate) const PROBE: &str = "sycl-probe";
/// A folder. The link in it has the real linker's name, from which rustc infers what to pass it.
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
    /// The role of a process that was started as `program`.
    pub(crate) fn of(program: &OsStr) -> Self {
        let program = Path::new(program);
        match program.file_name().and_then(OsStr::to_str) {
            _ if program.parent().is_some_and(|folder| folder.ends_with(LINKER)) => Self::Linker,
            Some(RUSTC) => Self::Rustc,
            Some(RUSTDOC) => Self::Rustdoc,
            Some(LOWERING) => Self::Lowering,
            Some(PROBE) => Self::Probe,
            _ => Self::Command,
        }
    }
}

/// The path of this executable.
pub(crate) fn executable() -> Result<PathBuf> {
    env::current_exe().while_trying("find", "cargo-sycl")
}

/// Makes `folder/name` a link to this executable, if it is not one already.
pub(crate) fn install(folder: &Path, name: impl AsRef<Path>) -> Result<PathBuf> {
    fs::create_dir_all(folder).while_trying("create", folder)?;
    let link = folder.join(name);
    match std::os::unix::fs::symlink(executable()?, &link) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(link),
        result => result.while_trying("create", &link).map(|()| link),
    }
}
