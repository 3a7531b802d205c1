//! Brings to rest the streams that are still alive when the process exits.
//!
//! Exit handlers take a driver apart while its threads, and ours, may still be using it. They run in
//! the reverse order of their registration, so one that is registered after the driver started runs
//! while the driver is whole. The exiting thread has lost its thread-locals by then, a layer's among
//! them, so it leaves all calls to the streams' own threads.

use std::process;
use std::sync::{Arc, Mutex, Once, OnceLock, Weak};

use super::pacer::Pacer;
use crate::device::lock;

static STREAMS: Mutex<Vec<Weak<Pacer>>> = Mutex::new(Vec::new());

/// The process that registered the handler. A forked child has the handler, but not the threads.
static OWNER: OnceLock<u32> = OnceLock::new();

pub(super) fn stop_at_exit(pacer: &Arc<Pacer>) {
    OWNER.get_or_init(|| {
        register();
        process::id()
    });
    let mut streams = lock(&STREAMS);
    streams.retain(|stream| stream.strong_count() != 0);
    streams.push(Arc::downgrade(pacer));
}

/// Puts the handler ahead of those that drivers and layers register on their first submission. To be
/// called after one, and before a stream's thread submits anything.
pub(super) fn register_again() {
    static AGAIN: Once = Once::new();
    AGAIN.call_once(register);
}

fn register() {
    // SAFETY: the handler may run at any time and more than once, and the C library runs it before it
    // would unload this code.
    unsafe { libc::atexit(stop_streams) };
}

extern "C" fn stop_streams() {
    if OWNER.get() == Some(&process::id()) {
        lock(&STREAMS).iter().filter_map(Weak::upgrade).for_each(|pacer| pacer.stop());
    }
}
