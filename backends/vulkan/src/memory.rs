//! Buffers with device addresses. `gpu-allocator` sub-allocates the small ones from large blocks of memory.

mod import;

use std::ptr::{self, NonNull};
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation as Block, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, AllocatorDebugSettings, MemoryLocation};
use parking_lot::Mutex;
use sycl_hal::{Allocation, Error, Result};

use self::import::Importer;
use crate::adapter::VulkanAdapter;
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
    /// See [`unified_types`].
    unified_types: u32,
    importer: Option<Importer>,
}

struct HeapState {
    allocator: Allocator,
    /// How many more buffers may have an allocation of their own, dedicated or imported.
    dedicated_left: u32,
    /// How many more bytes may be unified or imported. See [`unified_room`].
    unified_left: u64,
}

impl Heap {
    pub(crate) fn new(adapter: &VulkanAdapter, device: &ash::Device) -> Result<Self> {
        let physical = adapter.physical;
        // SAFETY: the handle is one of the instance's.
        let memory =
            unsafe { physical.instance.get_physical_device_memory_properties(physical.handle) };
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
            state: Mutex::new(HeapState {
                allocator,
                dedicated_left: MOST_DEDICATED,
                unified_left: unified_room(&memory),
            }),
            max_allocation: adapter.info.max_allocation,
            unified_types: unified_types(&memory),
            importer: Importer::new(adapter, device, &memory),
        })
    }

    fn allocate(
        &self,
        buffer: vk::Buffer,
        mut requirements: vk::MemoryRequirements,
        placement: Placement,
    ) -> Result<Block> {
        if placement == Placement::Unified {
            requirements.memory_type_bits &= self.unified_types;
        }
        let mut state = self.state.lock();
        let is_dedicated = matches!(placement, Placement::Device | Placement::Unified)
            && requirements.size >= LEAST_DEDICATED
            && state.dedicated_left > 0;
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location: match placement {
                Placement::Device => MemoryLocation::GpuOnly,
                Placement::Unified | Placement::Host => MemoryLocation::GpuToCpu,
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
        Ok(block)
    }

    fn free(&self, block: Block) {
        let mut state = self.state.lock();
        state.dedicated_left += u32::from(block.is_dedicated());
        // This fails only for a block of another allocator.
        let _ = state.allocator.free(block);
    }
}

/// A bit mask of the types for [`Placement::Unified`]: those that are device-local too, if there are any. AMD's
/// integrated GPUs have none. Without its caches, the host would read more slowly than the device copies.
fn unified_types(memory: &vk::PhysicalDeviceMemoryProperties) -> u32 {
    use vk::MemoryPropertyFlags as Is;
    let with = |flags| {
        let types = memory.memory_types_as_slice().iter().enumerate();
        types.filter(|(_, ty)| ty.property_flags == flags).map(|(index, _)| 1 << index).sum()
    };
    let cached = Is::HOST_VISIBLE | Is::HOST_COHERENT | Is::HOST_CACHED;
    match with(cached | Is::DEVICE_LOCAL) {
        0 => with(cached),
        local => local,
    }
}

/// The most bytes of unified and imported memory. If that is in a heap of the host's, as on AMD's integrated GPUs,
/// the heap may be much smaller than the device's own, and RADV finds that it is full only at a submission.
fn unified_room(memory: &vk::PhysicalDeviceMemoryProperties) -> u64 {
    let first = memory.memory_types_as_slice().get(unified_types(memory).trailing_zeros() as usize);
    let heap = first.and_then(|ty| memory.memory_heaps_as_slice().get(ty.heap_index as usize));
    heap.filter(|heap| !heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL))
        .map_or(u64::MAX, |heap| heap.size / 4 * 3)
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
    /// The device's own memory.
    Device,
    /// Mapped, coherent and cached memory, of a device that shares the host's. It may have none.
    Unified,
    /// Mapped, coherent memory, which the host caches where the device allows it.
    Host,
    /// Mapped, coherent memory that the host only writes. It is the device's own where some of that can be mapped.
    WrittenByHost,
}

pub(crate) struct Buffer {
    context: Arc<Context>,
    handle: vk::Buffer,
    /// The host's address of the start of the Vulkan buffer, if the host is to access it directly.
    mapped: Option<NonNull<u8>>,
    memory: Memory,
    /// Where the aligned contents start in the Vulkan buffer, whose own address need not be aligned.
    start: u64,
    address: u64,
    /// What it has taken of [`HeapState::unified_left`].
    unified_bytes: u64,
}

// SAFETY: the memory belongs to no thread, and this type only hands out its address.
unsafe impl Send for Buffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer {}

/// What a buffer is bound to.
#[derive(Default)]
enum Memory {
    #[default]
    Nothing,
    Allocated(Block),
    Imported(vk::DeviceMemory),
}

/// A buffer and an offset, as transfer commands take them.
#[derive(Clone, Copy)]
pub(crate) struct BufferOffset {
    pub(crate) buffer: vk::Buffer,
    pub(crate) offset: u64,
}

impl Buffer {
    pub(crate) fn new(context: &Arc<Context>, bytes: u64, placement: Placement) -> Result<Self> {
        if bytes > context.heap.max_allocation {
            return Err(Error::OutOfMemory { call: "vkCreateBuffer", code: "too large".into() });
        }
        let size = bytes.next_multiple_of(ALIGNMENT) + ALIGNMENT;
        let (mut buffer, requirements) =
            Self::unbound(context, vk::BufferCreateInfo::default().size(size))?;
        if placement == Placement::Unified {
            buffer.count_as_unified(requirements.size)?;
        }
        let block = context.heap.allocate(buffer.handle, requirements, placement)?;
        buffer.mapped =
            block.mapped_ptr().map(NonNull::cast).filter(|_| placement != Placement::Device);
        // SAFETY: the block meets the buffer's requirements, and was allocated for device addresses.
        let address = unsafe {
            let (memory, offset) = (block.memory(), block.offset());
            buffer.memory = Memory::Allocated(block);
            buffer.bind(memory, offset)?
        };
        buffer.address = address.next_multiple_of(ALIGNMENT);
        buffer.start = buffer.address - address;
        Ok(buffer)
    }

    /// A buffer without memory, and what that must be like. The size in `info` is not zero, and within the device's limit.
    fn unbound(
        context: &Arc<Context>,
        info: vk::BufferCreateInfo<'_>,
    ) -> Result<(Self, vk::MemoryRequirements)> {
        let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS
            | vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST;
        let families: Vec<_> = context.families.iter().map(|queues| queues.family.index).collect();
        let mut info = info.usage(usage);
        if families.len() > 1 {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&families);
        }
        // SAFETY: the description is complete.
        let handle =
            unsafe { context.device.create_buffer(&info, None) }.check("vkCreateBuffer")?;
        // SAFETY: the buffer is live.
        let requirements = unsafe { context.device.get_buffer_memory_requirements(handle) };
        let (context, memory) = (context.clone(), Memory::Nothing);
        Ok((
            Self { context, handle, mapped: None, memory, start: 0, address: 0, unified_bytes: 0 },
            requirements,
        ))
    }

    fn count_as_unified(&mut self, bytes: u64) -> Result<()> {
        let left = &mut self.context.heap.state.lock().unified_left;
        *left = left
            .checked_sub(bytes)
            .ok_or_else(|| allocation_failure(AllocationError::OutOfMemory))?;
        self.unified_bytes += bytes;
        Ok(())
    }

    /// Binds it to `memory`, and returns its device address.
    ///
    /// # Safety
    /// It is not bound yet. The memory meets its requirements, and was allocated for device addresses.
    unsafe fn bind(&self, memory: vk::DeviceMemory, offset: u64) -> Result<u64> {
        let device = &self.context.device;
        // SAFETY: the caller's promise.
        unsafe {
            device.bind_buffer_memory(self.handle, memory, offset).check("vkBindBufferMemory")?;
            Ok(device.get_buffer_device_address(
                &vk::BufferDeviceAddressInfo::default().buffer(self.handle),
            ))
        }
    }

    pub(crate) fn at(&self, offset: u64) -> BufferOffset {
        BufferOffset { buffer: self.handle, offset: self.start + offset }
    }

    /// The mapped contents, or null if the host is not to access this buffer directly.
    pub(crate) fn mapping(&self) -> *mut u8 {
        self.mapped.map_or(ptr::null_mut(), |it| it.as_ptr().wrapping_add(self.start as usize))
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
        match std::mem::take(&mut self.memory) {
            Memory::Nothing => {}
            Memory::Allocated(block) => self.context.heap.free(block),
            Memory::Imported(memory) => {
                // SAFETY: the memory is ours, and its only buffer is gone.
                unsafe { self.context.device.free_memory(memory, None) };
                self.context.heap.state.lock().dedicated_left += 1;
            }
        }
        if self.unified_bytes != 0 {
            self.context.heap.state.lock().unified_left += self.unified_bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use sycl_hal::{Device, DeviceType};

    use super::*;
    use crate::device::VulkanDevice;
    use crate::testing::on_each_adapter;

    #[test]
    fn large_buffers_are_dedicated_while_allocations_are_left() {
        on_each_adapter(|adapter| {
            let context = VulkanDevice::open(&adapter).unwrap().context;
            context.heap.state.lock().dedicated_left = 1;
            let new = |bytes| Buffer::new(&context, bytes, Placement::Device).unwrap();
            let is_dedicated = |buffer: &Buffer| matches!(&buffer.memory, Memory::Allocated(it) if it.is_dedicated());
            assert!(!is_dedicated(&new(LEAST_DEDICATED / 2)));
            let first = new(LEAST_DEDICATED);
            assert!(is_dedicated(&first) && !is_dedicated(&new(LEAST_DEDICATED)));
            drop(first);
            assert!(is_dedicated(&new(LEAST_DEDICATED)));
        });
    }

    #[test]
    fn unified_memory_is_cached_and_if_possible_device_local() {
        use vk::MemoryPropertyFlags as Is;
        let chosen = |types: &[Is]| {
            let types = Vec::from_iter(
                types.iter().map(|&it| vk::MemoryType::default().property_flags(it)),
            );
            unified_types(&vk::PhysicalDeviceMemoryProperties::default().memory_types(&types))
        };
        let (local, mapped) = (Is::DEVICE_LOCAL, Is::HOST_VISIBLE | Is::HOST_COHERENT);
        let cached = mapped | Is::HOST_CACHED;
        let amd = [local, mapped, local | mapped, cached, cached | Is::DEVICE_UNCACHED_AMD];
        let adreno = [local | mapped, local | cached, local | Is::HOST_VISIBLE | Is::HOST_CACHED];
        assert_eq!([chosen(&amd), chosen(&adreno)], [1 << 3, 1 << 1]);
        assert_eq!([chosen(&[cached, local | cached]), chosen(&[local | mapped])], [1 << 1, 0]);
    }

    #[test]
    fn unified_memory_takes_only_part_of_a_heap_that_is_not_the_devices() {
        use vk::MemoryPropertyFlags as Is;
        let room = |flags| {
            let cached = Is::HOST_VISIBLE | Is::HOST_COHERENT | Is::HOST_CACHED;
            let memory = vk::PhysicalDeviceMemoryProperties::default()
                .memory_types(&[vk::MemoryType::default().property_flags(cached)])
                .memory_heaps(&[vk::MemoryHeap { size: 4000, flags }]);
            unified_room(&memory)
        };
        assert_eq!(room(vk::MemoryHeapFlags::empty()), 3000);
        assert_eq!(room(vk::MemoryHeapFlags::DEVICE_LOCAL), u64::MAX);
    }

    #[test]
    fn beyond_the_room_for_unified_memory_a_buffer_is_the_devices_own() {
        on_each_adapter(|adapter| {
            if adapter.info.device_type != DeviceType::Cpu {
                return;
            }
            let device = VulkanDevice::open(&adapter).unwrap();
            device.context.heap.state.lock().unified_left = 3 << 19;
            let new = || device.allocate_unified(1 << 20).unwrap();
            let first = new();
            assert!(first.host_pointer().is_some() && new().host_pointer().is_none());
            drop(first);
            assert!(new().host_pointer().is_some());
        });
    }

    #[test]
    fn the_host_uses_unified_memory_in_place() {
        on_each_adapter(|adapter| {
            // A software driver's memory is as an integrated GPU's.
            if adapter.info.device_type != DeviceType::Cpu {
                return;
            }
            let device = VulkanDevice::open(&adapter).unwrap();
            assert_eq!(device.allocate(8).unwrap().host_pointer(), None);
            let (memory, mut stream) =
                (device.allocate_unified(8).unwrap(), device.stream().unwrap());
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
