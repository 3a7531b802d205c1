//! Allocations. Device memory is a range of addresses that is accessible only while commands run, so
//! the host faults if it follows a device pointer.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr;

use level_zero_sys::*;

use crate::device::{DEFAULT_MAX_ALLOCATION, DEVICE, GpuModel, MEMORY};
use crate::state::{
    CallError, CallResult, Handle, State, handle_call, handle_release, hazard, require,
    require_type,
};

const PAGE: usize = 4096;

/// Addresses are not used twice, so this bounds all that a process may ever allocate.
const DEVICE_ADDRESSES: usize = 1 << 40;

const ACCESSIBLE: c_int = libc::PROT_READ | libc::PROT_WRITE;

/// A kind of memory, as the flag that lets a kernel reach it.
pub(crate) type Kind = ze_kernel_indirect_access_flags_t;

pub(crate) struct Allocation {
    pub(crate) context: Handle,
    pub(crate) kind: Kind,
    bytes: usize,
}

pub(crate) struct Heap {
    allocations: BTreeMap<usize, Allocation>,
    device: Range<usize>,
    next: usize,
    protection: c_int,
}

/// Maps zeroed pages, in place of any that are `at` an address.
///
/// # Safety
/// `at` is zero, or the range is the heap's and not in use.
unsafe fn map(at: usize, bytes: usize, protection: c_int) -> usize {
    let fixed = if at == 0 { 0 } else { libc::MAP_FIXED };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | fixed;
    // SAFETY: the caller's promise.
    let start = unsafe { libc::mmap(pointer(at).cast(), bytes, protection, flags, -1, 0) };
    assert_ne!(start, libc::MAP_FAILED, "cannot map {bytes} bytes");
    start.expose_provenance()
}

pub(crate) fn pointer(address: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address)
}

impl Default for Heap {
    fn default() -> Self {
        let protection = libc::PROT_NONE;
        // SAFETY: the system chooses the address.
        let next = unsafe { map(0, DEVICE_ADDRESSES, protection) };
        Self {
            allocations: BTreeMap::new(),
            device: next..next + DEVICE_ADDRESSES,
            next,
            protection,
        }
    }
}

impl Heap {
    /// Makes device memory accessible to every thread, or to none.
    pub(crate) fn set_accessible(&mut self, accessible: bool) {
        let protection = if accessible { ACCESSIBLE } else { libc::PROT_NONE };
        if std::mem::replace(&mut self.protection, protection) != protection {
            let start = pointer(self.device.start).cast();
            // SAFETY: the range is the heap's, and only commands use it.
            assert_eq!(unsafe { libc::mprotect(start, self.device.len(), protection) }, 0);
        }
    }

    /// The allocation that holds all of `range`.
    pub(crate) fn containing(&self, range: Range<usize>) -> Option<&Allocation> {
        let (start, allocation) = self.allocations.range(..=range.start).next_back()?;
        (range.end <= start + allocation.bytes).then_some(allocation)
    }

    pub(crate) fn owners(&self) -> impl Iterator<Item = Handle> {
        self.allocations.values().map(|allocation| allocation.context)
    }

    fn insert(&mut self, allocation: Allocation) -> CallResult<usize> {
        let Allocation { kind, bytes, .. } = allocation;
        let taken: usize = self.allocations.values().map(|other| other.bytes).sum();
        let pages = bytes.next_multiple_of(PAGE);
        if (taken + bytes) as u64 > MEMORY || self.next + pages > self.device.end {
            return Err(CallError::Failed(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY));
        }
        let start = if kind == ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE {
            self.next += pages;
            self.next - pages
        } else {
            // SAFETY: the system chooses the address. New memory is not promised to be zero.
            unsafe {
                let start = map(0, pages, ACCESSIBLE);
                pointer(start).write_bytes(0xcd, PAGE);
                start
            }
        };
        self.allocations.insert(start, allocation);
        Ok(start)
    }
}

/// # Safety
/// `next` is null, or points to a structure that states its type.
unsafe fn relaxes_limit(next: *const c_void) -> CallResult<bool> {
    // SAFETY: the caller's promise. The flags are read only once the type is known.
    unsafe {
        let Some(&stype) = next.cast::<ze_structure_type_t>().as_ref() else { return Ok(false) };
        require_type(stype, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC)?;
        require(
            GpuModel::get().has_new_driver(),
            "an extension is used that the driver does not list",
        )?;
        let flags = (*next.cast::<ze_relaxed_allocation_limits_exp_desc_t>()).flags;
        Ok(flags & ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE != 0)
    }
}

fn allocate(
    state: &mut State,
    wanted: Allocation,
    alignment: usize,
    relaxed: bool,
) -> CallResult<usize> {
    state.check_context(wanted.context)?;
    require(wanted.bytes > 0, "an allocation is empty")?;
    require(alignment == 0 || alignment.is_power_of_two(), "an alignment is not a power of two")?;
    if wanted.bytes as u64 > if relaxed { MEMORY } else { DEFAULT_MAX_ALLOCATION } {
        return Err(CallError::Failed(ZE_RESULT_ERROR_UNSUPPORTED_SIZE));
    }
    if alignment > PAGE {
        return Err(CallError::Failed(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT));
    }
    state.heap.insert(wanted)
}

pub(crate) unsafe extern "C" fn allocate_device(
    context: Handle,
    description: &ze_device_mem_alloc_desc_t,
    bytes: usize,
    alignment: usize,
    device: Handle,
    start: &mut usize,
) -> ze_result_t {
    handle_call(|state| {
        require_type(description.stype, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC)?;
        require(device == DEVICE, "the device is not this driver's")?;
        // SAFETY: the specification requires valid pointers of the caller.
        let relaxed = unsafe { relaxes_limit(description.pNext) }?;
        let wanted = Allocation { context, kind: ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE, bytes };
        allocate(state, wanted, alignment, relaxed).map(|address| *start = address)
    })
}

pub(crate) unsafe extern "C" fn allocate_host(
    context: Handle,
    description: &ze_host_mem_alloc_desc_t,
    bytes: usize,
    alignment: usize,
    start: &mut usize,
) -> ze_result_t {
    handle_call(|state| {
        require_type(description.stype, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC)?;
        // SAFETY: the specification requires valid pointers of the caller.
        let relaxed = unsafe { relaxes_limit(description.pNext) }?;
        let wanted = Allocation { context, kind: ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST, bytes };
        allocate(state, wanted, alignment, relaxed).map(|address| *start = address)
    })
}

pub(crate) unsafe extern "C" fn allocate_shared(
    context: Handle,
    device_desc: &ze_device_mem_alloc_desc_t,
    host_desc: &ze_host_mem_alloc_desc_t,
    bytes: usize,
    alignment: usize,
    _: Handle,
    start: &mut usize,
) -> ze_result_t {
    handle_call(|state| {
        require_type(device_desc.stype, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC)?;
        require_type(host_desc.stype, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC)?;
        hazard(GpuModel::get().has_own_memory(), "shared memory moves whole, and loses writes");
        // SAFETY: the specification requires valid pointers of the caller.
        let relaxed = unsafe { relaxes_limit(device_desc.pNext) }?;
        let wanted = Allocation { context, kind: ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED, bytes };
        allocate(state, wanted, alignment, relaxed).map(|address| *start = address)
    })
}

pub(crate) extern "C" fn free(context: Handle, start: usize) -> ze_result_t {
    handle_release(|state| {
        let allocation = state.heap.allocations.remove(&start).filter(|it| it.context == context);
        let Allocation { kind, bytes, .. } = allocation
            .ok_or(CallError::Forbidden("what is freed is no allocation of the context"))?;
        let used = state.unfinished().any(|command| command.work.touches(&(start..start + bytes)));
        require(!used, "memory is freed while a command uses it")?;
        // SAFETY: the pages are the allocation's, and nothing uses them.
        unsafe {
            if kind == ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE {
                map(start, bytes, state.heap.protection);
            } else {
                libc::munmap(pointer(start).cast(), bytes);
            }
        }
        Ok(())
    })
}
