//! Buffers, carved out of a few large blocks of memory.

use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation as Block, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, AllocatorDebugSettings, MemoryLocation};
use sycl_hal::{Allocation, Error, Result};

use crate::adapter::Gpu;
use crate::device::{Context, lock};
use crate::error::Call;

/// The alignment of every address that kernels are given.
const ALIGNMENT: u64 = 256;

/// The most that alignment, here and in the driver, adds to a buffer.
pub(crate) const MAX_OVERHEAD: u64 = 128 << 10;

/// The allocator of one device.
pub(crate) struct Heap {
    allocator: Mutex<Allocator>,
    max_allocation: u64,
}

impl Heap {
    pub(crate) fn new(gpu: Gpu, device: &ash::Device, max_allocation: u64) -> Result<Self> {
        // Blocks start small and double, so that a small program holds little.
        let allocation_sizes = AllocationSizes::new(16 << 20, 8 << 20)
            .with_max_device_memblock_size(256 << 20)
            .with_max_host_memblock_size(64 << 20);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: gpu.instance.clone(),
            device: device.clone(),
            physical_device: gpu.handle,
            debug_settings: AllocatorDebugSettings::default(),
            buffer_device_address: true,
            allocation_sizes,
        });
        Ok(Self { allocator: Mutex::new(allocator.map_err(allocation_failure)?), max_allocation })
    }

    fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        placement: Placement,
    ) -> Result<Block> {
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location: match placement {
                Placement::Device => MemoryLocation::GpuOnly,
                Placement::Host => MemoryLocation::GpuToCpu,
            },
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        lock(&self.allocator).allocate(&request).map_err(allocation_failure)
    }
}

fn allocation_failure(error: AllocationError) -> Error {
    let call = "vkAllocateMemory";
    match error {
        AllocationError::OutOfMemory => {
            Error::OutOfMemory { call, code: "no heap has room".into() }
        }
        other => Error::Driver {
            call,
            code: other.to_string(),
            advice: "free some buffers, or update the driver",
        },
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Placement {
    /// The device's own memory.
    Device,
    /// Mapped, coherent memory, which the host caches where the device allows it.
    Host,
}

pub(crate) struct Buffer {
    context: Arc<Context>,
    handle: vk::Buffer,
    placement: Placement,
    block: Option<Block>,
    /// Where the aligned contents start in the Vulkan buffer, whose own address need not be aligned.
    start: u64,
    address: u64,
}

/// A place in a buffer, as transfer commands take it.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) buffer: vk::Buffer,
    pub(crate) offset: u64,
}

impl Buffer {
    pub(crate) fn new(context: &Arc<Context>, bytes: u64, placement: Placement) -> Result<Self> {
        let Context { device, heap, .. } = &**context;
        if bytes > heap.max_allocation {
            return Err(Error::OutOfMemory { call: "vkCreateBuffer", code: "too large".into() });
        }
        let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS
            | vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST;
        let size = bytes.next_multiple_of(ALIGNMENT) + ALIGNMENT;
        let families: Vec<_> = context.engines.iter().map(|engines| engines.family.index).collect();
        let mut info = vk::BufferCreateInfo::default().size(size).usage(usage);
        if families.len() > 1 {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&families);
        }
        // SAFETY: the size is not zero and within the device's limit.
        let handle = unsafe { device.create_buffer(&info, None) }.of("vkCreateBuffer")?;
        let mut buffer =
            Self { context: context.clone(), handle, placement, block: None, start: 0, address: 0 };
        // SAFETY: the buffer is new, and is bound once, to a block that meets its requirements and was
        // allocated for device addresses.
        let address = unsafe {
            let requirements = device.get_buffer_memory_requirements(handle);
            let block = buffer.block.insert(heap.allocate(requirements, placement)?);
            device
                .bind_buffer_memory(handle, block.memory(), block.offset())
                .of("vkBindBufferMemory")?;
            device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(handle))
        };
        buffer.address = address.next_multiple_of(ALIGNMENT);
        buffer.start = buffer.address - address;
        Ok(buffer)
    }

    pub(crate) fn at(&self, offset: u64) -> Place {
        Place { buffer: self.handle, offset: self.start + offset }
    }

    /// The contents of a buffer that is placed on the host; otherwise null.
    pub(crate) fn mapping(&self) -> *mut u8 {
        match (self.placement, self.block.as_ref().and_then(Block::mapped_ptr)) {
            (Placement::Host, Some(block)) => {
                block.as_ptr().wrapping_byte_add(self.start as usize).cast()
            }
            _ => ptr::null_mut(),
        }
    }
}

impl Allocation for Buffer {
    fn address(&self) -> u64 {
        self.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.mapping())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the buffer is ours, and is dropped only when no work uses it.
        unsafe { self.context.device.destroy_buffer(self.handle, None) };
        if let Some(block) = self.block.take() {
            // This fails only for a block of another allocator.
            let _ = lock(&self.context.heap.allocator).free(block);
        }
    }
}
