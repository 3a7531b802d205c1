//! Fails only the launch, and not the process, at a panic that cannot unwind, such as a destructor's
//! while its work-item is already panicking.
//!
//! Other devices run no destructors after a panic, so there the first panic fails the launch. Rust
//! aborts once the panic hook returns, so here the hook never returns: the thread is parked for ever
//! with its stack intact, a new thread replaces it, and the launch ends. The same is done to a thread
//! whose destructor spins on something that a failed item holds.
//!
//! With MSVC's unwinding, the hook is not told that a panic has left a destructor. There any second panic
//! is taken for one that will.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::PanicHookInfo;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, process, ptr, thread};

use sycl_hal::Panic;

use crate::{current_launch, os, panics, pool, stacks};

/// How long other threads are given to finish what they are printing.
const PRINTING_TIMEOUT: Duration = Duration::from_secs(5);

/// How long a destructor may spin, if the only way to stop it is to end the process.
const SPINNING_TIMEOUT: Duration = Duration::from_secs(10);

thread_local! {
    /// When this thread's work was first found spinning in a destructor.
    static SPINNING_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
    /// The first panic of this thread's current work, and the latest if that is another.
    static PANICS: RefCell<Vec<Panic>> = const { RefCell::new(Vec::new()) };
}

/// Call this when the thread starts new work.
pub(crate) fn forget_panics() {
    PANICS.with_borrow_mut(Vec::clear);
    SPINNING_SINCE.set(None);
}

/// Records a panic, in case it never reaches a `catch_unwind`.
pub(crate) fn note(panic: Panic) {
    PANICS.with_borrow_mut(|panics| {
        panics.truncate(1);
        panics.push(panic);
    });
}

/// Called by the panic hook for a kernel's panic. If the process is about to abort, this prints why.
pub(crate) fn on_panic(info: &PanicHookInfo<'_>) {
    let message = info.payload_as_str().unwrap_or(panics::NOT_TEXT).into();
    let panic = Panic { location: info.location().map(panics::source_location), message };
    // The method `can_unwind` is not stable.
    let can_unwind = !format!("{info:?}").contains("can_unwind: false");
    if can_unwind && (os::CALLS_HOOK_BEFORE_ABORT || PANICS.with_borrow(Vec::is_empty)) {
        return note(panic);
    }
    let panics = panics_or(panic.clone());
    // SAFETY: `unwind_past` unwinds none of the kernel's frames, and does not return.
    if unsafe { abandon_thread(&panics[0]) } {
        // SAFETY: the hook's caller holds `info`, and a lock for which any later `set_hook` would wait for
        // ever. No frame up to there catches.
        unsafe { os::unwind_past(ptr::from_ref(info).addr()) }
    }
    if can_unwind {
        note(panic);
        os::before_abort(|| PANICS.with_borrow(|panics| report(panics, "panics")));
    } else {
        report(&panics, "panics");
    }
}

/// Called when a destructor seems to spin on an atomic while its item is unwinding. A second unwind
/// cannot stop it.
pub(crate) fn on_spinning() {
    let panics = panics_or(Panic { location: None, message: "a destructor does not end".into() });
    // SAFETY: `park_forever` does not return.
    if unsafe { abandon_thread(&panics[0]) } {
        pool::park_forever();
    }
    let since = SPINNING_SINCE.get().unwrap_or_else(Instant::now);
    SPINNING_SINCE.set(Some(since));
    if since.elapsed() > SPINNING_TIMEOUT {
        report(&panics, "spins for ever");
        process::abort();
    }
}

/// The recorded panics, or `only` if there are none.
fn panics_or(only: Panic) -> Vec<Panic> {
    PANICS.with_borrow(|noted| if noted.is_empty() { vec![only] } else { noted.clone() })
}

/// Fails the launch and replaces this thread in the pool, if that is sound. Returns whether it did.
///
/// # Safety
/// If it did, the thread never goes back to the kernel.
unsafe fn abandon_thread(panic: &Panic) -> bool {
    // The thread must hold no lock, and have passed no reference into a buffer to a thread that
    // outlives the launch.
    let can =
        current_launch::is_self_contained() && others_can_print() && pool::replace_this_thread();
    if can {
        current_launch::fail(panic.clone());
        // SAFETY: this thread never goes back to its fibers, and no other has a reference into them.
        unsafe { stacks::release_abandoned() };
    }
    can
}

/// Writes past the test runner's capture, which an abort would lose.
fn report(panics: &[Panic], fault: &str) {
    let mut text = String::from("sycl: a kernel on the host has panicked and cannot unwind:\n");
    for Panic { location, message } in panics {
        let place = location.as_ref().map(|location| format!("{location}: ")).unwrap_or_default();
        text += &format!("    {place}{message}\n");
    }
    text += &format!(
        "A destructor that {fault} during a panic ends the program. It fails only the launch if \
         `cargo sycl` has built the kernel, unless that is printing, may follow a pointer of the \
         host's, or has destructors that use `std` or call through a pointer.\n"
    );
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Whether other threads can lock stdout and stderr. They cannot if this one panicked while it was
/// printing.
fn others_can_print() -> bool {
    let (done, heard) = mpsc::channel();
    let probe = move || {
        drop(io::stdout().lock());
        drop(io::stderr().lock());
        done.send(())
    };
    thread::Builder::new().spawn(probe).is_ok() && heard.recv_timeout(PRINTING_TIMEOUT).is_ok()
}
