//! A hook that ends a work-item on the host once its launch has failed. Without it, the item could spin
//! for ever on a lock that the failed item holds.

use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering};

static CHECK: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Has each atomic operation that reads call `check`, which may unwind if the thread's launch has failed.
pub fn install(check: fn()) {
    CHECK.store(check as *mut (), Ordering::Relaxed);
}

#[inline(never)]
pub(crate) fn check() {
    // SAFETY: the static holds null or the function that `install` stored.
    let check: Option<fn()> = unsafe { core::mem::transmute(CHECK.load(Ordering::Relaxed)) };
    check.into_iter().for_each(|check| check());
}
