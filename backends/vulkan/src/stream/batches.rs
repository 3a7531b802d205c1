//! A stream's command buffers: recorded with barriers, submitted in order, and used again.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk::{self, PipelineStageFlags as Stage};
use sycl_hal::{Error, Result};

use super::timeline::Timeline;
use crate::device::QueueIndex;
use crate::error::Check;
use crate::estimate;
use crate::recording::BarrierScope;

/// With this many unfinished batches a stream is full, and waits for the oldest.
const MAX_BATCHES: usize = 1024;

pub(super) struct Batches {
    timeline: Arc<Timeline>,
    queue: QueueIndex,
    pool: vk::CommandPool,
    /// The command buffers of the latest batches, oldest first, the open one included.
    buffers: VecDeque<vk::CommandBuffer>,
    /// The batches of other streams that the next to be submitted waits for. The streams stay here, so
    /// that their semaphores outlive the waits.
    awaited: Vec<(Arc<Timeline>, Option<u64>)>,
    /// How many operations the open batch has; zero if none is open.
    open: u32,
    /// How long they are expected to take.
    open_time: u64,
    /// The number of the last batch that was submitted.
    submitted: u64,
    /// Why a batch was lost. Later work would miss its results, so all of it is refused.
    failure: Option<Error>,
}

impl Batches {
    pub(super) fn new(timeline: &Arc<Timeline>, queue: QueueIndex) -> Result<Self> {
        let context = &timeline.context;
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(timeline.family.index);
        // SAFETY: the device has queues of this family.
        let pool = unsafe { context.device.create_command_pool(&info, None) };
        Ok(Self {
            timeline: timeline.clone(),
            queue,
            awaited: Vec::new(),
            pool: pool.check("vkCreateCommandPool")?,
            buffers: VecDeque::with_capacity(MAX_BATCHES),
            open: 0,
            open_time: 0,
            submitted: 0,
            failure: None,
        })
    }

    pub(super) fn open_operations(&self) -> u32 {
        self.open
    }

    /// Whether the open batch can take an operation that is expected to take this `time`.
    pub(super) fn has_room(&self, time: u64) -> bool {
        self.open_time + time <= estimate::BUDGET
    }

    pub(super) fn submitted(&self) -> u64 {
        self.submitted
    }

    /// Adds an operation that sees all that earlier ones wrote, and returns the number of its batch.
    pub(super) fn record(
        &mut self,
        time: u64,
        operation: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<u64> {
        self.check()?;
        let commands = match self.open_buffer() {
            Some(commands) => {
                // SAFETY: the buffer is recording.
                unsafe {
                    self.barrier_scope().barrier(
                        &self.timeline.context.device,
                        commands,
                        self.barrier_scope(),
                    )
                };
                commands
            }
            None => self.begin().inspect_err(|error| self.failure = Some(error.clone()))?,
        };
        operation(&self.timeline.context.device, commands);
        self.open += 1;
        self.open_time += time;
        Ok(self.submitted + 1)
    }

    /// Submits the open batch, if there is one, and returns the number of the last batch.
    pub(super) fn submit(&mut self) -> Result<u64> {
        self.check()?;
        if self.open == 0 && self.awaited.iter().any(|(_, batch)| batch.is_some()) {
            // The end of an empty batch stands for the waits.
            self.record(0, |_, _| ())?;
        }
        if let Some(commands) = self.open_buffer() {
            (self.open, self.open_time) = (0, 0);
            self.end(commands).inspect_err(|error| self.failure = Some(error.clone()))?;
            self.submitted += 1;
        }
        Ok(self.submitted)
    }

    /// Has later operations, and no earlier one, wait for a batch that `other` has submitted.
    pub(super) fn wait_for(&mut self, other: &Arc<Timeline>, batch: u64) -> Result<()> {
        if self.open != 0 {
            self.submit()?;
        }
        match self.awaited.iter_mut().find(|(known, _)| Arc::ptr_eq(known, other)) {
            Some((_, awaited)) => *awaited = Some(batch).max(*awaited),
            None => self.awaited.push((other.clone(), Some(batch))),
        }
        Ok(())
    }

    /// The scope of all operations that the queue can run.
    fn barrier_scope(&self) -> BarrierScope {
        if self.timeline.family.computes {
            BarrierScope::KERNEL.and(BarrierScope::TRANSFER)
        } else {
            BarrierScope::TRANSFER
        }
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
                .check("vkAllocateCommandBuffers")?;
            self.buffers.push_back(commands);
        }
        let commands = self.buffers[self.buffers.len() - 1];
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new or its batch is done, and the pool lets this reset it.
        unsafe { device.begin_command_buffer(commands, &info) }.check("vkBeginCommandBuffer")?;
        Ok(commands)
    }

    fn end(&mut self, commands: vk::CommandBuffer) -> Result<()> {
        let context = &self.timeline.context;
        // A barrier reaches into later batches, so those need none at their start.
        // SAFETY: the buffer is recording.
        unsafe {
            self.barrier_scope().barrier(
                &context.device,
                commands,
                self.barrier_scope().and(BarrierScope::HOST),
            );
            context.device.end_command_buffer(commands).check("vkEndCommandBuffer")?;
        }
        let awaited = self.awaited.iter_mut();
        let (others, batches): (Vec<_>, Vec<_>) =
            awaited.filter_map(|(other, batch)| Some((other.semaphore, batch.take()?))).unzip();
        let stages = vec![Stage::ALL_COMMANDS; others.len()];
        let (commands, semaphores) = ([commands], [self.timeline.semaphore]);
        let values = [self.submitted + 1];
        let mut signal = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&batches)
            .signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&others)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&commands)
            .signal_semaphores(&semaphores)
            .push_next(&mut signal);
        let queue = context.queue(self.queue);
        // SAFETY: the queue is locked, the buffer is complete, and the value exceeds all earlier ones.
        unsafe { context.device.queue_submit(*queue, &[info], vk::Fence::null()) }
            .check("vkQueueSubmit")
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and the stream has waited for its batches.
        unsafe { self.timeline.context.device.destroy_command_pool(self.pool, None) };
    }
}
