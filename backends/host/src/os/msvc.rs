//! MSVC's unwinding, where destructors are funclets, and the C++ runtime terminates the process if an
//! exception leaves one.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ptr;

use windows_sys::Win32::System::Diagnostics::Debug::RtlUnwindEx;

use super::system::{Context, Frame};
use crate::pool;

pub(crate) const CALLS_HOOK_BEFORE_ABORT: bool = false;

unsafe extern "C" {
    /// Each thread has a handler of its own.
    safe fn set_terminate(handler: extern "C" fn()) -> Option<extern "C" fn()>;
}

pub(crate) fn before_abort(report: fn()) {
    thread_local!(static REPORT: Cell<fn()> = const { Cell::new(|| ()) });
    extern "C" fn handler() {
        REPORT.get()();
    }
    REPORT.set(report);
    set_terminate(handler);
}

/// # Safety
/// A frame of this stack holds `address`, and its caller is not the last.
pub(crate) unsafe fn unwind_past(address: usize) -> ! {
    extern "C" fn park() -> ! {
        pool::park_forever()
    }
    /// Runs in the frame where the unwinding stops, whose stack is ready for a call.
    #[unsafe(naked)]
    extern "C" fn resume() -> ! {
        naked_asm!("call {}", "ud2", sym park)
    }
    if let Some(frame) = Frame::above(address) {
        let (target, mut scratch) =
            (ptr::without_provenance(frame.establisher), Context::default());
        let (no_record, no_value, no_history) = (ptr::null(), ptr::null(), ptr::null());
        // SAFETY: the frames run their destructors as for `longjmp`, and the target is never returned to.
        unsafe {
            RtlUnwindEx(
                target,
                resume as *const _,
                no_record,
                no_value,
                &raw mut scratch.0,
                no_history,
            );
        }
    }
    park()
}
