//! The ways in which Intel's GPUs differ from others, as the mock Level Zero driver imitates them.

use sycl_tests::devices::under_test;
use sycl_tests::prelude::*;
use sycl_tests::{child, library, skip};

const IMITATION: &str = "Imitation GPU";

/// Runs `test` on this model, if that driver is under test.
fn on_model(model: &str, test: &str) {
    let Some(device) = under_test().iter().find(|device| device.name() == IMITATION) else {
        return skip::announce(&format!("{test}: it needs the Level Zero driver for tests"));
    };
    let variables = [("SYCL_DEVICE", &*device.selector()), ("SYCL_TEST_LEVEL_ZERO", model)];
    assert_eq!(child::run_with(test, &variables).stderr, "");
}

#[test]
#[ignore = "runs as a child of another test"]
fn divide_many_times() -> sycl::Result<()> {
    let (queue, values) = (Queue::new()?, Buffer::filled(1000, 1 << 30));
    assert_eq!(queue.device().device_type(), sycl::DeviceType::IntegratedGpu);
    for divisor in [2, 1].repeat(20) {
        library::divide(&queue, &values, divisor)?;
    }
    assert_holds(&values, [1 << 10; 1000])
}

#[test]
fn launches_stay_in_order_on_a_driver_that_keeps_none() {
    on_model("integrated", "level_zero::divide_many_times");
}

#[test]
#[ignore = "runs as a child of another test"]
fn lose_the_device() -> sycl::Result<()> {
    let (queue, values) = (Queue::new()?, Buffer::from_slice(&[6, 9]));
    let error = library::divide(&queue, &values, 3).and_then(|_| values.to_vec()).unwrap_err();
    assert_eq!(error.kind(), sycl::ErrorKind::Driver);
    for part in
        ["level-zero:0", ": ze", "failed with ZE_RESULT_ERROR_DEVICE_LOST", "split long launches"]
    {
        assert!(error.to_string().contains(part), "{error}");
    }
    Ok(())
}

#[test]
fn a_lost_device_is_an_error_that_says_what_to_do() {
    on_model("failing", "level_zero::lose_the_device");
}

#[test]
fn atomics_on_host_memory_work_or_are_refused() {
    on_each_device(|queue| {
        let device = queue.device();
        // It counts in one memory, and only stores to the other.
        let tally = |count: &Buffer<u32>, marks: &Buffer<u32>| {
            queue.submit(|h| {
                let (count, marks, group_count) =
                    (h.write(count), h.write(marks), h.local::<u32, _>(1));
                h.parallel_for(NdRange::new(8, 4), move |it| {
                    group_count.atomic(0).store(0, Ordering::Relaxed);
                    let place = count.atomic(0).fetch_add(1, Ordering::Relaxed) as usize;
                    marks.set(place, marks.get(it.global_id() + 8) + 1);
                })
            })
        };
        for (pinned, kind) in
            [(Usm::host(device, 20)?, "host"), (Usm::shared(device, 20)?, "shared")]
        {
            let (count, marks) = (Buffer::zeroed(1), Buffer::zeroed(16));
            tally(&count, &pinned)?;
            assert_holds(&pinned.slice(..9), [1, 1, 1, 1, 1, 1, 1, 1, 0])?;

            let counted = tally(&pinned.slice(19..), &marks);
            // The usual model lacks them, and a real GPU may.
            if device.name() == IMITATION || device.has(Aspect::Gpu) && counted.is_err() {
                let cause = format!("uses atomic operations on a `Usm::{kind}`");
                error_of(counted, ErrorKind::Unsupported, &["level_zero.rs:", &cause]);
                assert_eq!(pinned.get(19)?, 0);
            } else {
                counted?;
                assert_eq!(pinned.get(19)?, 8);
            }
        }
        Ok(())
    });
}
