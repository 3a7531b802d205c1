//! Drains the work before any driver's exit handler runs.
//!
//! Handlers run in the reverse order of their registration, and a driver adds one whenever it first uses a
//! C++ static, so no handler of ours is sure to run first. But `exit` destroys the calling thread's
//! thread-locals before it runs any handler, so that is where the main thread drains the work. Any other
//! thread may be ending without the process, and can only register our handler again, which puts it first.

use super::system::is_main_thread;
use crate::exit::drain_all;

/// Acts when its thread's thread-locals are destroyed.
struct ThreadExitHook;

thread_local!(static THREAD_END: ThreadExitHook = const { ThreadExitHook });

impl Drop for ThreadExitHook {
    fn drop(&mut self) {
        if is_main_thread() { drain_all() } else { reregister_handler() }
    }
}

/// The main thread may never call this library. Being its first thread-local, ours is also the last to
/// be destroyed, so the user's may still wait for a device.
#[used]
// SAFETY: the section holds C functions that are called at load, and this one needs nothing set up.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn watch_main_thread() {
        if is_main_thread() {
            watch_this_thread();
        }
    }
    watch_main_thread
};

fn watch_this_thread() {
    // It fails only on a thread that is ending already.
    let _ = THREAD_END.try_with(|_| ());
}

pub(crate) fn watch_exit() {
    reregister_handler();
    watch_this_thread();
}

/// Puts the handler ahead of those that a driver or a layer has registered since, as they do on their
/// first submission. That serves an exit from a thread that has never opened a device or a stream.
/// Each call takes a little memory for good.
pub fn reregister_handler() {
    // SAFETY: the handler may run at any time and more than once, and the C library runs it before it
    // would unload this code.
    unsafe { libc::atexit(drain_all) };
}

/// Has a forked child end without the exit handlers that it inherits. Those of a driver would wait for
/// threads that only the parent has. Call this once a driver is loaded.
pub fn skip_handlers_in_children() {
    // Only glibc tells a handler the exit status.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_int, c_void};
        use std::sync::Once;
        use std::{process, ptr};

        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        extern "C" fn end_if_child(status: c_int, parent: *mut c_void) {
            if parent.addr() != process::id() as usize {
                // SAFETY: null stands for every stream, and `_exit` has no precondition.
                unsafe {
                    libc::fflush(ptr::null_mut());
                    libc::_exit(status)
                }
            }
        }
        /// Puts our handler ahead of all that there are. The child itself may find their list locked.
        extern "C" fn before_fork() {
            // SAFETY: the handler may run at any time, and its code stays loaded.
            unsafe { on_exit(end_if_child, ptr::without_provenance_mut(process::id() as usize)) };
        }
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            super::pin_library();
            // SAFETY: the handler runs in the parent, which may still call anything.
            unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
        });
    }
}
