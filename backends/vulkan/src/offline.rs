//! For the project's tests: compiles images as for a launch, where nothing can run.

use ash::vk;
use sycl_hal::{Device, DeviceInfo, Error, KernelSource, Result};

use crate::adapter::{self, MACOS_WITH_FENCES, ShaderProperties, Workarounds};
use crate::api;
use crate::device::VulkanDevice;
use crate::kernel::Shader;
use crate::probe::ProbeResults;

/// Apple's PCI vendor id.
const APPLE: u32 = 0x106b;

/// What the [probe](crate::probe) would find on a GPU.
fn assumed(fuses_fma: bool) -> ProbeResults {
    ProbeResults {
        fused_fma: if fuses_fma { vec![32, 64] } else { Vec::new() },
        has_exact_division: false,
        has_dense_sub_groups: true,
        has_mapped_atomics: true,
    }
}

/// Opens the first device, whose driver need not execute anything, as under Mesa's drm-shim.
pub fn open(fuses_fma: bool) -> Result<(DeviceInfo, Box<dyn Device>)> {
    let first = adapter::all(api::instance()?)?.into_iter().next();
    let adapter = first.ok_or_else(|| Error::Unavailable("the driver has no device".into()))??;
    let mut device = VulkanDevice::open(&adapter)?;
    device.probed = assumed(fuses_fma);
    Ok((adapter.info, Box::new(device)))
}

/// The SPIR-V that MoltenVK 1.4 is given on one of Apple's GPUs, under this major version of macOS.
pub fn spirv_for_moltenvk(source: &KernelSource<'_>, macos: u8) -> Result<Vec<u32>> {
    let properties = ShaderProperties {
        atomic_add: vec![32],
        exact_fma: vec![32],
        full_sub_groups: Some(32),
        keeps_special_values: vec![32],
        lacks_fences: macos < MACOS_WITH_FENCES,
        workarounds: Workarounds::for_device(APPLE, vk::DriverId::MOLTENVK, 32),
        ..ShaderProperties::default()
    };
    Ok(Shader::new(&properties, &assumed(true), source)?.code)
}
