//! Stops a forked child from using the runtime that it inherits.
//!
//! The child has none of the parent's threads, a driver's or ours, and locks that they held stay locked.
//! So each way into the runtime calls [`check`] first, and each handle to it is a [`LeakedInChild`].

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;
use crate::error::error;

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// Has [`check`] fail in every child that is forked from now on. Call this before any thread is started.
pub(crate) fn watch() -> Result<()> {
    extern "C" fn in_child() {
        IS_CHILD.store(true, Ordering::Relaxed);
    }
    static STATUS: LazyLock<libc::c_int> = LazyLock::new(|| {
        // SAFETY: the handler only stores to an atomic, which a forked child may do.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) }
    });
    check()?;
    match *STATUS {
        0 => Ok(()),
        _ => Err(error!(OutOfMemory, "the host has no room for a handler of `fork`")),
    }
}

#[inline]
pub(crate) fn check() -> Result<()> {
    match IS_CHILD.load(Ordering::Relaxed) {
        false => Ok(()),
        true => Err(error!(
            Forked,
            "this process was forked from one that had loaded a driver or opened a device, and \
             neither survives a `fork`: fork before the first use of a device, or start the child \
             with `std::process::Command`"
        )),
    }
}

/// A value that a forked child does not drop, since that could take a lock or call a driver.
#[derive(Clone)]
pub(crate) struct LeakedInChild<T>(ManuallyDrop<T>);

impl<T> From<T> for LeakedInChild<T> {
    #[inline]
    fn from(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }
}

impl<T> Deref for LeakedInChild<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for LeakedInChild<T> {
    #[inline]
    fn drop(&mut self) {
        if !IS_CHILD.load(Ordering::Relaxed) {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}
