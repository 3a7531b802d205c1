//! The checker: data races, reads of memory that nothing has written, and who missed a barrier.
//!
//! One thread runs a launch's groups in order, and each access is compared with the earlier ones to its
//! bytes, which [`shadow`] keeps. Two that conflict are a race unless the first *precedes* the second:
//! by program order and barriers ([`clock`]), or along a path of releases and acquires ([`releases`]).
//! So a race is found whether or not it did harm in this run. `docs/checker.md` has the user's side.

mod checker;
mod clock;
mod level;
mod releases;
mod report;
mod shadow;
mod unset;
mod unwritten;

use std::cell::{Cell, RefCell};
use std::{ptr, thread};

use sycl_device_lib::host::observer::{self, Event};
use sycl_device_lib::host::{Meeting, Party};
use sycl_hal::{ClosureLaunch, Panic};

use self::checker::Checker;
pub use self::level::{CheckLevel, InvalidCheckLevel};
use self::report::{Finding, describe_unset};
use self::unset::UnsetBytes;
pub(crate) use self::unset::{note_copy, note_write};
use self::unwritten::LocalMemory;
use crate::panics;

/// The checker of the launch that a thread is in.
struct Watch {
    checker: RefCell<Checker>,
    /// After this is set the kernel only unwinds, and its destructors go unchecked.
    finding: Cell<Option<Finding>>,
}

thread_local! {
    static CURRENT: Cell<*const Watch> = const { Cell::new(ptr::null()) };
}

/// Checks the groups of `launch`, which `run` runs in order on this thread.
///
/// # Safety
/// `local` is the launch's work-group memory, which no other thread uses.
pub(crate) unsafe fn watch(
    launch: &ClosureLaunch,
    level: CheckLevel,
    local: *mut u8,
    run: impl FnOnce() -> Result<(), Panic>,
) -> Result<(), Panic> {
    struct Restore(*const Watch);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    /// Keeps the kernel's variables in frames below that of the [`Watch`].
    #[inline(never)]
    fn beneath<R>(watch: &Watch, run: impl FnOnce() -> R) -> R {
        let _outer = Restore(CURRENT.replace(watch));
        watch.checker.borrow_mut().local.set_stack_top(ptr::from_ref(watch).addr());
        run()
    }

    observer::install(listen);
    // SAFETY: the caller's promise.
    let local = unsafe { LocalMemory::new(local, launch.local_bytes) };
    let unset = UnsetBytes::begin(launch).map_err(|culprit| {
        let reader = "`parallel_for_each` and `parallel_reduce` read all of their targets";
        Panic { location: None, message: describe_unset(&format!("\n    {reader}"), culprit) }
    })?;
    let checker = Checker::new(level, launch.groups, launch.group_size, local, unset);
    let watch = Watch { checker: RefCell::new(checker), finding: Cell::new(None) };
    let outcome = beneath(&watch, run);
    let mut checker = watch.checker.into_inner();
    // A panic after a read of unwritten memory is likely to be its effect.
    let finding = watch.finding.get().or(checker.settle().err());
    checker.unset.end();
    match finding {
        Some(finding) => Err(checker.names.describe(&finding)),
        None => outcome,
    }
}

/// The finding, if there is one, when the host reads these bytes.
pub(crate) fn host_read(address: u64, bytes: u64) -> Option<String> {
    let culprit = unset::culprit(address, bytes)?;
    Some(describe_unset("\n    the host reads it", culprit))
}

/// Whether this thread is in a launch that is checked.
pub(crate) fn is_watching() -> bool {
    !CURRENT.get().is_null()
}

/// The item at `position` of an nd-range group starts, or goes on from `meeting`.
pub(crate) fn take_turn(position: usize, meeting: Option<Meeting>) {
    advance(|checker| checker.take_turn(position, meeting));
}

/// Says where the first item of `party` and the item that ran last have stopped.
pub(crate) fn describe_divergence(party: Party, stops: [Option<Meeting>; 2]) -> Option<String> {
    // SAFETY: `watch` keeps the pointer current only while it borrows the value.
    let checker = unsafe { CURRENT.get().as_ref() }?.checker.borrow();
    Some(checker.names.describe_divergence(checker.now(), party, stops))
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
    // SAFETY: `watch` keeps the pointer current only while it borrows the value.
    let Some(watch) = (unsafe { CURRENT.get().as_ref() }) else { return };
    let result = step(&mut watch.checker.borrow_mut());
    if let Err(finding) = result {
        fail(watch, finding);
    }
}

#[cold]
fn fail(watch: &Watch, finding: Finding) {
    if watch.finding.get().is_none() && !thread::panicking() {
        watch.finding.set(Some(finding));
        let message = watch.checker.borrow().names.describe(&finding).message;
        panics::raise(finding.location(), &message);
    }
}
