//! The real linker: the one that rustc would run if the link step did not take its place.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde::{Deserialize, Serialize};

use super::platform::{Platform, System};
use crate::error::{Error, IoContext, Result};
use crate::{child, os, shell};

/// A linker's path, or its name on `PATH`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Linker(PathBuf);

impl Linker {
    /// rustc's choice for the target `tuple`, given its options `-C linker` and `-C linker-flavor`.
    pub(crate) fn choose(named: Option<&str>, flavour: Option<&str>, tuple: &str) -> Result<Self> {
        let architecture = tuple.split('-').next().unwrap_or_default();
        Ok(Self(match (named, flavour, Platform::of(tuple)?.system) {
            (Some(named), ..) => named.into(),
            (_, Some("ld"), _) => "ld".into(),
            (_, Some("ld.lld" | "ld64.lld" | "lld-link"), _) => "lld".into(),
            (_, _, System::Msvc) => "link.exe".into(),
            (_, None, System::MinGw) => {
                let driver = if tuple.ends_with("llvm") { "clang" } else { "gcc" };
                format!("{architecture}-w64-mingw32-{driver}").into()
            }
            _ => "cc".into(),
        }))
    }

    /// The name that a stand-in must have, since rustc infers from it what to pass.
    pub(super) fn name(&self) -> &OsStr {
        self.0.file_name().unwrap_or("cc".as_ref())
    }

    /// The program to run, for a process that rustc has started as a linker.
    ///
    /// rustc has put its own tools at the start of `PATH`, and then those of Visual Studio, which it finds and
    /// configures whatever the linker is. Only `PATH` is searched: beside this executable lies the stand-in.
    pub(super) fn find(&self) -> Result<PathBuf> {
        if self.0.components().nth(1).is_some() {
            return Ok(self.0.clone());
        }
        if self.files_in(&env::var_os("PATH").unwrap_or_default()).next().is_none() {
            return Err(Error::NoLinker(self.0.clone()));
        }
        os::on_path(&self.0).while_trying("run", &self.0)
    }

    /// Whether rustc, on a MinGW host with this `path`, would link with the tools and libraries in its own `sysroot`.
    /// It does so unless the linker is installed elsewhere, as a stand-in always is.
    pub(super) fn is_self_contained(&self, path: &OsStr, sysroot: &Path) -> bool {
        self.files_in(path).all(|file| file.starts_with(sysroot))
    }

    fn files_in(&self, path: &OsStr) -> impl Iterator<Item = PathBuf> {
        let names = [self.0.with_added_extension(env::consts::EXE_EXTENSION), self.0.clone()];
        let files =
            env::split_paths(path).flat_map(move |folder| names.clone().map(|it| folder.join(it)));
        files.filter(|file| file.is_file())
    }
}

/// Runs the real linker as this process's last act.
pub(super) fn exec(linker: &mut Command, system: System) -> Result<ExitCode> {
    if system != System::Msvc {
        return child::exec(linker);
    }
    let output =
        linker.stderr(Stdio::inherit()).output().while_trying("run", linker.get_program())?;
    shell::print(without_progress(&output.stdout))?;
    Ok(child::exit_like(output.status))
}

/// rustc makes a warning of what a linker prints. It leaves out these lines only if it has run `link.exe` by that name.
fn without_progress(output: &[u8]) -> Vec<u8> {
    const PROGRESS: [&str; 3] = ["Creating library", "Generating code", "Finished generating code"];
    let is_progress = |line: &[u8]| {
        PROGRESS.iter().any(|start| line.trim_ascii_start().starts_with(start.as_bytes()))
    };
    let lines = output.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| !is_progress(line)).flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_default_is_rustcs() {
        for (tuple, flavour, name) in [
            ("x86_64-unknown-linux-gnu", None, "cc"),
            ("x86_64-unknown-linux-gnu", Some("ld"), "ld"),
            ("aarch64-apple-darwin", None, "cc"),
            ("aarch64-apple-darwin", Some("ld64.lld"), "lld"),
            ("x86_64-pc-windows-msvc", None, "link.exe"),
            ("x86_64-pc-windows-msvc", Some("msvc"), "link.exe"),
            ("x86_64-pc-windows-msvc", Some("lld-link"), "lld"),
            ("x86_64-pc-windows-gnu", None, "x86_64-w64-mingw32-gcc"),
            ("x86_64-pc-windows-gnu", Some("gcc"), "cc"),
            ("x86_64-pc-windows-gnullvm", None, "x86_64-w64-mingw32-clang"),
        ] {
            assert_eq!(Linker::choose(None, flavour, tuple).unwrap().name(), name);
        }
    }

    #[test]
    fn link_exe_s_progress_is_dropped_and_the_rest_is_kept_in_its_encoding() {
        let output = b"   Creating library a.dll.lib and object a.dll.exp\r\nGenerating code\r\n\
                       Zo\x89.o : warning LNK4099\r\nFinished generating code\r\n";
        assert_eq!(without_progress(output), b"Zo\x89.o : warning LNK4099\r\n");
    }

    #[test]
    fn mingw_is_self_contained_unless_another_is_on_the_path() {
        let root = tempfile::tempdir().unwrap();
        let [sysroot, other] = ["rust", "my mingw"].map(|name| root.path().join(name));
        for folder in [&sysroot, &other] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("gcc").with_extension(env::consts::EXE_EXTENSION), "").unwrap();
        }
        let with = |folders: &[&Path]| {
            Linker("gcc".into()).is_self_contained(&env::join_paths(folders).unwrap(), &sysroot)
        };
        assert!(with(&[root.path()]) && with(&[&sysroot]));
        assert!(!with(&[&sysroot, &other]));
    }
}
