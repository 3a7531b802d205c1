//! A logical device, its queues and its allocator.

use std::ops::Deref;
use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::vk::{self, Handle};
use parking_lot::{Mutex, MutexGuard};
use sycl_hal::{
    Allocation, Concurrency, Device, DeviceType, Kernel, KernelSource, NativeDevice, Recording,
    Result, Step, Stream, downcast,
};

use crate::adapter::{PhysicalDevice, QueueFamily, ShaderProperties, VulkanAdapter};
use crate::kernel::VulkanKernel;
use crate::memory::{Buffer, Heap, Placement};
use crate::probe::{self, ProbeResults};
use crate::recording::VulkanRecording;
use crate::scratch;
use crate::stream::VulkanStream;

/// Streams are spread over this many queues of a family, so that their work can overlap.
const MAX_QUEUES: u32 = 4;

pub(crate) struct VulkanDevice {
    pub(crate) context: Arc<Context>,
    pub(crate) probed: ProbeResults,
}

impl VulkanDevice {
    pub(crate) fn open(adapter: &VulkanAdapter) -> Result<Self> {
        let &VulkanAdapter { physical, features, family, copy_family, .. } = adapter;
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
        let device = LogicalDevice(unsafe { features.create_device(physical, &wanted) }?);
        let get_queues = |&family: &QueueFamily| {
            // SAFETY: the device was created with so many queues of this family.
            let queue = |index| Mutex::new(unsafe { device.get_device_queue(family.index, index) });
            FamilyQueues { family, queues: (0..count(&family)).map(queue).collect() }
        };
        let context = Arc::new(Context {
            heap: Heap::new(adapter, &device)?,
            families: families.iter().map(get_queues).collect(),
            compute_streams: AtomicUsize::new(0),
            transfer_streams: AtomicUsize::new(0),
            physical,
            runs_on_host: adapter.info.device_type == DeviceType::Cpu,
            shader_properties: adapter.shader_properties.clone(),
            scratch: scratch::Limits::of(&adapter.info),
            device,
        });
        Ok(Self { probed: probe::run(&context, adapter.info.features)?, context })
    }

    /// A stream on the next queue, round-robin, of the family at this index in the context.
    fn stream_on(&self, family: usize, counter: &AtomicUsize) -> Result<Box<dyn Stream>> {
        let queues = self.context.families[family].queues.len();
        let queue = QueueIndex { family, queue: counter.fetch_add(1, Ordering::Relaxed) % queues };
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

    fn allocate_unified(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        let unified = || Buffer::new(&self.context, bytes, Placement::Unified).ok();
        // The device may have no such memory, or less of it than of its own.
        match self.probed.has_mapped_atomics.then(unified).flatten() {
            Some(buffer) => Ok(Box::new(buffer)),
            None => self.allocate(bytes),
        }
    }

    unsafe fn import_host(&self, start: NonNull<u8>, bytes: usize) -> Option<Box<dyn Allocation>> {
        // SAFETY: the caller's promise.
        let import = || unsafe { Buffer::import(&self.context, start, bytes) };
        Some(Box::new(self.probed.has_mapped_atomics.then(import)??))
    }

    fn has_mapped_atomics(&self) -> bool {
        self.probed.has_mapped_atomics
    }

    fn private_memory(&self, group_size: [u32; 3]) -> Option<u64> {
        Some(self.context.scratch.bytes_per_item(group_size))
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(VulkanKernel::new(&self.context, &self.probed, source)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        self.stream_on(0, &self.context.compute_streams)
    }

    fn transfer_stream(&self) -> Result<Box<dyn Stream>> {
        self.stream_on(self.context.families.len() - 1, &self.context.transfer_streams)
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: self.context.families[0].queues.len(), transfers: true }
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
        Ok(Some(Box::new(unsafe { VulkanRecording::new(&self.context, steps) }?)))
    }

    fn native(&self) -> Option<NativeDevice> {
        let Context { physical, device, .. } = &*self.context;
        Some(NativeDevice::Vulkan {
            instance: raw(physical.instance.handle()),
            physical_device: raw(physical.handle),
            device: raw(device.handle()),
        })
    }
}

/// The state that all resources of a device share, and keep alive.
pub(crate) struct Context {
    pub(crate) heap: Heap,
    /// The compute family, then the transfer-only family if there is one.
    pub(crate) families: Vec<FamilyQueues>,
    /// How many streams of each kind have been created.
    compute_streams: AtomicUsize,
    transfer_streams: AtomicUsize,
    physical: PhysicalDevice,
    pub(crate) runs_on_host: bool,
    pub(crate) shader_properties: ShaderProperties,
    pub(crate) scratch: scratch::Limits,
    /// Last, so that it outlives the heap.
    pub(crate) device: LogicalDevice,
}

/// The queues of one family.
pub(crate) struct FamilyQueues {
    pub(crate) family: QueueFamily,
    queues: Vec<Mutex<vk::Queue>>,
}

/// Identifies one of the context's queues.
#[derive(Clone, Copy)]
pub(crate) struct QueueIndex {
    family: usize,
    queue: usize,
}

impl QueueIndex {
    /// The first compute queue, which every device has.
    pub(crate) const FIRST: Self = Self { family: 0, queue: 0 };
}

impl Context {
    pub(crate) fn family(&self, index: QueueIndex) -> QueueFamily {
        self.families[index.family].family
    }

    /// Locks a queue, since `vkQueueSubmit` needs external synchronisation.
    pub(crate) fn queue(&self, index: QueueIndex) -> MutexGuard<'_, vk::Queue> {
        self.families[index.family].queues[index.queue].lock()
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

/// A dispatchable handle as a C pointer.
pub(crate) fn raw(handle: impl Handle) -> *mut std::ffi::c_void {
    with_exposed_provenance_mut(handle.as_raw() as usize)
}
