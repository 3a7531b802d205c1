//! Drains the streams that are still alive when the process exits.
//!
//! A driver's exit handlers tear it down while its threads, and ours, may still be using it. They run
//! in the reverse order of their registration, and a driver adds one whenever it first uses a C++
//! static, so no handler of ours is sure to run first. But `exit` destroys the calling thread's
//! thread-locals before it runs any handler, so that is where the main thread drains the work. Any
//! other thread may be ending without the process, and can only register our handler again, which puts
//! it first.
//!
//! The exiting thread has lost a driver's thread-locals by then, so it leaves all calls to a new thread.

use std::mem::MaybeUninit;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;
use std::{process, thread};

/// Work that must not be running when its driver is torn down.
pub trait Drain: Send + Sync + 'static {
    /// Stops submitting more of it. All work is halted before any is drained. Returns false if a thread
    /// is stuck in a driver.
    fn halt(&self) -> bool {
        true
    }
    /// Waits until the driver has finished it.
    fn drain(&self);
}

/// How long the other work is given to drain, if some could not be halted.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

static WORK: Mutex<Vec<Weak<dyn Drain>>> = Mutex::new(Vec::new());

/// The process that registered the handler. A forked child has the handler, but not the threads.
static OWNER: OnceLock<u32> = OnceLock::new();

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
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the section holds C functions that are called at load, and this one needs nothing set up.
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn watch_main_thread() {
        if is_main_thread() {
            watch_this_thread();
        }
    }
    watch_main_thread
};

fn is_main_thread() -> bool {
    cfg_select! {
        // SAFETY: neither call has a precondition.
        target_os = "linux" => unsafe { libc::gettid() == libc::getpid() },
        _ => false,
    }
}

fn watch_this_thread() {
    // It fails only on a thread that is ending already.
    let _ = THREAD_END.try_with(|_| ());
}

/// Keeps `dlclose` from unloading the library that holds this code, if one does. Our threads would go on
/// running in it, and the handler would run under the dynamic linker's lock, which its thread needs.
fn pin_library() {
    let mut object = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills in `object` if it succeeds, and with `RTLD_NOLOAD` no new code is run.
    unsafe {
        if libc::dladdr(pin_library as *const _, object.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            // It finds no executable, which stays anyway.
            libc::dlopen(object.assume_init().dli_fname, flags);
        }
    }
}

/// Drains `work` when the process exits, if it is still alive then.
pub fn drain_at_exit(work: &Arc<impl Drain>) {
    OWNER.get_or_init(|| {
        pin_library();
        process::id()
    });
    reregister_handler();
    watch_this_thread();
    let mut all = WORK.lock().unwrap_or_else(PoisonError::into_inner);
    all.retain(|work| work.strong_count() != 0);
    all.push(Arc::downgrade(work) as _);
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
        use std::ptr;
        use std::sync::Once;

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
            pin_library();
            // SAFETY: the handler runs in the parent, which may still call anything.
            unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
        });
    }
}

extern "C" fn drain_all() {
    if OWNER.get() != Some(&process::id()) {
        return;
    }
    let all = std::mem::take(&mut *WORK.lock().unwrap_or_else(PoisonError::into_inner));
    if all.is_empty() {
        return;
    }
    let (progress, receiver) = mpsc::channel();
    let drain = move || {
        let stuck = all.iter().filter_map(Weak::upgrade).filter(|work| !work.halt()).count();
        let _ = progress.send(stuck);
        // Halted work may have opened more streams at the last moment.
        let late = std::mem::take(&mut *WORK.lock().unwrap_or_else(PoisonError::into_inner));
        all.iter().chain(&late).filter_map(Weak::upgrade).for_each(|work| work.drain());
    };
    let Ok(thread) = thread::Builder::new().spawn(drain) else { return };
    // A thread that is stuck holds its stream's lock, so that stream may never drain.
    if receiver.recv() == Ok(0)
        || receiver.recv_timeout(DRAIN_TIMEOUT) != Err(RecvTimeoutError::Timeout)
    {
        let _ = thread.join();
    }
}
