//! An open device, which has a context of its own.

use std::ptr::{NonNull, null};
use std::sync::Arc;

use sycl_hal::host_memory::BorrowedBlock;
use sycl_hal::{
    Allocation, Concurrency, Device, ImportedMemory, Kernel, KernelSource, NativeDevice, Result,
    Stream, usm,
};

use crate::adapter::PhysicalDevice;
use crate::api::{Api, Handle, UsmApi, create, kind};
use crate::kernel::OpenClKernel;
use crate::memory::Memory;
use crate::stream::OpenClStream;
use crate::workarounds::Workarounds;

pub(crate) struct OpenClDevice(Arc<Context>);

impl OpenClDevice {
    pub(crate) fn open(
        physical: PhysicalDevice,
        memory: UsmApi,
        sub_group_size: u32,
    ) -> Result<Self> {
        let (PhysicalDevice { api, id }, exact) = (physical, physical.rounds_correctly()?);
        let (usm, workarounds) = (physical.usm_capabilities(), physical.workarounds()?);
        // SAFETY: there is one device, and no properties or callback.
        let handle = unsafe { create!(api, clCreateContext(null(), 1, &id, null(), null())) }?;
        let takes_any_memory = physical.takes_any_memory();
        Ok(Self(Arc::new(Context {
            api,
            memory,
            device: id,
            handle,
            exact,
            sub_group_size,
            usm,
            takes_any_memory,
            workarounds,
        })))
    }
}

impl Device for OpenClDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::new(&self.0, usm::Kind::Device, bytes as usize)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::zeroed(&self.0, usm::Kind::Host, bytes as usize)?))
    }

    fn allocate_shared(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let kind = self.0.usm.kind_for_shared();
        Ok(Box::new(Memory::zeroed(&self.0, kind, bytes as usize)?))
    }

    fn allocate_unified(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::new(&self.0, self.0.usm.kind_for_unified(), bytes as usize)?))
    }

    unsafe fn import_host(&self, start: NonNull<u8>, _: usize) -> Option<Box<dyn Allocation>> {
        self.0.takes_any_memory.then(|| Box::new(BorrowedBlock::new(start)) as _)
    }

    fn private_memory(&self, group_size: [u32; 3]) -> Option<u64> {
        let items: u64 = group_size.into_iter().map(u64::from).product();
        self.0.workarounds.group_private_bytes?.checked_div(items)
    }

    fn has_mapped_atomics(&self) -> bool {
        self.0.usm.host_atomics
    }

    fn has_shared_atomics(&self) -> bool {
        self.0.usm.has_shared_atomics()
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(OpenClKernel::new(&self.0, source)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(OpenClStream::new(&self.0)?))
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: 2, transfers: true }
    }

    fn native(&self) -> Option<NativeDevice> {
        Some(NativeDevice::OpenCl {
            device: self.0.device.as_ptr(),
            context: self.0.handle.as_ptr(),
        })
    }

    fn import(&self, address: u64) -> Option<Box<dyn Allocation>> {
        Some(Box::new(ImportedMemory(address)))
    }
}

/// A context, which every resource of the device keeps alive.
pub(crate) struct Context {
    pub(crate) api: &'static Api,
    pub(crate) memory: UsmApi,
    pub(crate) device: Handle<kind::Device>,
    pub(crate) handle: Handle<kind::Context>,
    /// Whether the device can round `f32` division and square root correctly.
    pub(crate) exact: bool,
    /// The size of a full sub-group, in every kernel.
    pub(crate) sub_group_size: u32,
    pub(crate) usm: usm::Capabilities,
    /// Whether kernels can use all of the host's memory as they do the driver's.
    takes_any_memory: bool,
    pub(crate) workarounds: Workarounds,
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and no resource is left to use it.
        unsafe { (self.api.clReleaseContext)(self.handle) };
    }
}
