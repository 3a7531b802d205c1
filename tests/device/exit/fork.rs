//! Forking the process while the runtime has work.

use std::ffi::{c_int, c_uint};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::{panic, process};

use sycl_tests::library;
use sycl_tests::prelude::*;

use super::{exits_cleanly, start_work};

/// Forks, and has the child run `work` and exit. The parent drops `work`.
fn in_a_fork(work: impl FnOnce()) {
    const PASSED: c_int = 42;
    unsafe extern "C" {
        fn fork() -> c_int;
        safe fn alarm(seconds: c_uint) -> c_uint;
        safe fn waitpid(child: c_int, status: &mut c_int, options: c_int) -> c_int;
    }
    // SAFETY: the child exits at the end of `work`, and the C library keeps its allocator usable there.
    let child = unsafe { fork() };
    if child == 0 {
        // One that hangs must not outlive the test.
        alarm(120);
        let has_passed = panic::catch_unwind(panic::AssertUnwindSafe(work)).is_ok();
        process::exit(if has_passed { PASSED } else { 1 });
    }
    let mut status = 0;
    assert_eq!((waitpid(child, &mut status, 0), status), (child, PASSED << 8));
}

#[test]
#[ignore = "runs as a child of another test"]
fn fork_before_and_during_work() -> sycl::Result<()> {
    in_a_fork(|| assert_eq!(start_work().1.get(0).unwrap(), 7));

    let (queue, values) = start_work();
    let recording = queue.record(|queue| library::divide(queue, &values, 1).map(drop))?;
    let event = library::divide(&queue.profiling(), &values, 1)?;
    let shared = Usm::<u32>::shared(queue.device(), 4)?;
    let (lent, other) = (Buffer::from_slice(&[6]), Buffer::filled(1 << 18, 8));
    let guard = lent.host_write()?;
    let held = library::divide(&queue, &lent, 3)?;
    for _ in 0..50 {
        library::divide(&queue, &other, 1)?;
    }
    in_a_fork(|| {
        let Poll::Ready(polled) = pin!(held.clone()).poll(&mut Context::from_waker(Waker::noop()))
        else {
            panic!("nothing would wake the future")
        };
        for result in [
            library::divide(&queue, &values, 1).map(drop),
            queue.collect(|h| h.parallel_map(1, |i| i)).map(drop),
            queue.submit(|h| h.replay(&recording)).map(drop),
            queue.record(|_| Ok(())).map(drop),
            queue.wait(),
            queue.device().release_memory(),
            event.elapsed().map(drop),
            held.wait(),
            polled,
            values.to_vec().map(drop),
            values.copy_from_slice(0, &[1]),
            shared.host_read().map(drop),
            Usm::<u32>::device(queue.device(), 1).map(drop),
            Queue::on(queue.device()).map(drop),
            Queue::new().map(drop),
        ] {
            error_of(result, ErrorKind::Forked, &["was forked", "fork before the first use"]);
        }
        assert!(held.is_complete());
        drop((guard, recording, event, shared, other));
    });
    assert_holds(&lent, [2])?;
    assert_holds(&values.slice(..2), [7, 7])
}

#[test]
fn a_forked_child_gets_errors_and_leaves_its_parent_alone() {
    exits_cleanly("exit::fork::fork_before_and_during_work");
}
