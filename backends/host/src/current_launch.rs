//! The launch that this thread is running, in a thread-local.

use std::cell::Cell;
use std::sync::OnceLock;

use sycl_device_lib::host::{self, Memory};
use sycl_hal::{ClosureLaunch, Panic};

use crate::borrowable::BorrowableRanges;

#[derive(Clone, Copy)]
struct CurrentLaunch {
    panic: *const OnceLock<Panic>,
    is_self_contained: bool,
}

thread_local! {
    static CURRENT: Cell<Option<CurrentLaunch>> = const { Cell::new(None) };
}

/// Runs `work` with the accessors of `launch` usable on this thread.
///
/// # Safety
/// The launch's regions are valid, `local` is a block of its work-group memory, and the thread is running
/// no other launch.
pub(crate) unsafe fn enter<R>(launch: &ClosureLaunch, local: u64, work: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            CURRENT.set(None);
        }
    }
    let borrowable = launch.is_recorded.then(|| BorrowableRanges::new(&*launch.kernel));
    let may_lend = borrowable.map(|ranges| move |accessor| ranges.contains(accessor));
    let may_lend = may_lend.as_ref().map(|it| it as &dyn Fn(usize) -> bool);
    let memory = Memory { command: &launch.command, regions: &launch.regions, local, may_lend };
    let is_self_contained = launch.is_self_contained;
    CURRENT.set(Some(CurrentLaunch { panic: &*launch.panic, is_self_contained }));
    let _leave = Leave;
    // SAFETY: the caller's promise, and a launch that may be replayed lends only within the ranges.
    unsafe { host::enter(&memory, work) }
}

/// Whether this thread is running a kernel.
pub(crate) fn is_entered() -> bool {
    CURRENT.get().is_some()
}

/// Whether any work-group of this thread's launch has panicked.
pub(crate) fn has_failed() -> bool {
    // SAFETY: `enter` borrows the launch for as long as it is current.
    CURRENT.get().is_some_and(|current| unsafe { &*current.panic }.get().is_some())
}

/// Fails this thread's launch, unless it has failed already.
pub(crate) fn fail(panic: Panic) {
    // SAFETY: `enter` borrows the launch for as long as it is current.
    CURRENT.get().map(|current| unsafe { &*current.panic }.get_or_init(|| panic));
}

/// See [`ClosureLaunch::is_self_contained`].
pub(crate) fn is_self_contained() -> bool {
    CURRENT.get().is_some_and(|current| current.is_self_contained)
}
