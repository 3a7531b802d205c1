//! An open device: a share of its primary context.

use std::sync::Arc;

use sycl_hal::{Allocation, Device, Kernel, KernelSource, Result, Stream};

use crate::adapter::Gpu;
use crate::api::{Api, Handle, call, kind};
use crate::kernel::CudaKernel;
use crate::memory::{DeviceMemory, MappedMemory};
use crate::stream::CudaStream;

pub(crate) struct CudaDevice(Arc<Context>);

impl CudaDevice {
    pub(crate) fn open(gpu: Gpu) -> Result<Self> {
        let mut handle = Handle::NULL;
        // SAFETY: the pointer is to a local.
        unsafe { call!(gpu.api, cuDevicePrimaryCtxRetain(&mut handle, gpu.id)) }?;
        Ok(Self(Arc::new(Context { gpu, handle })))
    }
}

impl Device for CudaDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(DeviceMemory::new(&self.0, bytes as usize)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(MappedMemory::new(&self.0, bytes as usize)?))
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(CudaKernel::new(&self.0, source)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CudaStream::new(&self.0)?))
    }
}

/// A retained primary context, which every resource of the device keeps alive.
pub(crate) struct Context {
    gpu: Gpu,
    handle: Handle<kind::Context>,
}

impl Context {
    /// Runs `calls` with this context current. A thread that had another gets that back. One that had
    /// none keeps this, as with CUDA's own runtime, which spares each later launch two calls.
    #[inline]
    pub(crate) fn enter<T>(&self, calls: impl FnOnce(&Api) -> Result<T>) -> Result<T> {
        let api = self.gpu.api;
        let mut current = Handle::NULL;
        // SAFETY: the pointer is to a local.
        unsafe { call!(api, cuCtxGetCurrent(&mut current)) }?;
        if current == self.handle {
            return calls(api);
        }
        // SAFETY: the context is retained.
        unsafe { call!(api, cuCtxPushCurrent_v2(self.handle)) }?;
        let result = calls(api);
        if current == Handle::NULL {
            return result;
        }
        let mut popped = Handle::NULL;
        // SAFETY: the pointer is to a local. A pop that follows a push fails only once the driver has
        // shut down, which the next call reports.
        unsafe { (api.cuCtxPopCurrent_v2)(&mut popped) };
        result
    }

    /// Frees a resource. That fails only when the context is lost or the process is exiting, and then
    /// the driver has taken the resource back already.
    pub(crate) fn release(&self, calls: impl FnOnce(&Api) -> Result<()>) {
        let _ = self.enter(calls);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this undoes the retain in `open`, and no resource is left to use the context.
        unsafe { (self.gpu.api.cuDevicePrimaryCtxRelease_v2)(self.gpu.id) };
    }
}
