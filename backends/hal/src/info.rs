//! The identity, limits and capabilities of a device, which are known before it is opened.

use std::fmt;
use std::time::Duration;

use sycl_abi::features::DeviceFeatures;
use sycl_abi::table::ImageFormat;

/// How long Windows lets a GPU work without a break before it resets it. Linux's `amdgpu` allows as long, and
/// other systems that have a limit do not publish it.
pub const USUAL_TIME_LIMIT: Duration = Duration::from_secs(2);

/// The size of work-group that suits a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreferredGroups {
    /// A few hundred items.
    Usual,
    /// Each work-group has so much overhead that the largest ones are the fastest.
    Largest,
    /// No more than so many items, since they share a limit on private memory.
    AtMost(u32),
}

/// A driver interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BackendKind {
    /// NVIDIA's driver API.
    Cuda,
    /// Intel's oneAPI Level Zero.
    LevelZero,
    /// Vulkan 1.2 or later.
    Vulkan,
    /// OpenCL, with SPIR-V.
    OpenCl,
    /// Kernels as `cargo sycl` vectorised them, on the CPU.
    Cpu,
    /// The closures as rustc compiled them, on the CPU.
    Host,
}

impl fmt::Display for BackendKind {
    /// The name that `SYCL_DEVICE` takes.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::LevelZero => "level-zero",
            Self::Vulkan => "vulkan",
            Self::OpenCl => "opencl",
            Self::Cpu => "cpu",
            Self::Host => "host",
        })
    }
}

/// The kind of hardware behind a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceType {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// The host's processor, directly or through a software driver.
    Cpu,
}

/// A device's identity and limits. Dimension 0 varies fastest.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The driver's name for it.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// The kind of hardware.
    pub device_type: DeviceType,
    /// The same for one GPU under every back end, where the driver gives it.
    pub uuid: Option<[u8; 16]>,
    /// The images that it runs; `None` if it calls the host's code.
    pub image_format: Option<ImageFormat>,
    /// The optional features that it has.
    pub features: DeviceFeatures,
    /// Whether arithmetic keeps `f32` subnormals.
    pub f32_subnormals: bool,
    /// Whether arithmetic keeps `f64` subnormals.
    pub f64_subnormals: bool,
    /// Multiprocessors or cores; an estimate where the driver does not say.
    pub compute_units: u32,
    /// The most work-items in a work-group.
    pub max_group_items: u32,
    /// The largest work-group extent in each dimension.
    pub max_group_size: [u32; 3],
    /// The most work-groups in each dimension of one [`Stream::launch`](crate::Stream::launch).
    pub max_groups: [u32; 3],
    /// Bytes of work-group memory.
    pub local_memory: u64,
    /// Bytes of device memory.
    pub global_memory: u64,
    /// The largest allocation, in bytes.
    pub max_allocation: u64,
    /// Whether it has a driver, and yet the host's memory. Buffers are then
    /// [imported](crate::Device::import_host) or [mapped](crate::Device::allocate_unified), and not copied.
    pub has_unified_memory: bool,
    /// How long one submission may run before the system resets the device, if it does.
    pub time_limit: Option<Duration>,
    /// The fewest lanes that a kernel's full sub-groups may have.
    pub min_sub_group_size: u32,
    /// Whether its images are machine code for the host's processor, which runs them without a driver.
    /// All such devices are one processor, with different instruction sets.
    pub is_native_cpu: bool,
    /// The SIMD width in work-items, if one CPU thread runs a work-group one vector after another.
    pub simd_width: Option<u32>,
    /// The size of work-group that suits it, where the runtime chooses.
    pub preferred_groups: PreferredGroups,
    /// Whether it skips the remaining work-groups of a launch once one has failed. The runtime then need
    /// not split a long launch in order to stop it.
    pub stops_failed_launches: bool,
    /// A sentence that tells users how to get sub-groups, for when the device lacks them.
    pub sub_group_advice: Option<&'static str>,
}
