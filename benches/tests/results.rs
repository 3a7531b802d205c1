//! The benchmark's kernels give the right results on the default device.

use std::process::{Command, Output};

use sycl_time_limit::TimeLimit;

fn kernel_speed(arguments: &[&str]) -> (Output, Vec<String>) {
    let output = Command::new(env!("CARGO_BIN_EXE_kernel-speed")).args(arguments).output_in_time();
    let table = String::from_utf8_lossy(&output.stdout);
    // Passed on whole, since a validation layer prints there too.
    print!("{table}");
    let rows = table.lines().filter(|line| line.contains("| Rust on "));
    let kernels = rows.map(|row| row.split('|').nth(1).unwrap().trim().to_owned()).collect();
    (output, kernels)
}

#[test]
fn every_kernel_is_right() {
    let (output, kernels) = kernel_speed(&["--small"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(kernels.len(), 14);
}

#[test]
fn filters_choose_kernels() {
    let (_, kernels) = kernel_speed(&["--small", "triad", "blur"]);
    assert_eq!(kernels, ["stream triad", "blur, nd-range", "blur, hierarchical"]);
}

#[test]
fn a_filter_that_matches_nothing_lists_the_names() {
    let (output, _) = kernel_speed(&["--small", "sort"]);
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    assert!(error.contains("no kernel's name contains `sort`; the names are: stream copy,"));
}

#[test]
fn every_workload_of_the_runtime_is_right() {
    let output = Command::new(env!("CARGO_BIN_EXE_runtime-speed")).arg("--small").output_in_time();
    let table = String::from_utf8_lossy(&output.stdout);
    print!("{table}");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(table.lines().filter(|line| line.starts_with("| ")).count(), 27);
}

#[test]
fn the_kernels_for_cpus_agree_with_their_baselines() {
    let has_opencl = sycl::Device::select("opencl").is_ok();
    let without_opencl =
        ["stream", "n-body", "mandelbrot", "black-scholes", "group-sums", "softmax"];
    let (mut command, device) = (
        Command::new(env!("CARGO_BIN_EXE_cpu-speed")),
        sycl::Queue::new().unwrap().device().selector(),
    );
    let has_other = !device.starts_with("host");
    command
        .args(["--small", "--device", "host"])
        .args(has_other.then(|| format!("--device={device}")));
    let output = command.args(if has_opencl { &[] } else { &without_opencl[..] }).output_in_time();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let table = String::from_utf8_lossy(&output.stdout);
    let rows = ["| rayon |", "| OpenCL C |"].map(|baseline| table.matches(baseline).count());
    let others = if has_other { 8 } else { 0 };
    assert_eq!(rows, [12 + others, if has_opencl { others } else { 0 }]);
}

#[test]
fn every_kernel_of_the_wide_benchmark_is_right() {
    let output = Command::new(env!("CARGO_BIN_EXE_wide-speed")).arg("--small").output_in_time();
    let table = String::from_utf8_lossy(&output.stdout);
    print!("{table}");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(table.matches("| right |").count(), 30);
}

#[test]
fn every_chain_agrees_with_rayon() {
    let output =
        Command::new(env!("CARGO_BIN_EXE_iterator-speed")).arg("--size=13").output_in_time();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(
        String::from_utf8_lossy(&output.stdout).lines().filter(|it| it.starts_with("| ")).count(),
        12
    );
}

#[test]
fn every_kernel_of_the_heap_benchmark_is_right() {
    let output = Command::new(env!("CARGO_BIN_EXE_heap-speed")).arg("--small").output_in_time();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches("| Rust on ").count(), 4);
}
