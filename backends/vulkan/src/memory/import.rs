//! Buffers over ordinary memory of the host, by `VK_EXT_external_memory_host`.
//!
//! Only whole pages can be imported. So the first and the last may also hold other allocations' bytes, which no
//! command changes.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::{ext, vk};

use super::{Buffer, Memory};
use crate::adapter::VulkanAdapter;
use crate::device::Context;

const HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// The extension, on a device that has it enabled.
pub(super) struct Importer {
    functions: ext::external_memory_host::DeviceFn,
    alignment: usize,
    /// A bit mask of the memory types that need no flushes.
    coherent_types: u32,
}

impl Importer {
    pub(super) fn new(
        adapter: &VulkanAdapter,
        device: &ash::Device,
        memory: &vk::PhysicalDeviceMemoryProperties,
    ) -> Option<Self> {
        use vk::MemoryPropertyFlags as Is;
        let alignment = adapter.import_alignment? as usize;
        let functions =
            ext::external_memory_host::Device::new(adapter.physical.instance, device).fp().clone();
        let is_coherent = |flags: Is| {
            flags.contains(Is::HOST_COHERENT) && !flags.contains(Is::DEVICE_COHERENT_AMD)
        };
        let types = memory.memory_types_as_slice().iter().enumerate();
        let coherent_types = types
            .filter(|(_, ty)| is_coherent(ty.property_flags))
            .map(|(index, _)| 1 << index)
            .sum();
        Some(Self { functions, alignment, coherent_types })
    }
}

impl Buffer {
    /// `None` if the driver cannot import this memory, or has too many allocations.
    ///
    /// # Safety
    /// As for [`Device::import_host`](sycl_hal::Device::import_host).
    pub(crate) unsafe fn import(
        context: &Arc<Context>,
        start: NonNull<u8>,
        bytes: usize,
    ) -> Option<Self> {
        let Context { device, heap, .. } = &**context;
        let importer = heap.importer.as_ref().filter(|_| bytes as u64 <= heap.max_allocation)?;
        let offset = start.addr().get() % importer.alignment;
        let pages = start.as_ptr().wrapping_sub(offset);
        let size = (offset + bytes).next_multiple_of(importer.alignment) as u64;

        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE_TYPE);
        let info = vk::BufferCreateInfo::default().size(size).push_next(&mut external);
        let (mut buffer, requirements) = Self::unbound(context, info).ok()?;
        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        let query = importer.functions.get_memory_host_pointer_properties_ext;
        // SAFETY: the pointer is aligned, and its page has some of the caller's bytes.
        unsafe { query(device.handle(), HANDLE_TYPE, pages.cast(), &mut properties) }
            .result()
            .ok()?;
        let types =
            properties.memory_type_bits & requirements.memory_type_bits & importer.coherent_types;
        if types == 0 || requirements.size > size {
            return None;
        }

        buffer.count_as_unified(size).ok()?;

        let mut source = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HANDLE_TYPE)
            .host_pointer(pages.cast());
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(types.trailing_zeros())
            .push_next(&mut source)
            .push_next(&mut flags);
        let memory = {
            let mut state = heap.state.lock();
            let left = state.dedicated_left.checked_sub(1)?;
            // SAFETY: each of the pages has some of the caller's bytes, and so is mapped while those are.
            let memory = unsafe { device.allocate_memory(&info, None) }.ok()?;
            state.dedicated_left = left;
            memory
        };
        (buffer.memory, buffer.mapped, buffer.start) =
            (Memory::Imported(memory), NonNull::new(pages), offset as u64);
        // SAFETY: the size and the type were checked above.
        buffer.address = unsafe { buffer.bind(memory, 0) }.ok()? + buffer.start;
        Some(buffer)
    }
}

#[cfg(test)]
mod tests {
    use sycl_hal::Device;

    use super::*;
    use crate::device::VulkanDevice;
    use crate::testing::on_each_adapter;

    #[test]
    fn neighbours_in_one_page_are_imported_while_allocations_are_left() {
        on_each_adapter(|adapter| {
            if adapter.import_alignment.is_none() {
                return;
            }
            let (device, mut words) = (VulkanDevice::open(&adapter).unwrap(), vec![0u32; 5000]);
            device.context.heap.state.lock().dedicated_left = 2;
            let start = NonNull::new(words.as_mut_ptr()).unwrap();
            // SAFETY: the ranges are in the vector, which outlives them and which the host leaves alone meanwhile.
            unsafe {
                let import =
                    |first, count: usize| device.import_host(start.add(first).cast(), 4 * count);
                let (low, high) = (import(1, 2000).unwrap(), import(2002, 2997).unwrap());
                assert!(import(0, 1).is_none());
                let mut stream = device.stream().unwrap();
                stream.fill(&*low, 0, 4 * 2000, 7).unwrap();
                stream.fill(&*high, 0, 4 * 2997, 8).unwrap();
                stream.mark(false).unwrap().wait().unwrap();
                drop(low);
                assert!(import(0, 1).is_some());
            }
            assert_eq!(words, [&[0][..], &[7; 2000], &[0], &[8; 2997], &[0]].concat());
        });
    }
}
