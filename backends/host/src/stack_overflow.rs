//! Reports the overflow of a fiber's stack. Rust reports only that of a thread's.

use std::cell::Cell;
use std::io::{Cursor, Write};
use std::ops::Range;
use std::process;

use crate::os;

thread_local! {
    /// The start and the end of the stack of the fiber that ran last. It starts with a guard page.
    static STACK: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

/// Notes that this thread continues in the fiber with this stack, or with `[0, 0]` that it has none left.
#[inline]
pub(crate) fn enter_stack(stack: [usize; 2]) {
    STACK.set(stack);
}

/// The stack of the fiber that ran last, if this thread has fibers.
pub(crate) fn fiber_stack() -> Range<usize> {
    let [start, end] = STACK.get();
    start..end
}

/// Call this before the thread runs fibers.
pub(crate) fn watch_thread() {
    thread_local! {
        static IS_WATCHED: () = os::watch_stack_faults();
    }
    IS_WATCHED.with(|()| ());
}

/// Ends the process if `address` is in the stack of this thread's fiber, whose frames cannot be unwound. It
/// neither allocates nor locks.
pub(crate) fn on_fault(address: usize) {
    let stack = fiber_stack();
    if !stack.contains(&address) {
        return;
    }
    let mut text = Cursor::new([0; 256]);
    let _ = writeln!(
        text,
        "\nsycl: a work-item on the host has overflowed its stack of {} MiB. Recurse less deeply, \
         or keep large arrays in a buffer; with `cargo sycl`, the stack is sized for the variables.",
        stack.len() >> 20
    );
    os::write_to_stderr(&text.get_ref()[..text.position() as usize]);
    process::abort()
}
