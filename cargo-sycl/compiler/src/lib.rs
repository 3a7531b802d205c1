//! The device compiler: takes the host program's LLVM bitcode, and produces a device image of each
//! kernel for each target. It knows nothing of cargo.
//!
//! `pipeline/mod.rs` lists the stages in order. Those up to a kernel's simplified IR run at every
//! link, and the rest only for a kernel that is not in the cache.

mod analysis;
mod bitcode;
mod cache;
mod codegen;
mod diagnostic;
#[cfg(test)]
mod filetests;
mod ir;
mod job;
mod llvm;
mod os;
mod passes;
mod pipeline;
mod stages;
mod symbol;
#[cfg(test)]
mod testing;
mod transform;

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sycl_abi::table::Kernel;

use self::bitcode::{Index, Mapped};
use self::diagnostic::Result;
pub use self::diagnostic::{Diagnostic, DiagnosticKind, Frame};
pub use self::job::{Job, Observer, Progress};
pub use self::llvm::{LLVM_VARIABLE, LlvmLibraryError, LlvmVersion, chosen_llvm, locate_llvm};

/// The compiler, bound to one toolchain's LLVM library.
#[derive(Debug)]
pub struct Compiler(());

impl Compiler {
    /// Loads the LLVM library at `path`. A process can load only one.
    pub fn load(path: &Path) -> Result<Self, LlvmLibraryError> {
        llvm::load(path).map(Self)
    }

    /// The version of the LLVM library at `path`. Safe to call even for a library that would crash
    /// in use.
    pub fn version_of(path: &Path) -> Result<LlvmVersion, LlvmLibraryError> {
        llvm::open(path).map(|(_, version)| version)
    }

    /// Lowers every kernel in the job's bitcode. Quick when there is none.
    pub fn compile(
        &self,
        job: &Job,
        observer: &'static dyn Observer,
    ) -> Result<Vec<Kernel>, Vec<Diagnostic>> {
        llvm::on_fatal_error(|reason| {
            let kernel = KERNEL.with_borrow(Clone::clone).map(Box::new);
            observer.abort(Diagnostic {
                kernel,
                ..Diagnostic::internal(format!("LLVM gave up: {reason}"))
            })
        });
        let open = |paths: &[PathBuf]| {
            paths.iter().map(|path| Mapped::open(path)).collect::<Result<Vec<_>>>()
        };
        let single = |diagnostic| vec![diagnostic];
        let (units, libraries) =
            (open(&job.bitcode).map_err(single)?, open(&job.sysroot_libraries).map_err(single)?);
        let mut index = Index::default();
        units.iter().try_for_each(|unit| index.add_unit(unit)).map_err(single)?;
        index.check_contract().map_err(single)?;
        if index.entries().is_empty() {
            return Ok(Vec::new());
        }
        observer.progress(Progress::Found(index.entries().len()));
        libraries.iter().try_for_each(|library| index.add_library(library)).map_err(single)?;
        let program = catch_bugs(|| pipeline::program(&index, job)).map_err(single)?;

        let lower = |entry: &&str| {
            let function = symbol::kernel_name(&symbol::demangle(entry)).to_owned();
            let mut frame = Frame { function, location: None };
            KERNEL.set(Some(frame.clone()));
            let kernel =
                catch_bugs(|| pipeline::kernel(&program, entry, &mut frame, job, observer));
            kernel.map_err(|diagnostic| Diagnostic { kernel: Some(Box::new(frame)), ..diagnostic })
        };
        let (mut kernels, mut errors) = (Vec::new(), Vec::new());
        let is_wanted = |entry: &&&str| {
            job.only
                .as_ref()
                .is_none_or(|only| symbol::kernel_name(&symbol::demangle(entry)) == only)
        };
        for result in index.entries().par_iter().filter(is_wanted).map(lower).collect::<Vec<_>>() {
            result.map_or_else(|error| errors.push(error), |kernel| kernels.push(kernel));
        }
        // Two crates may each have their own instance of one kernel.
        kernels.sort_by_key(|kernel| kernel.key);
        kernels.dedup_by_key(|kernel| kernel.key);
        if errors.is_empty() { Ok(kernels) } else { Err(errors) }
    }
}

thread_local! {
    /// The kernel that this thread is compiling, for reporting an LLVM fatal error.
    static KERNEL: RefCell<Option<Frame>> = const { RefCell::new(None) };
}

/// Turns a panic of this compiler into a diagnostic.
fn catch_bugs<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref().copied());
        Err(Diagnostic::internal(format!("the compiler panicked: {}", message.unwrap_or_default())))
    })
}
