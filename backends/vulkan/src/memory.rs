//! Buffers with device addresses. `gpu-allocator` sub-allocates the small ones from large blocks of memory.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation as Block, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, AllocatorDebugSettings, MemoryLocation};
use parking_lot::Mutex;
use sycl_hal::{Allocation, DeviceInfo, DeviceType, Error, Result};

use crate::adapter::PhysicalDevice;
use crate::device::Context;
use crate::error::Check;

const ALIGNMENT: u64 = sycl_hal::ALLOCATION_ALIGNMENT as u64;

/// The most that alignment, here and in the driver, adds to a buffer.
pub(crate) const MAX_OVERHEAD: u64 = 128 << 10;

/// A device buffer of at least this size gets a dedicated allocation. On NVIDIA's driver, random reads of 8 to 32 MB are
/// half as fast in a part of a larger allocation.
const LEAST_DEDICATED: u64 = 4 << 20;

/// Half of the 4096 allocations that every driver allows. Further buffers share blocks.
const MOST_DEDICATED: u32 = 2048;

/// The allocator of one device.
pub(crate) struct Heap {
    state: Mutex<HeapState>,
    max_allocation: u64,
    /// A bit mask of the device-local memory types that the host accesses directly.
    unified_types: u32,
}

struct HeapState {
    allocator: Allocator,
    /// How many more dedicated allocations may be made.
    dedicated_left: u32,
}

impl Heap {
    pub(crate) fn new(
        physical: PhysicalDevice,
        device: &ash::Device,
        info: &DeviceInfo,
    ) -> Result<Self> {
        // Blocks start small and double, so that a small program holds little.
        let allocation_sizes = AllocationSizes::new(16 << 20, 8 << 20)
            .with_max_device_memblock_size(256 << 20)
            .with_max_host_memblock_size(64 << 20);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: physical.instance.clone(),
            device: device.clone(),
            physical_device: physical.handle,
            debug_settings: AllocatorDebugSettings::default(),
            buffer_device_address: true,
            allocation_sizes,
        })
        .map_err(allocation_failure)?;
        Ok(Self {
            state: Mutex::new(HeapState { allocator, dedicated_left: MOST_DEDICATED }),
            max_allocation: info.max_allocation,
            unified_types: unified_types(physical, info),
        })
    }

    /// Also returns whether the host is to access the block through its mapping.
    fn allocate(
        &self,
        buffer: vk::Buffer,
        mut requirements: vk::MemoryRequirements,
        placement: Placement,
    ) -> Result<(Block, bool)> {
        let unified = requirements.memory_type_bits & self.unified_types;
        if placement == Placement::Device && unified != 0 {
            requirements.memory_type_bits = unified;
        }
        let mut state = self.state.lock();
        let is_dedicated = placement == Placement::Device
            && requirements.size >= LEAST_DEDICATED
            && state.dedicated_left > 0;
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location: match placement {
                Placement::Device => MemoryLocation::GpuOnly,
                Placement::Host => MemoryLocation::GpuToCpu,
                Placement::WrittenByHost => MemoryLocation::CpuToGpu,
            },
            linear: true,
            allocation_scheme: if is_dedicated {
                AllocationScheme::DedicatedBuffer(buffer)
            } else {
                AllocationScheme::GpuAllocatorManaged
            },
        };
        let block = state.allocator.allocate(&request).map_err(allocation_failure)?;
        state.dedicated_left -= u32::from(is_dedicated);
        Ok((block, placement != Placement::Device || unified != 0))
    }

    fn free(&self, block: Block) {
        let mut state = self.state.lock();
        state.dedicated_left += u32::from(block.is_dedicated());
        // This fails only for a block of another allocator.
        let _ = state.allocator.free(block);
    }
}

/// On an integrated GPU, the types of its largest heap that the host can map and cache. Without its
/// caches, the host would read more slowly than the device copies.
fn unified_types(physical: PhysicalDevice, info: &DeviceInfo) -> u32 {
    use vk::MemoryPropertyFlags as Is;
    if info.device_type != DeviceType::IntegratedGpu {
        return 0;
    }
    // SAFETY: the handle is one of the instance's.
    let memory =
        unsafe { physical.instance.get_physical_device_memory_properties(physical.handle) };
    let wanted = Is::DEVICE_LOCAL | Is::HOST_VISIBLE | Is::HOST_COHERENT | Is::HOST_CACHED;
    let suits = |ty: &vk::MemoryType| {
        let heap = memory.memory_heaps.get(ty.heap_index as usize);
        ty.property_flags == wanted && heap.is_some_and(|heap| heap.size == info.global_memory)
    };
    let types = memory.memory_types_as_slice().iter().enumerate();
    types.filter(|(_, ty)| suits(ty)).map(|(index, _)| 1 << index).sum()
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// The device's own memory, which an integrated GPU may have mapped.
    Device,
    /// Mapped, coherent memory, which the host caches where the device allows it.
    Host,
    /// Mapped, coherent memory that the host only writes. It is the device's own where some of that can be mapped.
    WrittenByHost,
}

pub(crate) struct Buffer {
    context: Arc<Context>,
    handle: vk::Buffer,
    is_mapped: bool,
    block: Option<Block>,
    /// Where the aligned contents start in the Vulkan buffer, whose own address need not be aligned.
    start: u64,
    address: u64,
}

/// A buffer and an offset, as transfer commands take them.
#[derive(Clone, Copy)]
pub(crate) struct BufferOffset {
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
        let families: Vec<_> = context.families.iter().map(|queues| queues.family.index).collect();
        let mut info = vk::BufferCreateInfo::default().size(size).usage(usage);
        if families.len() > 1 {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&families);
        }
        // SAFETY: the size is not zero and within the device's limit.
        let handle = unsafe { device.create_buffer(&info, None) }.check("vkCreateBuffer")?;
        let mut buffer = Self {
            context: context.clone(),
            handle,
            is_mapped: false,
            block: None,
            start: 0,
            address: 0,
        };
        // SAFETY: the buffer is new, and is bound once, to a block that meets its requirements and was
        // allocated for device addresses.
        let address = unsafe {
            let requirements = device.get_buffer_memory_requirements(handle);
            let (block, is_mapped) = heap.allocate(handle, requirements, placement)?;
            buffer.is_mapped = is_mapped;
            let block = buffer.block.insert(block);
            device
                .bind_buffer_memory(handle, block.memory(), block.offset())
                .check("vkBindBufferMemory")?;
            device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(handle))
        };
        buffer.address = address.next_multiple_of(ALIGNMENT);
        buffer.start = buffer.address - address;
        Ok(buffer)
    }

    pub(crate) fn at(&self, offset: u64) -> BufferOffset {
        BufferOffset { buffer: self.handle, offset: self.start + offset }
    }

    /// The mapped contents, or null if the host is not to access this buffer directly.
    pub(crate) fn mapping(&self) -> *mut u8 {
        let block = self.block.as_ref().and_then(Block::mapped_ptr).filter(|_| self.is_mapped);
        block
            .map_or(ptr::null_mut(), |it| it.as_ptr().wrapping_byte_add(self.start as usize).cast())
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
            self.context.heap.free(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use sycl_hal::Device;

    use super::*;
    use crate::device::VulkanDevice;
    use crate::testing::on_each_adapter;

    #[test]
    fn large_buffers_are_dedicated_while_allocations_are_left() {
        on_each_adapter(|adapter| {
            let context = VulkanDevice::open(&adapter).unwrap().context;
            context.heap.state.lock().dedicated_left = 1;
            let new = |bytes| Buffer::new(&context, bytes, Placement::Device).unwrap();
            let is_dedicated = |buffer: &Buffer| buffer.block.as_ref().unwrap().is_dedicated();
            assert!(!is_dedicated(&new(LEAST_DEDICATED / 2)));
            let first = new(LEAST_DEDICATED);
            assert!(is_dedicated(&first) && !is_dedicated(&new(LEAST_DEDICATED)));
            drop(first);
            assert!(is_dedicated(&new(LEAST_DEDICATED)));
        });
    }

    #[test]
    fn the_host_uses_an_integrated_gpus_memory_in_place() {
        on_each_adapter(|mut adapter| {
            // A software driver's memory is as an integrated GPU's.
            if adapter.info.device_type != DeviceType::Cpu {
                return;
            }
            adapter.info.device_type = DeviceType::DiscreteGpu;
            let discrete = VulkanDevice::open(&adapter).unwrap();
            assert_eq!(discrete.allocate(8).unwrap().host_pointer(), None);

            adapter.info.device_type = DeviceType::IntegratedGpu;
            let device = VulkanDevice::open(&adapter).unwrap();
            let (memory, mut stream) = (device.allocate(8).unwrap(), device.stream().unwrap());
            let words = memory.host_pointer().unwrap().cast::<[u32; 2]>();
            // SAFETY: the ranges fit, and the host uses the memory only while the device does not.
            let words = unsafe {
                words.write([7, 0]);
                stream.copy((&*memory, 0), (&*memory, 4), 4).unwrap();
                stream.mark(false).unwrap().wait().unwrap();
                words.read()
            };
            assert_eq!(words, [7, 7]);
        });
    }
}
