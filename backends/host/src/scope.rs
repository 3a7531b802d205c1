//! The launch that a thread is working on, through which accessors find their memory.

use std::cell::Cell;
use std::ptr;
use std::sync::OnceLock;

use sycl_device_lib::host::{self, Token};
use sycl_hal::{ClosureLaunch, Panic, Region};

use crate::memory::at;

#[derive(Clone, Copy)]
struct Scope {
    command: u64,
    regions: *const [Region],
    /// The address of the work-group's memory.
    local: u64,
    panic: *const OnceLock<Panic>,
}

thread_local! {
    static CURRENT: Cell<Option<Scope>> = const { Cell::new(None) };
}

/// Has accessors ask this module.
pub(crate) fn install() {
    // SAFETY: `resolve` answers only for the launch that the thread is in, from its own regions.
    unsafe { host::install(resolve) }
}

/// Runs `work` with the accessors of `launch` usable on this thread. A kernel that calls rayon may have
/// another piece of work run beneath it, so the outer scope is put back.
pub(crate) fn enter<R>(launch: &ClosureLaunch, local: u64, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<Scope>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let scope = Scope {
        command: launch.command,
        regions: launch.regions.as_slice(),
        local,
        panic: &*launch.panic,
    };
    let _outer = Restore(CURRENT.replace(Some(scope)));
    work()
}

/// Whether this thread is running a kernel.
pub(crate) fn is_entered() -> bool {
    CURRENT.get().is_some()
}

/// Whether any work-group of this thread's launch has panicked.
pub(crate) fn has_failed() -> bool {
    // SAFETY: `enter` borrows the launch for as long as the scope is current.
    CURRENT.get().is_some_and(|scope| unsafe { &*scope.panic }.get().is_some())
}

fn resolve(token: Token) -> *mut u8 {
    let Some(scope) = CURRENT.get() else { return ptr::null_mut() };
    // SAFETY: `enter` borrows the regions for as long as the scope is current.
    let regions = unsafe { &*scope.regions };
    match regions.get(usize::from(token.region)) {
        Some(&Region::Global(address)) if scope.command == token.command => at(address),
        Some(&Region::Local(offset)) if scope.command == token.command => {
            at(scope.local + offset as u64)
        }
        _ => ptr::null_mut(),
    }
}
