//! Linux.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use libloading::Library;

use crate::loader::LoadError;

pub(super) fn is_main_thread() -> bool {
    // SAFETY: neither call has a precondition.
    unsafe { libc::gettid() == libc::getpid() }
}

/// # Safety
/// The library's initialisers are safe to run.
pub(crate) unsafe fn load_library(name: &OsStr) -> Result<Library, LoadError> {
    // SAFETY: the caller's promise.
    unsafe { Library::new(name) }.map_err(|error| {
        let LoadError { reason, .. } = error.into();
        let is_absent = reason.starts_with(&format!("{}: cannot open", name.display()));
        LoadError { reason, is_absent }
    })
}

/// Asks for transparent huge pages, which fault less often and which CPU kernels stream through faster.
pub fn prefer_huge_pages(memory: *mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = memory.cast::<u8>().align_offset(HUGE_PAGE);
    let bytes = memory.len().saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the advice, if taken, changes no byte.
        unsafe {
            libc::madvise(memory.wrapping_byte_add(skipped).cast(), bytes, libc::MADV_HUGEPAGE)
        };
    }
}

/// The addresses of the calling thread's own stack, unless the system cannot tell.
pub fn thread_stack() -> Option<Range<usize>> {
    let (mut attributes, mut start, mut bytes) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used only if the first call has initialised them.
    let status = unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut bytes);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        status
    };
    (status == 0).then(|| start.addr()..start.addr() + bytes)
}
