//! Device, host and shared allocations of `cl_intel_unified_shared_memory`.

use std::ptr::{self, NonNull, null};
use std::sync::Arc;

use sycl_hal::{ALLOCATION_ALIGNMENT, Allocation, Error, Result, usm};

use crate::api::create;
use crate::device::Context;

pub(crate) struct Memory {
    context: Arc<Context>,
    kind: usm::Kind,
    /// The address that the driver gave.
    start: usize,
}

impl Memory {
    pub(crate) fn new(context: &Arc<Context>, kind: usm::Kind, bytes: usize) -> Result<Self> {
        let &Context { memory: api, handle, device, .. } = &**context;
        let size = bytes.saturating_add(Self::PADDING as usize);
        // SAFETY: the context holds the device, and there are no properties.
        let pointer = unsafe {
            match kind {
                usm::Kind::Device => {
                    create!(api, clDeviceMemAllocINTEL(handle, device, null(), size, 0))
                }
                usm::Kind::Host => create!(api, clHostMemAllocINTEL(handle, null(), size, 0)),
                usm::Kind::Shared => {
                    create!(api, clSharedMemAllocINTEL(handle, device, null(), size, 0))
                }
            }
        }?;
        if pointer.is_null() {
            let call = match kind {
                usm::Kind::Device => "clDeviceMemAllocINTEL",
                usm::Kind::Host => "clHostMemAllocINTEL",
                usm::Kind::Shared => "clSharedMemAllocINTEL",
            };
            return Err(Error::OutOfMemory { call, code: "no address".into() });
        }
        Ok(Self { context: context.clone(), kind, start: pointer.expose_provenance() })
    }

    /// As [`new`](Self::new), and memory that the host can reach is zeroed.
    pub(crate) fn zeroed(context: &Arc<Context>, kind: usm::Kind, bytes: usize) -> Result<Self> {
        let memory = Self::new(context, kind, bytes)?;
        if let Some(pointer) = memory.host_pointer() {
            // SAFETY: so many bytes follow the aligned address, and nothing else uses them.
            unsafe { pointer.write_bytes(0, bytes) };
        }
        Ok(memory)
    }

    /// The padding of each allocation, since a driver need not align one to more than 128 bytes.
    pub(crate) const PADDING: u64 = ALLOCATION_ALIGNMENT as u64;
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.start.next_multiple_of(ALLOCATION_ALIGNMENT) as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(usm::pointer(self, 0)).filter(|_| self.kind != usm::Kind::Device)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let start = ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: the allocation is ours, and the runtime drops it only when no work uses it.
        unsafe { (self.context.memory.clMemFreeINTEL)(self.context.handle, start) };
    }
}
