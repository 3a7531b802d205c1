//! Host accessors and host tasks.

use std::sync::{Barrier, mpsc};
use std::{mem, panic, thread};

use sycl_tests::child;
use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use super::{POISON, count, gate, is_poisoned, mix, step};

#[track_caller]
fn deadlocks<T>(result: sycl::Result<T>) {
    error_of(result, ErrorKind::Deadlock, &["would never end"]);
}

#[test]
fn a_host_accessor_takes_its_turn_and_holds_back_only_its_range() {
    on_each_device(|queue| {
        let (values, output) = (Buffer::zeroed(8), Buffer::zeroed(8));
        queue.submit(|h| count(h, &values, 0))?;
        let low = values.slice(..4);
        let mut accessor = low.host_write()?;
        let held = queue.submit(|h| mix(h, &values, &output))?;
        assert_holds(&values.slice(4..), 4..8)?;
        accessor.reverse();
        assert!(!held.is_complete());
        drop(accessor);
        assert!(
            output.host_read()?.iter().copied().eq([3, 2, 1, 0, 4, 5, 6, 7].map(|it| step(0, it)))
        );
        Ok(())
    });
}

#[test]
fn the_host_device_and_host_accessors_use_a_vector_in_place() -> sycl::Result<()> {
    let elements = vec![1; 1000];
    let (start, values) = (elements.as_ptr(), Buffer::from_vec(elements));
    host_queue()?.submit(|h| count(h, &values, 5))?;
    let seen = values.host_read()?;
    assert_eq!((seen.as_ptr(), seen[999]), (start, 1004));
    Ok(())
}

#[test]
fn waiting_for_what_one_s_own_accessor_blocks_is_an_error() {
    on_each_device(|queue| {
        let [values, derived, later] = [(); 3].map(|()| Buffer::filled(4, 1));
        let accessor = values.host_read()?;
        assert_holds(&values, [1; 4])?;
        deadlocks(values.host_write());
        deadlocks(values.copy_from_slice(0, &[9]));
        assert_holds(&values, [1; 4])?;
        queue.submit(|h| count(h, &values, 10))?;
        queue.submit(|h| h.copy(&values, &derived))?;
        let last = host_queue()?.submit(|h| h.copy(&derived, &later))?;
        deadlocks(last.wait());
        deadlocks(later.to_vec());
        deadlocks(queue.wait());
        assert_eq!(*accessor, [1; 4]);
        drop(accessor);
        assert_holds(&later, 10..14)?;

        // One that is forgotten blocks for good, and that is all.
        mem::forget(later.host_write()?);
        deadlocks(queue.submit(|h| count(h, &later, 0))?.wait());
        Ok(())
    });
}

#[test]
fn of_two_threads_that_wait_for_each_other_one_gets_an_error() {
    let (buffers, barrier) = ([1, 2].map(|value| Buffer::filled(1, value)), Barrier::new(2));
    let cross = |own: usize| {
        let _accessor = buffers[own].host_write()?;
        barrier.wait();
        buffers[1 - own].get(0)
    };
    let mut results = thread::scope(|scope| {
        [0, 1].map(|own| scope.spawn(move || cross(own))).map(|thread| thread.join().unwrap())
    });
    results.sort_by_key(Result::is_err);
    let [winner, loser] = results;
    assert!(winner.is_ok());
    deadlocks(loser);
}

#[test]
fn a_host_task_runs_between_kernels_and_may_submit_more() {
    on_each_device(|queue| {
        let [input, middle, output, inner] = [(); 4].map(|()| Buffer::zeroed(4));
        queue.submit(|h| count(h, &input, 1))?;
        let (own_queue, own_buffer, inner) = (queue.clone(), middle.slice(..), inner.slice(..));
        queue.submit(|h| {
            let (input, mut middle) = (h.host_read(&input), h.host_write(&middle));
            h.host_task(move || {
                deadlocks(own_queue.wait());
                deadlocks(own_buffer.get(0));
                own_queue.submit(|h| count(h, &inner, 100))?;
                let inner = inner.to_vec()?;
                (0..4).for_each(|i| middle[i] = input[i] + inner[i]);
                Ok(())
            })
        })?;
        queue.submit(|h| mix(h, &middle, &output))?;
        assert_holds(&output, [101, 103, 105, 107].map(|it| step(0, it)))
    });
}

#[test]
fn a_failing_host_task_fails_only_what_depends_on_it() {
    on_each_device(|queue| {
        for panics in [false, true] {
            let [input, spoiled, derived, apart] = [(); 4].map(|()| Buffer::filled(4, 1));
            let task = queue.submit(|h| {
                let _views = (h.host_read(&input), h.host_write(&spoiled));
                h.host_task(move || match panics {
                    true => panic::resume_unwind(Box::new("the disk is full")),
                    false => Err("the disk is full".into()),
                })
            })?;
            let kernel = queue.submit(|h| mix(h, &spoiled, &derived))?;
            let (ran, runs) = mpsc::channel();
            let skipped = queue.submit(|h| {
                h.host_read(&derived);
                h.host_task(move || Ok(ran.send(())?))
            })?;
            queue.submit(|h| mix(h, &input, &apart))?.wait()?;
            for result in
                [task.wait(), kernel.wait(), skipped.wait(), queue.wait(), derived.get(0).map(drop)]
            {
                error_of(result, ErrorKind::HostTask, &["the disk is full"]);
            }
            assert!(runs.recv().is_err());
            assert_holds(&apart, [step(1, 1); 4])?;
        }
        Ok(())
    });
}

#[test]
fn more_tasks_than_threads_can_each_wait_for_another() -> sycl::Result<()> {
    let (queue, start) = (host_queue()?, Buffer::zeroed(1));
    let (gated, open) = gate(&queue, &start)?;
    for _ in 0..100 {
        let own = queue.clone();
        queue.submit(|h| {
            h.depends_on(&gated);
            h.host_task(move || Ok(own.submit(|h| h.host_task(|| Ok(())))?.wait()?))
        })?;
    }
    drop(open);
    queue.wait()
}

#[test]
fn a_task_that_does_not_run_gets_none_of_its_memory() -> sycl::Result<()> {
    struct OnDrop<F: FnMut()>(F);
    impl<F: FnMut()> Drop for OnDrop<F> {
        fn drop(&mut self) {
            (self.0)();
        }
    }
    let (queue, good, spoiled) = (host_queue()?, Buffer::filled(1, 1), Buffer::filled(1, 1));
    queue.submit(|h| mix(h, &Buffer::filled(1, POISON), &spoiled))?;
    let (wrote, writes) = mpsc::channel();
    let task = queue.submit(|h| {
        let (mut good, _) = (h.host_write(&good), h.host_read(&spoiled));
        let guard = OnDrop(move || _ = wrote.send(mem::replace(&mut good[0], 2)));
        h.host_task(move || {
            drop(guard);
            Ok(())
        })
    })?;
    is_poisoned(task.wait());
    assert!(writes.try_recv().is_err());

    // Nor does a payload whose `Drop` panics keep a task from ending.
    queue
        .submit(|h| {
            h.host_task(|| {
                panic::resume_unwind(Box::new(OnDrop(|| panic::resume_unwind(Box::new(())))))
            })
        })?
        .wait()
        .unwrap_err();
    Ok(())
}

#[test]
fn accessors_of_kernels_and_of_host_tasks_do_not_mix() -> sycl::Result<()> {
    let (queue, values) = (host_queue()?, Buffer::filled(4, 1));
    let with_kernel_accessor = queue.submit(|h| {
        h.write_only(&values);
        h.host_task(|| Ok(()))
    });
    error_of(with_kernel_accessor, ErrorKind::InvalidAccess, &["`host_read` and `host_write`"]);
    let without_task = queue.submit(|h| {
        let early = h.host_read(&values);
        assert!(panic::catch_unwind(|| early[0]).is_err());
        h.fill(&Buffer::zeroed(1), 0)
    });
    error_of(without_task, ErrorKind::InvalidAccess, &["only for a `host_task`"]);
    assert_holds(&values, [1; 4])
}

#[test]
fn held_commands_outlive_their_queue_buffers_and_events() {
    on_each_device(|queue| {
        let (own_queue, input, output) =
            (Queue::on(queue.device())?, Buffer::filled(4, 2), Buffer::zeroed(4));
        let (task, open) = gate(&own_queue, &input)?;
        mem::forget(own_queue.submit(|h| mix(h, &input, &output))?);
        drop((task, own_queue, input));
        drop(open);
        assert_holds(&output, [step(0, 2); 4])
    });
}

#[test]
#[ignore = "runs as a child of another test"]
fn leave_with_held_work() -> sycl::Result<()> {
    let (queues, input, values) =
        ([Queue::new()?, host_queue()?], Buffer::zeroed(50_000), Buffer::zeroed(50_000));
    for queue in queues.iter().cycle().take(200) {
        queue.submit(|h| mix(h, &input, &values))?;
    }
    let blocked = Buffer::zeroed(1);
    mem::forget(gate(&queues[0], &blocked)?);
    queues[0].submit(|h| count(h, &blocked, 0)).map(drop)
}

#[test]
fn leaving_main_with_held_commands_and_a_running_task() {
    on_each_device(|queue| {
        let output =
            child::run("runtime::host::leave_with_held_work", Some(&queue.device().selector()));
        assert_eq!(output.stderr, "");
        Ok(())
    });
}
