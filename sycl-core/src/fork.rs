//! Stops a forked child from using the runtime that it inherits.
//!
//! The child has none of the parent's threads, a driver's or ours, and locks that they held stay locked.
//! So each way into the runtime calls [`check`] first, and each handle to it is a [`LeakedInChild`].
//!
//! A process that is exiting on Windows is in the same state, and may still drop its thread-locals.

use std::mem::ManuallyDrop;
use std::ops::Deref;

use crate::{Result, os};

/// Has [`check`] fail in every child that is forked from now on. Call this before any thread is started.
pub(crate) fn watch() -> Result<()> {
    check()?;
    os::watch_forks()
}

#[inline]
pub(crate) fn check() -> Result<()> {
    if os::has_lost_threads() { Err(os::lost_threads()) } else { Ok(()) }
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
        if !os::has_lost_threads() {
            // SAFETY: the value is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) }
        }
    }
}
