//! macOS. Under the hardened runtime, a process that runs pages which `mprotect` made executable is killed.
//! Those from `MAP_JIT` work with an entitlement, and without it they are refused at once.

use std::ffi::c_void;
use std::ops::Deref;
use std::{io, ptr};

use sycl_hal::{Error, Result};

unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut c_void, bytes: usize);
}

pub(crate) struct Code(*mut [u8]);

// SAFETY: it owns its pages, and they are never written again.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

pub(crate) fn load_code(bytes: &[u8]) -> Result<Code> {
    let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
    // SAFETY: the system chooses the address.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes.len(), access, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return Err(Error::Driver {
            call: "mmap",
            code: io::Error::last_os_error().to_string(),
            advice: "under the hardened runtime, sign the program with the entitlement \
                     `com.apple.security.cs.allow-jit` and without `single-jit`, or use SYCL_DEVICE=host",
        });
    }
    // SAFETY: the pages are new and large enough. They are writable, and not executable, on this thread
    // alone and only between the two calls.
    unsafe {
        libc::pthread_jit_write_protect_np(0);
        ptr::copy_nonoverlapping(bytes.as_ptr(), start.cast(), bytes.len());
        libc::pthread_jit_write_protect_np(1);
        sys_icache_invalidate(start, bytes.len());
    }
    Ok(Code(ptr::slice_from_raw_parts_mut(start.cast(), bytes.len())))
}

impl Deref for Code {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the pages are readable until `self` is dropped.
        unsafe { &*self.0 }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows it.
        unsafe { libc::munmap(self.0.cast(), self.0.len()) };
    }
}
