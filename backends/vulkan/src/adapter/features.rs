//! Queries the device features that images use, and enables them on the logical device.

use std::ptr;

use ash::{ext, khr, vk};
use sycl_hal::Result;
use sycl_hal::abi::features::{DeviceFeature, DeviceFeatures};

use super::properties::{Extensions, Properties};
use super::{PhysicalDevice, shader_fma};
use crate::error::Check;

/// The features to enable. No structure here is linked into a `pNext` chain.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Features<'static>,
    explicit_layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    fma: shader_fma::Features,
    /// Whether the device has `VK_KHR_portability_subset`, which must then be enabled. Kernels need nothing that it lets
    /// a driver leave out.
    is_portability_subset: bool,
    imports_host_memory: bool,
}

/// A structure with the named features of `$offered`, and no others.
macro_rules! only {
    ($offered:expr, $ty:ident { $($feature:ident),* $(,)? }) => {
        vk::$ty { $($feature: $offered.$feature,)* ..Default::default() }
    };
}

impl Features {
    pub(super) fn of(
        physical: PhysicalDevice,
        extensions: &Extensions,
        properties: &Properties,
    ) -> Self {
        let Self { mut v11, mut v12, mut maintenance4, mut explicit_layout, .. } = Self::default();
        let Self { mut reconvergence, mut size_control, mut matrices, mut fma, .. } =
            Self::default();
        let Self { mut float_atomics, .. } = Self::default();
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12);
        if extensions.has(khr::maintenance4::NAME) {
            all = all.push_next(&mut maintenance4);
        }
        if extensions.has(khr::workgroup_memory_explicit_layout::NAME) {
            all = all.push_next(&mut explicit_layout);
        }
        if extensions.has(khr::shader_maximal_reconvergence::NAME) {
            all = all.push_next(&mut reconvergence);
        }
        if extensions.has(ext::subgroup_size_control::NAME) {
            all = all.push_next(&mut size_control);
        }
        if extensions.has(khr::cooperative_matrix::NAME) {
            all = all.push_next(&mut matrices);
        }
        if extensions.has(ext::shader_atomic_float::NAME) {
            all = all.push_next(&mut float_atomics);
        }
        if extensions.has(shader_fma::NAME) {
            all = all.push_next(&mut fma);
        }
        // SAFETY: the device has Vulkan 1.2 and the extension of each structure in the chain.
        unsafe { physical.instance.get_physical_device_features2(physical.handle, &mut all) };
        let core = all.features;
        (maintenance4.p_next, explicit_layout.p_next) = (ptr::null_mut(), ptr::null_mut());
        (reconvergence.p_next, size_control.p_next) = (ptr::null_mut(), ptr::null_mut());
        // The memory model alone would forbid device scope, which is allowed without it.
        v12.vulkan_memory_model &= v12.vulkan_memory_model_device_scope;
        // Not all that is offered: some features, such as robust access, slow every kernel.
        Self {
            core: only!(
                core,
                PhysicalDeviceFeatures { shader_float64, shader_int16, shader_int64 }
            ),
            v11: only!(v11, PhysicalDeviceVulkan11Features { storage_buffer16_bit_access }),
            v12: only!(
                v12,
                PhysicalDeviceVulkan12Features {
                    buffer_device_address,
                    host_query_reset,
                    scalar_block_layout,
                    shader_buffer_int64_atomics,
                    shader_float16,
                    shader_int8,
                    shader_shared_int64_atomics,
                    storage_buffer8_bit_access,
                    timeline_semaphore,
                    vulkan_memory_model,
                    vulkan_memory_model_device_scope,
                }
            ),
            maintenance4,
            explicit_layout,
            reconvergence,
            size_control,
            matrices: only!(
                matrices,
                PhysicalDeviceCooperativeMatrixFeaturesKHR { cooperative_matrix }
            ),
            float_atomics: only!(
                float_atomics,
                PhysicalDeviceShaderAtomicFloatFeaturesEXT {
                    shader_buffer_float32_atomic_add,
                    shader_buffer_float64_atomic_add
                }
            ),
            fma: fma.without_f16(),
            is_portability_subset: extensions.has(khr::portability_subset::NAME),
            imports_host_memory: properties.import_alignment().is_some(),
        }
    }

    /// The name of a required feature that the device lacks.
    pub(super) fn missing_required(&self, properties: &Properties) -> Option<&'static str> {
        let required = [
            ("bufferDeviceAddress", self.v12.buffer_device_address),
            ("shaderInt64", self.core.shader_int64),
            ("shaderRoundingModeRTEFloat32", properties.has_rte_f32()),
            ("timelineSemaphore", self.v12.timeline_semaphore),
        ];
        required.into_iter().find_map(|(name, present)| (present == vk::FALSE).then_some(name))
    }

    /// Without this a transfer queue's work cannot be timed, since it cannot reset a query itself.
    pub(super) fn resets_queries_on_host(&self) -> bool {
        self.v12.host_query_reset != vk::FALSE
    }

    pub(super) fn has_size_control(&self) -> bool {
        self.size_control.subgroup_size_control != vk::FALSE
    }

    pub(super) fn has_full_sub_groups(&self) -> bool {
        self.size_control.compute_full_subgroups != vk::FALSE
    }

    /// Whether the device has `OpFmaKHR` for `f16`, `f32` and `f64`.
    pub(super) fn exact_fma(&self) -> [vk::Bool32; 3] {
        [vk::FALSE, self.fma.float32, self.fma.float64]
    }

    /// Whether the device has `OpAtomicFAddEXT` on buffers for `f16`, `f32` and `f64`.
    pub(super) fn atomic_add(&self) -> [vk::Bool32; 3] {
        let atomics = &self.float_atomics;
        [
            vk::FALSE,
            atomics.shader_buffer_float32_atomic_add,
            atomics.shader_buffer_float64_atomic_add,
        ]
    }

    pub(super) fn needs_met(
        &self,
        properties: &Properties,
        extensions: &Extensions,
    ) -> DeviceFeatures {
        let Self { core, v11, v12, explicit_layout, .. } = self;
        let met = |need: &DeviceFeature| match need {
            DeviceFeature::Float64 => core.shader_float64 & properties.has_rte_f64(),
            DeviceFeature::GlobalAtomics64 => v12.shader_buffer_int64_atomics,
            DeviceFeature::LocalAtomics64 => {
                v12.shader_shared_int64_atomics & explicit_layout.workgroup_memory_explicit_layout
            }
            DeviceFeature::Storage8 => v12.storage_buffer8_bit_access,
            DeviceFeature::Storage16 => v11.storage_buffer16_bit_access,
            DeviceFeature::JointMatrices => {
                self.matrices.cooperative_matrix
                    & self.size_control.compute_full_subgroups
                    & v12.shader_float16
                    & v12.vulkan_memory_model
                    & properties.has_known_matrix_layout()
            }
            DeviceFeature::ForwardProgress => properties.has_forward_progress(extensions),
            DeviceFeature::Sm90a | DeviceFeature::Bf16Matrices => vk::FALSE,
            DeviceFeature::SubGroups => {
                self.reconvergence.shader_maximal_reconvergence
                    & self.size_control.subgroup_size_control
                    & properties.has_shuffle_and_ballot()
            }
        };
        DeviceFeature::ALL.into_iter().filter(|need| met(need) != vk::FALSE).collect()
    }

    /// Creates a logical device with these features.
    ///
    /// # Safety
    /// These are the features of `physical`, and it has the queues.
    pub(crate) unsafe fn create_device(
        mut self,
        physical: PhysicalDevice,
        queues: &[vk::DeviceQueueCreateInfo<'_>],
    ) -> Result<ash::Device> {
        let mut extensions = Vec::new();
        let has_atomic_add = self.atomic_add() != [vk::FALSE; 3];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(queues)
            .enabled_features(&self.core)
            .push_next(&mut self.v11)
            .push_next(&mut self.v12);
        if self.maintenance4.maintenance4 != vk::FALSE {
            extensions.push(khr::maintenance4::NAME.as_ptr());
            info = info.push_next(&mut self.maintenance4);
        }
        if self.explicit_layout.workgroup_memory_explicit_layout != vk::FALSE {
            extensions.push(khr::workgroup_memory_explicit_layout::NAME.as_ptr());
            info = info.push_next(&mut self.explicit_layout);
        }
        if self.reconvergence.shader_maximal_reconvergence != vk::FALSE {
            extensions.push(khr::shader_maximal_reconvergence::NAME.as_ptr());
            info = info.push_next(&mut self.reconvergence);
        }
        if self.size_control.subgroup_size_control != vk::FALSE {
            extensions.push(ext::subgroup_size_control::NAME.as_ptr());
            info = info.push_next(&mut self.size_control);
        }
        if self.matrices.cooperative_matrix != vk::FALSE {
            extensions.push(khr::cooperative_matrix::NAME.as_ptr());
            info = info.push_next(&mut self.matrices);
        }
        if has_atomic_add {
            extensions.push(ext::shader_atomic_float::NAME.as_ptr());
            info = info.push_next(&mut self.float_atomics);
        }
        if self.fma.float32 | self.fma.float64 != vk::FALSE {
            extensions.push(shader_fma::NAME.as_ptr());
            info = info.push_next(&mut self.fma);
        }
        extensions
            .extend(self.is_portability_subset.then_some(khr::portability_subset::NAME.as_ptr()));
        extensions
            .extend(self.imports_host_memory.then_some(ext::external_memory_host::NAME.as_ptr()));
        let info = info.enabled_extension_names(&extensions);
        // SAFETY: the caller vouches that the device has all that is asked for.
        unsafe { physical.instance.create_device(physical.handle, &info, None) }
            .check("vkCreateDevice")
    }
}
