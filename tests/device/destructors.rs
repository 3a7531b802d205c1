//! Destructors that would panic too, if they ran after a work-item's panic.

use std::{mem, panic, thread};

use sycl_tests::prelude::*;
use sycl_tests::{child, skip};

/// Marks its element as done.
struct Mark<'h>(Write<'h, u32>, usize);

impl Drop for Mark<'_> {
    fn drop(&mut self) {
        self.0.set(self.1, 1);
    }
}

/// Insists that it is zero in the end.
struct Balance(u32);

impl Drop for Balance {
    fn drop(&mut self) {
        assert!(self.0 == 0, "left unbalanced");
    }
}

/// Takes a lock in the end.
struct Locker<'h>(Write<'h, u32>);

impl Drop for Locker<'_> {
    fn drop(&mut self) {
        while self.0.atomic(0).swap(1, Ordering::Acquire) != 0 {}
    }
}

#[test]
#[ignore = "runs as a child of another test"]
fn fail_twice() -> sycl::Result<()> {
    let (queue, divisors) = (Queue::new()?, Buffer::filled(256, 1u32));
    let mark = |marks: &Buffer<u32>| {
        queue.submit(|h| {
            let marks = h.write(marks);
            h.parallel_for(64, move |i| {
                let _mark = Mark(marks, i);
                marks.set(i, 2); // fails: first
            })
        })
    };
    // Only one item fails, but on the host those that wait at the barrier are unwound.
    let divide = || {
        queue.submit(|h| {
            let divisors = h.read(&divisors);
            h.parallel_for(NdRange::new(256, 64), move |it| {
                let mut balance = Balance(1);
                it.barrier();
                let quotient = 1 / divisors[it.global_id()]; // fails: among others
                if quotient == 1 {
                    it.barrier(); // fails: missed
                }
                balance.0 -= 1;
            })
        })
    };
    for _ in 0..3 {
        panic_of(mark(&Buffer::zeroed(2)), &[marked!("first"), "out of bounds"]);
        divisors.copy_from_slice(100, &[0])?;
        panic_of(divide(), &[marked!("among others"), "divide by zero"]);
        divisors.copy_from_slice(100, &[2])?;
        panic_of(divide(), &[marked!("missed"), "reached this barrier"]);
        divisors.copy_from_slice(100, &[1])?;
        divide()?.wait()?;
    }
    let lock = Buffer::filled(1, 1);
    let spin = queue.submit(|h| {
        let lock = h.write(&lock);
        h.parallel_for(1, move |i| {
            let _locker = Locker(lock);
            lock.set(i + 1, 0); // fails: before the lock
        })
    });
    panic_of(spin, &[marked!("before the lock"), "out of bounds"]);
    panic::set_hook(panic::take_hook());
    let marks = Buffer::zeroed(64);
    mark(&marks)?;
    assert_holds(&marks, [1; 64])
}

#[test]
fn the_first_panic_fails_the_launch() {
    if sycl_tests::images::own_kernels().is_empty() {
        return skip::announce("a second panic on the host: without images it aborts");
    }
    on_each_device(|queue| {
        let said = child::run("destructors::fail_twice", Some(&queue.device().selector()));
        assert_eq!(said.stderr, "");
        Ok(())
    });
}

#[test]
fn a_thread_in_a_destructor_that_only_unwinding_runs_is_seen() {
    /// Has a thread borrow from it in the end.
    struct Lender(u32);
    impl Drop for Lender {
        fn drop(&mut self) {
            thread::scope(|scope| _ = scope.spawn(|| self.0));
        }
    }
    on_each_device(|queue| {
        let values = Buffer::<u32>::zeroed(1);
        let launch = queue.submit(|h| {
            let values = h.read(&values);
            h.parallel_for(2, move |i| mem::forget((Lender(1), values[i])))
        });
        panic_of(launch, &["out of bounds"]);
        Ok(())
    });
    for kernel in sycl_tests::images::own_kernels() {
        if kernel.name.contains("::destructors::") {
            assert_eq!(
                kernel.is_thread_free,
                kernel.name.contains("fail_twice"),
                "{}",
                kernel.name
            );
        }
    }
}
