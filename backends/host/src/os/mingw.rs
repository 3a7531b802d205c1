//! MinGW's unwinding, which runs the landing pads of the Itanium C++ ABI from Windows' own unwinder.

use std::arch::naked_asm;

use super::system::Frame;
use crate::pool;

pub(crate) const CALLS_HOOK_BEFORE_ABORT: bool = true;

pub(crate) fn before_abort(_: fn()) {}

/// `_Unwind_Exception`, as the search for a handler leaves it in GCC's unwinder and in LLVM's.
#[derive(Default)]
#[repr(C, align(16))]
struct Exception {
    class_cleanup_and_stop: [usize; 3],
    target_frame: usize,
    target_code: usize,
    rest: [usize; 3],
}

unsafe extern "C-unwind" {
    fn _Unwind_Resume(exception: *mut Exception) -> !;
}

/// `_Unwind_ForcedUnwind` loses its way here after the first landing pad, so this names a handler itself, and
/// starts at the second phase.
///
/// # Safety
/// A frame of this stack holds `address`, and none up to there catches.
pub(crate) unsafe fn unwind_past(address: usize) -> ! {
    extern "C" fn park() -> ! {
        pool::park_forever()
    }
    /// Runs in the frame where the unwinding stops, whose stack is ready for a call.
    #[unsafe(naked)]
    extern "C" fn handler() -> ! {
        naked_asm!("call {}", "ud2", sym park)
    }
    let Some(frame) = Frame::above(address) else { park() };
    let (target_frame, target_code) = (frame.establisher, (handler as *const ()).addr());
    let exception = Box::new(Exception { target_frame, target_code, ..Exception::default() });
    // SAFETY: the frames run their destructors as for a panic, and the caller's promise.
    unsafe { _Unwind_Resume(Box::leak(exception)) }
}
