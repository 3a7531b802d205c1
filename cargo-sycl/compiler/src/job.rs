//! What the compiler is given, and what it says while it works.

use std::path::PathBuf;

use sycl_abi::table::ImageFormat;

use crate::{Diagnostic, LlvmVersion};

/// The kernels of one linked program.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// Unoptimised bitcode of every codegen unit of every crate in the program, with v0 symbol names
    /// and line tables.
    pub bitcode: Vec<PathBuf>,
    /// The standard library's rlibs, which hold bitcode.
    pub sysroot_libraries: Vec<PathBuf>,
    /// The images to make.
    pub formats: Vec<ImageFormat>,
    /// A folder of images lowered before, which concurrent builds may share.
    pub cache: Option<PathBuf>,
    /// A folder that receives each kernel's IR after each stage, and its images. The cache is not read.
    pub dump: Option<PathBuf>,
    /// Whether PTX gets source lines, for a profiler. The cache is not used.
    pub lines: bool,
    /// Leaves out the kernels that have another name.
    pub only: Option<String>,
}

/// A step of a job.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The program has this many kernels, which is not zero.
    Found(usize),
    /// This kernel is not in the cache, and its lowering starts.
    Lowering(&'a str),
    /// This kernel's images came from the cache.
    Fresh(&'a str),
}

/// Hears from the compiler, on any of its threads.
pub trait Observer: Sync {
    /// The job has taken a step.
    fn progress(&self, progress: Progress<'_>);
    /// LLVM has given up and cannot be returned to: report this and end the process.
    fn abort(&self, diagnostic: Diagnostic) -> !;
}

/// Why an LLVM library cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LlvmLibraryError {
    /// rustc did not say what it loads.
    #[error("cannot ask `{}` which LLVM library it loads: {reason}", rustc.display())]
    Unanswered {
        /// The compiler.
        rustc: PathBuf,
        /// What it or the system said.
        reason: String,
    },
    /// rustc has LLVM linked into it, where no other program can call it.
    #[error("`{}` loads no shared LLVM library", rustc.display())]
    NotShared {
        /// The compiler.
        rustc: PathBuf,
    },
    /// It does not load.
    #[error("the LLVM library {} does not load: {reason}", path.display())]
    Unloadable {
        /// The library.
        path: PathBuf,
        /// What the system's loader said.
        reason: String,
    },
    /// It is older than any that works.
    #[error("the LLVM library {} is version {version}, which is too old", path.display())]
    TooOld {
        /// The library.
        path: PathBuf,
        /// Its version.
        version: LlvmVersion,
    },
    /// Its IR is not the one that this compiler knows.
    #[error("LLVM {version} cannot be used: {reason}")]
    Unintelligible {
        /// Its version.
        version: LlvmVersion,
        /// The first difference.
        reason: String,
    },
    /// It was built without a part that is needed, or has dropped a function.
    #[error("the LLVM library {} lacks `{symbol}`", path.display())]
    Incomplete {
        /// The library.
        path: PathBuf,
        /// The first function that is missing.
        symbol: &'static str,
    },
}
