//! Device memory, managed memory, and host memory that is pinned and mapped.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use sycl_hal::{Allocation, Result};

use crate::api::{
    CU_MEM_ATTACH_GLOBAL, CU_MEMHOSTALLOC_DEVICEMAP, CU_MEMHOSTREGISTER_DEVICEMAP, call,
};
use crate::device::Context;

pub(crate) struct DeviceMemory {
    context: Arc<Context>,
    address: u64,
}

impl DeviceMemory {
    pub(crate) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        context.with_current(|api| unsafe { call!(api, cuMemAlloc_v2(&mut address, bytes)) })?;
        Ok(Self { context: context.clone(), address })
    }
}

impl Allocation for DeviceMemory {
    fn address(&self) -> u64 {
        self.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        None
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and the runtime drops it only when no work uses it.
        self.context.release(|api| unsafe { call!(api, cuMemFree_v2(self.address)) });
    }
}

/// Managed memory, which `cuMemFree` frees as it does device memory.
pub(crate) struct ManagedMemory(DeviceMemory);

impl ManagedMemory {
    pub(crate) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: the pointer is to a local, and on success so many bytes follow the address.
        context.with_current(|api| unsafe {
            call!(api, cuMemAllocManaged(&mut address, bytes, CU_MEM_ATTACH_GLOBAL))?;
            ptr::with_exposed_provenance_mut::<u8>(address as usize).write_bytes(0, bytes);
            Ok(())
        })?;
        Ok(Self(DeviceMemory { context: context.clone(), address }))
    }
}

impl Allocation for ManagedMemory {
    fn address(&self) -> u64 {
        self.0.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(ptr::with_exposed_provenance_mut(self.0.address as usize))
    }
}

pub(crate) struct MappedMemory {
    context: Arc<Context>,
    pointer: *mut u8,
    address: u64,
}

// SAFETY: the memory belongs to no thread, and this type only hands out its address.
unsafe impl Send for MappedMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for MappedMemory {}

impl MappedMemory {
    pub(crate) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let memory = Self::uninitialised(context, bytes)?;
        // SAFETY: the pointer is to `bytes` bytes that nothing else uses.
        unsafe { memory.pointer.write_bytes(0, bytes) };
        Ok(memory)
    }

    pub(crate) fn uninitialised(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        context.with_current(|api| {
            let mut pointer = ptr::null_mut();
            // SAFETY: the pointer is to a local.
            unsafe { call!(api, cuMemHostAlloc(&mut pointer, bytes, CU_MEMHOSTALLOC_DEVICEMAP)) }?;
            let mut memory = Self { context: context.clone(), pointer: pointer.cast(), address: 0 };
            // SAFETY: `pointer` is the start of mapped memory.
            unsafe { call!(api, cuMemHostGetDevicePointer_v2(&mut memory.address, pointer, 0)) }?;
            Ok(memory)
        })
    }
}

impl Allocation for MappedMemory {
    fn address(&self) -> u64 {
        self.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.pointer)
    }
}

impl Drop for MappedMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and the runtime drops it only when no work uses it.
        self.context.release(|api| unsafe { call!(api, cuMemFreeHost(self.pointer.cast())) });
    }
}

/// Ordinary memory of the host, which is pinned and mapped while this lives.
pub(crate) struct RegisteredMemory {
    context: Arc<Context>,
    pointer: NonNull<u8>,
    address: u64,
}

// SAFETY: the registration belongs to no thread, and this type only hands out addresses.
unsafe impl Send for RegisteredMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for RegisteredMemory {}

impl RegisteredMemory {
    /// # Safety
    /// As for [`Device::import_host`](sycl_hal::Device::import_host).
    pub(crate) unsafe fn new(
        context: &Arc<Context>,
        pointer: NonNull<u8>,
        bytes: usize,
    ) -> Result<Self> {
        let start = pointer.as_ptr().cast();
        // SAFETY: the caller vouches for the range, and the other pointer is to a local.
        context.with_current(|api| unsafe {
            call!(api, cuMemHostRegister_v2(start, bytes, CU_MEMHOSTREGISTER_DEVICEMAP))?;
            let mut memory = Self { context: context.clone(), pointer, address: 0 };
            call!(api, cuMemHostGetDevicePointer_v2(&mut memory.address, start, 0))?;
            Ok(memory)
        })
    }
}

impl Allocation for RegisteredMemory {
    fn address(&self) -> u64 {
        self.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        Some(self.pointer)
    }
}

impl Drop for RegisteredMemory {
    fn drop(&mut self) {
        let start = self.pointer.as_ptr().cast();
        // SAFETY: the registration is ours, and the runtime drops it only when no work uses it.
        self.context.release(|api| unsafe { call!(api, cuMemHostUnregister(start)) });
    }
}
