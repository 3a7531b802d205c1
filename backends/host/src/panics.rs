//! Turns a kernel's panic into a value, with nothing printed.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;
use std::thread;

use sycl_device_lib::host::failure;
use sycl_hal::Panic;
use sycl_hal::abi::failure::SourceLocation;

use crate::{abandon, scope};

/// The message of a panic that has none.
pub(crate) const NOT_TEXT: &str = "a payload that is not text";

/// So many atomic reads on one thread after a failure are taken for a wait that will never end. Any fewer
/// are let be, since an item that is unwound runs destructors that may panic.
const SPINNING_READS: u32 = 1 << 20;

thread_local! {
    /// Since the failure, or since the last were taken for such a wait.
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
            failure::install(leave_failed_launch);
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if scope::is_entered() {
                    LOCATION.set(info.location().map(source_location));
                    abandon::on_panic(info);
                } else {
                    previous(info);
                }
            }));
        });
    }
}

/// Called at each atomic read. A launch counts as failed only once its failed item has been unwound.
fn leave_failed_launch() {
    let is_unwinding = thread::panicking() && scope::is_entered();
    if !is_unwinding && !scope::has_failed() {
        return;
    }
    READS.set((READS.get() + 1) % SPINNING_READS);
    match READS.get() {
        0 if is_unwinding => abandon::on_spinning(),
        // The launch keeps its first panic, so this one needs no message.
        0 => panic::resume_unwind(Box::new(())),
        _ => {}
    }
}

/// Runs a kernel's code. What a failed launch could write is never read, so nothing sees broken state.
pub(crate) fn catch(kernel: impl FnOnce()) -> Result<(), Panic> {
    LOCATION.set(None);
    READS.set(0);
    abandon::forget_panics();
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
        let panic = Panic { location: Some(source_location(location)), message: message.into() };
        abandon::note(panic.clone());
        panic::resume_unwind(Box::new(panic))
    } else {
        panic!("{location}: {message}")
    }
}

pub(crate) fn source_location(location: &Location<'_>) -> SourceLocation {
    SourceLocation {
        file: location.file().into(),
        line: location.line(),
        column: location.column(),
    }
}
