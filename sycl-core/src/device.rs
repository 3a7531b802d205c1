//! Devices and their capabilities.

mod registry;
mod selection;

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::{fmt, ptr};

use sycl_abi::features::DeviceFeature;
use sycl_hal::{Adapter, DeviceInfo, Mask};

pub(crate) use self::selection::preferred;
use crate::error::error;
use crate::runtime::{Context, DeviceDescriptor, ImageRegistry, KernelCache, QueueState};
use crate::{BackendKind, DeviceType, Error, NativeDevice, Result, fork};

/// What runs kernels: a GPU or the host's processor, under one back end.
///
/// The environment variable `SYCL_MASK` hides features and lowers limits, on every device but the host:
/// `SYCL_MASK=f64,work-group-size=128`.
#[derive(Clone)]
pub struct Device(&'static Entry);

/// Lives as long as the process, so that no driver is called while the process exits.
struct Entry {
    descriptor: DeviceDescriptor,
    adapter: Box<dyn Adapter>,
    kernels: KernelCache,
    context: OnceLock<Result<Context>>,
}

/// Something that only some devices are or have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// It is the host's processor, directly or through a software driver.
    Cpu,
    /// It is a GPU.
    Gpu,
    /// Arithmetic on `f64`.
    Fp64,
    /// Arithmetic that keeps `f32` subnormals.
    Fp32Subnormals,
    /// Arithmetic that keeps `f64` subnormals.
    Fp64Subnormals,
    /// Atomic operations on 64-bit values in buffers.
    Atomic64,
    /// Atomic operations on 64-bit values in work-group memory.
    LocalAtomic64,
    /// Loads and stores of single bytes in buffers.
    Storage8,
    /// Loads and stores of 16-bit values in buffers.
    Storage16,
    /// Sub-groups, on which the collectives of work-groups are built too.
    SubGroups,
    /// Matrix units, on which a sub-group of 32 multiplies joint matrices; the host imitates them. Other
    /// devices multiply them by shuffles, far more slowly. Their types need the feature `half`.
    JointMatrices,
    /// A work-group that has started keeps running while others wait for it. One that has not started
    /// may never do so until others end.
    ForwardProgress,
}

impl Device {
    /// Every device of every back end, whether or not this binary has images for it. A GPU that
    /// several back ends reach is here once for each.
    pub fn all() -> Vec<Self> {
        registry::probe(|_| true).filter_map(|found| found.clone().ok()).collect()
    }

    /// [`all`](Self::all), with each GPU only once: under its native back end, or else the first that
    /// this binary has images for. Use this to share work among GPUs.
    pub fn distinct() -> Vec<Self> {
        selection::distinct(&Self::all())
    }

    /// The reason for each back end or device that [`all`](Self::all) leaves out.
    pub fn unavailable() -> Vec<Error> {
        registry::probe(|_| true).filter_map(|found| found.clone().err()).collect()
    }

    /// The device that `selector` names, in any letter case: a back end (`cuda`, `vulkan`, …) with
    /// an optional `:index`, part of a device's name, or a target such as `cpu-avx2`. Of several it takes
    /// the best. Naming a back end loads no other driver.
    ///
    /// # Errors
    /// `NoDevice`, with a list of the devices, if none matches.
    pub fn select(selector: &str) -> Result<Self> {
        selection::select(selector)
    }

    /// The driver's name for the device.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// What [`select`](Self::select) and `SYCL_DEVICE` take for exactly this device, such as `vulkan:0`.
    pub fn selector(&self) -> String {
        self.descriptor().selector()
    }

    /// The driver interface that reaches it.
    pub fn backend(&self) -> BackendKind {
        self.descriptor().backend
    }

    /// The kind of hardware.
    pub fn device_type(&self) -> DeviceType {
        self.info().device_type
    }

    /// The driver's name and version.
    pub fn driver(&self) -> &str {
        &self.info().driver
    }

    /// Multiprocessors or cores; an estimate where the driver does not say.
    pub fn max_compute_units(&self) -> usize {
        self.info().compute_units as usize
    }

    /// The most work-items in a work-group: 1,024 or fewer.
    pub fn max_work_group_size(&self) -> usize {
        self.info().max_group_items as usize
    }

    /// Bytes of work-group memory that a kernel can use.
    pub fn local_mem_size(&self) -> usize {
        self.info().local_memory as usize
    }

    /// Bytes of device memory.
    pub fn global_mem_size(&self) -> usize {
        self.info().global_memory as usize
    }

    /// The largest buffer, in bytes.
    pub fn max_mem_alloc_size(&self) -> usize {
        self.info().max_allocation as usize
    }

    /// Whether the device is or has `aspect`.
    pub fn has(&self, aspect: Aspect) -> bool {
        let info = self.info();
        match aspect {
            Aspect::Cpu => info.device_type == DeviceType::Cpu,
            Aspect::Gpu => info.device_type != DeviceType::Cpu,
            Aspect::Fp64 => info.features.contains(DeviceFeature::Float64),
            Aspect::Fp32Subnormals => info.f32_subnormals,
            Aspect::Fp64Subnormals => info.f64_subnormals,
            Aspect::Atomic64 => info.features.contains(DeviceFeature::GlobalAtomics64),
            Aspect::LocalAtomic64 => info.features.contains(DeviceFeature::LocalAtomics64),
            Aspect::Storage8 => info.features.contains(DeviceFeature::Storage8),
            Aspect::Storage16 => info.features.contains(DeviceFeature::Storage16),
            Aspect::SubGroups => info.features.contains(DeviceFeature::SubGroups),
            Aspect::JointMatrices => info.features.contains(DeviceFeature::JointMatrices),
            Aspect::ForwardProgress => info.features.contains(DeviceFeature::ForwardProgress),
        }
    }

    /// Whether this binary can run kernels on the device: it was built with the device's target, or the
    /// device needs no images.
    pub fn has_images(&self) -> bool {
        let built = |format| self.images().formats().is_ok_and(|built| built.contains(&format));
        self.info().image_format.is_none_or(built)
    }

    /// The driver's own handles of the device, which this opens.
    ///
    /// # Errors
    /// `Unsupported` if no driver stands behind it, as for the host.
    pub fn native(&self) -> Result<NativeDevice> {
        self.context()?
            .driver()
            .native()
            .ok_or_else(|| error!(Unsupported, "{self} has no native handles"))
    }

    /// Waits for the work that is on the device, and gives the driver back the memory of dropped
    /// buffers, which is otherwise kept for new ones.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn release_memory(&self) -> Result<()> {
        self.context()?.release_memory()
    }

    pub(crate) fn new(
        backend: BackendKind,
        index: usize,
        adapter: Box<dyn Adapter>,
        mask: &Mask,
        images: &'static dyn ImageRegistry,
    ) -> Self {
        let descriptor = DeviceDescriptor {
            backend,
            index,
            info: mask.apply(adapter.info()),
            unmasked_features: Mask::default().apply(adapter.info()).features,
            images,
            alternatives: |suits| selection::alternatives(|other| suits(other.info())),
        };
        let entry = Entry {
            descriptor,
            adapter,
            kernels: KernelCache::default(),
            context: OnceLock::new(),
        };
        Self(Box::leak(Box::new(entry)))
    }

    pub(crate) fn descriptor(&self) -> &'static DeviceDescriptor {
        &self.0.descriptor
    }

    pub(crate) fn info(&self) -> &'static DeviceInfo {
        &self.descriptor().info
    }

    pub(crate) fn images(&self) -> &'static dyn ImageRegistry {
        self.descriptor().images
    }

    /// The state of a new queue on the device, which this opens.
    pub(crate) fn new_queue(&self) -> Result<QueueState> {
        Ok(QueueState::new(self.context()?, &self.0.kernels))
    }

    /// Opens the device, the first time.
    pub(crate) fn context(&self) -> Result<&'static Context> {
        fork::watch()?;
        let open = || Context::open(self.descriptor(), &*self.0.adapter);
        self.0.context.get_or_init(open).as_ref().map_err(Error::clone)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

impl fmt::Display for Device {
    /// The selector and the name: `cuda:0 (NVIDIA H100)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.descriptor().fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
