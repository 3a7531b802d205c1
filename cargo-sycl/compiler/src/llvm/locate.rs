//! Finds an LLVM shared library that can read a rustc's bitcode.

use std::env;
use std::path::{self, Path, PathBuf};

use super::error::LlvmLibraryError;
use super::library;
use crate::os;

/// Names a library to use in place of the one that would be found.
pub const LLVM_VARIABLE: &str = "SYCL_LLVM";

/// The library that [`LLVM_VARIABLE`] names, if it is set.
pub fn chosen_llvm() -> Option<PathBuf> {
    env::var_os(LLVM_VARIABLE).and_then(|path| path::absolute(path).ok())
}

/// The [chosen](chosen_llvm) library, or else the one that `rustc` loads. Where a rustc may load none, it is the first
/// installed library of at least this `major` version.
///
/// If none of those that are found will do, it is the first, whose fault shows when it is used.
pub fn locate_llvm(rustc: &Path, major: u32) -> Result<PathBuf, LlvmLibraryError> {
    if let Some(chosen) = chosen_llvm() {
        return Ok(chosen);
    }
    let found = os::llvm_libraries(rustc, major).map_err(|error| LlvmLibraryError::Unanswered {
        rustc: rustc.into(),
        reason: error.to_string(),
    })?;
    let will_do = |path: &&PathBuf| library::open(path).is_ok_and(|(_, it)| it.major >= major);
    let best = found.iter().find(will_do).or(found.first());
    best.cloned().ok_or_else(|| LlvmLibraryError::NotShared { rustc: rustc.into() })
}
