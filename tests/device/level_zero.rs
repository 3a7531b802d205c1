//! The other GPUs that the Level Zero driver for tests can imitate.

use sycl_tests::devices::under_test;
use sycl_tests::prelude::*;
use sycl_tests::{child, library, skip};

/// Runs `test` on this model, if that driver is under test.
fn on_model(model: &str, test: &str) {
    let Some(device) = under_test().iter().find(|device| device.name() == "Imitation GPU") else {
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
