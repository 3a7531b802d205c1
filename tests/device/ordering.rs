//! The order of commands, across queues, devices and threads; events.

use std::thread;
use std::time::Duration;

use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

const LEN: usize = 3000;

/// One step of a hash, so that steps commute with nothing.
fn step(value: u32, key: u32) -> u32 {
    value.rotate_left(5).wrapping_mul(31).wrapping_add(key)
}

fn submit_step(queue: &Queue, values: &Buffer<u32>, key: u32) -> sycl::Result<Event> {
    queue.submit(|h| {
        let values = h.write(values);
        h.parallel_for(values.len(), move |i| values.update(i, |value| *value = step(*value, key)))
    })
}

fn after(keys: impl Iterator<Item = u32> + Clone) -> impl Iterator<Item = u32> {
    (0..LEN as u32).map(move |first| keys.clone().fold(first, step))
}

fn ascending() -> Buffer<u32> {
    Buffer::from_vec((0..LEN as u32).collect())
}

#[test]
fn writes_keep_their_order_across_queues_and_devices() {
    on_each_device(|queue| {
        let queues = [queue.clone(), Queue::on(queue.device())?, queue.clone(), host_queue()?];
        let values = ascending();
        for key in 0..60 {
            submit_step(&queues[key as usize * key as usize / 7 % 4], &values, key)?;
        }
        assert_holds(&values, after(0..60))
    });
}

#[test]
fn a_write_waits_for_earlier_reads() {
    on_each_device(|queue| {
        let (readers, values) = ([Queue::on(queue.device())?, host_queue()?], ascending());
        let snapshots: Vec<_> = (0..20).map(|_| Buffer::zeroed(LEN)).collect();
        for (key, snapshot) in (0..).zip(&snapshots) {
            readers[key as usize % 2].submit(|h| h.copy(&values, snapshot))?;
            submit_step(queue, &values, key)?;
        }
        values.copy_from_slice(0, &[0; LEN])?;
        for (steps, snapshot) in (0..).zip(&snapshots) {
            assert_holds(snapshot, after(0..steps))?;
        }
        assert_holds(&values, [0; LEN])
    });
}

#[test]
fn threads_share_queues_and_buffers() {
    on_each_device(|queue| {
        let shared = ascending();
        let work = |own_queue: bool| {
            let queue = if own_queue { Queue::on(queue.device())? } else { queue.clone() };
            let own = ascending();
            for key in 0..25 {
                submit_step(&queue, &shared, 1)?;
                submit_step(&queue, &own, key)?;
            }
            assert_holds(&own, after(0..25))
        };
        thread::scope(|scope| {
            let threads = [false, false, true, true].map(|own| scope.spawn(move || work(own)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        assert_holds(&shared, after([1; 100].into_iter()))
    });
}

#[test]
fn nothing_is_enqueued_until_the_closure_returns() {
    on_each_device(|queue| {
        let (values, copy) = (ascending(), Buffer::zeroed(LEN));
        queue.submit(|h| {
            let command = h.copy(&values, &copy);
            submit_step(queue, &values, 0).unwrap();
            command
        })?;
        assert_holds(&copy, after(0..1))
    });
}

#[test]
fn events_can_be_waited_for_in_any_order_and_again() {
    on_each_device(|queue| {
        queue.wait()?;
        let values = ascending();
        let events = (0..5).map(|key| submit_step(queue, &values, key));
        let events: Vec<_> = events.collect::<sycl::Result<_>>()?;
        [3, 0, 4, 4, 1].into_iter().try_for_each(|index| events[index].wait())?;
        queue.wait()?;
        assert_holds(&values, after(0..5))
    });
}

#[test]
fn only_a_profiling_queue_times_its_commands() {
    on_each_device(|queue| {
        let values = Buffer::filled(1 << 18, 1);
        let profiling = queue.profiling();
        assert!(submit_step(&profiling, &values, 0)?.elapsed()? > Duration::ZERO);
        error_of(submit_step(queue, &values, 0)?.elapsed(), ErrorKind::Unsupported, &["profiling"]);
        Ok(())
    });
}
