//! All that differs between operating systems, and between their ways of unwinding.

#[cfg(unix)]
mod itanium;
#[cfg(all(windows, target_env = "gnu"))]
mod mingw;
#[cfg(target_env = "msvc")]
mod msvc;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use self::itanium as unwinder;
#[cfg(all(windows, target_env = "gnu"))]
use self::mingw as unwinder;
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{self, Sender};
    use std::time::Duration;
    use std::{panic, ptr, thread};

    struct Guard(&'static str, Sender<&'static str>);

    impl Drop for Guard {
        fn drop(&mut self) {
            let _ = self.1.send(self.0);
        }
    }

    /// Calls `callee` from a frame that has a destructor, with the address of a variable there.
    #[inline(never)]
    fn frame(name: &'static str, dropped: &Sender<&'static str>, callee: &dyn Fn(usize)) {
        let guard = Guard(name, dropped.clone());
        callee(ptr::from_ref(&guard).addr());
    }

    /// As for a second panic, this starts in a destructor that an unwind runs.
    #[test]
    fn frames_are_unwound_up_to_the_address_and_no_further() {
        struct Start(Sender<&'static str>);
        impl Drop for Start {
            fn drop(&mut self) {
                frame("outer", &self.0, &|_| {
                    frame("holder", &self.0, &|address| {
                        // SAFETY: none of these frames catches.
                        frame("inner", &self.0, &|_| unsafe { super::unwind_past(address) });
                    });
                });
            }
        }
        let (dropped, names) = mpsc::channel();
        thread::spawn(move || {
            let _start = Start(dropped);
            panic::resume_unwind(Box::new(()))
        });
        let next = || names.recv_timeout(Duration::from_secs(10));
        assert_eq!([next(), next()], [Ok("inner"), Ok("holder")]);
        assert!(names.recv_timeout(Duration::from_millis(100)).is_err());
    }
}
