//! What goes into a command buffer, and secondary command buffers that are run many times.

use std::sync::Arc;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use sycl_hal::{Kernel, Recording, Result, Step};

use crate::device::Context;
use crate::error::Call;
use crate::kernel::VulkanKernel;
use crate::memory::Buffer;
use crate::stream::own;

pub(crate) struct CommandList {
    context: Arc<Context>,
    pool: vk::CommandPool,
    pub(crate) commands: vk::CommandBuffer,
}

impl CommandList {
    /// # Safety
    /// As for [`Device::record`](sycl_hal::Device::record).
    pub(crate) unsafe fn new(context: &Arc<Context>, steps: &[Step<'_>]) -> Result<Self> {
        let device = &*context.device;
        let info = vk::CommandPoolCreateInfo::default()
            .queue_family_index(context.engines[0].family.index);
        // SAFETY: the device has queues of this family.
        let pool = unsafe { device.create_command_pool(&info, None) }.of("vkCreateCommandPool")?;
        let mut list = Self { context: context.clone(), pool, commands: vk::CommandBuffer::null() };
        let wanted = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(vk::CommandBufferLevel::SECONDARY)
            .command_buffer_count(1);
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let usage = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inheritance);
        // SAFETY: nothing else has the pool, and the caller vouches for the steps.
        unsafe {
            list.commands =
                device.allocate_command_buffers(&wanted).of("vkAllocateCommandBuffers")?[0];
            device.begin_command_buffer(list.commands, &usage).of("vkBeginCommandBuffer")?;
            for (index, step) in steps.iter().enumerate() {
                // Each barrier beside a transfer is for all kinds, which covers earlier and later steps too.
                let work = match (&steps[..index], step) {
                    ([], _) => None,
                    ([.., Step::Launch { .. }], Step::Launch { .. }) => Some(Work::KERNEL),
                    _ => Some(Work::KERNEL.and(Work::TRANSFER)),
                };
                work.into_iter().for_each(|work| work.barrier(device, list.commands, work));
                add(device, list.commands, step);
            }
            device.end_command_buffer(list.commands).of("vkEndCommandBuffer")?;
        }
        Ok(list)
    }
}

impl Recording for CommandList {}

impl Drop for CommandList {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and the runtime drops a recording only when no work uses it.
        unsafe { self.context.device.destroy_command_pool(self.pool, None) };
    }
}

/// # Safety
/// `commands` is recording, and the step is valid.
unsafe fn add(device: &ash::Device, commands: vk::CommandBuffer, step: &Step<'_>) {
    // SAFETY: the caller's promise.
    unsafe {
        match *step {
            Step::Launch { kernel, groups, ref parameters } => {
                dispatch(device, commands, kernel, groups, parameters);
            }
            Step::Copy { from, to, bytes: size } => {
                let (from, to) = (own::<Buffer>(from.0).at(from.1), own::<Buffer>(to.0).at(to.1));
                let region =
                    vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
                device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
            }
            Step::Fill { to, offset, bytes, word } => {
                let to = own::<Buffer>(to).at(offset);
                device.cmd_fill_buffer(commands, to.buffer, to.offset, bytes, word);
            }
        }
    }
}

/// # Safety
/// `commands` is recording, and the rest is as for [`Stream::launch`](sycl_hal::Stream::launch).
pub(crate) unsafe fn dispatch(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    kernel: &dyn Kernel,
    [x, y, z]: [u32; 3],
    parameters: &[u64],
) {
    let &VulkanKernel { layout, pipeline, .. } = own(kernel);
    // SAFETY: the caller's promise.
    unsafe {
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
        if !parameters.is_empty() {
            let bytes = bytemuck::cast_slice(parameters);
            device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes);
        }
        device.cmd_dispatch(commands, x, y, z);
    }
}

/// Some kinds of operation, as a barrier names them.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    stages: Stage,
    reads: Access,
    writes: Access,
}

impl Work {
    pub(crate) const KERNEL: Self = Self {
        stages: Stage::COMPUTE_SHADER,
        reads: Access::SHADER_READ,
        writes: Access::SHADER_WRITE,
    };
    pub(crate) const TRANSFER: Self = Self {
        stages: Stage::TRANSFER,
        reads: Access::TRANSFER_READ,
        writes: Access::TRANSFER_WRITE,
    };
    pub(crate) const HOST: Self =
        Self { stages: Stage::HOST, reads: Access::HOST_READ, writes: Access::HOST_WRITE };

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            stages: self.stages | other.stages,
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
        }
    }

    /// Orders all earlier operations of these kinds before all `later` ones.
    ///
    /// # Safety
    /// `commands` is recording, for a queue that can do both.
    pub(crate) unsafe fn barrier(
        self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        later: Self,
    ) {
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(self.writes)
            .dst_access_mask(later.reads | later.writes)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the caller's promise, and each access belongs to one of the stages.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                self.stages,
                later.stages,
                flags,
                &memory,
                &[],
                &[],
            )
        };
    }
}
