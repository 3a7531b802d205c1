//! Wine, from a newer Debian than this system may be: Rust's programs need version 9 or later. It is made to run
//! where it is unpacked, with that Debian's C library, so it needs neither root nor a chroot.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::install::{self, conda, debian};
use crate::process;
use crate::run::Run;
use crate::toolchains::Toolchain;
use crate::tools::Environment;

/// Its Vulkan passes calls to this loader, and so to the driver that the tests use on Linux.
const PACKAGES: [&str; 3] = ["wine", "wine64", "libvulkan1"];

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
const LOADER: &str = "usr/lib/wine/wine64";
const SERVER: &str = "usr/lib/wine/wineserver64";

/// Without the first four it offers no downloads, adds no menus, and starts no debugger for a program that
/// crashes. And it would prefer its own OpenCL to a test's mock.
const OVERRIDES: &str = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d;opencl=n,b";

pub(super) struct Wine {
    root: PathBuf,
}

impl Wine {
    pub(super) fn install(folder: &Path) -> Result<Self> {
        let wine = Self { root: debian::unpack(folder, "wine", "trixie", &PACKAGES)? };
        install::once(&wine.prefix(), &["Wine's prefix"], || {
            wine.relocate(&conda::install(folder, "patchelf", &["patchelf"])?)?;
            wine.create_prefix()
        })?;
        Ok(wine)
    }

    /// Its own DLL with this file name.
    pub(super) fn dll(&self, name: &str) -> PathBuf {
        self.root.join(LIBRARIES).join("wine/x86_64-windows").join(name)
    }

    /// The command that runs `program`. Use it within a minute.
    pub(super) fn command(
        &self,
        run: &Run,
        toolchain: &Toolchain,
        program: &Path,
    ) -> Result<Command> {
        self.start_services(run.command(toolchain, self.root.join(LOADER))?)?;
        let mut command = run.command(toolchain, self.root.join(LOADER))?;
        command.envs(self.environment()).arg(program);
        Ok(command)
    }

    /// Has cargo run programs with it, given the `variable` for its target's runner.
    pub(super) fn as_runner(&self, variable: &'static str) -> Result<Environment> {
        self.start_services(Command::new(self.root.join(LOADER)))?;
        Ok([self.environment(), vec![(variable, self.root.join(LOADER).into())]].concat())
    }

    /// The folder that holds drive C and the registry.
    fn prefix(&self) -> PathBuf {
        self.root.join("prefix")
    }

    fn environment(&self) -> Environment {
        vec![
            ("WINEPREFIX", self.prefix().into()),
            ("WINEDEBUG", "-all".into()),
            ("WINEDLLOVERRIDES", OVERRIDES.into()),
            // Vulkan's layers complain without one.
            ("XDG_RUNTIME_DIR", self.prefix().into()),
        ]
    }

    fn relocate(&self, patchelf: &Path) -> Result<()> {
        let libraries = self.root.join(LIBRARIES);
        for program in [LOADER, SERVER] {
            // Unlike a `RUNPATH`, an `RPATH` also serves the libraries that are loaded later.
            process::run(
                Command::new(patchelf.join("bin/patchelf"))
                    .arg("--set-interpreter")
                    .arg(libraries.join("ld-linux-x86-64.so.2"))
                    .args(["--force-rpath", "--set-rpath"])
                    .args([&libraries, &self.root.join(program)]),
            )?;
        }
        // Debian's script has the server's installed path, and the server looks for its data one folder too deep.
        for (link, target) in
            [("usr/lib/wine/wineserver", "wineserver64"), ("usr/share/wine/wine", ".")]
        {
            let _ = fs::remove_file(self.root.join(link));
            symlink(target, self.root.join(link))?;
        }
        Ok(())
    }

    fn create_prefix(&self) -> Result<()> {
        // Wine would look for this one at its installed path too.
        let system = self.prefix().join("drive_c/windows/system32");
        fs::create_dir_all(&system)?;
        fs::copy(self.root.join("usr/x86_64-w64-mingw32/lib/zlib1.dll"), system.join("zlib1.dll"))?;
        let mut boot = Command::new(self.root.join(LOADER));
        process::run(self.silence(&mut boot).args(["wineboot", "--init"]))?;
        // The registry is saved as the server ends.
        process::run(self.silence(&mut Command::new(self.root.join(SERVER))).arg("--wait"))
    }

    /// The first program starts Windows' services, which would keep its pipes open.
    fn start_services(&self, mut loader: Command) -> Result<()> {
        // It fails if a server is running already.
        self.silence(&mut Command::new(self.root.join(SERVER))).arg("-p60").status()?;
        process::run(self.silence(&mut loader).args(["cmd", "/c", "exit"]))
    }

    fn silence<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .envs(self.environment())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
    }
}
