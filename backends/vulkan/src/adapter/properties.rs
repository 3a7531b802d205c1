//! The properties, extensions and queue families of a physical device, and what its driver id implies.

use std::ffi::{CStr, FromBytesUntilNulError};
use std::num::NonZero;
use std::thread;
use std::time::Duration;

use ash::{amd, ext, khr, nv, vk};
use sycl_hal::abi::table::spirv::SMALL_BUFFERS_MARGIN;
use sycl_hal::{DeviceType, Result, SYSTEM_TIME_LIMIT, USUAL_TIME_LIMIT};

use super::features::Features;
use super::workarounds::MESA_KOSMICKRISP;
use super::{PhysicalDevice, Workarounds};
use crate::error::Check;
use crate::{memory, os};

/// The compute units of a mid-range GPU, for drivers that do not say.
const ESTIMATED_COMPUTE_UNITS: u32 = 32;

/// The first macOS whose Metal has `atomic_thread_fence`. Before it, SPIRV-Cross makes a fence a work-group's barrier.
pub(crate) const MACOS_WITH_FENCES: u8 = 15;

/// PCI vendor ids.
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

pub(super) fn text(name: std::result::Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) struct Extensions(Vec<vk::ExtensionProperties>);

impl Extensions {
    pub(super) fn of(physical: PhysicalDevice) -> Result<Self> {
        // SAFETY: the handle is one of the instance's.
        let extensions =
            unsafe { physical.instance.enumerate_device_extension_properties(physical.handle) };
        extensions.check("vkEnumerateDeviceExtensionProperties").map(Self)
    }

    pub(super) fn has(&self, name: &CStr) -> bool {
        self.0.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }
}

/// A queue family that streams run on.
#[derive(Clone, Copy)]
pub(crate) struct QueueFamily {
    pub(crate) index: u32,
    pub(crate) queues: u32,
    /// Whether they run kernels, and not only transfers.
    pub(crate) computes: bool,
    /// Zero if the queues have no timestamps.
    pub(crate) timestamp_bits: u32,
    pub(crate) nanoseconds_per_tick: f32,
}

impl QueueFamily {
    /// The compute family, and the transfer-only family if that has timestamps. A compute family
    /// without graphics is preferred, since graphics queues are time-sliced.
    pub(super) fn of(
        physical: PhysicalDevice,
        limits: &vk::PhysicalDeviceLimits,
    ) -> Option<(Self, Option<Self>)> {
        use vk::QueueFlags as Can;
        // SAFETY: the handle is one of the instance's.
        let all = unsafe {
            physical.instance.get_physical_device_queue_family_properties(physical.handle)
        };
        let families = (0..).zip(&all).map(|(index, family)| {
            let described = Self {
                index,
                queues: family.queue_count,
                computes: family.queue_flags.contains(Can::COMPUTE),
                timestamp_bits: family.timestamp_valid_bits,
                nanoseconds_per_tick: limits.timestamp_period,
            };
            (described, family.queue_flags & !(Can::SPARSE_BINDING | Can::PROTECTED))
        });
        let copies =
            families.clone().find(|(it, can)| *can == Can::TRANSFER && it.timestamp_bits != 0);
        let (kernels, _) = families
            .filter(|(it, _)| it.computes)
            .min_by_key(|(it, can)| (it.timestamp_bits == 0, can.contains(Can::GRAPHICS)))?;
        Some((kernels, copies.map(|(it, _)| it)))
    }

    /// The time from one timestamp of these queues to another.
    pub(crate) fn nanoseconds_between(&self, start: u64, end: u64) -> u64 {
        let valid = u64::MAX >> u64::BITS.saturating_sub(self.timestamp_bits);
        ((end.wrapping_sub(start) & valid) as f64 * f64::from(self.nanoseconds_per_tick)) as u64
    }
}

/// What a driver's shader compiler offers and needs. The lists are of float widths in bits.
#[derive(Clone, Default)]
pub(crate) struct ShaderProperties {
    /// The widths for which it has `OpAtomicFAddEXT` on buffers.
    pub(crate) atomic_add: Vec<u32>,
    /// Whether the driver is NVIDIA's own. Vulkan has no query for the accuracy that NVIDIA states of its hardware.
    pub(crate) is_nvidia: bool,
    /// The widths for which it has `OpFmaKHR`.
    pub(crate) exact_fma: Vec<u32>,
    /// If it has `computeFullSubgroups`, the widest sub-group. A work-group's rows must be a multiple of
    /// that to use the feature.
    pub(crate) full_sub_groups: Option<u32>,
    /// If it would choose among several sub-group sizes for each shader, and can be told which.
    pub(crate) sub_group_sizes: Option<SubGroupSizes>,
    /// The widths for which it has `DenormPreserve`.
    pub(crate) keeps_subnormals: Vec<u32>,
    /// The widths for which it has `SignedZeroInfNanPreserve`.
    pub(crate) keeps_special_values: Vec<u32>,
    /// Whether it has no fence but a work-group's barrier, as Metal before macOS 15.
    pub(crate) lacks_fences: bool,
    /// Whether it never repeats a load, so that one which may race need not be volatile. Those bypass two of AMD's caches.
    pub(crate) loads_once: bool,
    /// Whether to set [`SMALL_BUFFERS_CONSTANT`](sycl_hal::abi::table::spirv::SMALL_BUFFERS_CONSTANT).
    pub(crate) small_buffers: bool,
    pub(crate) workarounds: Workarounds,
}

/// The sub-group sizes that a shader may require.
///
/// The order of a collective's operations depends on the size. So a driver must not choose one size for a kernel and
/// another for its specialisation, or the bits of a sum would change from launch to launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SubGroupSizes {
    pub(crate) preferred: u32,
    pub(crate) largest: u32,
    /// The most sub-groups in a work-group.
    pub(crate) max_count: u32,
}

impl SubGroupSizes {
    /// The size for a work-group of so many `items`; `None` if it has too many for any.
    pub(crate) fn for_group(self, items: u32) -> Option<u32> {
        let least = items.div_ceil(self.max_count.max(1)).next_power_of_two();
        Some(least.max(self.preferred)).filter(|&size| size <= self.largest)
    }
}

/// The structures of extensions that the device lacks stay zero.
#[derive(Default)]
pub(super) struct Properties {
    core: vk::PhysicalDeviceProperties,
    memory: vk::PhysicalDeviceMemoryProperties,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Properties<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    host_memory: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static>,
    nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
}

impl Properties {
    pub(super) fn of(physical: PhysicalDevice, extensions: &Extensions) -> Self {
        let mut this = Self::default();
        let mut all = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut this.v11)
            .push_next(&mut this.v12);
        if extensions.has(khr::maintenance4::NAME) {
            all = all.push_next(&mut this.maintenance4);
        }
        if extensions.has(ext::subgroup_size_control::NAME) {
            all = all.push_next(&mut this.size_control);
        }
        if extensions.has(ext::external_memory_host::NAME) {
            all = all.push_next(&mut this.host_memory);
        }
        if extensions.has(nv::shader_sm_builtins::NAME) {
            all = all.push_next(&mut this.nvidia);
        }
        if extensions.has(amd::shader_core_properties2::NAME) {
            all = all.push_next(&mut this.amd);
        }
        // SAFETY: the device has Vulkan 1.2 and the extension of each structure in the chain, which is
        // not followed again.
        unsafe {
            physical.instance.get_physical_device_properties2(physical.handle, &mut all);
            this.core = all.properties;
            this.memory = physical.instance.get_physical_device_memory_properties(physical.handle);
        }
        this
    }

    /// Why this driver must not be used, if it is known to give wrong results.
    pub(super) fn known_fault(&self) -> Option<&'static str> {
        let version = mesa_version(&text(self.v12.driver_info_as_c_str()));
        (self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE
            && version.is_some_and(|major| major < 23))
        .then_some("before Mesa 23, lavapipe ends long loops early without an error; update Mesa")
    }

    /// What to add to the reason why a device lacks a feature that every kernel needs.
    pub(super) fn advice(&self) -> &'static str {
        match self.v12.driver_id {
            vk::DriverId::MOLTENVK => "; that takes MoltenVK 1.4 and macOS 13, or later",
            MESA_KOSMICKRISP => "; update KosmicKrisp, or use MoltenVK",
            _ => "",
        }
    }

    pub(super) fn driver(&self) -> String {
        let (name, info) = (self.v12.driver_name_as_c_str(), self.v12.driver_info_as_c_str());
        format!("{} {}", text(name), text(info)).trim().to_owned()
    }

    pub(super) fn device_type(&self) -> DeviceType {
        match self.core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceType::DiscreteGpu,
            vk::PhysicalDeviceType::CPU => DeviceType::Cpu,
            _ => DeviceType::IntegratedGpu,
        }
    }

    /// A virtual GPU is ranked as an integrated one, but its memory may be far away.
    pub(super) fn has_unified_memory(&self) -> bool {
        use vk::PhysicalDeviceType as Type;
        matches!(self.core.device_type, Type::INTEGRATED_GPU | Type::CPU)
    }

    /// A range is rounded outwards to this, which must not take it into pages that may be unmapped.
    pub(super) fn import_alignment(&self) -> Option<u64> {
        let alignment = self.host_memory.min_imported_host_pointer_alignment;
        let is_slow = self.core.vendor_id == AMD && os::AMD_CHECKS_IMPORTS;
        (self.has_unified_memory() && !is_slow && (1..=os::MIN_PAGE_BYTES).contains(&alignment))
            .then_some(os::MIN_PAGE_BYTES)
    }

    /// Vulkan has no query for this. Linux's own kernel drivers each have a limit, and NVIDIA's has none on most GPUs.
    pub(super) fn time_limit(&self) -> Option<Duration> {
        match (self.device_type(), self.v12.driver_id) {
            (DeviceType::Cpu, _) => None,
            (_, vk::DriverId::NVIDIA_PROPRIETARY) => SYSTEM_TIME_LIMIT,
            _ => Some(USUAL_TIME_LIMIT),
        }
    }

    pub(super) fn min_sub_group_size(&self) -> u32 {
        match self.size_control.min_subgroup_size {
            0 => self.v11.subgroup_size,
            size => size,
        }
    }

    /// Kernels are tuned for 32 lanes. Intel's GPUs have half as many registers for each of 32 as for each of 16.
    fn sub_group_sizes(&self) -> Option<SubGroupSizes> {
        let control = &self.size_control;
        let (smallest, largest) = (control.min_subgroup_size, control.max_subgroup_size);
        let can_choose =
            control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        let best = if self.core.vendor_id == INTEL { 16 } else { 32 };
        (can_choose && smallest < largest).then(|| SubGroupSizes {
            preferred: best.clamp(smallest, largest),
            largest,
            max_count: control.max_compute_workgroup_subgroups,
        })
    }

    pub(super) fn uuid(&self) -> [u8; 16] {
        self.v11.device_uuid
    }

    pub(super) fn compute_units(&self) -> u32 {
        match self.nvidia.shader_sm_count.max(self.amd.active_compute_unit_count) {
            0 if self.device_type() == DeviceType::Cpu => {
                thread::available_parallelism().map_or(1, NonZero::get) as u32
            }
            0 => ESTIMATED_COMPUTE_UNITS,
            count => count,
        }
    }

    pub(super) fn global_memory(&self) -> u64 {
        let heaps = self.memory.memory_heaps_as_slice().iter();
        let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        local.map(|heap| heap.size).max().unwrap_or(0)
    }

    pub(super) fn largest_buffer(&self) -> u64 {
        match self.maintenance4.max_buffer_size {
            0 => self.v11.max_memory_allocation_size,
            bytes => self.v11.max_memory_allocation_size.min(bytes),
        }
    }

    pub(super) fn has_rte_f32(&self) -> vk::Bool32 {
        self.v12.shader_rounding_mode_rte_float32
    }

    pub(super) fn has_rte_f64(&self) -> vk::Bool32 {
        self.v12.shader_rounding_mode_rte_float64
    }

    pub(super) fn has_shuffle_and_ballot(&self) -> vk::Bool32 {
        use vk::SubgroupFeatureFlags as Operations;
        let needed = Operations::BASIC | Operations::BALLOT | Operations::SHUFFLE;
        let in_compute = self.v11.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE);
        (in_compute && self.v11.subgroup_supported_operations.contains(needed)).into()
    }

    /// Vulkan does not specify how a cooperative matrix is spread over the lanes. Images assume
    /// NVIDIA's layout, in which each of 32 lanes has 8 elements of a 16 × 16 matrix.
    pub(super) fn has_known_matrix_layout(&self) -> vk::Bool32 {
        (self.v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY).into()
    }

    /// Vulkan guarantees no forward progress between work-groups, and no test can show it. lavapipe
    /// gives each running group a thread, and NVIDIA guarantees it from Volta on. That generation
    /// brought matrix units, and the later GPUs that lack those have mesh shaders.
    pub(super) fn has_forward_progress(&self, extensions: &Extensions) -> vk::Bool32 {
        let since_volta =
            [khr::cooperative_matrix::NAME, nv::cooperative_matrix::NAME, nv::mesh_shader::NAME];
        vk::Bool32::from(match self.v12.driver_id {
            vk::DriverId::NVIDIA_PROPRIETARY => since_volta.iter().any(|name| extensions.has(name)),
            id => id == vk::DriverId::MESA_LLVMPIPE,
        })
    }

    /// MoltenVK reports the system's major version only in the fifth byte of this id.
    fn lacks_fences(&self) -> bool {
        self.v12.driver_id == vk::DriverId::MOLTENVK
            && self.core.pipeline_cache_uuid[4] < MACOS_WITH_FENCES
    }

    /// Only AMD's GPUs gain from 32-bit offsets. lavapipe takes them too, so that they are tested.
    fn has_small_buffers(&self) -> bool {
        const { assert!(memory::MAX_OVERHEAD > SMALL_BUFFERS_MARGIN as u64) };
        (self.core.vendor_id == AMD || self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE)
            && self.largest_buffer() <= 1 << 32
    }

    pub(super) fn shader_properties(&self, features: &Features) -> ShaderProperties {
        let v12 = &self.v12;
        let widths = |offered: [vk::Bool32; 3]| {
            let widths = [16, 32, 64].into_iter().zip(offered);
            widths.filter_map(|(width, offered)| (offered != vk::FALSE).then_some(width)).collect()
        };
        let half = v12.shader_denorm_preserve_float16;
        let single = v12.shader_denorm_preserve_float32;
        let double = v12.shader_denorm_preserve_float64;
        // Widths whose denormal modes are not independent must all have the same mode.
        let subnormals = match v12.denorm_behavior_independence {
            vk::ShaderFloatControlsIndependence::ALL => [half, single, double],
            vk::ShaderFloatControlsIndependence::NONE => [half & single & double; 3],
            _ => [half & double, single, half & double],
        };
        let widest = self.size_control.max_subgroup_size;
        ShaderProperties {
            atomic_add: widths(features.atomic_add()),
            is_nvidia: v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY,
            exact_fma: widths(features.exact_fma()),
            full_sub_groups: features.has_full_sub_groups().then_some(widest),
            sub_group_sizes: self.sub_group_sizes().filter(|_| features.has_size_control()),
            lacks_fences: self.lacks_fences(),
            loads_once: v12.driver_id == vk::DriverId::MESA_RADV,
            small_buffers: self.has_small_buffers(),
            workarounds: Workarounds::for_device(self.core.vendor_id, v12.driver_id, widest),
            keeps_subnormals: widths(subnormals),
            keeps_special_values: widths([
                vk::FALSE,
                v12.shader_signed_zero_inf_nan_preserve_float32,
                v12.shader_signed_zero_inf_nan_preserve_float64,
            ]),
        }
    }
}

/// The major version in a description such as `Mesa 22.3.6 (LLVM 15.0.6)`. Old releases of lavapipe
/// give it nowhere else.
fn mesa_version(driver_info: &str) -> Option<u32> {
    driver_info.strip_prefix("Mesa ")?.split('.').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn driver(id: vk::DriverId, info: &CStr) -> Properties {
        let v12 = vk::PhysicalDeviceVulkan12Properties::default().driver_id(id);
        Properties { v12: v12.driver_info(info).unwrap(), ..Properties::default() }
    }

    #[test]
    fn only_old_lavapipe_is_refused() {
        let refused = |id, info| driver(id, info).known_fault().is_some();
        assert!(refused(vk::DriverId::MESA_LLVMPIPE, c"Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(!refused(vk::DriverId::MESA_LLVMPIPE, c"Mesa 23.0.0-devel (LLVM 15.0.6)"));
        assert!(!refused(vk::DriverId::MESA_RADV, c"Mesa 22.3.6"));
    }

    fn gpu(id: vk::DriverId, kind: vk::PhysicalDeviceType) -> Properties {
        Properties {
            core: vk::PhysicalDeviceProperties::default().device_type(kind),
            ..driver(id, c"")
        }
    }

    #[test]
    fn only_a_gpu_has_a_time_limit() {
        use vk::{DriverId as Id, PhysicalDeviceType as Type};
        assert_eq!(gpu(Id::MESA_LLVMPIPE, Type::CPU).time_limit(), None);
        assert_eq!(gpu(Id::NVIDIA_PROPRIETARY, Type::DISCRETE_GPU).time_limit(), SYSTEM_TIME_LIMIT);
        for id in [Id::MESA_RADV, Id::INTEL_PROPRIETARY_WINDOWS, Id::MOLTENVK] {
            assert_eq!(gpu(id, Type::INTEGRATED_GPU).time_limit(), Some(USUAL_TIME_LIMIT));
        }
    }

    #[test]
    fn host_memory_is_imported_only_where_it_is_the_devices_and_by_pages() {
        use vk::PhysicalDeviceType as Type;
        let imports = |kind, alignment| {
            let mut properties = gpu(vk::DriverId::MESA_RADV, kind);
            properties.host_memory.min_imported_host_pointer_alignment = alignment;
            properties.import_alignment().is_some()
        };
        assert!(imports(Type::INTEGRATED_GPU, 4096));
        assert!(!imports(Type::INTEGRATED_GPU, 0) && !imports(Type::INTEGRATED_GPU, 65536));
        assert!(!imports(Type::DISCRETE_GPU, 4096) && !imports(Type::VIRTUAL_GPU, 4096));
    }

    #[test]
    fn amd_imports_nothing_on_linux() {
        let mut properties = gpu(vk::DriverId::MESA_RADV, vk::PhysicalDeviceType::INTEGRATED_GPU);
        properties.core.vendor_id = AMD;
        properties.host_memory.min_imported_host_pointer_alignment = 4096;
        assert_eq!(properties.import_alignment().is_none(), std::env::consts::OS == "linux");
    }

    #[test]
    fn a_driver_with_several_sub_group_sizes_is_given_one() {
        let size = |vendor, [smallest, largest, max_count]: [u32; 3], stages, items| {
            let mut properties = Properties::default();
            properties.core.vendor_id = vendor;
            let control = &mut properties.size_control;
            (control.min_subgroup_size, control.max_subgroup_size) = (smallest, largest);
            control.max_compute_workgroup_subgroups = max_count;
            control.required_subgroup_size_stages = stages;
            properties.sub_group_sizes()?.for_group(items)
        };
        let (compute, none) = (vk::ShaderStageFlags::COMPUTE, vk::ShaderStageFlags::empty());
        let (rdna, adreno, intel, metal) =
            ([32, 64, u32::MAX], [64, 128, 16], [8, 32, 56], [4, 32, 256]);
        assert_eq!(size(0x1002, rdna, compute, 1024), Some(32));
        assert_eq!(size(0x5143, adreno, compute, 1024), Some(64));
        assert_eq!(
            [896, 897, 2048].map(|items| size(INTEL, intel, compute, items)),
            [Some(16), Some(32), None]
        );
        assert_eq!(size(0x106b, metal, none, 256), None);
        assert_eq!(size(0x10de, [32, 32, 32], compute, 256), None);
    }

    #[test]
    fn forward_progress_is_withheld_before_volta() {
        let granted = |id, name| {
            let extension = vk::ExtensionProperties::default().extension_name(name).unwrap();
            driver(id, c"").has_forward_progress(&Extensions(vec![extension])) == vk::TRUE
        };
        assert!(!granted(vk::DriverId::NVIDIA_PROPRIETARY, nv::shader_sm_builtins::NAME));
        assert!(granted(vk::DriverId::NVIDIA_PROPRIETARY, nv::cooperative_matrix::NAME));
        assert!(!granted(vk::DriverId::MESA_RADV, khr::cooperative_matrix::NAME));
    }

    #[test]
    fn widths_that_share_a_switch_keep_subnormals_together_or_not_at_all() {
        use vk::ShaderFloatControlsIndependence as Independence;
        let kept = |independence| {
            let v12 = vk::PhysicalDeviceVulkan12Properties::default()
                .denorm_behavior_independence(independence)
                .shader_denorm_preserve_float32(true)
                .shader_denorm_preserve_float64(true);
            Properties { v12, ..Properties::default() }
                .shader_properties(&Features::default())
                .keeps_subnormals
        };
        assert_eq!(kept(Independence::ALL), [32, 64]);
        assert_eq!(kept(Independence::TYPE_32_ONLY), [32]);
        assert_eq!(kept(Independence::NONE), []);
    }
}
