//! The entry points for the driver, its one device and contexts.

use std::ffi::c_char;
use std::sync::LazyLock;

use level_zero_sys::*;

use crate::executor;
use crate::state::{
    CallError, Handle, code, enumerate, handle_call, handle_release, require, require_type,
};

const DRIVER: Handle = 1;
pub(crate) const DEVICE: Handle = 2;

pub(crate) const COMPUTE_ENGINE: u32 = 1;
/// How many queues each group has.
pub(crate) const QUEUES: [u32; 2] = [1, 2];
pub(crate) const MAX_GROUP_ITEMS: u32 = 1024;
pub(crate) const MAX_FILL_PATTERN: usize = 16;
pub(crate) const SPIRV_VERSION: (u8, u8) = (1, 4);
pub(crate) const TICKS_PER_SECOND: u64 = 19_200_000;
pub(crate) const TIMESTAMP_BITS: u32 = 36;
pub(crate) const DEFAULT_MAX_ALLOCATION: u64 = (4 << 30) - 8192;
pub(crate) const MEMORY: u64 = 16 << 30;

/// The GPU that the driver imitates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GpuModel {
    /// One with a new driver: in-order lists, a copy engine, large allocations and exact division.
    /// Like Arc, it has no atomics in host memory and no concurrent access to shared memory.
    Discrete,
    /// One with an old driver and the host's memory, which is the reverse in all of that.
    Integrated,
    /// A discrete one that is lost at its first copy.
    Failing,
}

impl GpuModel {
    pub(crate) fn get() -> Self {
        static MODEL: LazyLock<GpuModel> =
            LazyLock::new(|| match std::env::var("SYCL_TEST_LEVEL_ZERO").as_deref() {
                Err(_) | Ok("discrete") => GpuModel::Discrete,
                Ok("integrated") => GpuModel::Integrated,
                Ok("failing") => GpuModel::Failing,
                Ok(other) => panic!("SYCL_TEST_LEVEL_ZERO names no model: {other}"),
            });
        *MODEL
    }

    pub(crate) fn has_new_driver(self) -> bool {
        self != Self::Integrated
    }

    pub(crate) fn has_own_memory(self) -> bool {
        self != Self::Integrated
    }

    pub(crate) fn api_version(self) -> ze_api_version_t {
        if self.has_new_driver() { ZE_API_VERSION_1_13 } else { ZE_API_VERSION_1_3 }
    }

    /// What each group of queues can do. That of kernels is not the first, lest a caller assume so.
    pub(crate) fn engines(self) -> [u32; 2] {
        let copy = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        let first =
            if self.has_new_driver() { copy } else { ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_METRICS };
        [first, copy | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE]
    }
}

fn write_name(name: &mut [c_char; 256], text: &[u8]) {
    *name = std::array::from_fn(|index| text.get(index).map_or(0, |&byte| byte as c_char));
}

pub(crate) extern "C" fn init(_: ze_init_flags_t) -> ze_result_t {
    code(executor::start())
}

pub(crate) unsafe extern "C" fn init_drivers(count: &mut u32, out: *mut Handle) -> ze_result_t {
    match init(0) {
        // SAFETY: the specification requires valid pointers of the caller.
        ZE_RESULT_SUCCESS => unsafe { drivers(count, out) },
        failure => failure,
    }
}

pub(crate) unsafe extern "C" fn drivers(count: &mut u32, out: *mut Handle) -> ze_result_t {
    let fill = |_, driver: &mut _| {
        *driver = DRIVER;
        Ok(())
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { enumerate(1, count, out, fill) }
}

pub(crate) extern "C" fn api_version(_: Handle, version: &mut ze_api_version_t) -> ze_result_t {
    *version = GpuModel::get().api_version();
    ZE_RESULT_SUCCESS
}

pub(crate) extern "C" fn driver_properties(
    _: Handle,
    all: &mut ze_driver_properties_t,
) -> ze_result_t {
    all.driverVersion = 1;
    code(require_type(all.stype, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES))
}

pub(crate) unsafe extern "C" fn extensions(
    _: Handle,
    count: &mut u32,
    out: *mut ze_driver_extension_properties_t,
) -> ze_result_t {
    let fill = |_, extension: &mut ze_driver_extension_properties_t| {
        write_name(&mut extension.name, ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME);
        extension.version = ZE_API_VERSION_1_0;
        Ok(())
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { enumerate(GpuModel::get().has_new_driver().into(), count, out, fill) }
}

pub(crate) unsafe extern "C" fn devices(
    _: Handle,
    count: &mut u32,
    out: *mut Handle,
) -> ze_result_t {
    let fill = |_, device: &mut _| {
        *device = DEVICE;
        Ok(())
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { enumerate(1, count, out, fill) }
}

pub(crate) extern "C" fn properties(_: Handle, all: &mut ze_device_properties_t) -> ze_result_t {
    all.timerResolution = match all.stype {
        ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES => 1_000_000_000 / TICKS_PER_SECOND,
        ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 => TICKS_PER_SECOND,
        _ => return code(Err(CallError::Forbidden("a structure states the wrong type"))),
    };
    write_name(&mut all.name, b"Imitation GPU");
    all.type_ = ZE_DEVICE_TYPE_GPU;
    all.flags =
        if GpuModel::get().has_new_driver() { 0 } else { ZE_DEVICE_PROPERTY_FLAG_INTEGRATED };
    all.uuid.id = *b"an imitation GPU";
    (all.numSlices, all.numSubslicesPerSlice) = (1, 2);
    (all.maxMemAllocSize, all.timestampValidBits) = (DEFAULT_MAX_ALLOCATION, TIMESTAMP_BITS);
    ZE_RESULT_SUCCESS
}

pub(crate) extern "C" fn compute_properties(
    _: Handle,
    all: &mut ze_device_compute_properties_t,
) -> ze_result_t {
    [all.maxTotalGroupSize, all.maxGroupSizeX, all.maxGroupSizeY, all.maxGroupSizeZ] =
        [MAX_GROUP_ITEMS; 4];
    [all.maxGroupCountX, all.maxGroupCountY, all.maxGroupCountZ] = executor::max_groups();
    all.maxSharedLocalMemory = 64 << 10;
    (all.numSubGroupSizes, all.subGroupSizes) = (3, [8, 16, 32, 0, 0, 0, 0, 0]);
    code(require_type(all.stype, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES))
}

pub(crate) extern "C" fn module_properties(
    _: Handle,
    all: &mut ze_device_module_properties_t,
) -> ze_result_t {
    all.spirvVersionSupported = u32::from(SPIRV_VERSION.0) << 16 | u32::from(SPIRV_VERSION.1);
    all.flags = ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
    // A CPU's division and root are exact, although its OpenCL driver does not promise so.
    let exact =
        if GpuModel::get().has_new_driver() { ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT } else { 0 };
    all.fp64flags = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN;
    all.fp32flags = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | exact;
    code(require_type(all.stype, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES))
}

pub(crate) unsafe extern "C" fn engines(
    _: Handle,
    count: &mut u32,
    out: *mut ze_command_queue_group_properties_t,
) -> ze_result_t {
    let fill = |ordinal, group: &mut ze_command_queue_group_properties_t| {
        group.flags = GpuModel::get().engines()[ordinal as usize];
        group.numQueues = QUEUES[ordinal as usize];
        group.maxMemoryFillPatternSize =
            if ordinal == COMPUTE_ENGINE { MAX_FILL_PATTERN } else { 1 };
        require_type(group.stype, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES)
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { enumerate(2, count, out, fill) }
}

pub(crate) unsafe extern "C" fn memories(
    _: Handle,
    count: &mut u32,
    out: *mut ze_device_memory_properties_t,
) -> ze_result_t {
    let fill = |_, memory: &mut ze_device_memory_properties_t| {
        memory.totalSize = MEMORY;
        require_type(memory.stype, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES)
    };
    // SAFETY: the specification requires valid pointers of the caller.
    unsafe { enumerate(1, count, out, fill) }
}

pub(crate) extern "C" fn memory_access(
    _: Handle,
    all: &mut ze_device_memory_access_properties_t,
) -> ze_result_t {
    let atomic = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    all.deviceAllocCapabilities = atomic;
    (all.hostAllocCapabilities, all.sharedSingleDeviceAllocCapabilities) =
        match GpuModel::get().has_own_memory() {
            true => (ZE_MEMORY_ACCESS_CAP_FLAG_RW, atomic),
            false => (atomic, atomic | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT),
        };
    code(require_type(all.stype, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES))
}

pub(crate) extern "C" fn create_context(
    _: Handle,
    description: &ze_context_desc_t,
    context: &mut Handle,
) -> ze_result_t {
    handle_call(|state| {
        require_type(description.stype, ZE_STRUCTURE_TYPE_CONTEXT_DESC)?;
        *context = state.new_handle();
        state.contexts.insert(*context);
        Ok(())
    })
}

pub(crate) extern "C" fn destroy_context(context: Handle) -> ze_result_t {
    handle_release(|state| {
        let mut owners = (state.lists.values().map(|list| list.context))
            .chain(state.pools.values().map(|pool| pool.context))
            .chain(state.modules.values().map(|module| module.context))
            .chain(state.heap.owners());
        require(owners.all(|owner| owner != context), "a context is destroyed before its objects")?;
        drop(owners);
        require(state.contexts.remove(&context), "the context is not live")
    })
}

pub(crate) extern "C" fn context_status(context: Handle) -> ze_result_t {
    handle_call(|state| state.check_context(context))
}
