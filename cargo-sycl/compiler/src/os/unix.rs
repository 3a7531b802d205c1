//! What Linux and macOS share.

use std::path::{Path, PathBuf};

use libloading::Library;

/// # Safety
/// As for [`Library::new`].
pub(crate) unsafe fn open_library(path: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: the caller's promise.
    unsafe { Library::new(path) }
}

/// Finds LLVM in a list of what a process has loaded, whose lines end in paths. It is `libLLVM.so.22.1`,
/// `libLLVM-22.so`, `libLLVM.dylib` or the like.
pub(super) fn llvm_among(loaded: &str) -> Option<PathBuf> {
    let mut files = loaded.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let is_llvm = |file: &&Path| {
        let name = file.file_name().and_then(|name| name.to_str()?.strip_prefix("libLLVM"));
        name.is_some_and(|rest| rest.starts_with(['.', '-']))
    };
    files.find(is_llvm).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_is_found_wherever_a_distribution_keeps_it() {
        let line = |file: &str| format!("   7f10-7f20 r--p 00000000 fe:00 42     {file}\n");
        let others = ["/libLLVM/bin/rustc", "/usr/lib/libLLVMSPIRVLib.so.22.1", "[stack]"];
        let others: String = others.map(line).concat();
        assert_eq!(llvm_among(&others), None);
        for library in [
            "/home/a b/.rustup/toolchains/stable/lib/libLLVM.so.23.1-rust-1.100.0-stable",
            "/usr/lib/x86_64-linux-gnu/libLLVM.so.22.1",
            "/usr/lib64/llvm22/lib64/libLLVM.so.22.1",
            "/nix/store/0a1b-llvm-22.1.8-lib/lib/libLLVM.so.22.1",
            "/opt/conda/lib/libLLVM-23.so",
        ] {
            assert_eq!(llvm_among(&(others.clone() + &line(library))), Some(library.into()));
        }
        let library = "/opt/homebrew/Cellar/llvm@22/22.1.8/lib/libLLVM.dylib";
        let dyld = format!("dyld[812]: <B33240DB-0C1C-319B-A452-64A7E90E7839> {library}\n");
        assert_eq!(llvm_among(&dyld), Some(library.into()));
    }
}
