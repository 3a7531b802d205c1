//! The checker behind `SYCL_CHECK`. It finds data races and reads of uninitialised memory, and names
//! the items at a divergent barrier.
//!
//! One thread runs a launch's groups in order, and each access is compared with the earlier ones to its
//! bytes, which [`shadow`] keeps. Two that conflict are a race unless the first happens before the
//! second: by program order and barriers ([`clock`]), or by releases and acquires ([`release_graph`]).
//! So a race is found whether or not it did harm in this run. `docs/checker.md` describes it for users.

mod checker;
mod clock;
mod level;
mod release_graph;
mod report;
mod shadow;
mod uninit_global;
mod uninit_local;

use std::cell::{Cell, RefCell};
use std::{ptr, thread};

use sycl_device_lib::host::observer::{self, Event};
use sycl_device_lib::host::{ConvergencePoint, ExecutionScope};
use sycl_hal::{ClosureLaunch, Panic};

use self::checker::Checker;
pub use self::level::{CheckLevel, InvalidCheckLevel};
use self::report::{Finding, describe_uninit_global};
use self::uninit_global::UninitBytes;
pub(crate) use self::uninit_global::{note_copy, note_write};
use self::uninit_local::LocalMemory;
use crate::panics;

/// The checker of the launch that this thread is running.
struct ActiveChecker {
    checker: RefCell<Checker>,
    /// After this is set the kernel only unwinds, and its destructors go unchecked.
    finding: Cell<Option<Finding>>,
}

thread_local! {
    static CURRENT: Cell<*const ActiveChecker> = const { Cell::new(ptr::null()) };
}

/// Checks the groups of `launch`, which `run` runs in order on this thread.
///
/// # Safety
/// `local` is the launch's work-group memory, which no other thread uses.
pub(crate) unsafe fn run_with_checker(
    launch: &ClosureLaunch,
    level: CheckLevel,
    local: *mut u8,
    run: impl FnOnce() -> Result<(), Panic>,
) -> Result<(), Panic> {
    struct Restore(*const ActiveChecker);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    /// Keeps the kernel's variables in frames below that of the [`ActiveChecker`].
    #[inline(never)]
    fn run_below<R>(active: &ActiveChecker, run: impl FnOnce() -> R) -> R {
        let _outer = Restore(CURRENT.replace(active));
        active.checker.borrow_mut().local.set_stack_top(ptr::from_ref(active).addr());
        run()
    }

    observer::install(listen);
    // SAFETY: the caller's promise.
    let local = unsafe { LocalMemory::new(local, launch.local_bytes) };
    let uninit = UninitBytes::begin(launch).map_err(|discarded_by| {
        let reader = "`parallel_for_each` and `parallel_reduce` read all of their targets";
        Panic {
            location: None,
            message: describe_uninit_global(&format!("\n    {reader}"), discarded_by),
        }
    })?;
    let checker = Checker::new(level, launch.groups, launch.group_size, local, uninit);
    let active = ActiveChecker { checker: RefCell::new(checker), finding: Cell::new(None) };
    let outcome = run_below(&active, run);
    let mut checker = active.checker.into_inner();
    // A panic after a read of uninitialised memory is likely to be its effect.
    let finding = active.finding.get().or(checker.take_pending_read().err());
    checker.uninit.end();
    match finding {
        Some(finding) => Err(checker.reporter.describe(&finding)),
        None => outcome,
    }
}

/// The finding, if there is one, when the host reads these bytes.
pub(crate) fn host_read(address: u64, bytes: u64) -> Option<String> {
    let discarded_by = uninit_global::discarded_by(address, bytes)?;
    Some(describe_uninit_global("\n    the host reads it", discarded_by))
}

/// Whether this thread is in a launch that is checked.
pub(crate) fn is_active() -> bool {
    !CURRENT.get().is_null()
}

/// The item at `position` of an nd-range group resumes from `point`.
pub(crate) fn resume_item(position: usize, point: ConvergencePoint) {
    advance(|checker| checker.resume_item(position, Some(point)));
}

/// Says where the first item of the group or sub-group has stopped, and where the item that ran last
/// has.
pub(crate) fn describe_divergence(
    execution_scope: ExecutionScope,
    points: [Option<ConvergencePoint>; 2],
) -> Option<String> {
    // SAFETY: `run_with_checker` keeps the pointer current only while it borrows the value.
    let checker = unsafe { CURRENT.get().as_ref() }?.checker.borrow();
    Some(checker.reporter.describe_divergence(checker.now(), execution_scope, points))
}

/// # Safety
/// As for any [`observer::Listener`].
unsafe fn listen(event: Event<'_>) {
    // SAFETY: the caller's promise.
    advance(|checker| unsafe { checker.observe(event) });
}

/// Takes a step of this thread's checker, if it has one, and ends the launch at a finding.
#[inline(always)]
fn advance(step: impl FnOnce(&mut Checker) -> Result<(), Finding>) {
    // SAFETY: `run_with_checker` keeps the pointer current only while it borrows the value.
    let Some(active) = (unsafe { CURRENT.get().as_ref() }) else { return };
    let result = step(&mut active.checker.borrow_mut());
    if let Err(finding) = result {
        fail(active, finding);
    }
}

#[cold]
fn fail(active: &ActiveChecker, finding: Finding) {
    if active.finding.get().is_none() && !thread::panicking() {
        active.finding.set(Some(finding));
        let message = active.checker.borrow().reporter.describe(&finding).message;
        panics::raise(finding.location(), &message);
    }
}
