//! What a driver says of a device, and what is known of that driver.

use std::ffi::{CStr, FromBytesUntilNulError};
use std::num::NonZero;
use std::thread;

use ash::{amd, ext, khr, nv, vk};
use sycl_hal::{DeviceType, Result};

use super::Gpu;
use super::features::Features;
use crate::error::Call;

/// The compute units of a mid-range GPU, for drivers that do not say.
const ESTIMATED_COMPUTE_UNITS: u32 = 32;

pub(super) fn text(name: std::result::Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) struct Extensions(Vec<vk::ExtensionProperties>);

impl Extensions {
    pub(super) fn of(gpu: Gpu) -> Result<Self> {
        // SAFETY: the handle is one of the instance's.
        let extensions = unsafe { gpu.instance.enumerate_device_extension_properties(gpu.handle) };
        extensions.of("vkEnumerateDeviceExtensionProperties").map(Self)
    }

    pub(super) fn has(&self, name: &CStr) -> bool {
        self.0.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }
}

/// The queues that streams run on.
#[derive(Clone, Copy)]
pub(crate) struct QueueFamily {
    pub(crate) index: u32,
    pub(crate) queues: u32,
    /// Whether they run kernels, and not only transfers.
    pub(crate) computes: bool,
    /// Zero if the queues have no clock.
    pub(crate) timestamp_bits: u32,
    pub(crate) nanoseconds_per_tick: f32,
}

impl QueueFamily {
    /// The family for kernels, and the one of the copy engines if that has a clock. Queues that also
    /// draw take turns at the device, so those that do not are preferred.
    pub(super) fn of(gpu: Gpu, limits: &vk::PhysicalDeviceLimits) -> Option<(Self, Option<Self>)> {
        use vk::QueueFlags as Can;
        // SAFETY: the handle is one of the instance's.
        let all = unsafe { gpu.instance.get_physical_device_queue_family_properties(gpu.handle) };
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

    /// The time from one timestamp to another, of queues that have a clock.
    pub(crate) fn nanoseconds_between(&self, start: u64, end: u64) -> u64 {
        let valid = u64::MAX >> u64::BITS.saturating_sub(self.timestamp_bits);
        ((end.wrapping_sub(start) & valid) as f64 * f64::from(self.nanoseconds_per_tick)) as u64
    }
}

/// How a driver compiles a shader, above all how close it comes to IEEE 754. The lists are of widths in bits.
#[derive(Clone, Default)]
pub(crate) struct Habits {
    /// The floats for which it has `OpFmaKHR`.
    pub(crate) exact_fma: Vec<u32>,
    /// It fills every sub-group on request, if a work-group's rows are a multiple of this.
    pub(crate) full_sub_groups: Option<u32>,
    /// Whether it suspends a sub-group at that one's own barrier as it does at the work-group's, so that
    /// the two pair up. Its lanes run together, and need only a fence.
    pub(crate) confuses_barriers: bool,
    /// Whether it may load from an address that all work-items share in a branch that none takes.
    pub(crate) speculates_loads: bool,
    /// Whether it takes long to compile a shader with large private arrays.
    pub(crate) loads_arrays_slowly: bool,
    /// The floats whose subnormals it keeps on request.
    pub(crate) keeps_subnormals: Vec<u32>,
    /// The floats whose signed zeros, infinities and NaNs it keeps on request.
    pub(crate) keeps_special_values: Vec<u32>,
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
    nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
}

impl Properties {
    pub(super) fn of(gpu: Gpu, extensions: &Extensions) -> Self {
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
        if extensions.has(nv::shader_sm_builtins::NAME) {
            all = all.push_next(&mut this.nvidia);
        }
        if extensions.has(amd::shader_core_properties2::NAME) {
            all = all.push_next(&mut this.amd);
        }
        // SAFETY: the device has Vulkan 1.2 and the extension of each structure in the chain, which is
        // not followed again.
        unsafe {
            gpu.instance.get_physical_device_properties2(gpu.handle, &mut all);
            this.core = all.properties;
            this.memory = gpu.instance.get_physical_device_memory_properties(gpu.handle);
        }
        this
    }

    /// Why this driver would give wrong answers.
    pub(super) fn known_fault(&self) -> Option<&'static str> {
        let version = mesa_version(&text(self.v12.driver_info_as_c_str()));
        (self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE
            && version.is_some_and(|major| major < 23))
        .then_some("before Mesa 23, lavapipe ends long loops early without an error; update Mesa")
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

    pub(super) fn rounds_f32_to_even(&self) -> vk::Bool32 {
        self.v12.shader_rounding_mode_rte_float32
    }

    pub(super) fn rounds_f64_to_even(&self) -> vk::Bool32 {
        self.v12.shader_rounding_mode_rte_float64
    }

    pub(super) fn shuffles_and_votes(&self) -> vk::Bool32 {
        use vk::SubgroupFeatureFlags as Operations;
        let needed = Operations::BASIC | Operations::BALLOT | Operations::SHUFFLE;
        let in_compute = self.v11.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE);
        (in_compute && self.v11.subgroup_supported_operations.contains(needed)).into()
    }

    /// Vulkan leaves open how a cooperative matrix is spread over the lanes. Images take it that each
    /// of 32 has 8 elements of one of 16 × 16, as under NVIDIA's driver.
    pub(super) fn has_known_matrices(&self) -> vk::Bool32 {
        (self.v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY).into()
    }

    /// Vulkan promises no progress between work-groups, and no probe can show it. lavapipe gives each
    /// group that runs a thread, and NVIDIA promises it from Volta on. That generation brought matrix
    /// units, and the later GPUs that lack those have mesh shaders.
    pub(super) fn makes_progress(&self, extensions: &Extensions) -> vk::Bool32 {
        let since_volta =
            [khr::cooperative_matrix::NAME, nv::cooperative_matrix::NAME, nv::mesh_shader::NAME];
        vk::Bool32::from(match self.v12.driver_id {
            vk::DriverId::NVIDIA_PROPRIETARY => since_volta.iter().any(|name| extensions.has(name)),
            id => id == vk::DriverId::MESA_LLVMPIPE,
        })
    }

    pub(super) fn habits(&self, features: &Features) -> Habits {
        let v12 = &self.v12;
        let widths = |offered: [vk::Bool32; 3]| {
            let widths = [16, 32, 64].into_iter().zip(offered);
            widths.filter_map(|(width, offered)| (offered != vk::FALSE).then_some(width)).collect()
        };
        let half = v12.shader_denorm_preserve_float16;
        let single = v12.shader_denorm_preserve_float32;
        let double = v12.shader_denorm_preserve_float64;
        // Widths that share one switch must all be asked for the same.
        let subnormals = match v12.denorm_behavior_independence {
            vk::ShaderFloatControlsIndependence::ALL => [half, single, double],
            vk::ShaderFloatControlsIndependence::NONE => [half & single & double; 3],
            _ => [half & double, single, half & double],
        };
        let is_lavapipe = v12.driver_id == vk::DriverId::MESA_LLVMPIPE;
        let widest = self.size_control.max_subgroup_size;
        Habits {
            exact_fma: widths(features.exact_fma()),
            full_sub_groups: features.has_full_sub_groups().then_some(widest),
            confuses_barriers: is_lavapipe,
            speculates_loads: is_lavapipe,
            loads_arrays_slowly: is_lavapipe,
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

    #[test]
    fn forward_progress_is_withheld_before_volta() {
        let granted = |id, name| {
            let extension = vk::ExtensionProperties::default().extension_name(name).unwrap();
            driver(id, c"").makes_progress(&Extensions(vec![extension])) == vk::TRUE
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
                .habits(&Features::default())
                .keeps_subnormals
        };
        assert_eq!(kept(Independence::ALL), [32, 64]);
        assert_eq!(kept(Independence::TYPE_32_ONLY), [32]);
        assert_eq!(kept(Independence::NONE), []);
    }
}
