//! All that differs between the systems on which the compiler runs: where LLVM is, and how to load it.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(unix)]
mod unix;

/// The target triple for LLVM's JIT in this process, after the architecture.
#[cfg(test)]
pub(crate) use self::system::JIT_SYSTEM;
/// The LLVM libraries that may serve a rustc whose own has a given major version, best first. An error says why rustc
/// could not be asked.
pub(crate) use self::system::llvm_libraries;
/// Loads a shared library by its absolute path, and runs its initialisers.
pub(crate) use self::system::open_library;
