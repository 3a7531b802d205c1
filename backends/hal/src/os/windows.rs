//! Windows.
//!
//! When `main` returns, the C library runs the executable's exit handlers. Then `ExitProcess` ends all other
//! threads, and only then detaches the DLLs, which is when drivers are torn down and a DLL's own handlers run.
//! [`std::process::exit`] starts at `ExitProcess`. So one handler comes before any driver's, and where it
//! comes too late there is nothing left to stop.

use std::error::Error as _;
use std::ffi::{OsStr, c_int};
use std::fs::{self, File};
use std::ops::Range;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};
use std::sync::Once;
use std::{io, ptr};

use libloading::os::windows::{
    LOAD_LIBRARY_AS_DATAFILE, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR,
    Library,
};
use windows_sys::Win32::Foundation::{
    ERROR_BAD_EXE_FORMAT, ERROR_MOD_NOT_FOUND, ERROR_PROC_NOT_FOUND,
};
use windows_sys::Win32::Storage::FileSystem::FILE_WRITE_ATTRIBUTES;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

use crate::exit;
use crate::loader::LoadError;

#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

/// It inherits the permissions of the folder above, which by default is the user's own.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

pub(crate) fn open_to_touch(file: &Path) -> io::Result<File> {
    File::options().access_mode(FILE_WRITE_ATTRIBUTES).open(file)
}

/// A bare name is looked for beside the program, in the folders that it has added with `AddDllDirectory`, and
/// in `System32`, where drivers are installed. The current directory and `PATH` may be anyone's.
///
/// # Safety
/// The library's initialisers are safe to run.
pub(crate) unsafe fn load_library(name: &OsStr) -> Result<libloading::Library, LoadError> {
    let (file, search) = match path::absolute(name) {
        Ok(path) if Path::new(name).file_name() != Some(name) => {
            (path, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR)
        }
        _ => (PathBuf::from(name), LOAD_LIBRARY_SEARCH_DEFAULT_DIRS),
    };
    // SAFETY: the caller's promise.
    let load = |flags| unsafe { Library::load_with_flags(&file, search | flags) };
    let error = match load(0) {
        Ok(library) => return Ok(library.into()),
        Err(error) => error,
    };
    let cause = match error_code(&error) {
        // The code is the same whichever DLL is missing, but a file of data needs no others.
        Some(ERROR_MOD_NOT_FOUND) if load(LOAD_LIBRARY_AS_DATAFILE).is_err() => {
            return Err(LoadError {
                reason: format!("{}: not found", name.display()),
                is_absent: true,
            });
        }
        Some(ERROR_MOD_NOT_FOUND) => "a DLL that it needs is missing".into(),
        Some(ERROR_PROC_NOT_FOUND) => "a DLL that it needs is too old".into(),
        Some(ERROR_BAD_EXE_FORMAT) => "it is damaged, or for another processor".into(),
        _ => LoadError::from(error).reason,
    };
    Err(LoadError { reason: format!("{}: {cause}", name.display()), is_absent: false })
}

/// `libloading` shows the code only as the `Debug` of its error's source.
fn error_code(error: &libloading::Error) -> Option<u32> {
    format!("{:?}", error.source()?).parse().ok()
}

pub(crate) fn physical_memory() -> Option<u64> {
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the structure states its size.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status.ullTotalPhys)
}

pub(crate) fn pin_library() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the second argument is an address, which is not read.
    unsafe { GetModuleHandleExW(flags, pin_library as *const _, &mut ptr::null_mut()) };
}

pub(crate) fn watch_exit() {
    extern "C" fn handler() {
        // Otherwise no thread can start, and those that were ended may have held locks.
        if RtlDllShutdownInProgress() == 0 {
            exit::drain_all();
        }
    }
    static ONCE: Once = Once::new();
    // SAFETY: the handler may run at any time, and its code is pinned.
    ONCE.call_once(|| _ = unsafe { atexit(handler) });
}

/// Does nothing: on Windows a driver's exit handlers all run after ours.
pub fn reregister_handler() {}

/// Does nothing: Windows has no `fork`.
pub fn skip_handlers_in_children() {}

/// Does nothing: large pages need a privilege on Windows, and are never paged out.
pub fn prefer_huge_pages(_: *mut [u8]) {}

/// The addresses of the calling thread's own stack. Do not call this on a fiber.
pub fn thread_stack() -> Option<Range<usize>> {
    let mut stack = 0..0;
    // SAFETY: the pointers are to a local.
    unsafe { GetCurrentThreadStackLimits(&mut stack.start, &mut stack.end) };
    Some(stack)
}
