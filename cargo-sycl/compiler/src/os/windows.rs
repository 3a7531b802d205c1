//! Windows, where rustc links LLVM statically, and LLVM's own installer has the C API as a DLL.

use std::path::{Path, PathBuf};
use std::{env, io};

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use windows_registry::{CURRENT_USER, LOCAL_MACHINE};

/// The JIT's linker is complete only for ELF.
#[cfg(test)]
pub(crate) const JIT_SYSTEM: &str = "pc-windows-msvc-elf";

/// Where the installer records its folder. It is a 32-bit program, and from LLVM 23 on it records nothing.
const KEYS: [&str; 2] = [r"SOFTWARE\WOW6432Node\LLVM\LLVM", r"SOFTWARE\LLVM\LLVM"];

pub(crate) fn llvm_libraries(_rustc: &Path, _major: u32) -> io::Result<Vec<PathBuf>> {
    let registered = [LOCAL_MACHINE, CURRENT_USER].into_iter().flat_map(|root| {
        KEYS.iter()
            .filter_map(move |key| root.open(key).ok()?.get_string("").ok().map(PathBuf::from))
    });
    let default = env::var_os("ProgramFiles").map(|folder| Path::new(&folder).join("LLVM"));
    let installed = registered.chain(default).map(|folder| folder.join("bin"));

    let path = env::var_os("PATH").unwrap_or_default();
    let files = installed.chain(env::split_paths(&path)).map(|folder| folder.join("LLVM-C.dll"));
    Ok(files.filter(|file| file.is_absolute() && file.is_file()).collect())
}

/// # Safety
/// As for [`Library::new`].
pub(crate) unsafe fn open_library(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the caller's promise. The flag only has the DLLs that it needs found beside it.
    unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into)
}
