//! The real linker: the one that rustc would run if the link step did not take its place.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::platform::{Platform, System};
use crate::error::{Error, Result};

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

    /// Its file, for a process that rustc has started as a linker.
    ///
    /// rustc has put its own tools at the start of `PATH`, and then those of Visual Studio, which it finds and
    /// configures whatever the linker is. The search is not left to the system: Windows would find the stand-in.
    pub(super) fn find(&self) -> Result<PathBuf> {
        if self.0.components().nth(1).is_some() {
            return Ok(self.0.clone());
        }
        self.files_in(&env::var_os("PATH").unwrap_or_default())
            .next()
            .ok_or_else(|| Error::NoLinker(self.0.clone()))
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
            ("aarch64-pc-windows-gnullvm", None, "aarch64-w64-mingw32-clang"),
        ] {
            assert_eq!(Linker::choose(None, flavour, tuple).unwrap().name(), name);
        }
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
