//! Barriers and collectives that only some items reach.

use sycl::prelude::*;
use sycl_abi::failure::{DIVERGENT_BARRIER, DIVERGENT_COLLECTIVE};

use crate::{assert_reports, checked};

fn launch(queue: &Queue, kernel: fn(NdItem<'_>)) -> sycl::Result<Event> {
    queue.submit(|h| h.parallel_for(NdRange::new(192, 96), kernel))
}

#[test]
fn items_return_before_a_barrier() {
    checked(|queue| {
        let late = launch(queue, |it| {
            if it.global_id() < 150 {
                it.barrier(); // barrier
            }
        });
        let waits = "work-item 32 of work-group 1 waits at barrier";
        assert_reports(
            late,
            &[DIVERGENT_BARRIER, waits, "work-item 54 of work-group 1 has returned"],
        );

        let first = launch(queue, |it| {
            if it.local_id() > 0 {
                it.barrier(); // barrier
            }
        });
        let waits = "work-item 1 of work-group 0 waits at barrier";
        assert_reports(
            first,
            &[DIVERGENT_BARRIER, "work-item 0 of work-group 0 has returned", waits],
        );
        Ok(())
    });
}

#[test]
fn sub_groups_wait_at_different_barriers() {
    checked(|queue| {
        let apart = launch(queue, |it| match it.local_id() {
            0..64 => it.barrier(), // low
            _ => it.barrier(),     // high
        });
        let low = "work-item 0 of work-group 0 waits at low";
        let high = "work-item 95 of work-group 0 waits at high";
        assert_reports(apart, &[DIVERGENT_BARRIER, low, high]);
        Ok(())
    });
}

#[test]
fn one_lane_skips_a_collective() {
    checked(|queue| {
        let skipped = launch(queue, |it| {
            if it.local_id() != 40 {
                _ = it.sub_group().reduce(1, |a, b| a + b); // reduce
            }
            it.barrier(); // barrier
        });
        let others = "work-item 32 of work-group 0 waits at reduce";
        let one = "work-item 40 of work-group 0 waits at barrier";
        assert_reports(skipped, &[DIVERGENT_COLLECTIVE, others, one]);
        Ok(())
    });
}
