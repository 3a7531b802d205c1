//! The launch that this thread is running, in a thread-local. Accessors find their memory through it.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use sycl_device_lib::host::{self, ResolveError, Token};
use sycl_hal::host_memory::at;
use sycl_hal::{ClosureLaunch, Panic, Region};

use crate::borrowable::BorrowableRanges;
use crate::stack_overflow;

#[derive(Clone, Copy)]
struct CurrentLaunch {
    command: u64,
    regions: *const [Region],
    /// The address of the work-group's memory.
    local: u64,
    panic: *const OnceLock<Panic>,
    is_self_contained: bool,
    /// Null if an accessor may be borrowed wherever it lies.
    borrowable: *const BorrowableRanges,
}

thread_local! {
    static CURRENT: Cell<Option<CurrentLaunch>> = const { Cell::new(None) };
}

/// Makes [`resolve`] the function through which accessors find their memory.
pub(crate) fn install() {
    // SAFETY: `resolve` answers only for the thread's current launch, from its own regions, and in one
    // that may be replayed it allows borrows only within the `BorrowableRanges`.
    unsafe { host::install(resolve) }
}

/// Runs `work` with the accessors of `launch` usable on this thread.
pub(crate) fn enter<R>(launch: &ClosureLaunch, local: u64, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<CurrentLaunch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let borrowable = launch.is_recorded.then(|| BorrowableRanges::new(&*launch.kernel));
    let current = CurrentLaunch {
        command: launch.command,
        regions: launch.regions.as_slice(),
        local,
        panic: &*launch.panic,
        is_self_contained: launch.is_self_contained,
        borrowable: borrowable.as_ref().map_or(ptr::null(), ptr::from_ref),
    };
    let _outer = Restore(CURRENT.replace(Some(current)));
    work()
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

/// Notes that the kernel continues in the fiber with this stack.
pub(crate) fn switch_to(fiber_stack: &Range<usize>) {
    stack_overflow::enter_stack(fiber_stack);
    // SAFETY: `enter` keeps the ranges for as long as the launch is current.
    if let Some(ranges) = CURRENT.get().and_then(|it| unsafe { it.borrowable.as_ref() }) {
        ranges.switch_to(fiber_stack);
    }
}

fn resolve(token: Token, accessor: Option<usize>) -> Result<*mut u8, ResolveError> {
    let current =
        CURRENT.get().filter(|it| it.command == token.command).ok_or(ResolveError::Outside)?;
    // SAFETY: `enter` keeps both for as long as the launch is current.
    let (regions, borrowable) = unsafe { (&*current.regions, current.borrowable.as_ref()) };
    if let (Some(accessor), Some(borrowable)) = (accessor, borrowable)
        && !borrowable.contains(accessor)
    {
        return Err(ResolveError::MayOutlast);
    }
    match regions.get(usize::from(token.region)) {
        Some(&Region::Global(address)) => Ok(at(address)),
        Some(&Region::Local(offset)) => Ok(at(current.local + offset as u64)),
        None => Err(ResolveError::Outside),
    }
}
