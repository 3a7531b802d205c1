//! A `memcpy` on several threads, since one core is slower than the bus to a GPU.
//!
//! The caller copies too, and waits only for the pieces that a helper has begun. So a helper that is
//! slow to wake delays nothing. Helpers poll briefly for the next copy, which is usually the next chunk
//! of the same transfer.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::time::Duration;
use std::{ptr, thread};

use parking_lot::Mutex;
use sycl_hal::spin;

use crate::runtime::base::TRANSFER_THREADS;

const PIECE_BYTES: usize = 64 << 10;

/// A thread would copy less than this in the time that it takes to wake.
const BYTES_PER_THREAD: usize = 256 << 10;

const MAX_THREADS: usize = 8;

/// How long a helper polls for more work.
const POLLING_TIME: Duration = Duration::from_micros(200);

/// The copy that the helpers work on. Its ranges do not change while a piece is unfinished.
struct Job {
    from: AtomicPtr<u8>,
    to: AtomicPtr<u8>,
    bytes: AtomicUsize,
    /// Counts of pieces.
    unclaimed: AtomicUsize,
    unfinished: AtomicUsize,
}

static JOB: Job = Job {
    from: AtomicPtr::new(ptr::null_mut()),
    to: AtomicPtr::new(ptr::null_mut()),
    bytes: AtomicUsize::new(0),
    unclaimed: AtomicUsize::new(0),
    unfinished: AtomicUsize::new(0),
};

/// Held by the thread whose copy [`JOB`] is. Others copy alone meanwhile.
static OWNER: Mutex<()> = Mutex::new(());

/// How many helpers are polling or copying, or have been asked to.
static HELPERS: AtomicUsize = AtomicUsize::new(0);

/// Wakes as many helpers as a transfer of so many `bytes` is worth.
pub(super) fn wake_helpers(bytes: usize) {
    static THREADS: LazyLock<usize> = LazyLock::new(|| {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        (cores / 2).clamp(2, MAX_THREADS).min(cores)
    });
    let wanted = (bytes / BYTES_PER_THREAD).min(*THREADS).saturating_sub(1);
    let add = |helpers| (helpers < wanted).then_some(helpers + 1);
    if HELPERS.load(Relaxed) < wanted && TRANSFER_THREADS.prepare().is_ok() {
        while HELPERS.fetch_update(Relaxed, Relaxed, add).is_ok() {
            TRANSFER_THREADS.run(Box::new(help));
        }
    }
}

/// Copies with the helpers that are awake.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    let Some(_owner) = OWNER.try_lock() else {
        // SAFETY: the caller's promise.
        return unsafe { ptr::copy_nonoverlapping(from, to, bytes) };
    };
    let pieces = bytes.div_ceil(PIECE_BYTES);
    JOB.from.store(from.cast_mut(), Relaxed);
    JOB.to.store(to, Relaxed);
    JOB.bytes.store(bytes, Relaxed);
    JOB.unfinished.store(pieces, Relaxed);
    JOB.unclaimed.store(pieces, Release);
    while copy_a_piece() {}
    spin::until(Duration::MAX, || JOB.unfinished.load(Acquire) == 0);
}

fn help() {
    while spin::until(POLLING_TIME, copy_a_piece) {}
    HELPERS.fetch_sub(1, Relaxed);
}

/// Returns false if no piece is unclaimed.
fn copy_a_piece() -> bool {
    let Ok(left) = JOB.unclaimed.fetch_update(Acquire, Relaxed, |left| left.checked_sub(1)) else {
        return false;
    };
    let (from, to, bytes) = (JOB.from.load(Relaxed), JOB.to.load(Relaxed), JOB.bytes.load(Relaxed));
    let at = (bytes.div_ceil(PIECE_BYTES) - left) * PIECE_BYTES;
    // SAFETY: the piece is within the ranges of a call of `copy`, which waits for it, and no other
    // thread has claimed it.
    unsafe { ptr::copy_nonoverlapping(from.add(at), to.add(at), PIECE_BYTES.min(bytes - at)) };
    JOB.unfinished.fetch_sub(1, Release);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_several_threads_arrive_whole() {
        let source: Vec<_> = (0..20 * PIECE_BYTES).map(|index| (index % 251) as u8).collect();
        let copy_each_size = || {
            for bytes in [1, PIECE_BYTES, PIECE_BYTES + 1, source.len() - 1].repeat(20) {
                let mut target = vec![255; bytes + 1];
                wake_helpers(bytes);
                // SAFETY: both have so many bytes.
                unsafe { copy(source.as_ptr(), target.as_mut_ptr(), bytes) };
                assert!(target[..bytes] == source[..bytes] && target[bytes] == 255);
            }
        };
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(copy_each_size)));
    }
}
