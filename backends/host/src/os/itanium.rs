//! The unwinder of the Itanium C++ ABI, which Linux and macOS have.

use std::ffi::{c_int, c_void};
use std::ptr;

use crate::pool;

pub(crate) const CALLS_HOOK_BEFORE_ABORT: bool = true;

pub(crate) fn before_abort(_: fn()) {}

/// `_Unwind_Exception`. All of it may be zero.
#[repr(C, align(16))]
struct Exception([usize; 8]);

type Stop = extern "C" fn(c_int, c_int, u64, *mut Exception, *mut c_void, *const c_void) -> c_int;

unsafe extern "C-unwind" {
    fn _Unwind_ForcedUnwind(
        exception: *mut Exception,
        stop: Stop,
        argument: *const c_void,
    ) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// # Safety
/// A frame of this stack holds `address`, and none up to there catches.
pub(crate) unsafe fn unwind_past(address: usize) -> ! {
    const URC_NO_REASON: c_int = 0;
    extern "C" fn stop(
        _version: c_int,
        _actions: c_int,
        _class: u64,
        _: *mut Exception,
        frame: *mut c_void,
        address: *const c_void,
    ) -> c_int {
        // SAFETY: the unwinder gave this context.
        if unsafe { _Unwind_GetCFA(frame) } > address.addr() {
            pool::park_forever()
        } else {
            URC_NO_REASON
        }
    }
    let exception = Box::leak(Box::new(Exception([0; 8])));
    // SAFETY: the frames run their destructors as for a panic, and the caller's promise.
    unsafe { _Unwind_ForcedUnwind(exception, stop, ptr::without_provenance(address)) };
    pool::park_forever()
}
