//! MSVC's unwinding, where destructors are funclets, and the C++ runtime terminates the process if an
//! exception leaves one.

use std::cell::Cell;
use std::ffi::c_int;

use super::system::Frame;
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

/// `_JUMP_BUFFER` of x86-64.
#[derive(Default)]
#[repr(C, align(16))]
struct JumpBuffer {
    frame: usize,
    rbx: usize,
    rsp: usize,
    rbp_to_r15: [usize; 7],
    rip: usize,
    mxcsr: u32,
    x87_control: u32,
    xmm6_to_xmm15: [u128; 10],
}

unsafe extern "C-unwind" {
    fn longjmp(target: *const JumpBuffer, value: c_int) -> !;
}

/// Destructors run only for a C++ exception, which a frame further up would catch, or for a `longjmp`.
///
/// # Safety
/// A frame of this stack holds `address`.
pub(crate) unsafe fn unwind_past(address: usize) -> ! {
    extern "C" fn park() -> ! {
        pool::park_forever()
    }
    let Some(frame) = Frame::above(address) else { park() };
    let target = JumpBuffer {
        frame: frame.establisher,
        // As if that frame had called it, with the floating-point modes that every thread starts with.
        rip: (park as *const ()).addr(),
        rsp: frame.stack_pointer - size_of::<usize>(),
        mxcsr: 0x1f80,
        x87_control: 0x27f,
        ..JumpBuffer::default()
    };
    // SAFETY: the frames run their destructors as for a panic, and `park` needs no other register.
    unsafe { longjmp(&target, 1) }
}
