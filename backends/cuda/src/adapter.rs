//! Lists the CUDA devices, and decides which can be used and with what limits.

use std::ffi::{CStr, c_int};

use sycl_hal::abi::features::DeviceFeature;
use sycl_hal::abi::table::ImageFormat;
use sycl_hal::{
    Adapter, Adapters, Device, DeviceInfo, DeviceType, Error, PreferredGroups, Result,
    USUAL_TIME_LIMIT,
};

use crate::api::{Api, Attribute, CU_COMPUTEMODE_PROHIBITED, call, version_name};
use crate::device::CudaDevice;
use crate::error::SUCCESS;

/// The compute capability that the images are built for.
const OLDEST_CAPABILITY: (u32, u32) = (7, 0);

const WARP_SIZE: u32 = 32;

pub(crate) fn list(api: &'static Api) -> Result<Adapters> {
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe { call!(api, cuDeviceGetCount(&mut count)) }?;
    Ok((0..count).map(|ordinal| Ok(Box::new(CudaAdapter::new(api, ordinal)?) as _)).collect())
}

struct CudaAdapter {
    gpu: Gpu,
    info: DeviceInfo,
}

impl CudaAdapter {
    fn new(api: &'static Api, ordinal: c_int) -> Result<Self> {
        let mut id = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(api, cuDeviceGet(&mut id, ordinal)) }?;
        let gpu = Gpu { api, id };
        let name = gpu.name()?;
        if let Some(reason) = gpu.why_unusable()? {
            return Err(Error::Unavailable(format!("{name}: {reason}")));
        }
        Ok(Self { gpu, info: gpu.info(name)? })
    }
}

impl Adapter for CudaAdapter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(CudaDevice::open(self.gpu)?))
    }
}

/// A `CUdevice`.
#[derive(Clone, Copy)]
pub(crate) struct Gpu {
    pub(crate) api: &'static Api,
    pub(crate) id: c_int,
}

impl Gpu {
    pub(crate) fn capability(self) -> Result<(u32, u32)> {
        let major = self.attribute(Attribute::ComputeCapabilityMajor)?;
        Ok((major, self.attribute(Attribute::ComputeCapabilityMinor)?))
    }

    fn why_unusable(self) -> Result<Option<String>> {
        let (major, minor) = self.capability()?;
        if (major, minor) < OLDEST_CAPABILITY {
            let (oldest_major, oldest_minor) = OLDEST_CAPABILITY;
            return Ok(Some(format!(
                "its compute capability is {major}.{minor}, and CUDA kernels need \
                 {oldest_major}.{oldest_minor} or later; try it under Vulkan"
            )));
        }
        let prohibited = self.attribute(Attribute::ComputeMode)? == CU_COMPUTEMODE_PROHIBITED;
        Ok(prohibited
            .then(|| "its compute mode is `Prohibited`; change that with `nvidia-smi -c`".into()))
    }

    fn info(self, name: String) -> Result<DeviceInfo> {
        use Attribute::*;
        let extent = |x, y, z| Ok([self.attribute(x)?, self.attribute(y)?, self.attribute(z)?]);
        let mut memory = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(self.api, cuDeviceTotalMem_v2(&mut memory, self.id)) }?;
        let capability = self.capability()?;
        let is_integrated = self.attribute(Integrated)? != 0;
        let has = |feature: &DeviceFeature| match feature {
            DeviceFeature::Bf16Matrices => capability >= (8, 0),
            // Later GPUs lack these instructions. The function came with CUDA 12.0, as did their PTX.
            DeviceFeature::Sm90a => {
                capability == (9, 0) && self.api.cuTensorMapEncodeTiled.is_some()
            }
            _ => true,
        };
        Ok(DeviceInfo {
            name,
            driver: format!("CUDA {}", version_name(self.api.version()?)),
            device_type: match is_integrated {
                true => DeviceType::IntegratedGpu,
                false => DeviceType::DiscreteGpu,
            },
            uuid: self.uuid(),
            image_format: Some(ImageFormat::Ptx),
            features: DeviceFeature::ALL.into_iter().filter(has).collect(),
            f32_subnormals: true,
            f64_subnormals: true,
            compute_units: self.attribute(MultiprocessorCount)?,
            max_group_items: self.attribute(MaxThreadsPerBlock)?,
            max_group_size: extent(MaxBlockDimX, MaxBlockDimY, MaxBlockDimZ)?,
            max_groups: extent(MaxGridDimX, MaxGridDimY, MaxGridDimZ)?,
            local_memory: self.attribute(MaxSharedMemoryPerBlockOptin)?.into(),
            global_memory: memory as u64,
            max_allocation: memory as u64,
            // Other integrated GPUs, the Jetsons before Thor, do not cache the host's memory.
            has_unified_memory: is_integrated && self.attribute(PageableMemoryAccess)? != 0,
            time_limit: (self.attribute(KernelExecTimeout)? != 0).then_some(USUAL_TIME_LIMIT),
            min_sub_group_size: WARP_SIZE,
            is_native_cpu: false,
            simd_width: None,
            preferred_groups: PreferredGroups::Usual,
            stops_failed_launches: false,
            sub_group_advice: None,
        })
    }

    pub(crate) fn attribute(self, attribute: Attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(self.api, cuDeviceGetAttribute(&mut value, attribute, self.id)) }?;
        Ok(value.try_into().unwrap_or(0))
    }

    fn name(self) -> Result<String> {
        let mut name = [0u8; 256];
        let capacity = name.len() as c_int - 1;
        // SAFETY: the driver writes at most `capacity` bytes.
        unsafe { call!(self.api, cuDeviceGetName(name.as_mut_ptr().cast(), capacity, self.id)) }?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    fn uuid(self) -> Option<[u8; 16]> {
        let mut uuid = [0; 16];
        // Only the second version tells MIG instances apart.
        let get = self.api.cuDeviceGetUuid_v2.or(self.api.cuDeviceGetUuid)?;
        // SAFETY: a `CUuuid` is 16 bytes.
        (unsafe { get(&mut uuid, self.id) } == SUCCESS).then_some(uuid)
    }
}
