//! All the driver's objects, under one lock, and the helpers that validate a call and give its result
//! code.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard};

use level_zero_sys::*;

use crate::event::{Event, Pool};
use crate::list::List;
use crate::memory::Heap;
use crate::module::{Kernel, Module};

/// A handle is a number that is never used twice, so a stale one is noticed.
pub(crate) type Handle = usize;

#[derive(Default)]
pub(crate) struct State {
    last_handle: Handle,
    pub(crate) lost: bool,
    pub(crate) contexts: BTreeSet<Handle>,
    pub(crate) heap: Heap,
    pub(crate) lists: BTreeMap<Handle, List>,
    pub(crate) pools: BTreeMap<Handle, Pool>,
    pub(crate) events: BTreeMap<Handle, Event>,
    pub(crate) modules: BTreeMap<Handle, Module>,
    pub(crate) logs: BTreeMap<Handle, String>,
    pub(crate) kernels: BTreeMap<Handle, Kernel>,
}

/// Notified at each new command, and at each event that is signalled.
pub(crate) static CHANGED: Condvar = Condvar::new();

impl State {
    pub(crate) fn lock() -> MutexGuard<'static, Self> {
        static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
        STATE.lock().expect("a panic in a driver aborts")
    }

    pub(crate) fn new_handle(&mut self) -> Handle {
        self.last_handle += 16;
        self.last_handle
    }

    pub(crate) fn check_context(&self, context: Handle) -> CallResult {
        require(self.contexts.contains(&context), "the context is not live")?;
        self.check_not_lost()
    }

    pub(crate) fn check_not_lost(&self) -> CallResult {
        if self.lost { Err(CallError::Failed(ZE_RESULT_ERROR_DEVICE_LOST)) } else { Ok(()) }
    }
}

pub(crate) enum CallError {
    /// A correct program may get this code.
    Failed(ze_result_t),
    /// The specification forbids the call, for this reason.
    Forbidden(&'static str),
}

pub(crate) type CallResult<T = ()> = Result<T, CallError>;

pub(crate) fn require(condition: bool, otherwise: &'static str) -> CallResult {
    if condition { Ok(()) } else { Err(CallError::Forbidden(otherwise)) }
}

/// Reports a valid call that goes wrong with Intel's driver, in a way that this one does not imitate.
pub(crate) fn hazard(is_met: bool, what: &str) {
    if is_met {
        eprintln!("a hazard with Intel's driver: {what}");
    }
}

pub(crate) fn require_type(
    stated: ze_structure_type_t,
    expected: ze_structure_type_t,
) -> CallResult {
    require(stated == expected, "a structure states the wrong type")
}

pub(crate) fn live<T>(objects: &mut BTreeMap<Handle, T>, handle: Handle) -> CallResult<&mut T> {
    objects.get_mut(&handle).ok_or(CallError::Forbidden("a handle is not of a live object"))
}

pub(crate) fn code(result: CallResult) -> ze_result_t {
    match result {
        Ok(()) => ZE_RESULT_SUCCESS,
        Err(CallError::Failed(code)) => code,
        Err(CallError::Forbidden(reason)) => {
            eprintln!("forbidden by Level Zero: {reason}");
            ZE_RESULT_ERROR_INVALID_ARGUMENT
        }
    }
}

/// Runs a call with the state locked.
pub(crate) fn handle_call(call: impl FnOnce(&mut State) -> CallResult) -> ze_result_t {
    code(call(&mut State::lock()))
}

/// Like [`handle_call`], for a call that frees or resets something. Callers ignore its result, so
/// misuse aborts.
pub(crate) fn handle_release(call: impl FnOnce(&mut State) -> CallResult) -> ze_result_t {
    match handle_call(call) {
        ZE_RESULT_ERROR_INVALID_ARGUMENT => std::process::abort(),
        code => code,
    }
}

/// Handles a call that returns a count, and so many elements if `out` is not null. `fill` is given the
/// index of each.
///
/// # Safety
/// `out` is null, or holds `count` initialised things.
pub(crate) unsafe fn enumerate<T>(
    length: u32,
    count: &mut u32,
    out: *mut T,
    fill: impl Fn(u32, &mut T) -> CallResult,
) -> ze_result_t {
    let wanted = if out.is_null() { 0 } else { length.min(*count) };
    *count = if wanted == 0 { length } else { wanted };
    // SAFETY: the caller's promise.
    code((0..wanted).try_for_each(|index| fill(index, unsafe { &mut *out.add(index as usize) })))
}
