//! Ways in which an `f64` creeps into a kernel. A device without `f64`, as Apple's are, must name the line.

use std::time::Duration;

use sycl_tests::devices::under_test;
use sycl_tests::expect::in_debug_info;
use sycl_tests::prelude::*;
use sycl_tests::{child, library};

#[test]
fn each_names_its_line() {
    for device in under_test().iter().filter(|device| device.backend() != sycl::BackendKind::Host) {
        let variables = [("SYCL_DEVICE", &*device.selector()), ("SYCL_MASK", "f64")];
        child::run_with("stray_f64::on_a_device_without_f64", &variables);
    }
}

#[inline(never)]
fn in_a_helper(x: f32) -> f32 {
    let halved = x / 2.0;
    (f64::from(halved) * 0.3) as f32 // fails: helper
}

/// It launches nothing, so it also runs on a driver that has no GPU.
#[test]
#[ignore = "runs as a child of another test"]
fn on_a_device_without_f64() -> sycl::Result<()> {
    let (queue, input) = (Queue::new()?, Buffer::from_slice(&[1.5f32, 7.0]));
    let refused = |result: sycl::Result<Buffer<f32>>, line: &str| {
        error_of(
            result,
            ErrorKind::Unsupported,
            &["`f64` arithmetic (at ", in_debug_info(line), "`0.3f32`"],
        );
    };

    let accumulator = library::map(&queue, &input, |x| {
        let mut level = 0.0;
        for _ in 0..x as u32 {
            level += 0.3; // fails: accumulator
        }
        level as f32
    });
    refused(accumulator, marked!("accumulator"));

    let table = library::map(&queue, &input, |x| {
        let weights = [0.3, 0.59, 0.11, 0.2];
        weights[x as usize % 4] as f32 // fails: table
    });
    refused(table, marked!("table"));

    let scale = std::hint::black_box(0.3);
    let captured = library::map(&queue, &input, move |x| {
        let doubled = x + x;
        doubled * scale as f32 // fails: captured
    });
    refused(captured, marked!("captured"));

    let after_a_constant = library::map(&queue, &input, |x| {
        // All of this folds to an `f32`.
        let folded = [0.25, 0.5].iter().sum::<f64>().sqrt() as f32;
        let shifted = x + folded;
        (f64::from(shifted) * 0.3) as f32 // fails: after
    });
    refused(after_a_constant, marked!("after"));

    let in_std = library::map(&queue, &input, |x| {
        let time = Duration::from_millis(x as u64);
        time.as_secs_f64() as f32 // fails: std
    });
    refused(in_std, marked!("std"));

    refused(library::map(&queue, &input, in_a_helper), marked!("helper"));
    Ok(())
}
