//! The sorts, `merge` and `top_k` against `std`, with both strategies. The device suite checks their kernels on
//! every device.

mod comparisons;
mod inputs;
mod radix;
mod refusals;
mod segments;
mod top_k;

use std::env;
use std::process::Command;

use sycl::prelude::*;
use sycl_time_limit::TimeLimit;

fn queue() -> Queue {
    Queue::on(&Device::select("host").unwrap()).unwrap()
}

/// Runs the tests with these names in a child.
fn run_on_tiles(names: &[&str], variables: &[(&str, &str)]) {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(names).env("SYCL_ALGORITHMS", "tiles").envs(variables.iter().copied());
    let output = child.output_in_time();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !text.contains("running 0 tests"), "{text}");
}

#[test]
fn tiles_agree() {
    run_on_tiles(&["comparisons::", "radix::", "segments::", "top_k::"], &[]);
}

#[test]
fn tiles_agree_without_forward_progress() {
    run_on_tiles(&["radix::orders"], &[("SYCL_MASK", "forward-progress")]);
}

#[test]
fn tiles_are_clean_under_the_checker() {
    run_on_tiles(
        &["radix::chains", "segments::no_order", "top_k::no_order"],
        &[("SYCL_CHECK", "1")],
    );
}
