//! The launch that a thread is working on, through which accessors find their memory.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use sycl_device_lib::host::{self, Refusal, Token};
use sycl_hal::host_memory::at;
use sycl_hal::{ClosureLaunch, Panic, Region};

use crate::lenders::Lenders;
use crate::overflow;

#[derive(Clone, Copy)]
struct Scope {
    command: u64,
    regions: *const [Region],
    /// The address of the work-group's memory.
    local: u64,
    panic: *const OnceLock<Panic>,
    is_self_contained: bool,
    /// Null if any accessor may lend references.
    lenders: *const Lenders,
}

thread_local! {
    static CURRENT: Cell<Option<Scope>> = const { Cell::new(None) };
}

/// Has accessors ask this module.
pub(crate) fn install() {
    // SAFETY: `resolve` answers only for the launch that the thread is in, from its own regions, and
    // lets only the `Lenders` lend in one that may be repeated.
    unsafe { host::install(resolve) }
}

/// Runs `work` with the accessors of `launch` usable on this thread.
pub(crate) fn enter<R>(launch: &ClosureLaunch, local: u64, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<Scope>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let lenders = launch.is_recorded.then(|| Lenders::new(&*launch.kernel));
    let scope = Scope {
        command: launch.command,
        regions: launch.regions.as_slice(),
        local,
        panic: &*launch.panic,
        is_self_contained: launch.is_self_contained,
        lenders: lenders.as_ref().map_or(ptr::null(), ptr::from_ref),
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

/// Fails this thread's launch, unless it has failed already.
pub(crate) fn fail(panic: Panic) {
    // SAFETY: `enter` borrows the launch for as long as the scope is current.
    CURRENT.get().map(|scope| unsafe { &*scope.panic }.get_or_init(|| panic));
}

/// See [`ClosureLaunch::is_self_contained`].
pub(crate) fn is_self_contained() -> bool {
    CURRENT.get().is_some_and(|scope| scope.is_self_contained)
}

/// Notes that the kernel goes on in the fiber with this stack.
pub(crate) fn switch_to(fiber_stack: &Range<usize>) {
    overflow::watch(fiber_stack);
    // SAFETY: `enter` keeps the lenders for as long as the scope is current.
    if let Some(lenders) = CURRENT.get().and_then(|scope| unsafe { scope.lenders.as_ref() }) {
        lenders.switch_to(fiber_stack);
    }
}

fn resolve(token: Token, lender: Option<usize>) -> Result<*mut u8, Refusal> {
    let scope = CURRENT.get().filter(|it| it.command == token.command).ok_or(Refusal::Outside)?;
    // SAFETY: `enter` keeps both for as long as the scope is current.
    let (regions, lenders) = unsafe { (&*scope.regions, scope.lenders.as_ref()) };
    if let (Some(lender), Some(lenders)) = (lender, lenders)
        && !lenders.contains(lender)
    {
        return Err(Refusal::MayOutlast);
    }
    match regions.get(usize::from(token.region)) {
        Some(&Region::Global(address)) => Ok(at(address)),
        Some(&Region::Local(offset)) => Ok(at(scope.local + offset as u64)),
        None => Err(Refusal::Outside),
    }
}
