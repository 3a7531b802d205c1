//! A stream's command buffers: recorded with barriers, submitted in order, and used again.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use sycl_hal::{Error, Result};

use super::timeline::Timeline;
use crate::device::QueueIndex;
use crate::error::Call;

/// With this many unfinished batches a stream is full, and waits for the oldest.
const MAX_BATCHES: usize = 1024;

pub(super) struct Batches {
    timeline: Arc<Timeline>,
    queue: QueueIndex,
    pool: vk::CommandPool,
    /// The command buffers of the latest batches, oldest first, the open one included.
    buffers: VecDeque<vk::CommandBuffer>,
    /// How many operations the open batch has; zero if none is open.
    open: u32,
    /// The number of the last batch that was submitted.
    submitted: u64,
    /// Why a batch was lost. Later work would miss its results, so all of it is refused.
    failure: Option<Error>,
}

impl Batches {
    pub(super) fn new(timeline: &Arc<Timeline>) -> Result<Self> {
        let context = &timeline.context;
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(context.family.index);
        // SAFETY: the device has queues of this family.
        let pool = unsafe { context.device.create_command_pool(&info, None) };
        Ok(Self {
            timeline: timeline.clone(),
            queue: context.assign_queue(),
            pool: pool.of("vkCreateCommandPool")?,
            buffers: VecDeque::with_capacity(MAX_BATCHES),
            open: 0,
            submitted: 0,
            failure: None,
        })
    }

    pub(super) fn open_operations(&self) -> u32 {
        self.open
    }

    pub(super) fn submitted(&self) -> u64 {
        self.submitted
    }

    /// Adds an operation that sees all that earlier ones wrote, and returns the number of its batch.
    pub(super) fn record(
        &mut self,
        operation: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<u64> {
        self.check()?;
        let commands = match self.open_buffer() {
            Some(commands) => {
                self.barrier(commands, Stage::empty(), Access::empty());
                commands
            }
            None => self.begin().inspect_err(|error| self.failure = Some(error.clone()))?,
        };
        operation(&self.timeline.context.device, commands);
        self.open += 1;
        Ok(self.submitted + 1)
    }

    /// Submits the open batch, if there is one, and returns the number of the last batch.
    pub(super) fn submit(&mut self) -> Result<u64> {
        self.check()?;
        if let Some(commands) = self.open_buffer() {
            self.open = 0;
            self.end(commands).inspect_err(|error| self.failure = Some(error.clone()))?;
            self.submitted += 1;
        }
        Ok(self.submitted)
    }

    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn open_buffer(&self) -> Option<vk::CommandBuffer> {
        self.buffers.back().copied().filter(|_| self.open != 0)
    }

    fn begin(&mut self) -> Result<vk::CommandBuffer> {
        let device = &self.timeline.context.device;
        let oldest = self.submitted + 1 - self.buffers.len() as u64;
        if self.buffers.len() == MAX_BATCHES {
            self.timeline.wait(oldest)?;
        }
        if !self.buffers.is_empty() && self.timeline.has_reached(oldest)? {
            self.buffers.rotate_left(1);
        } else {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.pool)
                .command_buffer_count(1);
            let mut commands = vk::CommandBuffer::null();
            let allocate = device.fp_v1_0().allocate_command_buffers;
            // SAFETY: `&mut self` gives sole use of the pool, and there is room for one handle. The
            // wrapper of this call would allocate, which a launch must not.
            unsafe { allocate(device.handle(), &info, &mut commands) }
                .result()
                .of("vkAllocateCommandBuffers")?;
            self.buffers.push_back(commands);
        }
        let commands = self.buffers[self.buffers.len() - 1];
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new or its batch is done, and the pool lets this reset it.
        unsafe { device.begin_command_buffer(commands, &info) }.of("vkBeginCommandBuffer")?;
        Ok(commands)
    }

    fn end(&self, commands: vk::CommandBuffer) -> Result<()> {
        let context = &self.timeline.context;
        // A barrier reaches into later batches, so those need none at their start.
        self.barrier(commands, Stage::HOST, Access::HOST_READ | Access::HOST_WRITE);
        // SAFETY: the buffer is recording.
        unsafe { context.device.end_command_buffer(commands) }.of("vkEndCommandBuffer")?;
        let (commands, semaphores) = ([commands], [self.timeline.semaphore]);
        let values = [self.submitted + 1];
        let mut signal =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .command_buffers(&commands)
            .signal_semaphores(&semaphores)
            .push_next(&mut signal);
        let queue = context.queue(self.queue);
        // SAFETY: the queue is locked, the buffer is complete, and the value exceeds all earlier ones.
        unsafe { context.device.queue_submit(*queue, &[info], vk::Fence::null()) }
            .of("vkQueueSubmit")
    }

    /// Orders all earlier operations before all later ones, and before `access` at `stage`.
    fn barrier(&self, commands: vk::CommandBuffer, stage: Stage, access: Access) {
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(writes)
            .dst_access_mask(writes | Access::SHADER_READ | Access::TRANSFER_READ | access);
        let (device, flags) = (&self.timeline.context.device, vk::DependencyFlags::empty());
        // SAFETY: the buffer is recording, and each access belongs to one of the stages.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                stages,
                stages | stage,
                flags,
                &[memory],
                &[],
                &[],
            );
        }
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and the stream has waited for its batches.
        unsafe { self.timeline.context.device.destroy_command_pool(self.pool, None) };
    }
}
