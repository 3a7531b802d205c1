//! Catches panics in user code that the runtime calls.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use crate::error::{Result, TaskResult, error};

/// Runs a user's `Drop` or waker, whose panic must not kill a thread that other jobs depend on.
pub(crate) fn ignore_panic(code: impl FnOnce()) {
    // Dropping the payload could panic again.
    mem::forget(panic::catch_unwind(AssertUnwindSafe(code)));
}

/// Converts an error or a panic of `body` into a `HostTask` error. The command's outputs are then
/// spoiled, so no broken state can be observed.
pub(crate) fn catch_task_failure(what: &str, body: impl FnOnce() -> TaskResult) -> Result<()> {
    let body = || body().map_err(|cause| error!(HostTask, "{what} failed: {cause}"));
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        let error =
            error!(HostTask, "{what} panicked: {}", text.unwrap_or("a payload that is not text"));
        ignore_panic(|| drop(payload));
        Err(error)
    })
}
