//! `sycl::algorithms`, and the parts of the device library that are there for its speed.
//!
//! Each algorithm is checked as the device would run it, and again in a child that takes the other way.

mod memory;
mod products;
mod scans;
mod sorts;
mod tallies;

use std::env;

use sycl_tests::prelude::*;
use sycl_tests::{child, devices};

/// Nothing, less than a chunk, and more than a few tiles with a ragged end.
fn lengths(queue: &Queue) -> Vec<usize> {
    let large = queue.device().has(Aspect::Gpu).then_some(3_000_017);
    [0, 3, 17_003].into_iter().chain(large).collect()
}

fn random(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u32(..)).collect()
}

#[test]
fn every_algorithm_agrees_with_the_host() {
    on_each_device(tallies::map_and_reduce);
    on_each_device(tallies::histograms);
    on_each_device(scans::scans);
    on_each_device(scans::a_panic_ends_a_scan);
    on_each_device(scans::filters);
    on_each_device(sorts::floats_with_values);
    on_each_device(sorts::bytes_in_place);
    on_each_device(products::products);
}

#[test]
#[ignore = "runs in a child"]
fn in_a_child() {
    every_algorithm_agrees_with_the_host();
}

fn run_child(variables: &[(&str, &str)]) {
    let device = env::var("SYCL_DEVICE").unwrap_or_default();
    child::run_with("algorithms::in_a_child", &[variables, &[("SYCL_DEVICE", &device)]].concat());
}

/// The host and lavapipe take one pass, and OpenCL two.
#[test]
fn tiles_agree_with_the_host() {
    run_child(&[("SYCL_ALGORITHMS", "tiles")]);
}

#[test]
fn a_gpu_that_lacks_features_agrees_with_the_host() {
    if devices::under_test().iter().any(|device| device.has(Aspect::Gpu)) {
        run_child(&[("SYCL_MASK", "forward-progress")]);
        run_child(&[("SYCL_MASK", "sub-groups,work-group-size=64,local-memory=16384")]);
    }
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    on_each_device(|queue| {
        let [two, three] = [2, 3].map(Buffer::<u32>::zeroed);
        let refused = |result, parts| drop(error_of(result, ErrorKind::InvalidAccess, parts));
        refused(scans::sum(queue, &two, &three), &["a scan", "have 2 and 3 elements"]);
        refused(scans::keep_odd(queue, &two, &three, &Buffer::zeroed(0)), &["count", "is empty"]);
        error_of(scans::sum(queue, &two, &two), ErrorKind::InvalidAccess, &[]);
        let [short, long] = [1, 1 << 32].map(Buffer::<u8>::zeroed);
        error_of(sycl::algorithms::sort(queue, &long, &short), ErrorKind::InvalidLaunch, &["at most"]);
        let [a, b, c] = [[2, 3], [2, 3], [2, 3]].map(Buffer::<f32, _>::zeroed);
        refused(sycl::algorithms::matrix_product(queue, &a, &b, &c), &["[2, 3], [2, 3] and [2, 3]"]);
        Ok(())
    });
}
