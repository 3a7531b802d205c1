//! Linux and macOS, where an overflow of a stack raises a signal.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::{Once, OnceLock};
use std::{mem, process, ptr};

use crate::stack_overflow;

/// What a touch of a guard page raises.
const SIGNAL: c_int = if cfg!(target_vendor = "apple") { libc::SIGBUS } else { libc::SIGSEGV };

/// Room for a signal's frame, with the largest registers, and for a handler.
const SIGNAL_STACK_BYTES: usize = 64 << 10;

/// What handled [`SIGNAL`] before.
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

macro_rules! forward_stack_methods {
    ($field:ident) => {};
}
pub(crate) use forward_stack_methods;

/// # Safety
/// Nothing uses the stack after this.
pub(crate) unsafe fn unmap(stack: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(ptr::without_provenance_mut(stack.start), stack.len()) };
}

pub(crate) fn write_to_stderr(text: &[u8]) {
    // SAFETY: the slice has so many bytes.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

pub(crate) fn watch_stack_faults() {
    static HANDLER: Once = Once::new();
    // SAFETY: zeros are valid in both structures, the signal stack is never freed, and the handler has the
    // signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        // Rust gives a thread such a stack only if `main` is in Rust.
        if libc::sigaltstack(ptr::null(), &mut stack) == 0 && stack.ss_flags == libc::SS_DISABLE {
            let ss_sp = vec![0u8; SIGNAL_STACK_BYTES].leak().as_mut_ptr().cast();
            let stack = libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK_BYTES };
            libc::sigaltstack(&stack, ptr::null_mut());
        }
        HANDLER.call_once(|| {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(SIGNAL, ptr::null(), &mut action);
            PREVIOUS.get_or_init(|| action);
            action.sa_sigaction = on_signal as Handler as usize;
            action.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(SIGNAL, &action, ptr::null_mut());
        });
    }
}

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// # Safety
/// The arguments are those of a signal.
unsafe extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the caller's promise.
    stack_overflow::on_fault(unsafe { (*info).si_addr() }.addr());
    let Some(previous) = PREVIOUS.get() else { process::abort() };
    // SAFETY: the flags of an action say which signature its handler has.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
