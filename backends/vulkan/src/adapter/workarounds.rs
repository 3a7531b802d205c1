//! The faults of particular drivers that this back end works round.

use ash::vk;

/// NVIDIA's PCI vendor id.
const NVIDIA: u32 = 0x10de;

/// `VK_DRIVER_ID_MESA_HONEYKRISP`, Asahi's driver, by its former name.
const MESA_HONEYKRISP: vk::DriverId = vk::DriverId::MESA_AGXV;

/// `VK_DRIVER_ID_MESA_KOSMICKRISP`, which is newer than the bindings.
pub(super) const MESA_KOSMICKRISP: vk::DriverId = vk::DriverId::from_raw(28);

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
    /// Keep the driver from building a 64-bit value out of two halves.
    ///
    /// With more than 8 lanes, lavapipe overruns an array on its stack as it compiles that, and aborts.
    pub(crate) avoid_packing: bool,
    /// Replace each multiplication of `f32` with an `Fma` that adds negative zero.
    ///
    /// MoltenVK turns one that must not be contracted into an `fma` that adds positive zero, which loses the sign of a
    /// product that is zero.
    pub(crate) multiply_by_fma: bool,
    /// Refuse the device if the [probe](crate::probe) finds signs of fast math.
    ///
    /// That is Metal's default, and a driver over it must turn it off for each shader.
    pub(crate) check_arithmetic: bool,
    /// Copy the result of each load by address, and of each volatile one.
    ///
    /// SPIRV-Cross, in MoltenVK, writes such a load out where its result is used, even after a store to its address.
    pub(crate) copy_loads: bool,
    /// Remove `NoContraction`, once [`multiply_by_fma`](Self::multiply_by_fma) has left nothing to contract.
    ///
    /// SPIRV-Cross makes each such addition a call of a function that Metal must not optimise.
    pub(crate) plain_sums: bool,
    /// Move variables to memory where very many are live at once.
    ///
    /// Honeykrisp has 4 KiB for the registers that it spills, and crashes once that runs out.
    pub(crate) spill_variables: bool,
    /// Lengthen each short private array, so that it is kept in memory if it is indexed at run time.
    ///
    /// Turnip 26.2 keeps a short one in registers, may then use a phi of it that it has removed, and crashes.
    pub(crate) lengthen_arrays: bool,
    /// Hide the 64-bit constant 1 where it may reach a phi.
    ///
    /// RADV makes a boolean of a 64-bit phi that is always 0 or 1. If it finds that only after it has lowered 64-bit
    /// integers, it cannot convert the boolean back, and crashes or uses an undefined register.
    pub(crate) hide_wide_ones: bool,
    /// Keep each 64-bit variable as two words.
    ///
    /// NVK makes a boolean of such a phi too, and then refuses the shader. Both it and RADV also do so for values that
    /// are no constants.
    pub(crate) split_wide_variables: bool,
}

impl Workarounds {
    pub(crate) fn for_device(vendor: u32, driver: vk::DriverId, sub_group_size: u32) -> Self {
        let is_lavapipe = driver == vk::DriverId::MESA_LLVMPIPE;
        let is_moltenvk = driver == vk::DriverId::MOLTENVK;
        Self {
            sub_group_barrier_as_fence: is_lavapipe,
            scatter_loads: is_lavapipe,
            // By vendor, since a driver such as Venus passes shaders on to NVIDIA's under its own id.
            opaque_zeros: vendor == NVIDIA,
            prefer_scratch_memory: is_lavapipe,
            avoid_packing: is_lavapipe && sub_group_size > 8,
            multiply_by_fma: is_moltenvk,
            check_arithmetic: matches!(driver, vk::DriverId::MOLTENVK | MESA_KOSMICKRISP),
            copy_loads: is_moltenvk,
            plain_sums: is_moltenvk,
            spill_variables: driver == MESA_HONEYKRISP,
            lengthen_arrays: driver == vk::DriverId::MESA_TURNIP,
            hide_wide_ones: driver == vk::DriverId::MESA_RADV,
            split_wide_variables: matches!(
                driver,
                vk::DriverId::MESA_NVK | vk::DriverId::MESA_RADV
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_driver_gets_only_its_own_workarounds() {
        let of = |vendor, driver| Workarounds::for_device(vendor, driver, 32);
        let nvidia = Workarounds { opaque_zeros: true, ..Workarounds::default() };
        assert_eq!(of(0x10de, vk::DriverId::NVIDIA_PROPRIETARY), nvidia);
        assert_eq!(of(0x10de, vk::DriverId::MESA_VENUS), nvidia);
        let radv = Workarounds {
            hide_wide_ones: true,
            split_wide_variables: true,
            ..Workarounds::default()
        };
        assert_eq!(of(0x1002, vk::DriverId::MESA_RADV), radv);
        assert_eq!(of(0x1002, vk::DriverId::AMD_PROPRIETARY), Workarounds::default());
        let lavapipe = of(0x10005, vk::DriverId::MESA_LLVMPIPE);
        assert!(lavapipe.scatter_loads && lavapipe.avoid_packing && !lavapipe.opaque_zeros);
        assert!(!Workarounds::for_device(0x10005, vk::DriverId::MESA_LLVMPIPE, 8).avoid_packing);
        let metal = Workarounds { check_arithmetic: true, ..Workarounds::default() };
        assert_eq!(of(0x106b, MESA_KOSMICKRISP), metal);
        assert_eq!(
            of(0x106b, vk::DriverId::MOLTENVK),
            Workarounds { multiply_by_fma: true, copy_loads: true, plain_sums: true, ..metal }
        );
        let asahi = Workarounds { spill_variables: true, ..Workarounds::default() };
        assert_eq!(of(0x10005, MESA_HONEYKRISP), asahi);
        let turnip = Workarounds { lengthen_arrays: true, ..Workarounds::default() };
        assert_eq!(of(0x5143, vk::DriverId::MESA_TURNIP), turnip);
    }
}
