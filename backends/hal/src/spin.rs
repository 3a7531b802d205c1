//! Busy waiting, for what is expected sooner than a sleeping thread would wake.

use std::time::{Duration, Instant};
use std::{hint, thread};

/// After this, the core is offered to other threads between polls.
const BEFORE_YIELDING: Duration = Duration::from_micros(50);

/// Polls `is_done` until it is true, or for this `time`, and returns its last answer.
pub fn until(time: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        match start.elapsed() {
            elapsed if elapsed >= time => return false,
            elapsed if elapsed >= BEFORE_YIELDING => thread::yield_now(),
            _ => hint::spin_loop(),
        }
    }
    true
}
