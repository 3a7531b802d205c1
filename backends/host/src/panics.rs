//! Catches a kernel's panic as a value, without printing it, and stops the other items of a failed
//! launch.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;
use std::thread;

use sycl_device_lib::host::failure;
use sycl_hal::Panic;
use sycl_hal::abi::failure::SourceLocation;

use crate::{current_launch, nounwind};

/// The message of a panic that has none.
pub(crate) const NOT_TEXT: &str = "a payload that is not text";

/// After a failure, so many atomic reads on one thread count as a spin-wait that will never end. The
/// item is not stopped sooner, since unwinding it runs destructors that may panic.
const SPINNING_READS: u32 = 1 << 20;

thread_local! {
    /// Atomic reads since the failure, modulo [`SPINNING_READS`].
    static READS: Cell<u32> = const { Cell::new(0) };
    /// Only the hook is told where a panic was.
    static LOCATION: Cell<Option<SourceLocation>> = const { Cell::new(None) };
}

/// Chains a hook that notes where a kernel panicked and passes every other panic on. Where a panic
/// aborts there is no error to carry the message, so the hook stays as it is.
pub(crate) fn install() {
    static ONCE: Once = Once::new();
    if cfg!(panic = "unwind") {
        ONCE.call_once(|| {
            failure::install(break_spin_wait);
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if current_launch::is_entered() {
                    LOCATION.set(info.location().map(source_location));
                    nounwind::on_panic(info);
                } else {
                    previous(info);
                }
            }));
        });
    }
}

/// Called after some atomic reads. A launch counts as failed only once its failed item has been unwound.
fn break_spin_wait() {
    let is_unwinding = thread::panicking() && current_launch::is_entered();
    if !is_unwinding && !current_launch::has_failed() {
        return;
    }
    READS.set((READS.get() + failure::READS_PER_CHECK) % SPINNING_READS);
    match READS.get() {
        0 if is_unwinding => nounwind::on_spinning(),
        // The launch keeps its first panic, so this one is not its error.
        0 => unwind(Panic { location: None, message: "another work-item has failed".into() }),
        _ => {}
    }
}

/// Runs a kernel's code. What a failed launch could write is never read, so nothing sees broken state.
pub(crate) fn catch(kernel: impl FnOnce()) -> Result<(), Panic> {
    LOCATION.set(None);
    READS.set(0);
    nounwind::forget_panics();
    panic::catch_unwind(AssertUnwindSafe(kernel)).map_err(|payload| {
        if let Some(raised) = payload.downcast_ref::<Panic>() {
            return raised.clone();
        }
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let message = text.unwrap_or(NOT_TEXT).into();
        Panic { location: LOCATION.take(), message }
    })
}

/// Fails the kernel as a panic at `location` would.
pub(crate) fn raise(location: &Location<'_>, message: &str) -> ! {
    if cfg!(panic = "unwind") {
        unwind(Panic { location: Some(source_location(location)), message: message.into() })
    } else {
        panic!("{location}: {message}")
    }
}

/// Unwinds the work-item without calling the panic hook.
fn unwind(panic: Panic) -> ! {
    nounwind::note(panic.clone());
    panic::resume_unwind(Box::new(panic))
}

pub(crate) fn source_location(location: &Location<'_>) -> SourceLocation {
    SourceLocation {
        file: location.file().into(),
        line: location.line(),
        column: location.column(),
    }
}
