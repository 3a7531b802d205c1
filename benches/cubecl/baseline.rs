//! CubeCL's devices, and its kernels as launchers.

use std::fmt;

use cubecl::cuda::{CudaDevice, CudaRuntime};
use cubecl::features::Plane;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{RuntimeOptions, Vulkan, WgpuDevice, WgpuRuntime, init_setup};
use sycl::{Device, DeviceType, bytemuck};
use sycl_benches::Result;
use sycl_benches::numbers::Number;
use sycl_benches::timing::Launcher;

/// Call this only if there is a CUDA driver: CubeCL panics without one.
pub(crate) fn first_cuda_device() -> ComputeClient<CudaRuntime> {
    CudaRuntime::client(&CudaDevice { index: 0 })
}

/// The wgpu runtime on `ours`, with the SPIR-V compiler.
pub(crate) fn vulkan_device(ours: &Device) -> Result<ComputeClient<WgpuRuntime>> {
    let device = match ours.device_type() {
        DeviceType::IntegratedGpu => WgpuDevice::IntegratedGpu(0),
        DeviceType::Cpu => WgpuDevice::Cpu,
        _ => WgpuDevice::DiscreteGpu(0),
    };
    let name = init_setup::<Vulkan>(&device, RuntimeOptions::default()).adapter.get_info().name;
    if name != ours.name() {
        return Err(format!("CubeCL chose {name}, not {}", ours.name()).into());
    }
    let client = WgpuRuntime::client(&device);
    // CubeCL falls back to WGSL without a word, and then lacks this feature.
    if !client.features().plane.contains(Plane::Sync) {
        return Err(format!("CubeCL's SPIR-V compiler does not support {name}").into());
    }
    Ok(client)
}

/// One way to launch a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The elements in a vector.
    pub(crate) width: usize,
    /// The work-items in a work-group, which CubeCL calls the units in a cube.
    pub(crate) units: usize,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} units, {} wide", self.units, self.width)
    }
}

/// An array on CubeCL's device.
pub(crate) struct Memory {
    handle: Handle,
    len: usize,
}

impl Memory {
    pub(crate) fn new<R: Runtime, T: Number>(client: &ComputeClient<R>, values: &[T]) -> Self {
        Self { handle: client.create_from_slice(bytemuck::cast_slice(values)), len: values.len() }
    }

    pub(crate) fn argument<R: Runtime>(&self) -> ArrayArg<R> {
        // SAFETY: this is the length that was allocated.
        unsafe { ArrayArg::from_raw_parts(self.handle.clone(), self.len) }
    }
}

/// Launches one kernel, which writes the whole of the array.
pub(crate) type Launch<'a> = &'a dyn Fn(Shape, &Memory);

/// One of CubeCL's kernels, with one of its shapes.
pub(crate) struct BaselineRun<'a, R: Runtime> {
    pub(crate) client: &'a ComputeClient<R>,
    pub(crate) launch: Launch<'a>,
    pub(crate) shape: Shape,
    pub(crate) output: Memory,
}

impl<R: Runtime> BaselineRun<'_, R> {
    pub(crate) fn read<T: Number>(&self) -> Result<Vec<T>> {
        let bytes = self.client.read_one(self.output.handle.clone())?;
        Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }
}

impl<R: Runtime> Launcher for BaselineRun<'_, R> {
    fn run(&self, count: u32) -> Result<()> {
        (0..count).for_each(|_| (self.launch)(self.shape, &self.output));
        Ok(cubecl::future::block_on(self.client.sync())?)
    }
}

/// Exactly `cubes` cubes: in one row, or in as few as the device's limit allows.
pub(crate) fn row_of<R: Runtime>(client: &ComputeClient<R>, cubes: usize) -> CubeCount {
    let (limit, cubes) = (client.properties().hardware.max_cube_count.0, cubes as u32);
    let rows = (cubes.div_ceil(limit)..cubes).find(|&rows| cubes.is_multiple_of(rows));
    let rows = rows.unwrap_or(cubes);
    CubeCount::Static(cubes / rows, rows, 1)
}
