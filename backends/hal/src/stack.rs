//! Asks the operating system for the bounds of a thread's stack.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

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
