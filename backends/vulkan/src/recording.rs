//! Records dispatches, transfers and barriers into command buffers. A [`Recording`] is a list of
//! secondary command buffers.

use std::sync::Arc;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use sycl_hal::{Allocation, Recording, Result, Step, downcast};

use crate::device::Context;
use crate::error::Check;
use crate::estimate::TimeEstimator;
use crate::kernel::{Pipeline, VulkanKernel};
use crate::memory::{Buffer, BufferOffset};
use crate::scratch::SubGrid;

/// A submission can end only between two parts of a recording, so none has more steps than this.
const STEPS_PER_PART: usize = 256;

pub(crate) struct VulkanRecording {
    context: Arc<Context>,
    pool: vk::CommandPool,
    pub(crate) parts: Vec<Part>,
}

/// Some steps of a recording, to be run as one command buffer if they are quick, and else one by one.
pub(crate) struct Part {
    pub(crate) commands: vk::CommandBuffer,
    pub(crate) operations: Vec<Operation>,
    pub(crate) estimator: Arc<TimeEstimator>,
}

impl VulkanRecording {
    /// # Safety
    /// As for [`Device::record`](sycl_hal::Device::record).
    pub(crate) unsafe fn new(context: &Arc<Context>, steps: &[Step<'_>]) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default()
            .queue_family_index(context.families[0].family.index);
        // SAFETY: the device has queues of this family.
        let pool = unsafe { context.device.create_command_pool(&info, None) };
        let pool = pool.check("vkCreateCommandPool")?;
        let mut list = Self { context: context.clone(), pool, parts: Vec::new() };
        for steps in steps.chunks(STEPS_PER_PART) {
            // SAFETY: the caller's promise.
            unsafe { list.add_part(steps) }?;
        }
        Ok(list)
    }

    /// # Safety
    /// As for [`new`](Self::new).
    unsafe fn add_part(&mut self, steps: &[Step<'_>]) -> Result<()> {
        let device = &*self.context.device;
        let operations: Vec<_> = steps.iter().map(Operation::of).collect();
        let wanted = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .level(vk::CommandBufferLevel::SECONDARY)
            .command_buffer_count(1);
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let usage = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inheritance);
        // SAFETY: nothing else has the pool, and the caller vouches for the steps.
        unsafe {
            let commands =
                device.allocate_command_buffers(&wanted).check("vkAllocateCommandBuffers")?[0];
            device.begin_command_buffer(commands, &usage).check("vkBeginCommandBuffer")?;
            for (index, operation) in operations.iter().enumerate() {
                // Each barrier beside a transfer is for all kinds, which covers earlier and later steps too.
                let scope = match (&operations[..index], operation) {
                    ([], _) => None,
                    ([.., Operation::Launch { .. }], Operation::Launch { .. }) => {
                        Some(BarrierScope::KERNEL)
                    }
                    _ => Some(BarrierScope::KERNEL.and(BarrierScope::TRANSFER)),
                };
                scope.into_iter().for_each(|scope| scope.barrier(device, commands, scope));
                operation.record(device, commands);
            }
            device.end_command_buffer(commands).check("vkEndCommandBuffer")?;
            self.parts.push(Part { commands, operations, estimator: Arc::default() });
        }
        Ok(())
    }
}

impl Recording for VulkanRecording {}

impl Drop for VulkanRecording {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and the runtime drops a recording only when no work uses it.
        unsafe { self.context.device.destroy_command_pool(self.pool, None) };
    }
}

/// A [`Step`] with Vulkan's handles.
pub(crate) enum Operation {
    Launch { pipeline: Pipeline, groups: [u32; 3], parameters: Vec<u64> },
    Copy { from: BufferOffset, to: BufferOffset, bytes: u64 },
    Fill { to: BufferOffset, bytes: u64, word: u32 },
}

impl Operation {
    fn of(step: &Step<'_>) -> Self {
        let place = |(allocation, offset): (&dyn Allocation, u64)| {
            downcast::<Buffer>(allocation).at(offset)
        };
        match *step {
            Step::Launch { kernel, groups, ref parameters } => {
                let pipeline = downcast::<VulkanKernel>(kernel).pipeline.clone();
                Self::Launch { pipeline, groups, parameters: parameters.clone() }
            }
            Step::Copy { from, to, bytes } => {
                Self::Copy { from: place(from), to: place(to), bytes }
            }
            Step::Fill { to, offset, bytes, word } => {
                Self::Fill { to: place((to, offset)), bytes, word }
            }
        }
    }

    /// # Safety
    /// `commands` is recording, and the step is valid.
    unsafe fn record(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        // SAFETY: the caller's promise.
        unsafe {
            match *self {
                Self::Launch { ref pipeline, groups, ref parameters } => {
                    dispatch(device, commands, pipeline, groups, parameters);
                }
                Self::Copy { from, to, bytes: size } => {
                    let region =
                        vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
                    device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
                }
                Self::Fill { to, bytes, word } => {
                    device.cmd_fill_buffer(commands, to.buffer, to.offset, bytes, word);
                }
            }
        }
    }
}

/// # Safety
/// `commands` is recording, and the rest is as for [`Stream::launch`](sycl_hal::Stream::launch).
pub(crate) unsafe fn dispatch(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    &Pipeline { handle, layout, .. }: &Pipeline,
    [x, y, z]: [u32; 3],
    parameters: &[u64],
) {
    // SAFETY: the caller's promise.
    unsafe {
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, handle);
        if !parameters.is_empty() {
            let bytes = bytemuck::cast_slice(parameters);
            device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, bytes);
        }
        device.cmd_dispatch(commands, x, y, z);
    }
}

/// Like [`dispatch`], for a sub-grid of a launch that uses scratch memory.
///
/// # Safety
/// As for that, and no other work uses the sub-grid's scratch memory meanwhile.
pub(crate) unsafe fn dispatch_sub_grid(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    &Pipeline { handle, layout, .. }: &Pipeline,
    &SubGrid { first: [x, y, z], groups: [width, height, depth], address }: &SubGrid,
    parameters: &[u64],
) {
    let (stage, bytes) = (vk::ShaderStageFlags::COMPUTE, bytemuck::cast_slice(parameters));
    // SAFETY: the caller's promise. An image with scratch memory has a parameter, and room for one more.
    unsafe {
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, handle);
        device.cmd_push_constants(commands, layout, stage, 0, bytes);
        device.cmd_push_constants(
            commands,
            layout,
            stage,
            bytes.len() as u32,
            &address.to_ne_bytes(),
        );
        device.cmd_dispatch_base(commands, x, y, z, width, height, depth);
    }
}

/// The pipeline stages and accesses on one side of a barrier.
#[derive(Clone, Copy)]
pub(crate) struct BarrierScope {
    stages: Stage,
    reads: Access,
    writes: Access,
}

impl BarrierScope {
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

    /// Records a barrier from this scope to the `later` one.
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
