//! `VK_KHR_shader_fma`, which is newer than the bindings.

use std::ffi::{CStr, c_void};
use std::ptr;

use ash::vk;

pub(super) const NAME: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Features {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    float16: vk::Bool32,
    pub(super) float32: vk::Bool32,
    pub(super) float64: vk::Bool32,
}

impl Default for Features {
    fn default() -> Self {
        Self {
            s_type: vk::StructureType::from_raw(1_000_579_000),
            p_next: ptr::null_mut(),
            float16: vk::FALSE,
            float32: vk::FALSE,
            float64: vk::FALSE,
        }
    }
}

// SAFETY: the pointer is followed only by a call that has the whole chain borrowed.
unsafe impl Send for Features {}
// SAFETY: as above.
unsafe impl Sync for Features {}
// SAFETY: it has the specification's layout, and that lists it as extending this structure.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Features {}
// SAFETY: as above.
unsafe impl vk::ExtendsDeviceCreateInfo for Features {}

impl Features {
    /// A copy without `shaderFmaFloat16`, and with a null `pNext`.
    pub(super) fn without_f16(self) -> Self {
        Self { float32: self.float32, float64: self.float64, ..Self::default() }
    }
}
