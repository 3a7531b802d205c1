//! Work is drained before exit handlers run, even those that were registered after ours.

use std::ffi::c_int;
use std::process::{self, Command};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Once};
use std::{env, mem, thread};

use sycl_hal::exit::{self, Drain};
use sycl_time_limit::TimeLimit;

static DRAINED: AtomicBool = AtomicBool::new(false);

struct Work;

impl Drain for Work {
    fn drain(&self) {
        DRAINED.store(true, SeqCst);
    }
}

fn start_work() {
    // There a DLL's handlers run after all of the program's, as if they had been registered first.
    if cfg!(windows) {
        make_a_static();
    }
    let work = Arc::new(Work);
    exit::drain_at_exit(&work);
    mem::forget(work);
}

/// What a driver does when it first uses a C++ static.
fn make_a_static() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn destroy() {
        eprint!("drained: {}", DRAINED.load(SeqCst));
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = atexit(destroy));
}

/// What the child says as its static is destroyed.
fn last_words(child: &str) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.args(["--exact", child, "--ignored", "--nocapture"]).output_in_time();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
#[ignore = "runs as a child of another test"]
fn leave_main() {
    thread::spawn(start_work).join().unwrap();
    assert!(!DRAINED.load(SeqCst), "the end of a thread is not that of the process");
    make_a_static();
}

#[test]
fn when_main_returns_and_never_used_a_device() {
    assert_eq!(last_words("leave_main"), "drained: true");
}

#[test]
#[ignore = "runs as a child of another test"]
fn exit_from_a_thread() {
    let _ = thread::spawn(|| {
        start_work();
        make_a_static();
        process::exit(0)
    })
    .join();
}

#[test]
fn when_the_thread_that_opened_a_device_exits() {
    // Windows ends every other thread instead, and a wait for one would never return.
    // Whether it runs the handlers at all depends on the C library.
    let expected: &[_] = if cfg!(windows) { &["", "drained: false"] } else { &["drained: true"] };
    let words = last_words("exit_from_a_thread");
    assert!(expected.contains(&words.as_str()), "{words}");
}

#[test]
#[ignore = "runs as a child of another test"]
fn leave_a_thread_in_a_driver() {
    struct Stuck;

    impl Drain for Stuck {
        fn halt(&self) -> bool {
            false
        }

        fn drain(&self) {
            loop {
                thread::park();
            }
        }
    }

    start_work();
    let stuck = Arc::new(Stuck);
    exit::drain_at_exit(&stuck);
    mem::forget(stuck);
    make_a_static();
}

#[test]
fn even_when_other_work_never_does() {
    assert_eq!(last_words("leave_a_thread_in_a_driver"), "drained: true");
}
