//! Brings to rest the streams that are still alive when the process exits.
//!
//! Exit handlers take a driver apart while its threads, and ours, may still be using it. They run in
//! the reverse order of their registration, so one that is registered after the driver started runs
//! while the driver is whole. The exiting thread has lost its thread-locals by then, a driver's among
//! them, so it leaves all calls to a new thread.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::{process, thread};

/// Work that must not be running when its driver is taken apart.
pub trait Rest: Send + Sync + 'static {
    /// Stops giving drivers more of it. All work is halted before any is brought to rest.
    fn halt(&self) {}
    /// Waits until the driver has finished it.
    fn rest(&self);
}

static WORK: Mutex<Vec<Weak<dyn Rest>>> = Mutex::new(Vec::new());

/// The process that registered the handler. A forked child has the handler, but not the threads.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Has `work` come to rest when the process exits, if it is still alive then.
pub fn rest_at_exit(work: &Arc<impl Rest>) {
    OWNER.get_or_init(process::id);
    register_again();
    let mut all = WORK.lock().unwrap_or_else(PoisonError::into_inner);
    all.retain(|work| work.strong_count() != 0);
    all.push(Arc::downgrade(work) as _);
}

/// Puts the handler ahead of those that a driver or a layer has registered since, as they do on their
/// first submission. Each call takes a little memory for good.
pub fn register_again() {
    // SAFETY: the handler may run at any time and more than once, and the C library runs it before it
    // would unload this code.
    unsafe { libc::atexit(bring_to_rest) };
}

extern "C" fn bring_to_rest() {
    if OWNER.get() != Some(&process::id()) {
        return;
    }
    let all = std::mem::take(&mut *WORK.lock().unwrap_or_else(PoisonError::into_inner));
    if !all.is_empty() {
        let rest = move || {
            all.iter().filter_map(Weak::upgrade).for_each(|work| work.halt());
            // Halted work may have opened more streams at the last moment.
            let late = std::mem::take(&mut *WORK.lock().unwrap_or_else(PoisonError::into_inner));
            all.iter().chain(&late).filter_map(Weak::upgrade).for_each(|work| work.rest());
        };
        let _ = thread::Builder::new().spawn(rest).map(thread::JoinHandle::join);
    }
}
