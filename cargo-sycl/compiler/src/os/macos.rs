//! macOS, where Homebrew's rustc loads a shared LLVM, but rustup's only from Rust 1.98 on.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use super::unix::llvm_among;
pub(crate) use super::unix::open_library;

#[cfg(test)]
pub(crate) const JIT_SYSTEM: &str = "apple-darwin";

pub(crate) fn llvm_libraries(rustc: &Path, major: u32) -> io::Result<Vec<PathBuf>> {
    let mut rustc = Command::new(rustc);
    let output = rustc.args(["--print", "sysroot"]).env("DYLD_PRINT_LIBRARIES", "1").output()?;
    let loaded = llvm_among(&String::from_utf8_lossy(&output.stderr));

    // The system hides that variable from scripts, so the sysroot is searched too. In conda's, the name has a version.
    let sysroot = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n'));
    let names = [format!("libLLVM.{major}.1.dylib"), "libLLVM.dylib".into()];
    let in_sysroot = names.map(|name| sysroot.join("lib").join(name));

    let homebrew = env::var_os("HOMEBREW_PREFIX").map(PathBuf::from);
    let prefixes: Vec<_> =
        homebrew.into_iter().chain(["/opt/homebrew".into(), "/usr/local".into()]).collect();
    let installed = [format!("llvm@{major}"), "llvm".into()].into_iter().flat_map(|formula| {
        prefixes.iter().map(move |prefix| prefix.join(format!("opt/{formula}/lib/libLLVM.dylib")))
    });

    let files = loaded.into_iter().chain(in_sysroot).chain(installed);
    Ok(files.filter(|file| file.is_absolute() && file.is_file()).collect())
}
