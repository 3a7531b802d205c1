//! An open device, and what its resources share.

use std::ops::Deref;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::vk::{self, Handle};
use parking_lot::{Mutex, MutexGuard};
use sycl_hal::{
    Allocation, Concurrency, Device, Kernel, KernelSource, NativeDevice, Recording, Result, Step,
    Stream, downcast,
};

use crate::adapter::{Gpu, Habits, QueueFamily, VulkanAdapter};
use crate::kernel::VulkanKernel;
use crate::memory::{Buffer, Heap, Placement};
use crate::probe::{self, Findings};
use crate::recording::CommandList;
use crate::scratch;
use crate::stream::VulkanStream;

/// Streams take turns at this many queues of a family, so that the work of a few can overlap.
const MAX_QUEUES: u32 = 4;

pub(crate) struct VulkanDevice {
    pub(crate) context: Arc<Context>,
    pub(crate) findings: Findings,
}

impl VulkanDevice {
    pub(crate) fn open(adapter: &VulkanAdapter) -> Result<Self> {
        let &VulkanAdapter { gpu, features, family, copy_family, .. } = adapter;
        let families: Vec<_> = [family].into_iter().chain(copy_family).collect();
        let (priorities, count) =
            ([1.0; MAX_QUEUES as usize], |it: &QueueFamily| it.queues.min(MAX_QUEUES));
        let describe = |family: &QueueFamily| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family.index)
                .queue_priorities(&priorities[..count(family) as usize])
        };
        let wanted: Vec<_> = families.iter().map(describe).collect();
        // SAFETY: the features and the families were read from this device.
        let device = LogicalDevice(unsafe { features.create_device(gpu, &wanted) }?);
        let engines = |&family: &QueueFamily| {
            // SAFETY: the device was created with so many queues of this family.
            let queue = |index| Mutex::new(unsafe { device.get_device_queue(family.index, index) });
            Engines { family, queues: (0..count(&family)).map(queue).collect() }
        };
        let context = Arc::new(Context {
            heap: Heap::new(gpu, &device, &adapter.info)?,
            engines: families.iter().map(engines).collect(),
            streams: Default::default(),
            gpu,
            habits: adapter.habits.clone(),
            scratch: scratch::Limits::of(&adapter.info),
            device,
        });
        Ok(Self { findings: probe::run(&context, adapter.info.features)?, context })
    }

    /// A stream on the next queue of the family at `engines`; `kind` says whose turn is counted.
    fn stream_on(&self, engines: usize, kind: usize) -> Result<Box<dyn Stream>> {
        let turn = self.context.streams[kind].fetch_add(1, Ordering::Relaxed);
        let queue =
            QueueIndex { engines, queue: turn % self.context.engines[engines].queues.len() };
        Ok(Box::new(VulkanStream::new(&self.context, queue)?))
    }
}

impl Device for VulkanDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Buffer::new(&self.context, bytes, Placement::Device)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let buffer = Buffer::new(&self.context, bytes, Placement::Host)?;
        // SAFETY: the buffer is mapped, has `bytes` bytes, and nothing uses it yet.
        unsafe { buffer.mapping().write_bytes(0, bytes as usize) };
        Ok(Box::new(buffer))
    }

    fn has_mapped_atomics(&self) -> bool {
        self.findings.has_mapped_atomics
    }

    fn private_memory(&self, group_size: [u32; 3]) -> Option<u64> {
        Some(self.context.scratch.for_each_item(group_size))
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(VulkanKernel::new(&self.context, &self.findings, source)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        self.stream_on(0, 0)
    }

    fn transfer_stream(&self) -> Result<Box<dyn Stream>> {
        self.stream_on(self.context.engines.len() - 1, 1)
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: self.context.engines[0].queues.len(), transfers: true }
    }

    unsafe fn record(&self, steps: &[Step<'_>]) -> Result<Option<Box<dyn Recording>>> {
        // Scratch memory belongs to a stream, and any stream may run a recording.
        let uses_scratch = |step: &Step<'_>| {
            matches!(*step, Step::Launch { kernel, .. }
                if downcast::<VulkanKernel>(kernel).pipeline.scratch.is_some())
        };
        if steps.iter().any(uses_scratch) {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        Ok(Some(Box::new(unsafe { CommandList::new(&self.context, steps) }?)))
    }

    fn native(&self) -> Option<NativeDevice> {
        let Context { gpu, device, .. } = &*self.context;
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
    /// Those for kernels, then the copy engines if there are any.
    pub(crate) engines: Vec<Engines>,
    /// How many have been made for kernels, and for transfers.
    streams: [AtomicUsize; 2],
    gpu: Gpu,
    pub(crate) habits: Habits,
    pub(crate) scratch: scratch::Limits,
    /// Last, so that it outlives the heap.
    pub(crate) device: LogicalDevice,
}

/// The queues of one family.
pub(crate) struct Engines {
    pub(crate) family: QueueFamily,
    queues: Vec<Mutex<vk::Queue>>,
}

/// The queue of one stream.
#[derive(Clone, Copy)]
pub(crate) struct QueueIndex {
    engines: usize,
    queue: usize,
}

impl QueueIndex {
    /// One for kernels, which every device has.
    pub(crate) const FIRST: Self = Self { engines: 0, queue: 0 };
}

impl Context {
    pub(crate) fn family(&self, index: QueueIndex) -> QueueFamily {
        self.engines[index.engines].family
    }

    /// A queue takes one submission at a time.
    pub(crate) fn queue(&self, index: QueueIndex) -> MutexGuard<'_, vk::Queue> {
        self.engines[index.engines].queues[index.queue].lock()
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
