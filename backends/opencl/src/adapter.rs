//! Lists the devices of each platform, and decides which can be used and with what limits.

use std::{env, ptr};

use sycl_hal::abi::features::DeviceFeature;
use sycl_hal::abi::table::ImageFormat;
use sycl_hal::abi::table::spirv::KERNEL_SUB_GROUP_SIZE;
use sycl_hal::{
    Adapter, Adapters, Device, DeviceInfo, DeviceType, Error, PreferredGroups, Result,
    SYSTEM_TIME_LIMIT, usm,
};

use crate::api::{
    self, Api, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    CL_FP_DENORM, CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL,
    CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL, Handle, Property, Status, UsmApi, call, kind,
};
use crate::device::OpenClDevice;
use crate::error;
use crate::memory::Memory;
use crate::workarounds::Workarounds;

/// Keeps a launch of groups of 1024 within the 31 bits in which some drivers count work-items.
const MAX_GROUPS: u32 = i32::MAX as u32 / 1024;

/// The private memory that a range kernel's item can count on: several times its default heap.
const AMPLE_PRIVATE_BYTES: u64 = 128 << 10;

/// Names a sub-group size for kernels to have instead of the usual one.
const SUB_GROUP_SIZE_VARIABLE: &str = "SYCL_OPENCL_SUB_GROUP_SIZE";

/// The sizes that images can be given.
const SUB_GROUP_SIZES: [u32; 6] = [4, 8, 16, 32, 64, 128];

pub(crate) fn list(api: &'static Api) -> Result<Adapters> {
    // SAFETY: `handles` passes room for as many as it states.
    let get = |capacity, into, count| unsafe { (api.clGetPlatformIDs)(capacity, into, count) };
    let mut adapters = Adapters::new();
    for platform in handles("clGetPlatformIDs", get)? {
        let types = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
        // SAFETY: as above, and the platform is the loader's.
        let get = |capacity, into, count| unsafe {
            (api.clGetDeviceIDs)(platform, types, capacity, into, count)
        };
        match handles("clGetDeviceIDs", get) {
            Ok(devices) => adapters.extend(devices.into_iter().map(|id| {
                Ok(Box::new(OpenClAdapter::new(PhysicalDevice { api, id }, platform)?) as _)
            })),
            // One broken driver must not hide the others.
            Err(error) => adapters.push(Err(error)),
        }
    }
    Ok(adapters)
}

fn handles<K>(
    call: &'static str,
    get: impl Fn(u32, *mut Handle<K>, *mut u32) -> Status,
) -> Result<Vec<Handle<K>>> {
    let mut count = 0;
    match get(0, ptr::null_mut(), &mut count) {
        error::PLATFORM_NOT_FOUND | error::DEVICE_NOT_FOUND => count = 0,
        status => error::check(call, status)?,
    }
    let mut handles = vec![Handle::NULL; count as usize];
    if count > 0 {
        error::check(call, get(count, handles.as_mut_ptr(), ptr::null_mut()))?;
    }
    Ok(handles)
}

struct OpenClAdapter {
    physical: PhysicalDevice,
    memory: UsmApi,
    info: DeviceInfo,
}

impl OpenClAdapter {
    fn new(physical: PhysicalDevice, platform: Handle<kind::Platform>) -> Result<Self> {
        let name = physical.text(Property::Name)?;
        let unusable = |reason: &str| Error::Unavailable(format!("{name}: {reason}"));
        let capabilities = physical.capabilities()?;
        if let Some(reason) = capabilities.why_unusable() {
            return Err(unusable(&reason));
        }
        let memory = physical.api.usm_api(platform);
        let memory = memory.ok_or_else(|| unusable("its driver lacks functions that it lists"))?;
        let requested = env::var_os(SUB_GROUP_SIZE_VARIABLE).unwrap_or_default();
        let sub_group_size = capabilities.sub_group_size(requested.to_string_lossy().trim());
        let sub_group_size = sub_group_size.map_err(|reason| unusable(&reason))?;
        Ok(Self { physical, memory, info: physical.info(name, &capabilities, sub_group_size)? })
    }
}

impl Adapter for OpenClAdapter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(OpenClDevice::open(self.physical, self.memory, self.info.min_sub_group_size)?))
    }
}

/// The properties that decide which images a device can run.
struct Capabilities {
    /// The intermediate languages, as in `SPIR-V_1.0 SPIR-V_1.1`.
    languages: String,
    extensions: String,
    address_bits: u64,
    generic_pointers: bool,
    /// The sub-group sizes that a kernel may require.
    sub_group_sizes: Vec<u64>,
    workarounds: Workarounds,
}

impl Capabilities {
    fn has(&self, extension: &str) -> bool {
        self.extensions.split(' ').any(|offered| offered == extension)
    }

    /// The minor number of the newest SPIR-V.
    fn spirv(&self) -> Option<u32> {
        let versions = self.languages.split(' ').filter_map(|name| name.strip_prefix("SPIR-V_1."));
        versions.filter_map(|minor| minor.parse().ok()).max()
    }

    fn why_unusable(&self) -> Option<String> {
        let lack = match self.spirv() {
            None => "takes no SPIR-V",
            Some(..2) => "takes no SPIR-V of version 1.2 or later",
            _ if self.address_bits != 64 => "has no 64-bit addresses",
            _ if !self.generic_pointers => "has no generic address space",
            _ if !self.has("cl_intel_unified_shared_memory") => {
                "lacks `cl_intel_unified_shared_memory`"
            }
            _ => return None,
        };
        Some(format!("its OpenCL driver {lack}; try it under another back end"))
    }

    /// The size that kernels get, given the value of [`SUB_GROUP_SIZE_VARIABLE`].
    fn sub_group_size(&self, requested: &str) -> std::result::Result<u32, String> {
        let (usual, sizes) = if self.workarounds.single_lane_sub_groups {
            (1, vec![1])
        } else {
            let is_offered = |&size: &u32| self.sub_group_sizes.contains(&size.into());
            (KERNEL_SUB_GROUP_SIZE, SUB_GROUP_SIZES.into_iter().filter(is_offered).collect())
        };
        if requested.is_empty() {
            return Ok(usual);
        }
        requested.parse().ok().filter(|size| sizes.contains(size)).ok_or_else(|| {
            format!("{SUB_GROUP_SIZE_VARIABLE} is `{requested}`, and its sizes are {sizes:?}")
        })
    }

    fn supports(&self, need: DeviceFeature) -> bool {
        match need {
            DeviceFeature::Float64 => self.has("cl_khr_fp64"),
            DeviceFeature::GlobalAtomics64 | DeviceFeature::LocalAtomics64 => {
                self.has("cl_khr_int64_base_atomics") && self.has("cl_khr_int64_extended_atomics")
            }
            DeviceFeature::Storage8 | DeviceFeature::Storage16 => true,
            DeviceFeature::JointMatrices
            | DeviceFeature::ForwardProgress
            | DeviceFeature::Sm90a
            | DeviceFeature::Bf16Matrices => false,
            DeviceFeature::SubGroups => {
                self.spirv() >= Some(3)
                    && self.has("cl_khr_subgroup_ballot")
                    && self.has("cl_khr_subgroup_shuffle")
                    && self.sub_group_sizes.contains(&KERNEL_SUB_GROUP_SIZE.into())
            }
        }
    }
}

/// A `cl_device_id`.
#[derive(Clone, Copy)]
pub(crate) struct PhysicalDevice {
    pub(crate) api: &'static Api,
    pub(crate) id: Handle<kind::Device>,
}

impl PhysicalDevice {
    /// Whether it can round `f32` division and square root correctly.
    pub(crate) fn rounds_correctly(self) -> Result<bool> {
        Ok(self.number(Property::SingleFpConfig)? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0)
    }

    pub(crate) fn workarounds(self) -> Result<Workarounds> {
        let (vendor, version) = (self.text(Property::Vendor)?, self.text(Property::Version)?);
        Ok(Workarounds::for_driver(&vendor, &version, self.is_cpu()?))
    }

    fn is_cpu(self) -> Result<bool> {
        Ok(self.number(Property::Type)? & CL_DEVICE_TYPE_GPU == 0)
    }

    pub(crate) fn usm_capabilities(self) -> usm::Capabilities {
        let host = self.number(Property::HostMemoryCapabilities).unwrap_or(0);
        let shared = self.number(Property::SharedMemoryCapabilities).unwrap_or(0);
        let concurrent = CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
        usm::Capabilities {
            concurrent_shared_access: shared & concurrent != 0,
            host_atomics: host & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL != 0,
            shared_atomics: shared & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL != 0,
        }
    }

    /// Whether kernels can use memory from `malloc`, with atomics and while the host does.
    pub(crate) fn takes_any_memory(self) -> bool {
        let needed = CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
            | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
        self.number(Property::SystemMemoryCapabilities).is_ok_and(|it| it & needed == needed)
    }

    /// A query that is newer than the driver fails, and then counts as a missing capability.
    fn capabilities(self) -> Result<Capabilities> {
        let always_generic = self.text(Property::Version)?.starts_with("OpenCL 2.");
        let generic = self.number(Property::GenericAddressSpace);
        Ok(Capabilities {
            languages: self.text(Property::IlVersion).unwrap_or_default(),
            extensions: self.text(Property::Extensions)?,
            address_bits: self.number(Property::AddressBits)?,
            generic_pointers: generic.map_or(always_generic, |offered| offered != 0),
            sub_group_sizes: self.sizes(Property::SubGroupSizes).unwrap_or_default(),
            workarounds: self.workarounds()?,
        })
    }

    fn info(
        self,
        name: String,
        capabilities: &Capabilities,
        sub_group_size: u32,
    ) -> Result<DeviceInfo> {
        use Property::*;
        let items = |count: u64| count.try_into().unwrap_or(u32::MAX);
        let sizes = self.sizes(MaxWorkItemSizes)?;
        let size = |axis: usize| sizes.get(axis).copied().unwrap_or(1);
        let uuid = capabilities.has("cl_khr_device_uuid").then(|| self.bytes(Uuid)).transpose()?;
        let (is_cpu, workarounds) = (self.is_cpu()?, self.workarounds()?);
        Ok(DeviceInfo {
            name,
            driver: format!("{}, driver {}", self.text(Version)?, self.text(DriverVersion)?),
            device_type: if is_cpu {
                DeviceType::Cpu
            } else if self.number(HostUnifiedMemory)? == 0 {
                DeviceType::DiscreteGpu
            } else {
                DeviceType::IntegratedGpu
            },
            uuid: uuid.and_then(|uuid| uuid.try_into().ok()),
            image_format: Some(ImageFormat::SpirvKernel),
            features: DeviceFeature::ALL
                .into_iter()
                .filter(|&need| capabilities.supports(need))
                .collect(),
            f32_subnormals: self.number(SingleFpConfig)? & CL_FP_DENORM != 0,
            f64_subnormals: capabilities.supports(DeviceFeature::Float64),
            compute_units: self.number(ComputeUnits)? as u32,
            max_group_items: items(self.number(MaxWorkGroupSize)?),
            max_group_size: [0, 1, 2].map(size).map(items),
            max_groups: [MAX_GROUPS; 3],
            local_memory: self.number(LocalMemory)?,
            global_memory: self.number(GlobalMemory)?,
            max_allocation: self.number(MaxAllocation)?.saturating_sub(Memory::PADDING),
            has_unified_memory: is_cpu || self.number(HostUnifiedMemory)? != 0,
            time_limit: SYSTEM_TIME_LIMIT.filter(|_| !is_cpu),
            min_sub_group_size: sub_group_size,
            is_native_cpu: false,
            // A reduction then has groups of one item, whose barriers do nothing.
            simd_width: workarounds.refuse_barriers.then_some(1),
            preferred_groups: match workarounds.group_private_bytes {
                Some(bytes) => PreferredGroups::AtMost(items(bytes / AMPLE_PRIVATE_BYTES)),
                None if is_cpu => PreferredGroups::Largest,
                None => PreferredGroups::Usual,
            },
            stops_failed_launches: false,
            sub_group_advice: None,
        })
    }

    fn bytes(self, property: Property) -> Result<Vec<u8>> {
        // SAFETY: `query` passes as much room as it states.
        api::query(|capacity, value, size| unsafe {
            call!(self.api, clGetDeviceInfo(self.id, property, capacity, value, size))
        })
    }

    fn number(self, property: Property) -> Result<u64> {
        self.bytes(property).map(|bytes| little_endian(&bytes))
    }

    fn sizes(self, property: Property) -> Result<Vec<u64>> {
        Ok(self.bytes(property)?.chunks(size_of::<usize>()).map(little_endian).collect())
    }

    fn text(self, property: Property) -> Result<String> {
        self.bytes(property).map(|bytes| api::text(&bytes))
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_cannot_run_images_says_why() {
        let reason = |languages: &str, extensions: &str| {
            let (languages, extensions) = (languages.into(), extensions.into());
            Capabilities {
                languages,
                extensions,
                address_bits: 64,
                generic_pointers: true,
                sub_group_sizes: vec![],
                workarounds: Workarounds::default(),
            }
            .why_unusable()
        };
        let memory = "cl_khr_fp64 cl_intel_unified_shared_memory";
        assert_eq!(reason("SPIR-V_1.4 SPIR-V_1.0", memory), None);
        assert!(reason("", memory).unwrap().contains("takes no SPIR-V;"));
        assert!(reason("SPIR-V_1.1", memory).unwrap().contains("1.2 or later"));
        assert!(reason("SPIR-V_1.2", "cl_khr_fp64").unwrap().contains("unified_shared_memory"));
    }

    #[test]
    fn a_sub_group_size_is_granted_only_if_the_device_and_images_have_it() {
        let size = |single_lane_sub_groups, requested| {
            Capabilities {
                languages: String::new(),
                extensions: String::new(),
                address_bits: 64,
                generic_pointers: true,
                sub_group_sizes: vec![3, 16, 64, 256],
                workarounds: Workarounds { single_lane_sub_groups, ..Workarounds::default() },
            }
            .sub_group_size(requested)
        };
        assert_eq!([size(false, ""), size(false, "64"), size(true, "")], [Ok(16), Ok(64), Ok(1)]);
        for requested in ["3", "32", "256", "wide"] {
            assert!(size(false, requested).unwrap_err().ends_with("its sizes are [16, 64]"));
        }
        assert!(size(true, "16").is_err());
    }
}
