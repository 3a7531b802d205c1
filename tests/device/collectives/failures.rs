//! Items that miss a collective, ask for an absent one, or panic. None may hang the rest.

use sycl::{BackendKind, DeviceType};
use sycl_abi::failure::DIVERGENT_COLLECTIVE;
use sycl_tests::child;
use sycl_tests::prelude::*;

use super::{launch_rows, width, with_sub_groups};

/// Odd, so that the last sub-group is partial on any device.
const ITEMS: usize = 71;

#[track_caller]
fn fails<T>(result: sycl::Result<T>, parts: &[&str]) {
    error_of(result, ErrorKind::KernelPanic, parts);
}

/// Reached with two types from one location.
fn sum<T: Element + std::ops::Add<Output = T>>(it: &NdItem<'_>, value: T) -> T {
    it.group().reduce(value, |a, b| a + b) // fails: two types
}

#[test]
fn a_collective_that_some_items_miss() {
    with_sub_groups(|queue| {
        let run = |case: u32| {
            launch_rows(queue, ITEMS, move |it| {
                let (sub_group, id) = (it.sub_group(), it.local_id() as u32);
                let first = sub_group.group_id() == 0;
                match case {
                    0 if id != 1 => sub_group.reduce(id, u32::max), // fails: one returns
                    1 if id == 1 => sub_group.shuffle(id, 0),       // fails: one calls
                    2 if first => it.group().any(id > 5).into(),    // fails: one sub-group
                    3 if id == 1 => sub_group.shuffle(id, 0),
                    3 => sub_group.shuffle(id as f32, 0) as u32,
                    4 if first => sum(it, id),
                    4 => sum(it, id as f32) as u32,
                    5 => {
                        let voted = id == 1 && sub_group.any(true);
                        it.barrier();
                        voted.into()
                    }
                    _ => id,
                }
            })
        };
        for (case, mark) in
            [(0, "one returns"), (1, "one calls"), (2, "one sub-group"), (4, "two types")]
        {
            fails(run(case), &[DIVERGENT_COLLECTIVE, marked!(mark)]);
        }
        fails(run(3), &[DIVERGENT_COLLECTIVE]);
        fails(run(5), &["not every work-item"]);
        assert_same(&run(6)?, (0..2 * ITEMS).map(|id| (id % ITEMS) as u32));
        Ok(())
    });
}

#[test]
fn a_panic_is_reported_rather_than_the_item_that_it_leaves_missing() {
    with_sub_groups(|queue| {
        let run = |[early, in_op, lane, mask, from, other]: [usize; 6]| {
            launch_rows(queue, ITEMS, move |it| {
                let (group, sub_group, id) = (it.group(), it.sub_group(), it.local_id());
                assert!(id + 1 != early, "item {id} gives up"); // fails: early
                let count = group.inclusive_scan(1, |a, b| {
                    assert!(a + b != in_op, "{} is unlucky", a + b); // fails: in op
                    a + b
                });
                let count = sub_group.shuffle_xor(count, mask); // fails: mask
                let first = sub_group.shuffle(id, lane); // fails: lane
                let from = if id == 1 { from + other } else { from };
                [count, first % sub_group.max_size(), group.broadcast(id, from)] // fails: from
            })
        };
        fails(run([3, 0, 0, 0, 0, 0]), &["item 2 gives up", marked!("early")]);
        fails(run([ITEMS, 0, 0, 0, 0, 0]), &["item 70 gives up", marked!("early")]);
        fails(run([0, 3, 0, 0, 0, 0]), &["3 is unlucky", marked!("in op")]);
        fails(run([0, ITEMS, 0, 0, 0, 0]), &["71 is unlucky", marked!("in op")]);
        fails(run([0, 0, 1 << 32, 0, 0, 0]), &["no lane 4294967296 in", marked!("lane")]);
        fails(run([0, 0, 0, 1, 0, 0]), &["there is no lane", marked!("mask")]);
        fails(
            run([0, 0, 0, 0, ITEMS, 0]),
            &["no work-item 71 in a work-group of 71", marked!("from")],
        );
        fails(run([0, 0, 0, 0, 2, 1]), &["ask for different items", marked!("from")]);
        assert_same(&run([0, 0, 0, 0, 9, 0])?, (0..2 * ITEMS).map(|id| [id % ITEMS + 1, 0, 9]));
        Ok(())
    });
}

#[test]
#[ignore = "runs as a child of another test"]
fn shuffle_without_a_vectoriser() -> sycl::Result<()> {
    let shuffled =
        launch_rows(&Queue::new()?, ITEMS, |it| it.sub_group().shuffle(it.local_id(), 0));
    error_of(shuffled, ErrorKind::Driver, &["it has sub-group operations, and was not vectorised"]);
    Ok(())
}

#[test]
fn a_kernel_that_would_run_one_lane_of_each_sub_group_is_refused() {
    with_sub_groups(|queue| {
        let device = queue.device();
        let is_processor = device.device_type() == DeviceType::Cpu;
        if device.backend() == BackendKind::OpenCl && is_processor && width(queue)? > 1 {
            let variables = [
                ("SYCL_DEVICE", &*device.selector()),
                ("SYCL_CACHE", "off"),
                ("CL_CONFIG_LLVM_OPTIONS", "-disable-vplan-codegen"),
            ];
            child::run_with("collectives::failures::shuffle_without_a_vectoriser", &variables);
        }
        Ok(())
    });
}
