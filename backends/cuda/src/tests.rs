//! Tests with mock drivers that are absent, incomplete, old or broken.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use sycl_hal::{Error, Result};

use crate::adapter;
use crate::api::Api;

/// The address of a C function with these parameters, which returns a status.
macro_rules! function {
    (|$($parameter:tt: $ty:ty),*| $body:expr) => {{
        extern "C" fn function($($parameter: $ty),*) -> u32 {
            $body
        }
        function as *mut c_void
    }};
}

/// Answers with `value`, and succeeds.
fn give<T>(answer: &mut T, value: T) -> u32 {
    *answer = value;
    0
}

/// A driver for CUDA 12.4 with a device of compute capability 6.1 and one of 8.1, both integrated and with a time limit.
/// It has no optional function.
fn working(name: &str) -> *mut c_void {
    match name {
        "cuInit" => function!(|_: u32| 0),
        "cuDriverGetVersion" => function!(|version: &mut i32| give(version, 12040)),
        "cuGetErrorName" => function!(|status: u32, name: &mut *const c_char| match status {
            100 => give(name, c"CUDA_ERROR_NO_DEVICE".as_ptr()),
            _ => 1,
        }),
        "cuDeviceGetCount" => function!(|count: &mut i32| give(count, 2)),
        "cuDeviceGet" => function!(|device: &mut i32, ordinal: i32| give(device, ordinal)),
        "cuDeviceGetName" => {
            function!(|name: &mut [u8; 2], _: i32, device: i32| give(
                name,
                [b'A' + device as u8, 0]
            ))
        }
        "cuDeviceGetAttribute" => {
            function!(|value: &mut i32, attribute: u32, device: i32| match attribute {
                75 => give(value, 6 + 2 * device),
                17 | 18 | 76 | 88 => give(value, 1),
                97 => give(value, 99 << 10),
                _ => give(value, 0),
            })
        }
        "cuDeviceTotalMem_v2" => function!(|bytes: &mut usize, _: i32| give(bytes, 1 << 33)),
        _ if Api::REQUIRED.contains(&name) => function!(|_: u32| unreachable!()),
        _ => ptr::null_mut(),
    }
}

/// Starts the working driver with one function replaced or, for null, left out.
fn start_with(changed: &str, function: *mut c_void) -> Result<Api> {
    let find = |name: &CStr| match name.to_str().unwrap() {
        name if name == changed => function,
        name => working(name),
    };
    // SAFETY: each function that the tests call has its type.
    unsafe { Api::start(find) }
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
        reason(start_with("cuLaunchKernel", ptr::null_mut())),
        "the CUDA driver has no `cuLaunchKernel`: update it to one for CUDA 11.0 or later"
    );
}

#[test]
fn a_failed_initialisation_says_what_to_do() {
    assert_eq!(
        reason(start_with("cuInit", function!(|_: u32| 100))),
        "cuInit failed with CUDA_ERROR_NO_DEVICE: no NVIDIA GPU is visible; check `nvidia-smi` \
         and CUDA_VISIBLE_DEVICES"
    );
}

#[test]
fn a_code_that_the_driver_cannot_name_is_given_as_a_number() {
    let reason = reason(start_with("cuInit", function!(|_: u32| 34)));
    assert!(reason.starts_with("cuInit failed with CUDA error 34: this is the toolkit's stub"));
}

#[test]
fn an_old_driver_is_refused() {
    let version = function!(|version: &mut i32| give(version, 10020));
    assert_eq!(
        reason(start_with("cuDriverGetVersion", version)),
        "the driver is for CUDA 10.2: update it to one for CUDA 11.0 or later"
    );
}

#[test]
fn an_old_device_does_not_hide_a_new_one() {
    let api = Box::leak(Box::new(start_with("cuDeviceGetUuid", ptr::null_mut()).unwrap()));
    let mut adapters = adapter::list(api).unwrap().into_iter();
    assert_eq!(
        reason(adapters.next().unwrap()),
        "A: its compute capability is 6.1, and CUDA kernels need 7.0 or later; try it under Vulkan"
    );
    let info = adapters.next().unwrap().unwrap().info().clone();
    assert_eq!((&*info.name, &*info.driver, info.uuid), ("B", "CUDA 12.4", None));
    assert_eq!((info.local_memory, info.global_memory), (99 << 10, 1 << 33));
    assert!(info.has_unified_memory && info.time_limit.is_some());
}
