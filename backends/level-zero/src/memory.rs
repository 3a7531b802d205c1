//! Device, host and shared allocations.

use std::ffi::c_void;
use std::ptr::{NonNull, null};
use std::sync::Arc;

use level_zero_sys::*;
use sycl_hal::{ALLOCATION_ALIGNMENT, Allocation, Result, usm};

use crate::api::{Handle, create};
use crate::device::Context;

pub(crate) struct Memory {
    context: Arc<Context>,
    kind: usm::Kind,
    start: Handle<c_void>,
}

impl Memory {
    pub(crate) fn new(context: &Arc<Context>, kind: usm::Kind, bytes: usize) -> Result<Self> {
        let Context { api, gpu, handle: Handle(context_handle) } = **context;
        let larger = ze_relaxed_allocation_limits_exp_desc_t {
            stype: ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
            flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
            ..Default::default()
        };
        let is_large = bytes as u64 > gpu.default_max_allocation;
        let next = if is_large { (&raw const larger).cast() } else { null() };
        let stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC;
        let device_desc = ze_device_mem_alloc_desc_t { stype, pNext: next, ..Default::default() };
        let stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC;
        let host_desc = ze_host_mem_alloc_desc_t { stype, pNext: next, ..Default::default() };
        let device = gpu.handle.0;
        // SAFETY: the descriptions state their types, and what they point to outlives the call.
        let start = unsafe {
            match kind {
                usm::Kind::Device => {
                    create!(
                        api,
                        zeMemAllocDevice(
                            context_handle,
                            &device_desc,
                            bytes,
                            ALLOCATION_ALIGNMENT,
                            device
                        )
                    )
                }
                usm::Kind::Host => {
                    create!(
                        api,
                        zeMemAllocHost(context_handle, &host_desc, bytes, ALLOCATION_ALIGNMENT)
                    )
                }
                usm::Kind::Shared => {
                    create!(
                        api,
                        zeMemAllocShared(
                            context_handle,
                            &device_desc,
                            &host_desc,
                            bytes,
                            ALLOCATION_ALIGNMENT,
                            device
                        )
                    )
                }
            }
        }?;
        Ok(Self { context: context.clone(), kind, start })
    }

    /// As [`new`](Self::new), and memory that the host can reach is zeroed.
    pub(crate) fn zeroed(context: &Arc<Context>, kind: usm::Kind, bytes: usize) -> Result<Self> {
        let memory = Self::new(context, kind, bytes)?;
        if let Some(pointer) = memory.host_pointer() {
            // SAFETY: it is the start of so many bytes that nothing else uses.
            unsafe { pointer.write_bytes(0, bytes) };
        }
        Ok(memory)
    }
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.start.0.expose_provenance() as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.start.0.cast()).filter(|_| self.kind != usm::Kind::Device)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and is dropped only when no work uses it.
        unsafe { (self.context.api.zeMemFree)(self.context.handle.0, self.start.0) };
    }
}
