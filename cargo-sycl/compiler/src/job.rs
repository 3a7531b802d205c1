//! What the compiler is given, and what it says while it works.

use std::path::PathBuf;

use sycl_abi::table::ImageFormat;

use crate::Diagnostic;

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

/// Why a toolchain's LLVM cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ToolchainError {
    /// There is no shared LLVM.
    #[error("this Rust toolchain has no LLVM library in {}", directory.display())]
    NotFound {
        /// Where it was looked for.
        directory: PathBuf,
    },
    /// It does not load.
    #[error("the LLVM library {} does not load: {reason}", path.display())]
    Unloadable {
        /// The library.
        path: PathBuf,
        /// What the system's loader said.
        reason: String,
    },
    /// It is too old, or was built without a part that is needed.
    #[error("the LLVM library {} lacks `{symbol}`", path.display())]
    Incomplete {
        /// The library.
        path: PathBuf,
        /// The first function that is missing.
        symbol: &'static str,
    },
}
