//! Loads and initialises the LLVM shared library.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::error::LlvmLibraryError;
use super::{LlvmVersion, Machine, numbering, sys};
use crate::os;

static VERSION: OnceLock<LlvmVersion> = OnceLock::new();

type FatalErrorHandler = Box<dyn Fn(&str) + Send + Sync>;
static FATAL_ERROR_HANDLER: OnceLock<FatalErrorHandler> = OnceLock::new();

/// Opens the library at `path`, and calls only its version query.
pub(crate) fn open(
    path: &Path,
) -> Result<(&'static libloading::Library, LlvmVersion), LlvmLibraryError> {
    // SAFETY: this is a library that rustc runs or the user has installed, and LLVM's initialisers only
    // register options.
    let library = unsafe { os::open_library(path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error).to_string();
        let reason = cause.trim_start_matches(&format!("{}: ", path.display())).into();
        LlvmLibraryError::Unloadable { path: path.into(), reason }
    })?;
    // LLVM does not survive being unloaded.
    let library = Box::leak(Box::new(library));
    let version = LlvmVersion::of(library)
        .map_err(|symbol| LlvmLibraryError::Incomplete { path: path.into(), symbol })?;
    Ok((library, version))
}

/// Loads the library at `path`, unless one is loaded already.
pub(crate) fn load(path: &Path) -> Result<(), LlvmLibraryError> {
    static LOADED: Mutex<bool> = Mutex::new(false);
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if *loaded {
        return Ok(());
    }
    let (library, version) = open(path)?;
    if version.major < LlvmVersion::TESTED[0] {
        return Err(LlvmLibraryError::TooOld { path: path.into(), version });
    }
    sys::bind(library)
        .map_err(|symbol| LlvmLibraryError::Incomplete { path: path.into(), symbol })?;
    VERSION.get_or_init(|| version);
    let options = [c"cargo-sycl"].into_iter().chain(version.options());
    let options: Vec<_> = options.map(CStr::as_ptr).collect();
    // SAFETY: the lock makes this the only thread in LLVM, and the options are static strings.
    unsafe {
        sys::InitializeNVPTXTargetInfo();
        sys::InitializeNVPTXTarget();
        sys::InitializeNVPTXTargetMC();
        sys::InitializeNVPTXAsmPrinter();
        sys::InitializeX86TargetInfo();
        sys::InitializeX86Target();
        sys::InitializeX86TargetMC();
        sys::InitializeX86AsmPrinter();
        sys::InitializeAArch64TargetInfo();
        sys::InitializeAArch64Target();
        sys::InitializeAArch64TargetMC();
        sys::InitializeAArch64AsmPrinter();
        sys::ParseCommandLineOptions(options.len() as i32, options.as_ptr(), c"".as_ptr());
        sys::InstallFatalErrorHandler(fatal_error);
    }
    numbering::learn()
        .and_then(|()| Machine::check_pointers())
        .map_err(|error| LlvmLibraryError::Unintelligible { version, reason: error.0 })?;
    *loaded = true;
    Ok(())
}

/// The loaded library's version.
pub(crate) fn version() -> LlvmVersion {
    *VERSION.get().expect("LLVM is loaded before it is used")
}

/// Installs the handler for LLVM's fatal errors, once. LLVM ends the process if the handler
/// returns.
pub(crate) fn on_fatal_error(handler: impl Fn(&str) + Send + Sync + 'static) {
    FATAL_ERROR_HANDLER.get_or_init(|| Box::new(handler));
}

extern "C" fn fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a string that ends in a nul.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    match FATAL_ERROR_HANDLER.get() {
        Some(handler) => handler(&reason),
        None => eprintln!("LLVM: {reason}"),
    }
}
