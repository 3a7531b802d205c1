//! The Level Zero back end and the driver for tests, through the real loader. The loader reads its
//! environment once, so each test runs again in a process of its own.

mod backend;
mod strictness;

use std::io::Write;
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, thread};

use serde_json::Value;
use sycl_time_limit::TimeLimit;

const MODEL: &str = "SYCL_TEST_LEVEL_ZERO";

/// This package's shared library. Only cargo knows where that lies.
static DRIVER: LazyLock<String> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(["build", "--lib", "--offline", "--message-format=json"]).output_in_time();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut messages = messages.map(Result::unwrap);
    let built = messages.find(|message| message["target"]["kind"][0] == "cdylib").unwrap();
    built["filenames"][0].as_str().unwrap().into()
});

/// In the test runner, runs the calling test in a child for each of `models`, and returns what they
/// did. In such a child, runs `test`.
fn in_children(models: &[&str], test: impl FnOnce()) -> Vec<Output> {
    if env::var_os(MODEL).is_some() {
        test();
        return Vec::new();
    }
    // SAFETY: the loaders' initialisers ask nothing of this program.
    let loads = |name| unsafe { libloading::Library::new(name) }.map(std::mem::forget).is_ok();
    if !["libze_loader.so.1", "libOpenCL.so.1"].into_iter().all(loads) {
        let what = "Level Zero: it needs its loader, and an OpenCL CPU runtime";
        assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI=true forbids skipping {what}");
        // The test runner would hide an `eprintln!`.
        _ = writeln!(std::io::stderr(), "SKIPPED: {what}");
        return Vec::new();
    }
    let program = env::current_exe().unwrap();
    let run = |model| {
        Command::new(&program)
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(MODEL, model)
            .env("ZE_ENABLE_ALT_DRIVERS", &*DRIVER)
            .env("ZE_ENABLE_VALIDATION_LAYER", "1")
            .env("ZE_ENABLE_PARAMETER_VALIDATION", "1")
            .env("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1")
            .output_in_time()
    };
    models.iter().map(run).collect()
}

/// All that a child wrote, which must have passed.
#[track_caller]
fn passed(child: Output) -> String {
    let said = String::from_utf8_lossy(&[child.stdout, child.stderr].concat()).into_owned();
    assert!(child.status.success() && said.contains("1 passed"), "{}\n{said}", child.status);
    said
}
