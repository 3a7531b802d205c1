//! Finding and starting the toolchain's LLVM. What is particular to Linux in doing so is here.

use std::ffi::{CStr, c_char};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::sys;
use crate::ToolchainError;

/// Settings of LLVM that its C API offers in no other way.
const OPTIONS: [&CStr; 4] = [
    c"cargo-sycl",
    // Work-group and private memory are small, so their addresses take one register, not two.
    c"-nvptx-short-ptr",
    // Drivers unroll too, and by then the group size is a constant. A loop that LLVM has unrolled with
    // a remainder is one that they no longer see through.
    c"-unroll-runtime=false",
    c"-unroll-allow-partial=false",
];

type FatalErrorHandler = Box<dyn Fn(&str) + Send + Sync>;
static FATAL_ERROR_HANDLER: OnceLock<FatalErrorHandler> = OnceLock::new();

/// Loads the LLVM in `sysroot`, unless one is loaded already.
pub(crate) fn load(sysroot: &Path) -> Result<(), ToolchainError> {
    static LOADED: Mutex<bool> = Mutex::new(false);
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if *loaded {
        return Ok(());
    }
    let path = find(sysroot)?;
    // SAFETY: this is the library that rustc itself runs, and its initialisers only register options.
    let library = unsafe { libloading::Library::new(&path) }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        ToolchainError::Unloadable { path: path.clone(), reason: cause.to_string() }
    })?;
    sys::bind(Box::leak(Box::new(library)))
        .map_err(|symbol| ToolchainError::Incomplete { path, symbol })?;
    let options = OPTIONS.map(CStr::as_ptr);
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
    *loaded = true;
    Ok(())
}

/// The largest `libLLVM*.so*`: beside the library lies a linker script of nearly the same name.
fn find(sysroot: &Path) -> Result<PathBuf, ToolchainError> {
    let directory = sysroot.join("lib");
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let libraries = entries.map(|entry| entry.path()).filter(|path| {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        name.starts_with("libLLVM") && name.contains(".so")
    });
    let largest = libraries.max_by_key(|path| path.metadata().map_or(0, |file| file.len()));
    largest.ok_or(ToolchainError::NotFound { directory })
}

/// The loaded library's major, minor and patch version.
pub(crate) fn version() -> [u32; 3] {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: three places to write.
    unsafe { sys::GetVersion(&mut major, &mut minor, &mut patch) };
    [major, minor, patch]
}

/// Sets, once, what hears LLVM's last words. LLVM ends the process if the handler returns.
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
