//! An open device, and what its resources share.

use std::ops::Deref;
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::vk::{self, Handle};
use sycl_hal::{
    Allocation, Concurrency, Device, Kernel, KernelSource, NativeDevice, Recording, Result, Step,
    Stream,
};

use crate::adapter::{Gpu, Habits, QueueFamily, VulkanAdapter};
use crate::kernel::VulkanKernel;
use crate::memory::{Buffer, Heap, Placement};
use crate::recording::CommandList;
use crate::stream::VulkanStream;

/// Streams take turns at this many queues, so that the work of a few can overlap.
const KERNEL_QUEUES: usize = 4;

/// Streams that only move memory take turns at those beyond, if the device has any.
const MAX_QUEUES: u32 = 6;

pub(crate) struct VulkanDevice(Arc<Context>);

impl VulkanDevice {
    pub(crate) fn open(adapter: &VulkanAdapter) -> Result<Self> {
        let &VulkanAdapter { gpu, features, family, .. } = adapter;
        let count = family.queues.min(MAX_QUEUES);
        let priorities = vec![1.0; count as usize];
        let queues = vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family.index)
            .queue_priorities(&priorities);
        // SAFETY: the features and the family were read from this device.
        let device = LogicalDevice(unsafe { features.create_device(gpu, &[queues]) }?);
        // SAFETY: the device was created with `count` queues of this family.
        let queue = |index| Mutex::new(unsafe { device.get_device_queue(family.index, index) });
        Ok(Self(Arc::new(Context {
            heap: Heap::new(gpu, &device, adapter.info.max_allocation)?,
            queues: (0..count).map(queue).collect(),
            streams: AtomicUsize::new(0),
            transfer_streams: AtomicUsize::new(0),
            gpu,
            family,
            habits: adapter.habits.clone(),
            device,
        })))
    }
}

impl Device for VulkanDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Buffer::new(&self.0, bytes, Placement::Device)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let buffer = Buffer::new(&self.0, bytes, Placement::Host)?;
        // SAFETY: the buffer is mapped, has `bytes` bytes, and nothing uses it yet.
        unsafe { buffer.mapping().write_bytes(0, bytes as usize) };
        Ok(Box::new(buffer))
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(VulkanKernel::new(&self.0, source)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        let turn = self.0.streams.fetch_add(1, Ordering::Relaxed);
        Ok(Box::new(VulkanStream::new(&self.0, QueueIndex(turn % self.concurrency().kernels))?))
    }

    fn transfer_stream(&self) -> Result<Box<dyn Stream>> {
        let (turn, all) =
            (self.0.transfer_streams.fetch_add(1, Ordering::Relaxed), self.0.queues.len());
        let own = all.saturating_sub(KERNEL_QUEUES).max(1);
        Ok(Box::new(VulkanStream::new(&self.0, QueueIndex(all - 1 - turn % own))?))
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: self.0.queues.len().min(KERNEL_QUEUES), transfers: true }
    }

    unsafe fn record(&self, steps: &[Step<'_>]) -> Result<Option<Box<dyn Recording>>> {
        // SAFETY: the caller's promise.
        Ok(Some(Box::new(unsafe { CommandList::new(&self.0, steps) }?)))
    }

    fn native(&self) -> Option<NativeDevice> {
        let Context { gpu, device, .. } = &*self.0;
        Some(NativeDevice::Vulkan {
            instance: raw(gpu.instance.handle()),
            physical_device: raw(gpu.handle),
            device: raw(device.handle()),
        })
    }
}

/// What every resource of a device keeps alive.
pub(crate) struct Context {
    pub(crate) heap: Heap,
    queues: Vec<Mutex<vk::Queue>>,
    streams: AtomicUsize,
    transfer_streams: AtomicUsize,
    gpu: Gpu,
    pub(crate) family: QueueFamily,
    pub(crate) habits: Habits,
    /// Last, so that it outlives the heap.
    pub(crate) device: LogicalDevice,
}

/// The queue of one stream.
#[derive(Clone, Copy)]
pub(crate) struct QueueIndex(usize);

impl Context {
    /// A queue takes one submission at a time.
    pub(crate) fn queue(&self, index: QueueIndex) -> MutexGuard<'_, vk::Queue> {
        lock(&self.queues[index.0])
    }
}

pub(crate) struct LogicalDevice(ash::Device);

impl Deref for LogicalDevice {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.0
    }
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        // SAFETY: each of its objects holds the context, and each stream has waited for its work.
        unsafe { self.0.destroy_device(None) };
    }
}

/// A dispatchable handle, as C has it.
pub(crate) fn raw(handle: impl Handle) -> *mut std::ffi::c_void {
    with_exposed_provenance_mut(handle.as_raw() as usize)
}

/// Locks `mutex`. Nothing in this crate panics between two steps that belong together, so a poisoned
/// lock guards sound data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
