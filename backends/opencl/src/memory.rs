//! Unified shared memory: on the device, on the host, or moving between them.

use std::ffi::c_void;
use std::ptr::{self, NonNull, null};
use std::sync::Arc;

use sycl_hal::{Allocation, Error, Result};

use crate::api::create;
use crate::device::Context;

/// What the runtime needs. A driver need not align to more than 128 bytes, so there is room to spare.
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
    /// The address that the driver gave.
    start: usize,
}

impl Memory {
    /// Memory that the host can reach is zeroed.
    pub(crate) fn new(context: &Arc<Context>, place: Place, bytes: usize) -> Result<Self> {
        let &Context { memory: api, handle, device, .. } = &**context;
        let size = bytes.saturating_add(Self::SLACK as usize);
        // SAFETY: the context holds the device, and there are no properties.
        let pointer = unsafe {
            match place {
                Place::Device => {
                    create!(api, clDeviceMemAllocINTEL(handle, device, null(), size, 0))
                }
                Place::Host => create!(api, clHostMemAllocINTEL(handle, null(), size, 0)),
                Place::Shared => {
                    create!(api, clSharedMemAllocINTEL(handle, device, null(), size, 0))
                }
            }
        }?;
        if pointer.is_null() {
            let call = match place {
                Place::Device => "clDeviceMemAllocINTEL",
                Place::Host => "clHostMemAllocINTEL",
                Place::Shared => "clSharedMemAllocINTEL",
            };
            return Err(Error::OutOfMemory { call, code: "no address".into() });
        }
        let memory = Self { context: context.clone(), place, start: pointer.expose_provenance() };
        if let Some(pointer) = memory.host_pointer() {
            // SAFETY: so many bytes follow the aligned address, and nothing else uses them.
            unsafe { pointer.write_bytes(0, bytes) };
        }
        Ok(memory)
    }

    /// How much more than its size an allocation takes.
    pub(crate) const SLACK: u64 = ALIGNMENT as u64;
}

/// The address of a byte of `allocation`, as the driver takes it.
pub(crate) fn pointer(allocation: &dyn Allocation, offset: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut((allocation.address() + offset) as usize)
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.start.next_multiple_of(ALIGNMENT) as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(pointer(self, 0).cast()).filter(|_| self.place != Place::Device)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let start = ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: the allocation is ours, and the runtime drops it only when no work uses it.
        unsafe { (self.context.memory.clMemFreeINTEL)(self.context.handle, start) };
    }
}
