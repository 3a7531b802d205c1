//! `inspect`, `devices` and `doctor` on a machine whose drivers work.

use serde_json::Value;

use crate::arguments::assert_one_error;
use crate::drivers::with_cuda;
use crate::os;
use crate::project::{Project, launcher};
use crate::run::{self, Run, assert_has, has_vulkan};

#[test]
fn inspect_lists_kernels_and_prints_images() {
    let project = Project::bare("inspected");
    let second = "sycl_abi::kernel(|x| (f64::from(x) * 0.3) as u32);\n    std::env";
    project.edit("src/main.rs", "std::env", second);
    project.sycl("build").succeeds();

    let listing = project.inspect("").succeeds().stdout;
    assert_has(&listing, "2 kernels for nvptx, spirv-vulkan, spirv-kernel, cpu\n");
    assert_has(&listing, &os::native("kernel 0: inspected::main::{closure#0}\n  at src/main.rs:4"));
    let (first, second) = listing.split_once("kernel 1: ").unwrap();
    assert!(!first.contains("needs `f64`") && second.contains("needs `f64`"), "{listing}");

    let image = |options| project.inspect(options).succeeds().stdout;
    assert_has(&image("--kernel 0 --image nvptx"), ".entry");
    assert_has(&image("--kernel closure#1 --image spirv"), "OpCapability Float64");
    assert!(image("--kernel 0 --image spirv --raw").starts_with("\x03\x02\x23\x07"));

    for (options, message) in [
        ("--image nvptx", "needs one kernel, not 2"),
        ("--kernel 2", "no kernel matches `2`"),
        ("--kernel 0 --image nvptx --variant 9", "has no variant 9"),
    ] {
        assert_one_error(&mut project.inspect(options), message, "lists what it holds");
    }
    assert_has(&project.sycl("inspect Cargo.toml").fails().stderr, "is not an executable");
    assert_has(&project.sycl("inspect nothing").fails().stderr, "cannot read `nothing`");
}

#[test]
fn a_generic_kernel_in_a_library_has_its_line() {
    let listing = run::sycl("inspect --kernel apply").arg(launcher()).succeeds().stdout;
    assert_has(&listing, &os::native("\n  at maths/src/lib.rs:22\n"));
}

#[test]
fn inspect_prints_the_stages_of_a_kernel() {
    let project = Project::bare("staged");
    project.edit("src/main.rs", "std::env", "sycl_abi::kernel(|x| x ^ 3330001);\n    std::env");
    project.sycl("build").succeeds();
    let captured = project.inspect("--kernel 1 --stages").succeeds();
    let stages: Vec<_> = captured.stdout.lines().collect();
    assert_eq!((stages[0], &*captured.stderr), ("collect", ""));
    let last =
        project.inspect(&format!("--kernel 1 --stage {}", stages.last().unwrap())).succeeds();
    assert!(last.stdout.contains("3330001") && !last.stdout.contains("2220001"), "{last:?}");
    assert_one_error(&mut project.inspect("--kernel 0 --stage x"), "no stage `x`", "--stages");

    std::fs::remove_dir_all(project.target.join("sycl")).unwrap();
    assert_one_error(&mut project.inspect("--kernel 0 --stages"), "bitcode", "SYCL_DUMP");
}

#[test]
fn devices_shows_what_a_mask_leaves() {
    let masked = |mask| {
        let mut command = run::sycl("devices --json");
        command.env("SYCL_MASK", mask);
        command
    };
    let captured = with_cuda("", masked("f64,work-group-size=64")).succeeds();
    let gpu = &serde_json::from_str::<Value>(&captured.stdout).unwrap()["devices"][0];
    let features = gpu["features"].as_array().unwrap();
    assert!(features.contains(&"storage-8".into()) && !features.contains(&"f64".into()), "{gpu}");
    assert_eq!(gpu["max_work_group_size"], 64);
    assert_eq!(gpu["local_memory_bytes"], (48 << 10) - 128);
    assert_one_error(&mut masked("f64,f65"), "SYCL_MASK has the entry \"f65\"", "");
}

#[test]
fn devices_says_the_same_as_text_and_as_json() {
    let text = run::sycl("devices").succeeds().stdout;
    let json: Value = serde_json::from_str(&run::sycl("devices --json").succeeds().stdout).unwrap();
    let devices = json["devices"].as_array().unwrap();
    assert_eq!(devices.last().unwrap()["id"], "host:0");
    for device in devices {
        let field = |name| device[name].as_str().unwrap();
        assert_has(&text, &format!("{}  {}\n", field("id"), field("name")));
        assert_has(&text, &format!("up to {} items", device["max_work_group_size"]));
    }
}

#[test]
fn the_doctor_runs_a_kernel() {
    if !has_vulkan() {
        return;
    }
    let captured = run::sycl("doctor").succeeds().stdout;
    assert_has(&captured, "ok  toolchain");
    let line = captured.lines().find(|line| line.contains("vulkan:0")).unwrap();
    assert_has(line, "runs a kernel correctly");
}
