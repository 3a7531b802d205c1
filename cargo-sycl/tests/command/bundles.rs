//! `repro` and `replay`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::arguments::assert_one_error;
use crate::drivers::with_cuda;
use crate::os;
use crate::project::{launcher, scratch};
use crate::run::{self, Run, assert_has, has_vulkan};

/// Written by release 0.1.0. Never write it anew: it stands for the bundles that users have kept.
pub(crate) const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/bundle-1");

pub(crate) fn repro(bundle: &Path, device: &str, line: &str) -> Command {
    let mut command = run::sycl("repro --kernel main --output");
    command.args([bundle, launcher()]).args(line.split_whitespace()).env("SYCL_DEVICE", device);
    command
}

pub(crate) fn replay(bundle: &Path) -> Command {
    let mut command = run::sycl("replay");
    command.arg(bundle);
    command
}

fn manifest(bundle: &Path) -> Value {
    serde_json::from_slice(&fs::read(bundle.join("bundle.json")).unwrap()).unwrap()
}

/// The file of the one buffer that the launch changed, at `moment`.
pub(crate) fn output_file(bundle: &Path, moment: &str) -> PathBuf {
    let manifest = manifest(bundle);
    let buffers = manifest["launch"]["buffers"].as_array().unwrap();
    let changed: Vec<_> = buffers.iter().filter(|buffer| !buffer["after"].is_null()).collect();
    let [buffer] = changed[..] else { panic!("{manifest:#}") };
    bundle.join(buffer[moment].as_str().unwrap())
}

pub(crate) fn bytes(words: [u32; 4]) -> Vec<u8> {
    words.map(u32::to_le_bytes).concat()
}

#[test]
fn a_launch_is_recorded_and_replayed_without_its_program() {
    if !has_vulkan() {
        return;
    }
    let folder = scratch("recorded");
    let captured = repro(&folder.join("first"), "vulkan", "--launch 2 -- 2 10 100").succeeds();
    assert_has(&captured.stdout, "[563, 762, 790, 1016]");
    assert_has(&captured.stderr, "Recorded a launch of `launches::main::");
    let bundle = folder.join("moved");
    fs::rename(folder.join("first"), &bundle).unwrap();

    assert_eq!(fs::read(output_file(&bundle, "before")).unwrap(), bytes([11, 42, 16, 56]));
    assert_eq!(fs::read(output_file(&bundle, "after")).unwrap(), bytes([62, 132, 88, 176]));
    let description = fs::read_to_string(bundle.join("README.txt")).unwrap();
    assert_has(&description, manifest(&bundle)["device"]["driver"].as_str().unwrap());
    assert_has(&description, &os::native("examples/launches.rs:"));
    assert_has(&description, ", store the address of buffer");
    assert_has(&replay(&bundle).succeeds().stdout, "the results are the recorded ones");

    fs::write(output_file(&bundle, "before"), bytes([11, 43, 16, 56])).unwrap();
    let difference = "differs in 1 of 16 bytes; byte 4 is 0x85, and was recorded as 0x84";
    assert_has(&replay(&bundle).fails().stdout, difference);

    // The third word names the generator, so the module stays valid.
    let mut code = fs::read(bundle.join("kernel.spv")).unwrap();
    code[8] ^= 1;
    fs::write(bundle.join("kernel.spv"), code).unwrap();
    assert_one_error(&mut replay(&bundle), "corrupt: its checksum differs", "another copy");
}

#[test]
fn a_bundle_of_version_1_still_replays() {
    if has_vulkan() {
        assert_has(&replay(VERSION_1.as_ref()).succeeds().stdout, "the results are the recorded");
    }
}

#[test]
fn a_refusal_or_a_crash_of_the_driver_is_recorded_too() {
    for (fault, failure, launched, once_mended) in [
        ("refusal", "the stand-in's log", false, "the driver compiles the image"),
        ("crash-in-compiler", os::ABORTED, false, "the driver compiles the image"),
        ("crash-in-launch", os::ABORTED, true, "the launch finishes"),
    ] {
        let bundle = scratch(fault).join("bundle");
        with_cuda(fault, repro(&bundle, "cuda:1", "-- 2")).succeeds();
        let manifest = manifest(&bundle);
        assert_has(manifest["failure"].as_str().unwrap(), failure);
        assert_eq!(manifest["launch"].is_object(), launched);
        assert_eq!(
            manifest["device"],
            json!({"id": "cuda:1", "name": "Omega", "driver": "CUDA 12.4"})
        );
        assert_has(&fs::read_to_string(bundle.join("kernel.ptx")).unwrap(), ".reqntid 256, 1, 1");

        assert_ne!(with_cuda(fault, replay(&bundle)).capture().code, Some(0));
        assert_has(&with_cuda("", replay(&bundle)).succeeds().stdout, once_mended);
    }
}

#[test]
fn a_launch_that_never_comes_leaves_no_bundle() {
    let folder = scratch("unrecorded");
    let bundle = folder.join("bundle");
    assert_one_error(&mut repro(&bundle, "host", "-- 2"), "before launch 1 of", "SYCL_DEVICE");
    let mut late = with_cuda("", repro(&bundle, "cuda", "--launch 2 -- 2"));
    assert_one_error(&mut late, "before launch 2 of", "after `--`");
    assert!(!bundle.exists());
    assert_one_error(&mut repro(&folder, "host", ""), "exists already", "--output");
    assert!(folder.exists());
}

#[test]
fn a_bundle_that_is_damaged_or_does_not_fit_is_one_error() {
    let bundle = scratch("damaged");
    fs::copy(Path::new(VERSION_1).join("kernel.spv"), bundle.join("kernel.spv")).unwrap();
    let refused = |place: &str, value: Value, message, help| {
        let mut manifest = manifest(VERSION_1.as_ref());
        *manifest.pointer_mut(place).unwrap() = value;
        fs::write(bundle.join("bundle.json"), manifest.to_string()).unwrap();
        assert_one_error(&mut replay(&bundle), message, help);
    };
    refused("/version", json!(2), "is of version 2", "update cargo-sycl");
    refused("/image", json!(7), "is damaged: in bundle.json", "another copy");
    refused("/image/file", json!("../kernel.spv"), "is not the name of a file", "another copy");
    refused("/launch/buffers", json!([]), "outside its buffers", "another copy");
    refused("/launch/parameters", json!([]), "number of parameters", "another copy");
    refused("/device/id", json!("host:0"), "does not run `spirv-vulkan` images", "--device");
    refused("/device/id", json!("metal:0"), "there is no device `metal`", "--device");
    if has_vulkan() {
        refused("/image/group_size/0", json!(1 << 20), "is too large", "--device");
    }
    let code = fs::read(bundle.join("kernel.spv")).unwrap();
    fs::write(bundle.join("kernel.spv"), &code[..code.len() / 2]).unwrap();
    refused("/version", json!(1), "kernel.spv is cut short or corrupt", "another copy");
}
