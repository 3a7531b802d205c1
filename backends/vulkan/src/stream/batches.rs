//! A stream's command buffers: recorded with barriers, submitted in order, and used again.
//!
//! A *batch* is one or more command buffers, of which only the last signals the timeline semaphore. A
//! signal interrupts a core, and so costs the host more than the submission does.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use ash::vk::{self, PipelineStageFlags as Stage};
use sycl_hal::{Error, Result};

use super::timeline::Timeline;
use crate::device::QueueIndex;
use crate::error::Check;
use crate::estimate;
use crate::recording::BarrierScope;

/// With this many unfinished command buffers a stream is full, and waits for the oldest.
const MAX_BUFFERS: usize = 1024;

/// No command buffer is used again before its whole batch is done.
const MAX_BUFFERS_PER_BATCH: u32 = 64;

pub(super) struct Batches {
    timeline: Arc<Timeline>,
    queue: QueueIndex,
    pool: vk::CommandPool,
    /// The latest command buffers with their batches, oldest first, the open one included.
    buffers: VecDeque<(vk::CommandBuffer, u64)>,
    /// Whether the last of them has been begun, and has no operation yet.
    is_begun: bool,
    /// The batches of other streams that the next to be submitted waits for. The streams stay here, so
    /// that their semaphores outlive the waits.
    awaited: Vec<(Arc<Timeline>, Option<u64>)>,
    /// How much of the [budget](estimate::BUDGET) the open command buffer has used; zero if none is
    /// open.
    budget_used: u64,
    /// How long the open command buffer is expected to take, and the whole of its batch.
    open_time: u64,
    batch_time: u64,
    /// How many command buffers of that batch have been submitted.
    flushed: u32,
    last_submission: Option<Instant>,
    /// The number of the last batch that was submitted in full.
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
            buffers: VecDeque::with_capacity(MAX_BUFFERS),
            is_begun: false,
            budget_used: 0,
            batch_time: 0,
            flushed: 0,
            last_submission: None,
            open_time: 0,
            submitted: 0,
            failure: None,
        })
    }

    /// Whether operations have been recorded and not submitted.
    pub(super) fn is_open(&self) -> bool {
        self.budget_used != 0
    }

    /// Whether work has been submitted that no semaphore value covers yet.
    pub(super) fn lacks_signal(&self) -> bool {
        self.flushed != 0
    }

    /// Whether the open command buffer can take an operation that is expected to take this `time`.
    pub(super) fn has_room(&self, time: u64) -> bool {
        self.budget_used + time.max(estimate::MIN_TIME) <= estimate::BUDGET
    }

    /// The expected times of the open command buffer, and of the batch that it is part of.
    pub(super) fn expected_times(&self) -> (u64, u64) {
        (self.open_time, self.batch_time)
    }

    pub(super) fn last_submission(&self) -> Option<Instant> {
        self.last_submission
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
            None => {
                self.begin_ahead()?;
                self.is_begun = false;
                self.buffers[self.buffers.len() - 1].0
            }
        };
        operation(&self.timeline.context.device, commands);
        self.budget_used += time.max(estimate::MIN_TIME);
        self.open_time += time;
        self.batch_time += time;
        Ok(self.submitted + 1)
    }

    /// Begins the next command buffer, which takes as long as recording a launch. None is open.
    pub(super) fn begin_ahead(&mut self) -> Result<()> {
        if !self.is_begun {
            self.begin().inspect_err(|error| self.failure = Some(error.clone()))?;
            self.is_begun = true;
        }
        Ok(())
    }

    /// Ends the current batch, if there is one, and returns the number of the last batch.
    pub(super) fn submit(&mut self) -> Result<u64> {
        let has_waits = self.awaited.iter().any(|(_, batch)| batch.is_some());
        if !self.is_open() && (has_waits || self.lacks_signal()) {
            // An empty command buffer carries the waits and the signal.
            self.record(0, |_, _| ())?;
        }
        self.submit_buffer(true).map(|()| self.submitted)
    }

    /// Submits the open command buffer, if there is one, but need not end its batch.
    pub(super) fn flush(&mut self) -> Result<()> {
        self.submit_buffer(self.flushed + 1 == MAX_BUFFERS_PER_BATCH)
    }

    fn submit_buffer(&mut self, ends_batch: bool) -> Result<()> {
        self.check()?;
        let Some(commands) = self.open_buffer() else { return Ok(()) };
        (self.budget_used, self.open_time) = (0, 0);
        self.end(commands, ends_batch).inspect_err(|error| self.failure = Some(error.clone()))?;
        self.last_submission = Some(Instant::now());
        self.flushed += 1;
        if ends_batch {
            (self.flushed, self.batch_time) = (0, 0);
            self.submitted += 1;
        }
        Ok(())
    }

    /// Has later operations, and no earlier one, wait for a batch that `other` has submitted.
    pub(super) fn wait_for(&mut self, other: &Arc<Timeline>, batch: u64) -> Result<()> {
        self.flush()?;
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
        self.buffers.back().map(|&(commands, _)| commands).filter(|_| self.is_open())
    }

    fn begin(&mut self) -> Result<()> {
        let device = &self.timeline.context.device;
        let batch = self.submitted + 1;
        let oldest = self.buffers.front().map_or(batch, |&(_, batch)| batch);
        if self.buffers.len() == MAX_BUFFERS {
            self.timeline.wait(oldest)?;
        }
        let is_free = oldest != batch && self.timeline.has_reached(oldest)?;
        let commands = if let Some((commands, _)) = self.buffers.pop_front_if(|_| is_free) {
            commands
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
            commands
        };
        self.buffers.push_back((commands, batch));
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new or its batch is done, and the pool lets this reset it.
        unsafe { device.begin_command_buffer(commands, &info) }.check("vkBeginCommandBuffer")
    }

    fn end(&mut self, commands: vk::CommandBuffer, signals: bool) -> Result<()> {
        let context = &self.timeline.context;
        // A barrier reaches into later command buffers, so those need none at their start.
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
        let (values, signals) = ([self.submitted + 1], usize::from(signals));
        let mut signal = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&batches)
            .signal_semaphore_values(&values[..signals]);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&others)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&commands)
            .signal_semaphores(&semaphores[..signals])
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
