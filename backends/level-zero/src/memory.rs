//! Memory on the device, on the host, or moving between them.

use std::ffi::c_void;
use std::ptr::{self, NonNull, null};
use std::sync::Arc;

use level_zero_sys::*;
use sycl_hal::{Allocation, Result};

use crate::api::{Handle, create};
use crate::device::Context;

const ALIGNMENT: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Device,
    Host,
    Shared,
}

pub(crate) struct Memory {
    context: Arc<Context>,
    place: Place,
    start: Handle<c_void>,
}

impl Memory {
    /// Memory that the host can reach is zeroed.
    pub(crate) fn new(context: &Arc<Context>, place: Place, bytes: usize) -> Result<Self> {
        let Context { api, gpu, handle: Handle(owner) } = **context;
        let larger = ze_relaxed_allocation_limits_exp_desc_t {
            stype: ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
            flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
            ..Default::default()
        };
        let is_large = bytes as u64 > gpu.usual_allocation;
        let next = if is_large { (&raw const larger).cast() } else { null() };
        let stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC;
        let near = ze_device_mem_alloc_desc_t { stype, pNext: next, ..Default::default() };
        let stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC;
        let far = ze_host_mem_alloc_desc_t { stype, pNext: next, ..Default::default() };
        let device = gpu.handle.0;
        // SAFETY: the descriptions state their types, and what they point to outlives the call.
        let start = unsafe {
            match place {
                Place::Device => {
                    create!(api, zeMemAllocDevice(owner, &near, bytes, ALIGNMENT, device))
                }
                Place::Host => create!(api, zeMemAllocHost(owner, &far, bytes, ALIGNMENT)),
                Place::Shared => {
                    create!(api, zeMemAllocShared(owner, &near, &far, bytes, ALIGNMENT, device))
                }
            }
        }?;
        let memory = Self { context: context.clone(), place, start };
        if let Some(pointer) = memory.host_pointer() {
            // SAFETY: it is the start of so many bytes that nothing else uses.
            unsafe { pointer.write_bytes(0, bytes) };
        }
        Ok(memory)
    }
}

/// The address of a byte of `allocation`, as the driver takes it.
pub(crate) fn pointer(allocation: &dyn Allocation, offset: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut((allocation.address() + offset) as usize)
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.start.0.expose_provenance() as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.start.0.cast()).filter(|_| self.place != Place::Device)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and is dropped only when no work uses it.
        unsafe { (self.context.api.zeMemFree)(self.context.handle.0, self.start.0) };
    }
}
