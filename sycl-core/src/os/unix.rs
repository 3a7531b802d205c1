//! Linux and macOS, where a forked child has only the thread that forked.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result, error};

static IS_CHILD: AtomicBool = AtomicBool::new(false);

pub(crate) fn watch_forks() -> Result<()> {
    extern "C" fn in_child() {
        IS_CHILD.store(true, Ordering::Relaxed);
    }
    static STATUS: LazyLock<libc::c_int> = LazyLock::new(|| {
        // SAFETY: the handler only stores to an atomic, which a forked child may do.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) }
    });
    match *STATUS {
        0 => Ok(()),
        _ => Err(error!(OutOfMemory, "the host has no room for a handler of `fork`")),
    }
}

#[inline]
pub(crate) fn has_lost_threads() -> bool {
    IS_CHILD.load(Ordering::Relaxed)
}

#[cold]
pub(crate) fn lost_threads() -> Error {
    error!(
        Forked,
        "this process was forked from one that had loaded a driver or opened a device, and \
         neither survives a `fork`: fork before the first use of a device, or start the child \
         with `std::process::Command`"
    )
}
