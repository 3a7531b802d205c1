//! macOS.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::Path;

use libloading::Library;

use crate::loader::LoadError;
use crate::os::dyld;

/// Where a library is looked for. Given a bare name, dyld would try the current directory, and not the
/// folders of the Vulkan SDK, Homebrew or MacPorts. It follows `DYLD_LIBRARY_PATH` for a path too.
const FOLDERS: [&str; 7] = [
    "@rpath",
    "@executable_path",
    "@executable_path/../Frameworks",
    "/usr/local/lib",
    "/opt/homebrew/lib",
    "/opt/local/lib",
    "/usr/lib",
];

pub(super) fn is_main_thread() -> bool {
    // SAFETY: the call has no precondition.
    unsafe { libc::pthread_main_np() == 1 }
}

/// # Safety
/// The library's initialisers are safe to run.
pub(crate) unsafe fn load_library(name: &OsStr) -> Result<Library, LoadError> {
    let is_path = name.as_encoded_bytes().contains(&b'/');
    let folders = if is_path { &[""][..] } else { &FOLDERS[..] };
    let mut broken = None;
    for folder in folders {
        // SAFETY: the caller's promise.
        match unsafe { Library::new(Path::new(folder).join(name)) }.map_err(LoadError::from) {
            Ok(library) => return Ok(library),
            // dyld words it otherwise if the program has no run paths.
            Err(_) if *folder == "@rpath" => {}
            Err(error) if dyld::is_absent(&error.reason) => {}
            Err(error) => _ = broken.get_or_insert(error),
        }
    }
    Err(broken.unwrap_or_else(|| LoadError {
        reason: format!("{}: not found", name.display()),
        is_absent: true,
    }))
}

/// Does nothing: macOS has no transparent huge pages.
pub fn prefer_huge_pages(_: *mut [u8]) {}

/// The addresses of the calling thread's own stack, unless the system cannot tell.
pub fn thread_stack() -> Option<Range<usize>> {
    // SAFETY: the calling thread is alive.
    let (end, bytes) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread).addr(), libc::pthread_get_stacksize_np(thread))
    };
    Some(end.checked_sub(bytes)?..end)
}
