//! Lists the GPUs of each driver, and decides which can be used and with what limits.

use std::ptr::null_mut;

use level_zero_sys::*;
use sycl_hal::abi::features::DeviceFeature;
use sycl_hal::abi::table::ImageFormat;
use sycl_hal::abi::table::spirv::KERNEL_SUB_GROUP_SIZE;
use sycl_hal::{
    Adapter, Adapters, Device, DeviceInfo, DeviceType, Error, PreferredGroups, Result,
    SYSTEM_TIME_LIMIT, usm,
};

use crate::api::{Api, Handle, call, enumerate, text};
use crate::device::LevelZeroDevice;

/// Keeps a launch of groups of 1024 within the 32 bits in which Intel's GPUs count work-items.
const MAX_GROUPS: u32 = u32::MAX / 1024;

/// Versions of the interface and of SPIR-V have the major number in their upper half.
const fn version(major: u32, minor: u32) -> u32 {
    major << 16 | minor
}

pub(crate) fn list(api: &'static Api) -> Result<Adapters> {
    let mut adapters = Adapters::new();
    for driver in api.drivers().map_err(|error| Error::Unavailable(error.to_string()))? {
        // SAFETY: the driver is the loader's, and `enumerate` passes as much room as it states.
        let get = |count, devices| unsafe { call!(api, zeDeviceGet(driver, count, devices)) };
        match Driver::new(api, driver).and_then(|driver| Ok((driver, enumerate(null_mut(), get)?)))
        {
            Ok((driver, devices)) => adapters.extend(
                (devices.into_iter())
                    .map(|device| Ok(Box::new(LevelZeroAdapter::new(driver, device)?) as _)),
            ),
            // One broken driver must not hide the others.
            Err(error) => adapters.push(Err(error)),
        }
    }
    Ok(adapters)
}

#[derive(Clone, Copy)]
pub(crate) struct Driver {
    pub(crate) api: &'static Api,
    pub(crate) handle: Handle<_ze_driver_handle_t>,
    api_version: ze_api_version_t,
    build: u32,
    /// Whether an allocation may ask to be larger than the device's usual limit.
    relaxes_limits: bool,
}

impl Driver {
    fn new(api: &'static Api, handle: ze_driver_handle_t) -> Result<Self> {
        let stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES;
        let mut properties = ze_driver_properties_t { stype, ..Default::default() };
        let mut api_version = 0;
        // SAFETY: the pointers are to locals, and `enumerate` passes as much room as it states.
        let extensions = unsafe {
            call!(api, zeDriverGetApiVersion(handle, &mut api_version))?;
            call!(api, zeDriverGetProperties(handle, &mut properties))?;
            enumerate(Default::default(), |count, extensions| {
                call!(api, zeDriverGetExtensionProperties(handle, count, extensions))
            })?
        };
        let relaxes_limits = extensions.iter().any(|extension| {
            (text(&extension.name) + "\0").as_bytes() == ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME
        });
        let (handle, build) = (Handle(handle), properties.driverVersion);
        Ok(Self { api, handle, api_version, build, relaxes_limits })
    }

    /// Whether a command list can be asked to run its commands in order.
    pub(crate) fn has_in_order_lists(self) -> bool {
        self.api_version >= ZE_API_VERSION_1_7
    }
}

/// A command queue group.
#[derive(Clone, Copy)]
pub(crate) struct QueueGroup {
    pub(crate) ordinal: u32,
    /// At least one.
    pub(crate) queues: u32,
}

/// A device's handle, and the properties that are needed once it is open.
#[derive(Clone, Copy)]
pub(crate) struct Gpu {
    pub(crate) driver: Driver,
    pub(crate) handle: Handle<_ze_device_handle_t>,
    /// Runs kernels, copies and fills.
    pub(crate) compute_engine: QueueGroup,
    /// Only copies and fills.
    pub(crate) copy_engine: Option<QueueGroup>,
    /// The largest allocation without the extension for relaxed limits.
    pub(crate) default_max_allocation: u64,
    /// Whether it can round `f32` division and square root correctly.
    pub(crate) exact: bool,
    pub(crate) usm: usm::Capabilities,
    pub(crate) ticks_per_second: u64,
    /// How many bits of a timestamp are valid.
    pub(crate) timestamp_bits: u32,
}

struct LevelZeroAdapter {
    gpu: Gpu,
    info: DeviceInfo,
}

impl LevelZeroAdapter {
    fn new(driver: Driver, handle: ze_device_handle_t) -> Result<Self> {
        let properties = Properties::of(driver, handle)?;
        let Properties { device, module, access, .. } = &properties;
        let unusable = |reason| Error::Unavailable(format!("{}: {reason}", text(&device.name)));
        if device.type_ != ZE_DEVICE_TYPE_GPU {
            return Err(unusable("it is not a GPU"));
        }
        if driver.api_version < ZE_API_VERSION_1_2 || module.spirvVersionSupported < version(1, 2) {
            return Err(unusable("its driver predates Level Zero 1.2 or SPIR-V 1.2; update it"));
        }
        let compute = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        let copy = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        let engine = |wanted| {
            let (ordinal, group) = (0u32..).zip(&properties.engines).find(|(_, group)| {
                group.flags & (compute | copy) == wanted && group.maxMemoryFillPatternSize > 0
            })?;
            Some(QueueGroup { ordinal, queues: group.numQueues.max(1) })
        };
        let shared = access.sharedSingleDeviceAllocCapabilities;
        let gpu = Gpu {
            driver,
            handle: Handle(handle),
            compute_engine: engine(compute | copy)
                .ok_or_else(|| unusable("it has no engine that runs both kernels and copies"))?,
            copy_engine: engine(copy),
            default_max_allocation: device.maxMemAllocSize,
            exact: module.fp32flags & ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT != 0,
            usm: usm::Capabilities {
                concurrent_shared_access: shared & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0,
                host_atomics: access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC != 0,
                shared_atomics: shared & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC != 0,
            },
            ticks_per_second: device.timerResolution,
            timestamp_bits: device.timestampValidBits,
        };
        Ok(Self { gpu, info: properties.info(driver) })
    }
}

impl Adapter for LevelZeroAdapter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(LevelZeroDevice::open(self.gpu)?))
    }
}

/// The results of the `zeDeviceGet…Properties` calls.
#[derive(Default)]
struct Properties {
    device: ze_device_properties_t,
    compute: ze_device_compute_properties_t,
    module: ze_device_module_properties_t,
    access: ze_device_memory_access_properties_t,
    memories: Vec<ze_device_memory_properties_t>,
    engines: Vec<ze_command_queue_group_properties_t>,
}

impl Properties {
    fn of(driver: Driver, handle: ze_device_handle_t) -> Result<Self> {
        let (api, mut all) = (driver.api, Self::default());
        // The later structure gives the timer's resolution as a frequency, which is exact.
        all.device.stype = match driver.api_version {
            ZE_API_VERSION_1_2.. => ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2,
            _ => ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
        };
        all.compute.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES;
        all.module.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES;
        all.access.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES;
        let stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES;
        let memory = ze_device_memory_properties_t { stype, ..Default::default() };
        let stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
        let engine = ze_command_queue_group_properties_t { stype, ..Default::default() };
        // SAFETY: each structure states its type, and `enumerate` passes as much room as it states.
        unsafe {
            call!(api, zeDeviceGetProperties(handle, &mut all.device))?;
            call!(api, zeDeviceGetComputeProperties(handle, &mut all.compute))?;
            call!(api, zeDeviceGetModuleProperties(handle, &mut all.module))?;
            call!(api, zeDeviceGetMemoryAccessProperties(handle, &mut all.access))?;
            all.memories = enumerate(memory, |count, memories| {
                call!(api, zeDeviceGetMemoryProperties(handle, count, memories))
            })?;
            all.engines = enumerate(engine, |count, engines| {
                call!(api, zeDeviceGetCommandQueueGroupProperties(handle, count, engines))
            })?;
        }
        Ok(all)
    }

    fn supports(&self, need: DeviceFeature) -> bool {
        let has = |flag| self.module.flags & flag != 0;
        match need {
            DeviceFeature::Float64 => has(ZE_DEVICE_MODULE_FLAG_FP64),
            DeviceFeature::GlobalAtomics64 | DeviceFeature::LocalAtomics64 => {
                has(ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS)
            }
            DeviceFeature::Storage8 | DeviceFeature::Storage16 => true,
            DeviceFeature::JointMatrices
            | DeviceFeature::ForwardProgress
            | DeviceFeature::Sm90a
            | DeviceFeature::Bf16Matrices => false,
            DeviceFeature::SubGroups => {
                let mut sizes =
                    self.compute.subGroupSizes.iter().take(self.compute.numSubGroupSizes as usize);
                self.module.spirvVersionSupported >= version(1, 3)
                    && sizes.any(|&size| size == KERNEL_SUB_GROUP_SIZE)
            }
        }
    }

    fn info(&self, driver: Driver) -> DeviceInfo {
        let Self { device, compute, module, .. } = self;
        let sizes = [compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ];
        let counts = [compute.maxGroupCountX, compute.maxGroupCountY, compute.maxGroupCountZ];
        let memory = self.memories.iter().map(|memory| memory.totalSize);
        let memory = memory.fold(0, u64::saturating_add).max(device.maxMemAllocSize);
        let (major, minor) = (driver.api_version >> 16, driver.api_version & 0xffff);
        let is_integrated = device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED != 0;
        DeviceInfo {
            name: text(&device.name),
            driver: format!("Level Zero {major}.{minor}, driver {:#x}", driver.build),
            device_type: match is_integrated {
                true => DeviceType::IntegratedGpu,
                false => DeviceType::DiscreteGpu,
            },
            uuid: Some(device.uuid.id),
            image_format: Some(ImageFormat::SpirvKernel),
            features: DeviceFeature::ALL.into_iter().filter(|&need| self.supports(need)).collect(),
            f32_subnormals: module.fp32flags & ZE_DEVICE_FP_FLAG_DENORM != 0,
            f64_subnormals: module.fp64flags & ZE_DEVICE_FP_FLAG_DENORM != 0,
            compute_units: device.numSlices.saturating_mul(device.numSubslicesPerSlice).max(1),
            max_group_items: compute.maxTotalGroupSize,
            max_group_size: sizes,
            max_groups: counts.map(|count| count.clamp(1, MAX_GROUPS)),
            local_memory: compute.maxSharedLocalMemory.into(),
            global_memory: memory,
            max_allocation: if driver.relaxes_limits { memory } else { device.maxMemAllocSize },
            has_unified_memory: is_integrated,
            time_limit: SYSTEM_TIME_LIMIT,
            min_sub_group_size: KERNEL_SUB_GROUP_SIZE,
            is_native_cpu: false,
            simd_width: None,
            preferred_groups: PreferredGroups::Usual,
            stops_failed_launches: false,
            sub_group_advice: None,
        }
    }
}
