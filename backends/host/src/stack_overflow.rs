//! A `SIGSEGV` handler that reports the overflow of a fiber's stack. Rust reports only that of a
//! thread's.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io::{Cursor, Write};
use std::ops::Range;
use std::sync::{Once, OnceLock};
use std::{mem, process, ptr};

/// Room for a signal's frame, with the largest registers, and for a handler.
const SIGNAL_STACK_BYTES: usize = 64 << 10;

thread_local! {
    /// The start and the end of the stack of the fiber that ran last. It starts with a guard page.
    static STACK: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

/// What handled `SIGSEGV` before.
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

/// Notes that this thread continues in the fiber with this stack, or with `[0, 0]` that it has none left.
#[inline]
pub(crate) fn enter_stack(stack: [usize; 2]) {
    STACK.set(stack);
}

/// The stack of the fiber that ran last, if this thread has fibers.
pub(crate) fn fiber_stack() -> Range<usize> {
    let [start, end] = STACK.get();
    start..end
}

/// Call this before the thread runs fibers.
pub(crate) fn watch_thread() {
    thread_local! {
        static IS_WATCHED: () = install();
    }
    IS_WATCHED.with(|()| ());
}

fn install() {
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
            libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
            PREVIOUS.get_or_init(|| action);
            action.sa_sigaction = on_fault as Handler as usize;
            action.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
        });
    }
}

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// # Safety
/// The arguments are those of a signal.
unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let stack = fiber_stack();
    // SAFETY: the caller's promise.
    if stack.contains(&unsafe { (*info).si_addr() }.addr()) {
        report(stack.len());
    }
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

/// Neither allocates nor locks. The item's frames cannot be unwound, so the process ends.
fn report(bytes: usize) -> ! {
    let mut text = Cursor::new([0; 256]);
    let _ = writeln!(
        text,
        "\nsycl: a work-item on the host has overflowed its stack of {} MiB. Recurse less deeply, \
         or keep large arrays in a buffer; with `cargo sycl`, the stack is sized for the variables.",
        bytes >> 20
    );
    // SAFETY: so many bytes have been written.
    unsafe {
        libc::write(libc::STDERR_FILENO, text.get_ref().as_ptr().cast(), text.position() as usize)
    };
    process::abort()
}
