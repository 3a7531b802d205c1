//! MinGW-w64, which links for the `gnu` target and has import libraries for Windows' DLLs.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::debian;
use crate::process;
use crate::tools::Environment;

pub(super) struct MinGw {
    root: PathBuf,
}

impl MinGw {
    /// Its programs use the system's C library, so they come from the older Debian.
    pub(super) fn install(folder: &Path) -> Result<Self> {
        Ok(Self {
            root: debian::unpack(folder, "mingw", "bookworm", &["gcc-mingw-w64-x86-64-win32"])?,
        })
    }

    /// Has `cargo` link for the `gnu` target. rustc looks for `dlltool` on the `PATH`, so this extends that command's.
    pub(super) fn linker(&self, cargo: &Command) -> Result<Environment> {
        let own = cargo.get_envs().find(|(name, _)| *name == "PATH").and_then(|it| it.1);
        let path = own.map(OsString::from).or_else(|| env::var_os("PATH")).unwrap_or_default();
        let folders = env::split_paths(&path).chain([self.root.join("usr/bin")]);
        Ok(vec![
            ("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER", self.program("gcc-win32").into()),
            ("PATH", env::join_paths(folders)?),
        ])
    }

    /// The folder of its libraries, each called `libNAME.a`.
    pub(super) fn libraries(&self) -> PathBuf {
        self.root.join("usr/x86_64-w64-mingw32/lib")
    }

    /// The names that `dll` exports.
    pub(super) fn exports(&self, dll: &Path) -> Result<Vec<String>> {
        let headers = process::read(Command::new(self.program("objdump")).arg("-p").arg(dll))?;
        let (_, table) =
            headers.split_once("\n[Ordinal/Name Pointer] Table\n").context("no exports")?;
        Ok(table.lines().map_while(|line| Some(line.split_once("] ")?.1.into())).collect())
    }

    fn program(&self, name: &str) -> PathBuf {
        self.root.join(format!("usr/bin/x86_64-w64-mingw32-{name}"))
    }
}
