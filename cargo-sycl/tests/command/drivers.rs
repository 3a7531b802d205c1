//! Drivers that are old, incomplete or broken, mocked by small libraries.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::os::{self, with_drivers_in};
use crate::project::{Project, launcher, library, scratch};
use crate::run::{self, Run, assert_has, has_vulkan};

/// A folder with the library `file`, made from `source`.
fn mock_driver(name: &str, file: &str, source: &str) -> PathBuf {
    let folder = scratch(name);
    library(&folder.join(file), source, &[]);
    folder
}

/// `command` on a machine whose CUDA driver has `fault`. It has only its versioned name.
pub(crate) fn with_cuda(fault: &str, command: Command) -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        mock_driver("cuda", os::CUDA, include_str!("../fixtures/drivers/cuda.rs"))
    });
    let mut command = with_drivers_in(&FOLDER, command);
    command.env("FAULT", fault);
    command
}

fn program() -> Command {
    run::command(launcher())
}

#[test]
fn either_of_two_gpus_can_be_chosen_by_the_id_that_is_listed() {
    let on = |fault, device| with_cuda(fault, program()).env("SYCL_DEVICE", device).capture();
    assert_eq!(on("", "").stdout, "on cuda:0 (Alpha)\n");
    assert_eq!(on("", "cuda:1").stdout, "on cuda:1 (Omega)\n");
    assert_eq!(on("", "omeg").stdout, "on cuda:1 (Omega)\n");

    assert_eq!(on("old-gpu", "cuda").stdout, "on cuda:1 (Omega)\n");
    assert_has(&on("old-gpu", "cuda:0").stderr, "cuda:0: Alpha: its compute capability is 6.0");
    assert_has(&with_cuda("old-gpu", run::sycl("devices")).succeeds().stdout, "cuda:1  Omega\n");
}

#[test]
fn a_gpu_without_images_is_passed_over_with_one_line() {
    let project = Project::app("spirv");
    project.write(
        "src/main.rs",
        "fn main() { for _ in 0..2 { println!(\"{}\", maths::square(3)); } }",
    );
    project.sycl("build --targets spirv").succeeds();
    let captured = with_cuda("", run::command(project.binary("debug"))).succeeds();
    assert_eq!(captured.stdout, "9\n9\n");
    // A real GPU under Vulkan is as good, and then nothing is said.
    let listing = run::sycl("devices").succeeds().stdout;
    if !listing.contains("discrete-gpu") {
        assert_eq!(captured.stderr.lines().count(), 1, "{captured:?}");
        assert_has(
            &captured.stderr,
            "no images for cuda:0 (Alpha): build it with `cargo sycl build",
        );
    }
}

#[test]
fn a_driver_that_cannot_start_is_skipped_with_its_reason() {
    let empty = mock_driver("empty driver", os::CUDA, "");
    let unloadable = scratch("unloadable driver");
    fs::write(unloadable.join(os::CUDA), "not a library\n".repeat(100)).unwrap();
    let machines: [(&dyn Fn(Command) -> Command, _); 4] = [
        (&|command| with_cuda("old", command), "the driver is for CUDA 10.2: update it"),
        (&|command| with_cuda("error-at-start", command), "kernel module do not match"),
        (&|command| with_drivers_in(&empty, command), "the CUDA driver has no `cuInit`"),
        (&|command| with_drivers_in(&unloadable, command), os::NOT_A_LIBRARY),
    ];
    for (machine, reason) in machines {
        let captured = machine(program()).arg("2").succeeds();
        assert!(
            captured.stdout.ends_with("[11, 42, 16, 56]\n") && captured.stderr.is_empty(),
            "{captured:?}"
        );
        assert_has(&machine(program()).env("SYCL_DEVICE", "cuda").fails().stderr, reason);
        assert_has(&machine(run::sycl("devices")).succeeds().stdout, reason);
    }
    let report = with_drivers_in(&empty, run::sycl("doctor")).capture().stdout;
    assert_has(&report, "skipped  cuda       the CUDA driver has no `cu");
}

#[test]
fn a_vulkan_loader_without_functions_is_skipped_with_its_reason() {
    let source = r#"#[unsafe(no_mangle)] extern "C" fn vkGetInstanceProcAddr() -> usize { 0 }"#;
    let loader = mock_driver("empty loader", os::VULKAN, source);
    let captured = with_drivers_in(&loader, program()).env("SYCL_DEVICE", "vulkan").fails();
    assert_has(&captured.stderr, "vulkan: the Vulkan loader has no `vkCreateInstance`");
}

#[test]
fn a_driver_that_crashes_is_named_and_can_be_avoided() {
    let crashing = |command| with_cuda("crash-at-start", command);
    let report = crashing(run::sycl("doctor")).fails().stdout;
    assert_has(&report, "FAILED  cuda       the driver ended the process that called it");
    assert_has(&report, "SYCL_DEVICE");
    assert_has(&report, "ok  host:0");
    let listing = crashing(run::sycl("devices")).succeeds().stdout;
    assert_has(&listing, "skipped cuda: the driver ended");
    assert_has(&listing, "host:0");

    assert_eq!(crashing(program()).capture().code, os::ABORT_CODE);
    for device in ["host"].into_iter().chain(has_vulkan().then_some("vulkan")) {
        let on = |device: &str| {
            let mut command = crashing(program());
            command.env("SYCL_DEVICE", device).arg("2");
            command
        };
        assert_has(&on(device).succeeds().stdout, "[11, 42, 16, 56]");
        // Nor does an error load it, to list other devices.
        assert_has(&on(&format!("{device}:9")).fails().stderr, "no device matches");
    }
    if has_vulkan() {
        let mut small = crashing(program());
        small.env("SYCL_DEVICE", "vulkan").env("SYCL_MASK", "buffer-size=8").arg("2");
        assert_has(&small.fails().stderr, "These would do, through SYCL_DEVICE: host:0");
    }
}

#[test]
fn the_build_log_comes_only_with_a_refusal() {
    assert_eq!(with_cuda("", program()).arg("2").succeeds().stderr, "");
    let captured = with_cuda("refusal", program()).arg("2").fails().stderr;
    assert_has(&captured, "loading kernel `launches::main::");
    assert_has(&captured, &os::native("(examples/launches.rs:"));
    assert_has(&captured, "refused the image (CUDA_ERROR_STAND_IN):\nptxas: the stand-in's log");
    assert_has(&captured, "`cargo sycl repro`");
}

#[test]
fn the_doctor_checks_results_and_warns_of_a_device_that_is_unfit() {
    let report = with_cuda("old-gpu", run::sycl("doctor")).fails().stdout;
    assert_has(&report, "warning  cuda       Alpha: its compute capability is 6.0");
    assert_has(&report, "FAILED  cuda:1     Omega (CUDA 12.4): a kernel gives wrong results");
}
