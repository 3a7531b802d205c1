//! Finishes the work of streams that are still alive when the process exits.
//!
//! Exit handlers take a driver apart while its threads, and ours, may still be using it. They run in
//! the reverse order of their registration, so one that is registered after the driver started runs
//! while the driver is whole.

use std::process;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::pacer::Pacer;
use crate::device::lock;

static STREAMS: Mutex<Vec<Weak<Pacer>>> = Mutex::new(Vec::new());

/// The process that registered the handler. A forked child has the handler, but not the threads.
static OWNER: OnceLock<u32> = OnceLock::new();

pub(super) fn finish_at_exit(pacer: &Arc<Pacer>) {
    OWNER.get_or_init(|| {
        // SAFETY: the handler may run at any time, and the C library runs it before it would unload
        // this code.
        unsafe { libc::atexit(finish_streams) };
        process::id()
    });
    let mut streams = lock(&STREAMS);
    streams.retain(|stream| stream.strong_count() != 0);
    streams.push(Arc::downgrade(pacer));
}

extern "C" fn finish_streams() {
    if OWNER.get() == Some(&process::id()) {
        lock(&STREAMS).iter().filter_map(Weak::upgrade).for_each(|pacer| pacer.finish());
    }
}
