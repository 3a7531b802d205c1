//! All that differs between operating systems, and between their ways of unwinding.

#[cfg(not(target_env = "msvc"))]
mod itanium;
#[cfg(target_env = "msvc")]
mod msvc;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(not(target_env = "msvc"))]
use self::itanium as unwinder;
#[cfg(target_env = "msvc")]
use self::msvc as unwinder;
#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;

/// The methods that corosensei's `Stack` has on this system alone, passed on to the given field.
pub(crate) use self::system::forward_stack_methods;
/// Frees the whole mapping of a stack.
pub(crate) use self::system::unmap;
/// Has [`on_fault`](crate::stack_overflow::on_fault) called when this thread may have overflowed a stack.
pub(crate) use self::system::watch_stack_faults;
/// Neither allocates nor locks.
pub(crate) use self::system::write_to_stderr;
/// Whether a panic that leaves a destructor during an unwind calls the panic hook again, to say so.
pub(crate) use self::unwinder::CALLS_HOOK_BEFORE_ABORT;
/// Has a function called if this thread aborts without that second call.
pub(crate) use self::unwinder::before_abort;
/// Runs the destructors of all frames up to the one that holds an address, and parks the thread for ever.
pub(crate) use self::unwinder::unwind_past;
