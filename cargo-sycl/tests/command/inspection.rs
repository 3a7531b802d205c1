//! `inspect`, `devices` and `doctor` on a sound machine.

use serde_json::Value;

use crate::arguments::assert_one_error;
use crate::project::Project;
use crate::run::{self, Run, assert_has, has_vulkan};

#[test]
fn inspect_lists_kernels_and_prints_images() {
    let project = Project::bare("inspected");
    let second = "sycl_abi::kernel::<2, _>(|x| (f64::from(x) * 0.3) as u32);\n    std::env";
    project.edit("src/main.rs", "std::env", second);
    project.sycl("build").succeeds();

    let listing = project.inspect("").succeeds().stdout;
    assert_has(&listing, "2 kernels for nvptx, spirv-vulkan\n");
    assert_has(&listing, "kernel 0: inspected::main::{closure#0}\n  at src/main.rs:4");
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
    assert_has(&project.sycl("inspect Cargo.toml").fails().stderr, "is not an ELF");
    assert_has(&project.sycl("inspect nothing").fails().stderr, "cannot read `nothing`");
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
    let said = run::sycl("doctor").succeeds().stdout;
    assert_has(&said, "ok  toolchain");
    let line = said.lines().find(|line| line.contains("vulkan:0")).unwrap();
    assert_has(line, "runs a kernel correctly");
}
