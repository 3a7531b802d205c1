//! The compiler's input, its progress reports, and the errors from loading LLVM.

use std::path::PathBuf;

use sycl_abi::table::ImageFormat;

use crate::diagnostic::Diagnostic;

/// The kernels of one linked program.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// Unoptimised bitcode of every codegen unit of every crate in the program, with v0 symbol names
    /// and line tables.
    pub bitcode: Vec<PathBuf>,
    /// The standard library's rlibs, which hold bitcode.
    pub sysroot_libraries: Vec<PathBuf>,
    /// The image formats to compile for.
    pub formats: Vec<ImageFormat>,
    /// The directory of the kernel cache, which concurrent builds may share.
    pub cache: Option<PathBuf>,
    /// A folder that receives each kernel's IR after each stage, and its images. The cache is not read.
    pub dump: Option<PathBuf>,
    /// Whether PTX gets source lines, for a profiler. The cache is not used.
    pub lines: bool,
    /// If set, only kernels with this name are compiled.
    pub only: Option<String>,
}

/// A progress report.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The program has this many kernels, which is not zero.
    Found(usize),
    /// This kernel is not in the cache, and its lowering starts.
    Lowering(&'a str),
    /// This kernel's images came from the cache.
    Fresh(&'a str),
}

/// Receives the compiler's reports, from any of its threads.
pub trait Observer: Sync {
    /// Reports progress.
    fn progress(&self, progress: Progress<'_>);
    /// LLVM hit a fatal error, from which it cannot recover. Must report it and end the process.
    fn abort(&self, diagnostic: Diagnostic) -> !;
}
