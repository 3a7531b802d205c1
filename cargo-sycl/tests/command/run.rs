//! Runs a command and captures its output.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use sycl_time_limit::TimeLimit;

#[derive(Debug)]
pub(crate) struct Captured {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Captured {
    /// The crates that cargo compiled, sorted.
    pub(crate) fn compiled(&self) -> Vec<&str> {
        let lines = self.stderr.lines().filter_map(|line| line.strip_prefix("   Compiling "));
        let mut names: Vec<_> = lines.filter_map(|line| line.split(' ').next()).collect();
        names.sort_unstable();
        names
    }

    /// How many kernels a build with `-v` lowered, rather than took from the cache.
    pub(crate) fn lowered(&self) -> usize {
        self.stderr.matches("Lowering kernel `").count()
    }
}

pub(crate) trait Run {
    fn capture(&mut self) -> Captured;

    #[track_caller]
    fn succeeds(&mut self) -> Captured {
        let captured = self.capture();
        assert_eq!(captured.code, Some(0), "{}{}", captured.stdout, captured.stderr);
        captured
    }

    #[track_caller]
    fn fails(&mut self) -> Captured {
        let captured = self.capture();
        assert!(
            captured.code.is_some_and(|code| code != 0),
            "{}{}",
            captured.stdout,
            captured.stderr
        );
        captured
    }
}

impl Run for Command {
    fn capture(&mut self) -> Captured {
        let output = self.output_in_time();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Captured {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

/// `program`, free of the variables that would change what a build does or prints.
pub(crate) fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let prefixes = ["CARGO_BUILD_", "CARGO_TERM_", "CARGO_PROFILE_", "SYCL_", "RUSTC_"];
        let has_prefix = prefixes.iter().any(|prefix| name.starts_with(prefix));
        // The LLVM under test stays.
        if (has_prefix && name != "SYCL_LLVM") || name.ends_with("RUSTFLAGS") {
            command.env_remove(&*name);
        }
    }
    command.env_remove("CARGO_INCREMENTAL").env("CARGO_NET_OFFLINE", "true");
    command.env("SYCL_CACHE", "off");
    command
}

/// The cargo under test, which need not be the one that built these tests.
pub(crate) fn cargo() -> PathBuf {
    std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()).into()
}

/// The LLVM library under test.
#[cfg(not(target_os = "macos"))]
pub(crate) fn llvm() -> PathBuf {
    let about = command("rustc").arg("-vV").succeeds().stdout;
    let major = about.split_once("LLVM version: ").unwrap().1.split('.').next().unwrap();
    sycl_compiler::locate_llvm("rustc".as_ref(), major.parse().unwrap()).unwrap()
}

/// `cargo sycl` with the words of `line`.
pub(crate) fn sycl(line: &str) -> Command {
    let mut command = command(env!("CARGO_BIN_EXE_cargo-sycl"));
    command.arg("sycl").args(line.split_whitespace());
    command
}

/// Whether there is a Vulkan device to run kernels on. The host device would hide a stale image.
#[track_caller]
pub(crate) fn has_vulkan() -> bool {
    has_device("vulkan:0")
}

/// Whether there is a device with this `id`. Its absence is a skip, and a failure in CI.
#[track_caller]
pub(crate) fn has_device(id: &str) -> bool {
    static LISTING: LazyLock<Value> =
        LazyLock::new(|| serde_json::from_str(&sycl("devices --json").succeeds().stdout).unwrap());
    let is_found = LISTING["devices"].as_array().unwrap().iter().any(|device| device["id"] == id);
    if !is_found {
        assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "CI=true needs {id}");
        let test = std::panic::Location::caller();
        // The test runner would hide what `eprintln!` prints.
        let line = format!("SKIPPED: {test}: there is no {id}\n");
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    is_found
}
