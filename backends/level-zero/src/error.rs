//! Turns a `ze_result_t` into an error with advice for the user.

use level_zero_sys::*;
use sycl_hal::{Advice, Error, Result};

/// The outcome of the entry point `call`.
#[inline]
pub(crate) fn check(call: &'static str, result: ze_result_t) -> Result<()> {
    if result == ZE_RESULT_SUCCESS { Ok(()) } else { Err(failure(call, result)) }
}

#[cold]
fn failure(call: &'static str, result: ze_result_t) -> Error {
    let code = name(result);
    match result {
        ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
        | ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
        | ZE_RESULT_ERROR_UNSUPPORTED_SIZE => Error::OutOfMemory { call, code },
        _ => {
            let unknown = "this code is newer than this program; see the driver's manual";
            Error::Driver { call, code, advice: name_and_advice(result).map_or(unknown, |it| it.1) }
        }
    }
}

pub(crate) fn name(result: ze_result_t) -> String {
    name_and_advice(result)
        .map_or_else(|| format!("Level Zero error {result:#x}"), |it| it.0.into())
}

macro_rules! advice_table {
    ($($($code:ident)+ => $remedy:expr;)*) => {
        /// The name of a code, and what to do about it.
        fn name_and_advice(result: ze_result_t) -> Option<(&'static str, &'static str)> {
            match result {
                $($($code => Some((stringify!($code), $remedy)),)+)*
                _ => None,
            }
        }
    };
}

advice_table! {
    ZE_RESULT_ERROR_DEVICE_LOST ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET
    => Advice {
        unix: "a kernel crashed or ran too long, and the device is lost until the process ends; \
               check the `unsafe` code in kernels, split long launches, and see the system's log",
        windows: "a kernel crashed, or ran for more than the 2 s after which Windows resets a GPU, \
                  and the device is lost until the process ends; check the `unsafe` code in kernels, \
                  and split long launches or raise `TdrDelay` in the registry",
    }.here();

    ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
    ZE_RESULT_ERROR_UNSUPPORTED_SIZE
    => "there is too little memory; use fewer or smaller buffers";

    ZE_RESULT_ERROR_UNINITIALIZED
    => Advice {
        unix: "the loader found no driver with a GPU; install Intel's compute runtime, and check \
               access to /dev/dri",
        windows: "the loader found no driver with a GPU; install Intel's graphics driver",
    }.here();

    ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS
    => Advice {
        unix: "the system refused a request of the driver; join the group that owns /dev/dri/render*",
        windows: "the system refused a request of the driver; check the GPU in Device Manager",
    }.here();

    ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE ZE_RESULT_ERROR_NOT_AVAILABLE
    => "the device is busy or asleep; try again, and check its power settings";

    ZE_RESULT_WARNING_ACTION_REQUIRED ZE_RESULT_ERROR_SURVIVABILITY_MODE_DETECTED
    => "the device needs attention; update its firmware, and reboot";

    ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE
    => "a part of the driver is missing, most likely its compiler; reinstall the driver";

    ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
    => "this kernel cannot run in work-groups so large; use smaller ones";

    ZE_RESULT_ERROR_MODULE_BUILD_FAILURE ZE_RESULT_ERROR_MODULE_LINK_FAILURE
    ZE_RESULT_ERROR_UNSUPPORTED_VERSION ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
    ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION
    ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED
    => "the driver or the device cannot do this; update the driver";

    ZE_RESULT_ERROR_UNKNOWN
    => "the driver failed inside; update it, and see the system's log";

    ZE_RESULT_NOT_READY ZE_RESULT_EXP_ERROR_DEVICE_IS_NOT_VERTEX
    ZE_RESULT_EXP_ERROR_VERTEX_IS_NOT_DEVICE ZE_RESULT_EXP_ERROR_REMOTE_DEVICE
    ZE_RESULT_EXP_ERROR_OPERANDS_INCOMPATIBLE ZE_RESULT_EXP_RTAS_BUILD_RETRY
    ZE_RESULT_EXP_RTAS_BUILD_DEFERRED ZE_RESULT_WARNING_DROPPED_DATA
    ZE_RESULT_ERROR_INVALID_ARGUMENT ZE_RESULT_ERROR_INVALID_NULL_HANDLE
    ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE ZE_RESULT_ERROR_INVALID_NULL_POINTER
    ZE_RESULT_ERROR_INVALID_SIZE ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT
    ZE_RESULT_ERROR_INVALID_ENUMERATION ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT
    ZE_RESULT_ERROR_INVALID_NATIVE_BINARY ZE_RESULT_ERROR_INVALID_GLOBAL_NAME
    ZE_RESULT_ERROR_INVALID_KERNEL_NAME ZE_RESULT_ERROR_INVALID_FUNCTION_NAME
    ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX
    ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE ZE_RESULT_ERROR_INVALID_KERNEL_ATTRIBUTE_VALUE
    ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE ZE_RESULT_ERROR_OVERLAPPING_REGIONS
    ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE ZE_RESULT_EXT_RTAS_BUILD_RETRY
    ZE_RESULT_EXT_RTAS_BUILD_DEFERRED ZE_RESULT_EXT_ERROR_OPERANDS_INCOMPATIBLE
    ZE_RESULT_ERROR_ADDRESS_NOT_FOUND ZE_RESULT_QUERY_TRUE ZE_RESULT_QUERY_FALSE
    ZE_RESULT_ERROR_INVALID_GRAPH ZE_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED
    ZE_RESULT_ERROR_GRAPH_CAPTURE_INVALIDATED ZE_RESULT_ERROR_GRAPH_CAPTURE_MERGE_ATTEMPT
    ZE_RESULT_ERROR_COMMAND_LIST_NOT_CAPTURING ZE_RESULT_ERROR_GRAPH_UNJOINED_FORKS
    ZE_RESULT_ERROR_GRAPH_INTERNAL_EVENT
    => "the request was not valid; please report this as a bug";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_in_the_headers_has_its_name() {
        let items = include_str!("../sys/src/generated.rs").split(';');
        let codes: Vec<_> = items
            .filter_map(|item| {
                item.trim().strip_prefix("pub const ")?.split_once(": _ze_result_t =")
            })
            .filter(|(name, _)| !name.ends_with("_SUCCESS") && !name.ends_with("_FORCE_UINT32"))
            .collect();
        assert!(codes.len() > 60);
        for (expected, value) in codes {
            assert_eq!(name(value.trim().parse().unwrap()), expected);
        }
        assert_eq!(name(0x7123), "Level Zero error 0x7123");
    }
}
