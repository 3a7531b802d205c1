//! Work is drained before exit handlers run, even those that were registered after ours.

use std::process::{self, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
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
    let work = Arc::new(Work);
    exit::drain_at_exit(&work);
    mem::forget(work);
}

extern "C" fn destroy() {
    eprint!("drained: {}", DRAINED.load(SeqCst));
}

/// What a driver does when it first uses a C++ static.
#[cfg(unix)]
fn make_a_static() {
    // SAFETY: the handler may run at any time.
    unsafe { libc::atexit(destroy) };
}

/// On Windows a driver destroys them when its DLL is detached, which is when these callbacks run too.
#[cfg(windows)]
fn make_a_static() {
    const DLL_PROCESS_DETACH: u32 = 0;
    static EXISTS: AtomicBool = AtomicBool::new(false);
    extern "system" fn notify(_module: usize, reason: u32, _reserved: usize) {
        if reason == DLL_PROCESS_DETACH && EXISTS.load(SeqCst) {
            destroy();
        }
    }
    #[used]
    // SAFETY: the section holds functions of this type.
    #[unsafe(link_section = ".CRT$XLAA")]
    static CALLBACK: extern "system" fn(usize, u32, usize) = notify;
    EXISTS.store(true, SeqCst);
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
    assert_eq!(last_words("exit_from_a_thread"), format!("drained: {}", cfg!(unix)));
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
