//! A stream's timeline semaphore, which counts its finished batches, and the timestamps on it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ash::vk;
use parking_lot::Mutex;
use sycl_hal::{Result, spin};

use crate::adapter::QueueFamily;
use crate::device::Context;
use crate::error::Check;

const QUERIES_PER_POOL: u32 = 256;

/// A thread that sleeps on a semaphore wakes some 30 µs late, which is little only after this long.
const POLLING_TIME: Duration = Duration::from_millis(2);

pub(super) struct Timeline {
    pub(super) context: Arc<Context>,
    pub(super) family: QueueFamily,
    pub(super) semaphore: vk::Semaphore,
    /// A value that the semaphore is known to have reached, which saves asking the driver.
    reached: AtomicU64,
    queries: Mutex<Queries>,
}

#[derive(Default)]
struct Queries {
    pools: Vec<vk::QueryPool>,
    /// Each with the last batch that wrote it.
    free: VecDeque<(vk::QueryPool, u32, u64)>,
}

impl Timeline {
    pub(super) fn new(context: &Arc<Context>, family: QueueFamily) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are enabled.
        let semaphore = unsafe { context.device.create_semaphore(&info, None) };
        Ok(Self {
            context: context.clone(),
            family,
            semaphore: semaphore.check("vkCreateSemaphore")?,
            reached: AtomicU64::new(0),
            queries: Mutex::default(),
        })
    }

    /// Like [`has_reached`](Self::has_reached), as of the last time that the driver was asked.
    pub(super) fn is_known_to_have_reached(&self, batch: u64) -> bool {
        self.reached.load(Ordering::Acquire) >= batch
    }

    /// Whether the batch of this number, counted from 1, is done.
    pub(super) fn has_reached(&self, batch: u64) -> Result<bool> {
        if self.is_known_to_have_reached(batch) {
            return Ok(true);
        }
        // SAFETY: the semaphore is live.
        let value = unsafe { self.context.device.get_semaphore_counter_value(self.semaphore) };
        let value = value.check("vkGetSemaphoreCounterValue")?;
        self.reached.fetch_max(value, Ordering::Release);
        Ok(value >= batch)
    }

    /// Polls `is_done` for as long as that is better than sleeping, and returns its last answer.
    pub(super) fn poll(&self, mut is_done: impl FnMut() -> Result<bool>) -> Result<bool> {
        // A software driver needs the core.
        if self.context.runs_on_host {
            return Ok(false);
        }
        let mut answer = Ok(false);
        spin::until(POLLING_TIME, || {
            answer = is_done();
            !matches!(answer, Ok(false))
        });
        answer
    }

    /// Blocks until `batch`, which has been submitted, is done.
    pub(super) fn wait(&self, batch: u64) -> Result<()> {
        if self.poll(|| self.has_reached(batch))? { Ok(()) } else { self.sleep_until(batch) }
    }

    /// As [`wait`](Self::wait), without polling.
    pub(super) fn sleep_until(&self, batch: u64) -> Result<()> {
        if self.is_known_to_have_reached(batch) {
            return Ok(());
        }
        let (semaphores, values) = ([self.semaphore], [batch]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is live.
        unsafe { self.context.device.wait_semaphores(&info, u64::MAX) }
            .check("vkWaitSemaphores")?;
        self.reached.fetch_max(batch, Ordering::Release);
        Ok(())
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: these are ours, and the stream waited for its work before it let go of them.
        unsafe {
            device.destroy_semaphore(self.semaphore, None);
            for &pool in &self.queries.lock().pools {
                device.destroy_query_pool(pool, None);
            }
        }
    }
}

/// A timestamp query.
pub(super) struct Timestamp {
    timeline: Arc<Timeline>,
    pool: vk::QueryPool,
    index: u32,
    /// The batch that writes it.
    pub(super) batch: u64,
}

impl Timestamp {
    /// `None` if the queue has no timestamps.
    pub(super) fn new(timeline: &Arc<Timeline>) -> Result<Option<Self>> {
        let (device, family) = (&timeline.context.device, timeline.family);
        let mut queries = timeline.queries.lock();
        let has_one =
            queries.free.front().map_or(Ok(false), |&(.., batch)| timeline.has_reached(batch))?;
        if !has_one && family.timestamp_bits != 0 {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(QUERIES_PER_POOL);
            // SAFETY: the description is complete.
            let pool =
                unsafe { device.create_query_pool(&info, None) }.check("vkCreateQueryPool")?;
            queries.pools.push(pool);
            (0..QUERIES_PER_POOL).for_each(|index| queries.free.push_front((pool, index, 0)));
        }
        let new = |(pool, index, batch)| Self { timeline: timeline.clone(), pool, index, batch };
        Ok(queries.free.pop_front().map(new))
    }

    /// # Safety
    /// `commands` is recording, for this timeline's stream.
    pub(super) unsafe fn record(&self, commands: vk::CommandBuffer) {
        let device = &self.timeline.context.device;
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the caller vouches for `commands`, and the query is ours, its last batch done.
        unsafe {
            match self.timeline.family.computes {
                true => device.cmd_reset_query_pool(commands, self.pool, self.index, 1),
                false => device.reset_query_pool(self.pool, self.index, 1),
            }
            device.cmd_write_timestamp(commands, stage, self.pool, self.index);
        }
    }

    pub(super) fn ticks(&self) -> Result<u64> {
        let device = &self.timeline.context.device;
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let mut ticks = [0u64];
        // SAFETY: the query has been submitted, and its result is one 64-bit word.
        unsafe { device.get_query_pool_results(self.pool, self.index, &mut ticks, flags) }
            .check("vkGetQueryPoolResults")?;
        Ok(ticks[0])
    }
}

impl Drop for Timestamp {
    fn drop(&mut self) {
        self.timeline.queries.lock().free.push_back((self.pool, self.index, self.batch));
    }
}
