//! Lists the physical devices, and decides which can be used and with what limits.

mod features;
mod properties;
mod shader_fma;
mod workarounds;

use ash::{Instance, vk};
use sycl_hal::abi::table::ImageFormat;
use sycl_hal::{Adapter, Adapters, Device, DeviceInfo, Error, PreferredGroups, Result};

use self::features::Features;
#[cfg(test)]
pub(crate) use self::properties::SubGroupSizes;
use self::properties::{Extensions, Properties, text};
pub(crate) use self::properties::{MACOS_WITH_FENCES, QueueFamily, ShaderProperties};
pub(crate) use self::workarounds::Workarounds;
use crate::api::{OLDEST_VERSION, too_old};
use crate::device::VulkanDevice;
use crate::error::Check;
use crate::memory;

const SUB_GROUP_ADVICE: &str = "Update the driver: they take \
    `VK_KHR_shader_maximal_reconvergence`, which Mesa has from 24.1 on, but not for Adreno.";

pub(crate) fn list(instance: &'static Instance) -> Result<Adapters> {
    Ok(all(instance)?.into_iter().map(|adapter| Ok(Box::new(adapter?) as _)).collect())
}

pub(crate) fn all(instance: &'static Instance) -> Result<Vec<Result<VulkanAdapter>>> {
    // SAFETY: the instance is live.
    let handles = unsafe { instance.enumerate_physical_devices() }
        .check("vkEnumeratePhysicalDevices")
        .map_err(|error| Error::Unavailable(error.to_string()))?;
    Ok(handles
        .into_iter()
        .map(|handle| VulkanAdapter::new(PhysicalDevice { instance, handle }))
        .collect())
}

/// A `VkPhysicalDevice` and its instance.
#[derive(Clone, Copy)]
pub(crate) struct PhysicalDevice {
    pub(crate) instance: &'static Instance,
    pub(crate) handle: vk::PhysicalDevice,
}

pub(crate) struct VulkanAdapter {
    pub(crate) physical: PhysicalDevice,
    pub(crate) info: DeviceInfo,
    pub(crate) features: Features,
    pub(crate) family: QueueFamily,
    pub(crate) copy_family: Option<QueueFamily>,
    pub(crate) shader_properties: ShaderProperties,
    /// What the address and the size of imported host memory must be multiples of, if it can be imported.
    pub(crate) import_alignment: Option<u64>,
}

impl VulkanAdapter {
    fn new(physical: PhysicalDevice) -> Result<Self> {
        // SAFETY: the handle is one of the instance's.
        let core = unsafe { physical.instance.get_physical_device_properties(physical.handle) };
        let name = text(core.device_name_as_c_str());
        let unusable = |reason: &str| Error::Unavailable(format!("{name}: {reason}"));
        if core.api_version < OLDEST_VERSION {
            return Err(unusable(&format!("its driver {}", too_old(core.api_version))));
        }
        let extensions = Extensions::of(physical)?;
        let properties = Properties::of(physical, &extensions);
        let features = Features::of(physical, &extensions, &properties);
        if let Some(reason) = properties.known_fault() {
            return Err(unusable(reason));
        }
        if let Some(feature) = features.missing_required(&properties) {
            return Err(unusable(&format!(
                "it lacks `{feature}`, which every kernel needs{}",
                properties.advice()
            )));
        }
        let (family, copy_family) = QueueFamily::of(physical, &core.limits)
            .ok_or_else(|| unusable("it has no queue for compute work"))?;
        let copy_family = copy_family.filter(|_| features.resets_queries_on_host());
        let shader_properties = properties.shader_properties(&features);
        let import_alignment = properties.import_alignment();
        let global_memory = properties.global_memory();
        let largest_buffer = properties.largest_buffer().min(global_memory);
        let info = DeviceInfo {
            name,
            driver: properties.driver(),
            device_type: properties.device_type(),
            uuid: Some(properties.uuid()),
            image_format: Some(ImageFormat::SpirvVulkan),
            features: features.needs_met(&properties, &extensions),
            f32_subnormals: shader_properties.keeps_subnormals.contains(&32),
            f64_subnormals: shader_properties.keeps_subnormals.contains(&64),
            compute_units: properties.compute_units(),
            max_group_items: core.limits.max_compute_work_group_invocations,
            max_group_size: core.limits.max_compute_work_group_size,
            max_groups: core.limits.max_compute_work_group_count,
            local_memory: core.limits.max_compute_shared_memory_size.into(),
            global_memory,
            max_allocation: largest_buffer.saturating_sub(memory::MAX_OVERHEAD),
            has_unified_memory: properties.has_unified_memory(),
            time_limit: properties.time_limit(),
            min_sub_group_size: properties.min_sub_group_size(),
            is_native_cpu: false,
            simd_width: None,
            preferred_groups: PreferredGroups::Usual,
            stops_failed_launches: false,
            sub_group_advice: Some(SUB_GROUP_ADVICE),
        };
        Ok(Self {
            physical,
            info,
            features,
            family,
            copy_family,
            shader_properties,
            import_alignment,
        })
    }
}

impl Adapter for VulkanAdapter {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(VulkanDevice::open(self)?))
    }
}
