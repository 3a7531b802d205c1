//! Why an LLVM library cannot be loaded.

use std::path::PathBuf;

use super::LlvmVersion;

/// Why an LLVM library cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LlvmLibraryError {
    /// Querying rustc for its LLVM library failed.
    #[error("cannot ask `{}` which LLVM library it loads: {reason}", rustc.display())]
    Unanswered {
        /// The compiler.
        rustc: PathBuf,
        /// The error from rustc or the operating system.
        reason: String,
    },
    /// rustc links LLVM statically, so no other program can load it.
    #[error("`{}` loads no shared LLVM library", rustc.display())]
    NotShared {
        /// The compiler.
        rustc: PathBuf,
    },
    /// The dynamic loader rejected it.
    #[error("the LLVM library {} does not load: {reason}", path.display())]
    Unloadable {
        /// The library.
        path: PathBuf,
        /// The loader's error.
        reason: String,
    },
    /// It is older than the oldest supported version.
    #[error("the LLVM library {} is version {version}, which is too old", path.display())]
    TooOld {
        /// The library.
        path: PathBuf,
        /// Its version.
        version: LlvmVersion,
    },
    /// Its IR or C API differs from what this compiler expects.
    #[error("LLVM {version} cannot be used: {reason}")]
    Unintelligible {
        /// Its version.
        version: LlvmVersion,
        /// The first difference.
        reason: String,
    },
    /// It lacks a required C API function, because a component was left out or the function was
    /// removed.
    #[error("the LLVM library {} lacks `{symbol}`", path.display())]
    Incomplete {
        /// The library.
        path: PathBuf,
        /// The first function that is missing.
        symbol: &'static str,
    },
}
