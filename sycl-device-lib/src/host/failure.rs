//! A hook that ends a work-item on the host once its launch has failed. Without it, the item could spin
//! for ever on a lock that the failed item holds.

use core::cell::Cell;
use std::sync::OnceLock;

/// A thread calls the hook once in so many atomic operations that read.
pub const READS_PER_CHECK: u32 = 256;

static CHECK: OnceLock<fn()> = OnceLock::new();

std::thread_local! {
    static READS: Cell<u32> = const { Cell::new(0) };
}

/// Has atomic operations call `check`, which may unwind if the thread's launch has failed. Only the first
/// call counts.
pub fn install(check: fn()) {
    CHECK.get_or_init(|| check);
}

#[inline]
pub(crate) fn note_read() {
    let reads = READS.with(|reads| reads.replace(reads.get().wrapping_add(1)));
    if reads.is_multiple_of(READS_PER_CHECK) {
        check();
    }
}

#[cold]
fn check() {
    CHECK.get().into_iter().for_each(|check| check());
}
