//! An open device, which has a context of its own.

use std::sync::Arc;

use level_zero_sys::*;
use sycl_hal::{
    Allocation, Concurrency, Device, ImportedMemory, Kernel, KernelSource, NativeDevice, Result,
    Stream, usm,
};

use crate::adapter::Gpu;
use crate::api::{Api, Handle, create};
use crate::kernel::LevelZeroKernel;
use crate::memory::Memory;
use crate::stream::{LevelZeroStream, RoundRobinQueues};

pub(crate) struct LevelZeroDevice {
    context: Arc<Context>,
    compute: RoundRobinQueues,
    copy: Option<RoundRobinQueues>,
}

impl LevelZeroDevice {
    pub(crate) fn open(gpu: Gpu) -> Result<Self> {
        let (api, stype) = (gpu.driver.api, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
        let description = ze_context_desc_t { stype, ..Default::default() };
        // SAFETY: the driver is the loader's, and the description states its type.
        let handle = unsafe { create!(api, zeContextCreate(gpu.driver.handle.0, &description)) }?;
        let (compute, copy) =
            (RoundRobinQueues::new(gpu.compute_engine), gpu.copy_engine.map(RoundRobinQueues::new));
        Ok(Self { context: Arc::new(Context { api, gpu, handle }), compute, copy })
    }
}

impl Device for LevelZeroDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::new(&self.context, usm::Kind::Device, bytes as usize)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::zeroed(&self.context, usm::Kind::Host, bytes as usize)?))
    }

    fn allocate_shared(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let kind = self.context.gpu.usm.kind_for_shared();
        Ok(Box::new(Memory::zeroed(&self.context, kind, bytes as usize)?))
    }

    fn allocate_unified(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let kind = self.context.gpu.usm.kind_for_unified();
        Ok(Box::new(Memory::new(&self.context, kind, bytes as usize)?))
    }

    fn has_mapped_atomics(&self) -> bool {
        self.context.gpu.usm.host_atomics
    }

    fn has_shared_atomics(&self) -> bool {
        self.context.gpu.usm.has_shared_atomics()
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(LevelZeroKernel::new(&self.context, source)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(LevelZeroStream::new(&self.context, &self.compute, self.copy.as_ref())?))
    }

    fn transfer_stream(&self) -> Result<Box<dyn Stream>> {
        let queues = self.copy.as_ref().unwrap_or(&self.compute);
        Ok(Box::new(LevelZeroStream::new(&self.context, queues, None)?))
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: 2, transfers: true }
    }

    fn native(&self) -> Option<NativeDevice> {
        let (device, context) = (self.context.gpu.handle.0.cast(), self.context.handle.0.cast());
        Some(NativeDevice::LevelZero { device, context })
    }

    fn import(&self, address: u64) -> Option<Box<dyn Allocation>> {
        Some(Box::new(ImportedMemory(address)))
    }
}

/// A context, which every resource of the device keeps alive.
pub(crate) struct Context {
    pub(crate) api: &'static Api,
    pub(crate) gpu: Gpu,
    pub(crate) handle: Handle<_ze_context_handle_t>,
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and no resource is left to use it.
        unsafe { (self.api.zeContextDestroy)(self.handle.0) };
    }
}
