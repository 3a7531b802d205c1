//! The faults of particular drivers that this back end works round.

use ash::vk;

/// NVIDIA's PCI vendor id.
const NVIDIA: u32 = 0x10de;

/// Each flag is set only for the drivers that have the fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Workarounds {
    /// Replace a sub-group's control barrier with a memory barrier.
    ///
    /// lavapipe suspends a sub-group at its own barrier as it does at the work-group's, so that the two
    /// kinds pair up. Its lanes run in lock step, and need only the fence.
    pub(crate) sub_group_barrier_as_fence: bool,
    /// Set [`SCATTER_LOADS_CONSTANT`](sycl_hal::abi::table::spirv::SCATTER_LOADS_CONSTANT).
    ///
    /// lavapipe may load from a uniform address in a branch that no lane takes.
    pub(crate) scatter_loads: bool,
    /// Set [`OPAQUE_ZEROS_CONSTANT`](sycl_hal::abi::table::spirv::OPAQUE_ZEROS_CONSTANT).
    ///
    /// NVIDIA's driver miscompiles many idioms of integer arithmetic and conversion if it recognises them.
    pub(crate) opaque_zeros: bool,
    /// Put private arrays in [scratch memory](crate::scratch) whenever the image can.
    ///
    /// lavapipe takes long to compile a shader with large private arrays.
    pub(crate) prefer_scratch_memory: bool,
}

impl Workarounds {
    pub(crate) fn for_device(vendor: u32, driver: vk::DriverId) -> Self {
        let is_lavapipe = driver == vk::DriverId::MESA_LLVMPIPE;
        Self {
            sub_group_barrier_as_fence: is_lavapipe,
            scatter_loads: is_lavapipe,
            // By vendor, since a driver such as Venus passes shaders on to NVIDIA's under its own id.
            opaque_zeros: vendor == NVIDIA,
            prefer_scratch_memory: is_lavapipe,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_driver_gets_only_its_own_workarounds() {
        let of = Workarounds::for_device;
        let nvidia = Workarounds { opaque_zeros: true, ..Workarounds::default() };
        assert_eq!(of(0x10de, vk::DriverId::NVIDIA_PROPRIETARY), nvidia);
        assert_eq!(of(0x10de, vk::DriverId::MESA_VENUS), nvidia);
        assert_eq!(of(0x1002, vk::DriverId::MESA_RADV), Workarounds::default());
        let lavapipe = of(0x10005, vk::DriverId::MESA_LLVMPIPE);
        assert!(lavapipe.scatter_loads && !lavapipe.opaque_zeros);
    }
}
