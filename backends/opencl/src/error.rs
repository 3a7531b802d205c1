//! Turns an OpenCL status code into an error with advice for the user.

use sycl_hal::{Advice, Error, Result};

use crate::api::Status;

pub(crate) const DEVICE_NOT_FOUND: Status = -1;
const MEM_OBJECT_ALLOCATION_FAILURE: Status = -4;
const OUT_OF_RESOURCES: Status = -5;
const OUT_OF_HOST_MEMORY: Status = -6;
pub(crate) const BUILD_PROGRAM_FAILURE: Status = -11;
pub(crate) const PLATFORM_NOT_FOUND: Status = -1001;

/// The outcome of the entry point `call`.
#[inline]
pub(crate) fn check(call: &'static str, status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure(call, status)) }
}

#[cold]
fn failure(call: &'static str, status: Status) -> Error {
    match status {
        MEM_OBJECT_ALLOCATION_FAILURE | OUT_OF_RESOURCES | OUT_OF_HOST_MEMORY
            if call.contains("MemAlloc") =>
        {
            Error::OutOfMemory { call, code: name(status) }
        }
        _ => Error::Driver { call, code: name(status), advice: advice(status) },
    }
}

/// The names of the codes from -1 down, without `CL_`.
const RUN_TIME_ERRORS: &str = "DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE \
    MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE \
    MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE \
    MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST \
    COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED \
    KERNEL_ARG_INFO_NOT_AVAILABLE";

/// The names of the codes from -30 down to -70, without `CL_INVALID_`.
const INVALID: &str = "VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE \
    HOST_PTR MEM_OBJECT IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM \
    PROGRAM_EXECUTABLE KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE \
    KERNEL_ARGS WORK_DIMENSION WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT \
    OPERATION GL_OBJECT BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY IMAGE_DESCRIPTOR \
    COMPILER_OPTIONS LINKER_OPTIONS DEVICE_PARTITION_COUNT PIPE_SIZE DEVICE_QUEUE";

pub(crate) fn name(status: Status) -> String {
    let listed = |names: &'static str, first: Status| {
        names.split(' ').nth((first - status) as usize).unwrap_or_default()
    };
    match status {
        -19..=-1 => format!("CL_{}", listed(RUN_TIME_ERRORS, -1)),
        -70..=-30 => format!("CL_INVALID_{}", listed(INVALID, -30)),
        -71 => "CL_INVALID_SPEC_ID".into(),
        -72 => "CL_MAX_SIZE_RESTRICTION_EXCEEDED".into(),
        PLATFORM_NOT_FOUND => "CL_PLATFORM_NOT_FOUND_KHR".into(),
        _ => format!("OpenCL error {status}"),
    }
}

fn advice(status: Status) -> &'static str {
    match name(status).trim_start_matches("CL_") {
        "PLATFORM_NOT_FOUND_KHR" | "DEVICE_NOT_FOUND" | "INVALID_PLATFORM" => Advice {
            unix: "no driver has a device; install one, and check /etc/OpenCL/vendors and `clinfo`",
            windows: "no driver has a device; install one, and check `clinfo`",
        }
        .here(),
        "DEVICE_NOT_AVAILABLE" | "INVALID_DEVICE" => Advice {
            unix: "the device is busy or gone; check access to /dev/dri, and what else is using it",
            windows: "the device is busy or gone; check Device Manager, and what else is using it",
        }
        .here(),
        "COMPILER_NOT_AVAILABLE" | "LINKER_NOT_AVAILABLE" => {
            "the driver's compiler is missing; reinstall the driver"
        }
        "MEM_OBJECT_ALLOCATION_FAILURE" | "OUT_OF_HOST_MEMORY" | "INVALID_BUFFER_SIZE" => {
            "there is too little memory; use fewer or smaller buffers"
        }
        "OUT_OF_RESOURCES" => {
            "a kernel has crashed, or needs more than the device has; check the `unsafe` code in \
             kernels, and try smaller work-groups and smaller arrays"
        }
        "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST" | "INVALID_COMMAND_QUEUE" => {
            "earlier work crashed or ran too long, and the device is lost until the process ends; \
             check the `unsafe` code in kernels, and split long launches"
        }
        "INVALID_WORK_GROUP_SIZE" | "INVALID_WORK_ITEM_SIZE" => {
            "this kernel cannot run in work-groups so large; use smaller ones"
        }
        "BUILD_PROGRAM_FAILURE"
        | "INVALID_BINARY"
        | "INVALID_BUILD_OPTIONS"
        | "INVALID_OPERATION"
        | "PROFILING_INFO_NOT_AVAILABLE" => {
            "the driver or the device cannot do this; update the driver"
        }
        name if name.starts_with("OpenCL") => {
            "this code is the driver's own; see its manual, and check that `clinfo` works"
        }
        _ => "the request was not valid; please report this as a bug",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_list_of_names_ends_at_its_last_code() {
        assert_eq!(name(-19), "CL_KERNEL_ARG_INFO_NOT_AVAILABLE");
        assert_eq!(name(-54), "CL_INVALID_WORK_GROUP_SIZE");
        assert_eq!(name(-70), "CL_INVALID_DEVICE_QUEUE");
        assert_eq!(name(Status::MIN), "OpenCL error -2147483648");
    }

    #[test]
    fn an_error_has_the_call_the_name_and_a_remedy() {
        let text = |call| check(call, OUT_OF_RESOURCES).unwrap_err().to_string();
        assert!(text("clFlush").starts_with("clFlush failed with CL_OUT_OF_RESOURCES: a kernel"));
        let allocation = "out of memory in clHostMemAllocINTEL (CL_OUT_OF_RESOURCES)";
        assert!(text("clHostMemAllocINTEL").starts_with(allocation));
    }
}
