//! Catches panics of the user's code that the runtime calls.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use crate::error::{Result, TaskResult, error};

/// Runs the user's `Drop` or waker, whose panic must not end a worker that others are waiting for.
pub(crate) fn shield(code: impl FnOnce()) {
    // Dropping the payload could panic again.
    mem::forget(panic::catch_unwind(AssertUnwindSafe(code)));
}

/// Turns the error or the panic of `body` into ours. What it could write is spoiled then, so nothing
/// sees broken state.
pub(crate) fn catch_task_failure(what: &str, body: impl FnOnce() -> TaskResult) -> Result<()> {
    let body = || body().map_err(|cause| error!(HostTask, "{what} failed: {cause}"));
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let error =
            error!(HostTask, "{what} panicked: {}", text.unwrap_or("a payload that is not text"));
        shield(|| drop(payload));
        Err(error)
    })
}
