//! Ending the process while the runtime still has work or memory.

use std::cell::OnceCell;
use std::process;
use std::sync::OnceLock;

use sycl_tests::prelude::*;
use sycl_tests::{child, library};

#[cfg(unix)]
mod fork;

type Busy = (Queue, Buffer<u32>);

fn start_work() -> Busy {
    let (queue, values) = (Queue::new().unwrap(), Buffer::filled(1 << 18, 7));
    for _ in 0..50 {
        library::divide(&queue, &values, 1).unwrap();
    }
    (queue, values)
}

fn exits_cleanly(test: &str) {
    on_each_device(|queue| {
        assert_eq!(child::run(test, Some(&queue.device().selector())).stderr, "");
        Ok(())
    });
}

#[test]
#[ignore = "runs as a child of another test"]
fn drop_everything() {
    drop(start_work());
}

#[test]
fn leaving_main_with_work_pending() {
    exits_cleanly("exit::drop_everything");
}

#[test]
#[ignore = "runs as a child of another test"]
fn keep_in_a_static() {
    static KEPT: OnceLock<Busy> = OnceLock::new();
    KEPT.get_or_init(start_work);
}

#[test]
fn a_buffer_in_a_static() {
    exits_cleanly("exit::keep_in_a_static");
}

#[test]
#[ignore = "runs as a child of another test"]
fn keep_in_a_thread_local_and_exit() {
    thread_local!(static KEPT: OnceCell<Busy> = const { OnceCell::new() });
    let keep = || KEPT.with(|kept| _ = kept.get_or_init(start_work));
    std::thread::spawn(keep).join().unwrap();
    keep();
    process::exit(0);
}

#[test]
fn a_buffer_in_a_thread_local() {
    exits_cleanly("exit::keep_in_a_thread_local_and_exit");
}
