//! The faults of particular drivers that this back end works round.

use ash::vk;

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
    pub(super) fn for_driver(driver: vk::DriverId) -> Self {
        let is_lavapipe = driver == vk::DriverId::MESA_LLVMPIPE;
        Self {
            sub_group_barrier_as_fence: is_lavapipe,
            scatter_loads: is_lavapipe,
            opaque_zeros: driver == vk::DriverId::NVIDIA_PROPRIETARY,
            prefer_scratch_memory: is_lavapipe,
        }
    }
}
