//! Drains the streams that are still alive when the process exits.
//!
//! A driver's exit handlers tear it down while its threads, and ours, may still be using it, so the work
//! must be drained before they run. How that is arranged depends on the system.
//!
//! The exiting thread has lost a driver's thread-locals by then, so it leaves all calls to a new thread.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;
use std::{process, thread};

use crate::os;
pub use crate::os::{reregister_handler, skip_handlers_in_children};

/// Work that must not be running when its driver is torn down.
pub trait Drain: Send + Sync + 'static {
    /// Stops submitting more of it. All work is halted before any is drained. Returns false if a thread
    /// is stuck in a driver.
    fn halt(&self) -> bool {
        true
    }
    /// Waits until the driver has finished it.
    fn drain(&self);
}

/// How long the other work is given to drain, if some could not be halted.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

static WORK: Mutex<Vec<Weak<dyn Drain>>> = Mutex::new(Vec::new());

/// The process that registered the handler. A forked child has the handler, but not the threads.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Drains `work` when the process exits, if it is still alive then.
pub fn drain_at_exit(work: &Arc<impl Drain>) {
    OWNER.get_or_init(|| {
        os::pin_library();
        process::id()
    });
    os::watch_exit();
    let mut all = WORK.lock().unwrap_or_else(PoisonError::into_inner);
    all.retain(|work| work.strong_count() != 0);
    all.push(Arc::downgrade(work) as _);
}

pub(crate) extern "C" fn drain_all() {
    if OWNER.get() != Some(&process::id()) {
        return;
    }
    let all = std::mem::take(&mut *WORK.lock().unwrap_or_else(PoisonError::into_inner));
    if all.is_empty() {
        return;
    }
    let (progress, receiver) = mpsc::channel();
    let drain = move || {
        let stuck = all.iter().filter_map(Weak::upgrade).filter(|work| !work.halt()).count();
        let _ = progress.send(stuck);
        // Halted work may have opened more streams at the last moment.
        let late = std::mem::take(&mut *WORK.lock().unwrap_or_else(PoisonError::into_inner));
        all.iter().chain(&late).filter_map(Weak::upgrade).for_each(|work| work.drain());
    };
    let Ok(thread) = thread::Builder::new().spawn(drain) else { return };
    // A thread that is stuck holds its stream's lock, so that stream may never drain.
    if receiver.recv() == Ok(0)
        || receiver.recv_timeout(DRAIN_TIMEOUT) != Err(RecvTimeoutError::Timeout)
    {
        let _ = thread.join();
    }
}
