//! Tests with mock drivers that are absent, incomplete, old or broken, built as shared libraries.

use std::process::Command;

use sycl_hal::{Error, Result};
use sycl_time_limit::TimeLimit;

use crate::adapter;
use crate::api::Api;

/// A driver for CUDA 12.4 with a device of compute capability 6.1 and one of 8.1. It has no
/// `cuDeviceGetUuid`.
const WORKING: &[(&str, &str)] = &[
    ("cuInit", "(_: u32) -> u32 { 0 }"),
    ("cuDriverGetVersion", "(version: &mut i32) -> u32 { *version = 12040; 0 }"),
    (
        "cuGetErrorName",
        r#"(status: u32, name: &mut *const u8) -> u32 {
            if status == 100 { *name = b"CUDA_ERROR_NO_DEVICE\0".as_ptr(); 0 } else { 1 }
        }"#,
    ),
    ("cuDeviceGetCount", "(count: &mut i32) -> u32 { *count = 2; 0 }"),
    ("cuDeviceGet", "(device: &mut i32, ordinal: i32) -> u32 { *device = ordinal; 0 }"),
    (
        "cuDeviceGetName",
        "(name: &mut [u8; 2], _: i32, device: i32) -> u32 { *name = [b'A' + device as u8, 0]; 0 }",
    ),
    (
        "cuDeviceGetAttribute",
        "(value: &mut i32, attribute: u32, device: i32) -> u32 {
            *value = match attribute { 75 => 6 + 2 * device, 76 => 1, 97 => 99 << 10, _ => 0 };
            0
        }",
    ),
    ("cuDeviceTotalMem_v2", "(bytes: &mut usize, _: i32) -> u32 { *bytes = 1 << 33; 0 }"),
];

/// Loads the working driver with one function replaced or, for `None`, left out.
fn load_with(changed: &str, definition: Option<&str>) -> Result<Api> {
    let function = |&name: &&str| {
        let working = WORKING.iter().find(|entry| entry.0 == name);
        let definition =
            if name == changed { definition? } else { working.map_or("() {}", |entry| entry.1) };
        Some(format!("#[no_mangle] pub extern \"C\" fn {name}{definition}\n"))
    };
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (folder.path().join("driver.rs"), folder.path().join("driver.so"));
    std::fs::write(&source, Api::REQUIRED.iter().filter_map(function).collect::<String>()).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.arg("--crate-type=cdylib").arg(&source).arg("-o").arg(&library);
    assert!(rustc.output_in_time().status.success());
    Api::load(library.as_os_str())
}

fn reason<T>(result: Result<T>) -> String {
    match result.err() {
        Some(Error::Unavailable(reason)) => reason,
        other => panic!("expected an unavailable driver or device, got {other:?}"),
    }
}

#[test]
fn a_missing_library_is_an_error() {
    let reason = reason(Api::load("libcuda-that-is-absent.so.1".as_ref()));
    assert!(reason.starts_with("no CUDA driver is installed (libcuda-that-is-absent"), "{reason}");
}

#[test]
fn a_missing_entry_point_is_named() {
    assert_eq!(
        reason(load_with("cuLaunchKernel", None)),
        "the CUDA driver has no `cuLaunchKernel`: update it to one for CUDA 11.0 or later"
    );
}

#[test]
fn a_failed_initialisation_says_what_to_do() {
    assert_eq!(
        reason(load_with("cuInit", Some("(_: u32) -> u32 { 100 }"))),
        "cuInit failed with CUDA_ERROR_NO_DEVICE: no NVIDIA GPU is visible; check `nvidia-smi` \
         and CUDA_VISIBLE_DEVICES"
    );
}

#[test]
fn a_code_that_the_driver_cannot_name_is_given_as_a_number() {
    let reason = reason(load_with("cuInit", Some("(_: u32) -> u32 { 34 }")));
    assert!(reason.starts_with("cuInit failed with CUDA error 34: this is the toolkit's stub"));
}

#[test]
fn an_old_driver_is_refused() {
    let version = "(version: &mut i32) -> u32 { *version = 10020; 0 }";
    assert_eq!(
        reason(load_with("cuDriverGetVersion", Some(version))),
        "the driver is for CUDA 10.2: update it to one for CUDA 11.0 or later"
    );
}

#[test]
fn an_old_device_does_not_hide_a_new_one() {
    let api = Box::leak(Box::new(load_with("cuDeviceGetUuid", None).unwrap()));
    let mut adapters = adapter::list(api).unwrap().into_iter();
    assert_eq!(
        reason(adapters.next().unwrap()),
        "A: its compute capability is 6.1, and CUDA kernels need 7.0 or later; try it under Vulkan"
    );
    let info = adapters.next().unwrap().unwrap().info().clone();
    assert_eq!((&*info.name, &*info.driver, info.uuid), ("B", "CUDA 12.4", None));
    assert_eq!((info.local_memory, info.global_memory), (99 << 10, 1 << 33));
}
