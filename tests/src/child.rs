//! Runs a test in a process of its own, for what depends on the environment or on exit.

use std::env;
use std::process::Command;

use sycl_time_limit::TimeLimit;

/// What a child wrote.
pub struct Captured {
    /// The test runner's lines, and the test's.
    pub stdout: String,
    /// Only the test's.
    pub stderr: String,
}

/// Runs the ignored test with this path in a child with `SYCL_DEVICE` set to `device` or unset.
///
/// # Panics
/// Unless the child finds that one test and exits with status 0.
#[track_caller]
pub fn run(test: &str, device: Option<&str>) -> Captured {
    run_with(test, device.map(|name| ("SYCL_DEVICE", name)).as_slice())
}

/// Like [`run`], with these environment `variables`.
#[track_caller]
pub fn run_with(test: &str, variables: &[(&str, &str)]) -> Captured {
    let mut command = Command::new(env::current_exe().expect("the path of this binary"));
    command.args(["--exact", test, "--ignored", "--nocapture"]).env_remove("SYCL_DEVICE");
    // The parent has checked that, and a child that is given one device has no others.
    command.env_remove("SYCL_TEST_REQUIRE");
    let output = command.envs(variables.iter().copied()).output_in_time();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    assert!(stdout.contains("running 1 test\n"), "no test is called {test}");
    assert!(output.status.success(), "{variables:?}: {}\n{stdout}{stderr}", output.status);
    Captured { stdout, stderr }
}
