//! Turns a `CUresult` into an error with advice for the user.

use std::ffi::CStr;
use std::ptr;

use sycl_hal::{Advice, Error, Result};

use crate::api::{Api, Status};

pub(crate) const SUCCESS: Status = 0;
const OUT_OF_MEMORY: Status = 2;
pub(crate) const NOT_READY: Status = 600;
pub(crate) const PEER_ACCESS_ALREADY_ENABLED: Status = 704;

/// The outcome of the entry point `call`.
#[inline]
pub(crate) fn check(api: &Api, call: &'static str, status: Status) -> Result<()> {
    if status == SUCCESS { Ok(()) } else { Err(failure(api, call, status)) }
}

#[cold]
fn failure(api: &Api, call: &'static str, status: Status) -> Error {
    let call = call.trim_end_matches("_v2");
    match status {
        OUT_OF_MEMORY => Error::OutOfMemory { call, code: name(api, status) },
        _ => Error::Driver { call, code: name(api, status), advice: advice(status) },
    }
}

/// Whether the compiler refused an image: `INVALID_IMAGE`, `NO_BINARY_FOR_GPU`, `INVALID_PTX`,
/// `UNSUPPORTED_PTX_VERSION`, `INVALID_SOURCE` or `SHARED_OBJECT_SYMBOL_NOT_FOUND`.
pub(crate) fn is_build_error(status: Status) -> bool {
    matches!(status, 200 | 209 | 218 | 222 | 300 | 302)
}

/// The name of a status, from `cuGetErrorName`.
pub(crate) fn name(api: &Api, status: Status) -> String {
    let mut name = ptr::null();
    // SAFETY: the pointer is to a local; the call works even where `cuInit` has failed.
    if unsafe { (api.cuGetErrorName)(status, &mut name) } != SUCCESS || name.is_null() {
        return format!("CUDA error {status}");
    }
    // SAFETY: on success the driver points to a static, terminated string.
    unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()
}

fn advice(status: Status) -> &'static str {
    match status {
        // INVALID_VALUE, INVALID_HANDLE, NOT_FOUND, LAUNCH_OUT_OF_RESOURCES
        1 | 400 | 500 | 701 => "the request was not valid; please report this as a bug",
        // NOT_INITIALIZED
        3 => "CUDA does not work in a process forked after it was first used; start a new program",
        // DEINITIALIZED
        4 => "the driver has shut down because the process is exiting; finish the work earlier",
        // STUB_LIBRARY
        34 => Advice {
            unix: "this is the toolkit's stub of the driver; take its folder out of LD_LIBRARY_PATH",
            windows: "this is the toolkit's stub of the driver; remove it from the program's folder",
        }.here(),
        // CALL_REQUIRES_NEWER_DRIVER, NOT_SUPPORTED
        36 | 801 => "the driver or the device cannot do this; update the driver",
        // DEVICE_UNAVAILABLE, CONTEXT_ALREADY_IN_USE
        46 | 216 => "another process has the GPU to itself; see its compute mode in `nvidia-smi`",
        // NO_DEVICE, INVALID_DEVICE
        100 | 101 => "no NVIDIA GPU is visible; check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
        // DEVICE_NOT_LICENSED
        102 => "this virtual GPU has no licence for compute work; ask its administrator",
        // INVALID_CONTEXT, CONTEXT_IS_DESTROYED
        201 | 709 => "other code in this process reset the device; remove its `cudaDeviceReset`",
        // ECC_UNCORRECTABLE, NVLINK_UNCORRECTABLE
        214 | 220 => "the hardware reported a fault; check `nvidia-smi -q` and the system's log",
        // JIT_COMPILER_NOT_FOUND
        221 => Advice {
            unix: "the driver's PTX compiler, libnvidia-ptxjitcompiler, is missing; reinstall the \
                   driver",
            windows: "the driver's PTX compiler is missing; reinstall the driver",
        }.here(),
        // JIT_COMPILATION_DISABLED
        223 => "kernels are PTX, which the driver must compile; unset CUDA_DISABLE_PTX_JIT",
        // OPERATING_SYSTEM, NOT_PERMITTED
        304 | 800 => Advice {
            unix: "the system refused a request of the driver; check access to /dev/nvidia*",
            windows: "the system refused a request of the driver; check the GPU in Device Manager",
        }.here(),
        // ILLEGAL_ADDRESS, ASSERT, HARDWARE_STACK_ERROR to LAUNCH_FAILED
        700 | 710 | 714..=719 => {
            "a kernel crashed, and the device is lost until the process ends; check the `unsafe` \
             code in kernels, for example with `compute-sanitizer`"
        }
        // LAUNCH_TIMEOUT
        702 => Advice {
            unix: "a kernel ran too long for a GPU that drives a display; split it into shorter \
                   launches",
            windows: "a kernel ran for more than the 2 s after which Windows resets a GPU; split it \
                      into shorter launches, or raise `TdrDelay` in the registry",
        }.here(),
        // SYSTEM_NOT_READY
        802 => "a service that the GPU needs is not running; start the NVIDIA fabric manager",
        // SYSTEM_DRIVER_MISMATCH, COMPAT_NOT_SUPPORTED_ON_DEVICE
        803 | 804 => "the driver's library and kernel module do not match; reboot, or reinstall it",
        // MPS_CONNECTION_FAILED to MPS_CLIENT_TERMINATED
        805..=810 => "the Multi-Process Service refused or dropped this process; check its log",
        _ => Advice {
            unix: "check that `nvidia-smi` works, and look for `Xid` lines in the system's log",
            windows: "Windows may have reset the GPU, as it does after a kernel of 2 s; check that \
                      `nvidia-smi` works, and look for `nvlddmkm` in Event Viewer",
        }.here(),
    }
}
