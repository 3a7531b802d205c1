//! What the tests must do, or expect, differently on each system.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX, OS};
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::process::{Child, Command};
use std::{env, fs};

use crate::project::launcher;

const fn choose<T: Copy>(linux: T, macos: T, windows: T) -> T {
    if cfg!(windows) {
        windows
    } else if cfg!(target_os = "macos") {
        macos
    } else {
        linux
    }
}

pub(crate) const CUDA: &str = choose("libcuda.so.1", "libcuda.dylib", "nvcuda.dll");
pub(crate) const VULKAN: &str = choose("libvulkan.so.1", "libvulkan.1.dylib", "vulkan-1.dll");
/// Part of the reason why a file of text is no driver.
pub(crate) const NOT_A_LIBRARY: &str = choose(
    "invalid ELF header): reinstall it",
    "mach-o file",
    "it is damaged, or for another processor): reinstall it",
);
/// Part of the error for an LLVM library that is missing.
pub(crate) const NO_LLVM: &str =
    choose("does not load: cannot open shared object file", "no such file", "(os error 126)");
/// Part of the error for one that is a file of text.
pub(crate) const DAMAGED_LLVM: &str =
    choose("does not load: invalid ELF header", "mach-o file", "(os error 193)");
/// Whether debug information has columns.
pub(crate) const HAS_COLUMNS: bool = !cfg!(target_env = "msvc");
/// Part of the status of a process that has aborted.
pub(crate) const ABORTED: &str = choose("SIGABRT", "SIGABRT", "0xc0000409");
/// The exit code of such a process.
pub(crate) const ABORT_CODE: Option<i32> = choose(None, None, Some(0xc000_0409_u32.cast_signed()));
/// The linker that rustc runs by default, and puts on `PATH` if need be.
pub(crate) const LINKER: &str =
    if cfg!(target_env = "msvc") { "link" } else { choose("cc", "cc", "gcc") };

/// `text` with this system's separator in its paths.
pub(crate) fn native(text: &str) -> String {
    text.replace('/', MAIN_SEPARATOR_STR)
}

/// The file of the executable `stem`.
pub(crate) fn executable(stem: impl AsRef<Path>) -> PathBuf {
    format!("{}{EXE_SUFFIX}", stem.as_ref().display()).into()
}

/// The file name of the `cdylib` crate `name`.
pub(crate) fn library(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// The linker's arguments for a program that lies beside `library`, and uses it.
pub(crate) fn link_against(library: &Path) -> Vec<String> {
    let (file, folder) = (library.display(), library.parent().unwrap().display());
    match OS {
        "windows" if cfg!(target_env = "msvc") => vec![format!("{file}.lib")],
        // Debian's rustc gives a library a soname, which the loader then looks for in place of its path.
        "linux" => vec![file.to_string(), "-Xlinker".into(), format!("-rpath={folder}")],
        _ => vec![file.to_string()],
    }
}

/// A `file:` URL, for a path in which only spaces need escaping.
pub(crate) fn url(path: &Path) -> String {
    let path = path.display().to_string().replace(MAIN_SEPARATOR_STR, "/").replace(' ', "%20");
    format!("file:///{}", path.trim_start_matches('/'))
}

/// Copies an executable, so that it can be run at once.
pub(crate) fn copy_executable(from: &Path, to: &Path) {
    if cfg!(windows) {
        fs::copy(from, to).unwrap();
    } else {
        // A file that this process had open for writing could be inherited by another test's child, and be "busy".
        assert!(Command::new("cp").args([from, to]).status().unwrap().success());
    }
}

/// `command`, which finds the drivers in `folder` before the system's.
pub(crate) fn with_drivers_in(folder: &Path, mut command: Command) -> Command {
    let variable = match OS {
        "windows" => return moved_to(folder, &command),
        "macos" => "DYLD_LIBRARY_PATH",
        _ => "LD_LIBRARY_PATH",
    };
    let rest = env::var_os(variable).unwrap_or_default();
    let folders = [folder.to_owned()].into_iter().chain(env::split_paths(&rest));
    command.env(variable, env::join_paths(folders).unwrap());
    command
}

/// `command`, with copies in `folder` of the programs that it runs. Windows looks for a driver beside the program.
fn moved_to(folder: &Path, command: &Command) -> Command {
    static COPYING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let moved = |program: &Path| {
        let (_lock, copy) = (COPYING.lock().unwrap(), folder.join(program.file_name().unwrap()));
        if !copy.exists() {
            copy_executable(program, &copy);
        }
        copy.into_os_string()
    };
    let mut new = Command::new(moved(command.get_program().as_ref()));
    for word in command.get_args() {
        let is_launcher = Path::new(word).ends_with(executable("launches"));
        new.arg(if is_launcher { moved(launcher()) } else { word.into() });
    }
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => new.env(name, value),
            None => new.env_remove(name),
        };
    }
    new.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    new
}

/// Tells `child` alone to end, and asserts that it does so in that way.
#[cfg(unix)]
pub(crate) fn terminate(mut child: Child) {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};

    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

/// Ends `child` alone.
#[cfg(windows)]
pub(crate) fn terminate(mut child: Child) {
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
}
