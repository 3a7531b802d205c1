//! Runs a binary's tests again under `SYCL_CHECK`, which must find nothing in them.

use std::env;
use std::process::Command;

use sycl_time_limit::TimeLimit;

/// Whether the checker is watching this process's kernels.
pub fn is_on() -> bool {
    env::var("SYCL_CHECK").is_ok_and(|level| !matches!(level.as_str(), "" | "0"))
}

/// Runs every test of this binary on the checked host, but for those whose paths contain one of `skip`.
///
/// # Panics
/// If one fails.
#[track_caller]
pub fn pass_all_but(skip: &[&str]) {
    if is_on() {
        return;
    }
    let mut command = Command::new(env::current_exe().expect("the path of this binary"));
    command.args(skip.iter().flat_map(|part| ["--skip", part])).arg("--quiet");
    command.env("SYCL_CHECK", "1").env("SYCL_DEVICE", "host").env_remove("SYCL_TEST_REQUIRE");
    let output = command.output_in_time();
    let captured = String::from_utf8_lossy(&output.stdout);
    let has_passed = output.status.success() && captured.contains("test result: ok.");
    assert!(has_passed, "under SYCL_CHECK=1: {}\n{captured}", output.status);
}
