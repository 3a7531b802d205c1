//! An open device, which retains its primary context.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;
use sycl_hal::{
    Allocation, Concurrency, Device, ImportedMemory, Kernel, KernelSource, NativeDevice, Recording,
    Result, Step, Stream,
};

use crate::adapter::Gpu;
use crate::api::{Api, Attribute, Handle, call, kind};
use crate::error;
use crate::graph::Graph;
use crate::kernel::CudaKernel;
use crate::memory::{DeviceMemory, ManagedMemory, MappedMemory, RegisteredMemory};
use crate::stream::CudaStream;

/// The most local memory that CUDA allows a thread, at every compute capability.
const MAX_LOCAL_BYTES: u64 = 512 << 10;

pub(crate) struct CudaDevice(Arc<Context>);

impl CudaDevice {
    pub(crate) fn open(gpu: Gpu) -> Result<Self> {
        let mut handle = Handle::NULL;
        // SAFETY: the pointer is to a local.
        unsafe { call!(gpu.api, cuDevicePrimaryCtxRetain(&mut handle, gpu.id)) }?;
        Ok(Self(Arc::new(Context { gpu, handle, free_events: Mutex::default() })))
    }
}

impl Device for CudaDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(DeviceMemory::new(&self.0, bytes as usize)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(MappedMemory::new(&self.0, bytes as usize)?))
    }

    fn allocate_shared(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        // Without this, the host faults on managed memory while any kernel at all is running.
        match self.0.gpu.attribute(Attribute::ConcurrentManagedAccess)? {
            0 => self.allocate_mapped(bytes),
            _ => Ok(Box::new(ManagedMemory::new(&self.0, bytes as usize)?)),
        }
    }

    fn allocate_unified(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        match MappedMemory::uninitialised(&self.0, bytes as usize) {
            Ok(memory) => Ok(Box::new(memory)),
            // The system may limit how much memory is pinned.
            Err(_) => self.allocate(bytes),
        }
    }

    unsafe fn import_host(&self, start: NonNull<u8>, bytes: usize) -> Option<Box<dyn Allocation>> {
        // SAFETY: the caller's promise.
        Some(Box::new(unsafe { RegisteredMemory::new(&self.0, start, bytes) }.ok()?))
    }

    fn private_memory(&self, _: [u32; 3]) -> Option<u64> {
        Some(MAX_LOCAL_BYTES)
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(CudaKernel::new(&self.0, source)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CudaStream::new(&self.0)?))
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: 4, transfers: true }
    }

    fn can_access_peer(&self, other: &dyn Device) -> bool {
        let Some(Self(other)) = (other as &dyn Any).downcast_ref() else { return false };
        let mut can = 0;
        // SAFETY: the pointer is to a local, and both contexts are retained.
        let enabled = self.0.with_current(|api| unsafe {
            call!(api, cuDeviceCanAccessPeer(&mut can, self.0.gpu.id, other.gpu.id))?;
            Ok((can != 0).then(|| (api.cuCtxEnablePeerAccess)(other.handle, 0)))
        });
        matches!(enabled, Ok(Some(error::SUCCESS | error::PEER_ACCESS_ALREADY_ENABLED)))
    }

    unsafe fn record(&self, steps: &[Step<'_>]) -> Result<Option<Box<dyn Recording>>> {
        // SAFETY: the caller's promise.
        Ok(Some(Box::new(unsafe { Graph::capture(&self.0, steps) }?)))
    }

    fn native(&self) -> Option<NativeDevice> {
        Some(NativeDevice::Cuda { device: self.0.gpu.id, context: self.0.handle.as_ptr() })
    }

    fn import(&self, address: u64) -> Option<Box<dyn Allocation>> {
        Some(Box::new(ImportedMemory(address)))
    }
}

/// A retained primary context, which every resource of the device keeps alive.
pub(crate) struct Context {
    pub(crate) gpu: Gpu,
    handle: Handle<kind::Context>,
    /// Events without timing that are not in use. Reusing one saves two calls.
    pub(crate) free_events: Mutex<Vec<Handle<kind::Event>>>,
}

impl Context {
    /// Runs `calls` with this context current. A thread that had another gets that back. One that had
    /// none keeps this, as with CUDA's own runtime, which spares each later launch two calls.
    #[inline]
    pub(crate) fn with_current<T>(&self, calls: impl FnOnce(&Api) -> Result<T>) -> Result<T> {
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
        let _ = self.with_current(calls);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        for event in std::mem::take(self.free_events.get_mut()) {
            // SAFETY: the event is ours.
            self.release(|api| unsafe { call!(api, cuEventDestroy_v2(event)) });
        }
        // SAFETY: this undoes the retain in `open`, and no resource is left to use the context.
        unsafe { (self.gpu.api.cuDevicePrimaryCtxRelease_v2)(self.gpu.id) };
    }
}
