//! Times a sample of a stream's operations with timestamp queries, and feeds their [`TimeEstimator`]s.
//!
//! The device copies the timestamps to mapped memory, since lavapipe's `vkGetQueryPoolResults` waits
//! for all work.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;
use sycl_hal::Result;

use super::timeline::Timeline;
use crate::error::Check;
use crate::estimate::TimeEstimator;
use crate::memory::{Buffer, BufferOffset, Placement};

/// How many measurements can be under way.
const QUERY_PAIRS: u32 = 64;

/// A timestamp is taken when all earlier work is done.
const STAGE: vk::PipelineStageFlags = vk::PipelineStageFlags::BOTTOM_OF_PIPE;

/// The timestamps at the start and the end of a measurement.
type Ticks = [u64; 2];

pub(super) struct GpuTimer {
    timeline: Arc<Timeline>,
    /// Holds all the pairs of queries.
    pool: vk::QueryPool,
    /// The [`Ticks`] of each pair.
    results: Buffer,
    free: Vec<QueryPair>,
    /// Oldest first.
    pending: VecDeque<Measurement>,
}

/// One measurement's queries, and the place of its results.
pub(super) struct QueryPair {
    pool: vk::QueryPool,
    index: u32,
    results: BufferOffset,
}

struct Measurement {
    pair: QueryPair,
    estimator: Arc<TimeEstimator>,
    size: u32,
    /// The batch at whose end the result is there.
    batch: u64,
}

impl GpuTimer {
    /// `None` for queues that run no kernels or have no timestamps.
    pub(super) fn new(timeline: &Arc<Timeline>) -> Result<Option<Self>> {
        let Timeline { context, family, .. } = &**timeline;
        if !family.computes || family.timestamp_bits == 0 {
            return Ok(None);
        }
        let results = Buffer::new(context, offset_of_pair(QUERY_PAIRS) as u64, Placement::Host)?;
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2 * QUERY_PAIRS);
        // SAFETY: the description is complete.
        let pool = unsafe { context.device.create_query_pool(&info, None) };
        let pool = pool.check("vkCreateQueryPool")?;
        let pair =
            |index| QueryPair { pool, index, results: results.at(offset_of_pair(index) as u64) };
        Ok(Some(Self {
            timeline: timeline.clone(),
            pool,
            free: (0..QUERY_PAIRS).map(pair).collect(),
            results,
            pending: VecDeque::with_capacity(QUERY_PAIRS as usize),
        }))
    }

    /// Passes finished measurements to their estimators, without calling the driver.
    pub(super) fn collect(&mut self) {
        let has_ended = |it: &mut Measurement| self.timeline.is_known_to_have_reached(it.batch);
        while let Some(Measurement { pair, estimator, size, .. }) =
            self.pending.pop_front_if(has_ended)
        {
            // SAFETY: the pair's results lie in the mapping, and the batch that wrote them is done.
            let [start, end] = unsafe {
                self.results.mapping().add(offset_of_pair(pair.index)).cast::<Ticks>().read()
            };
            estimator.add_measurement(size, self.timeline.family.nanoseconds_between(start, end));
            self.free.push(pair);
        }
    }

    /// Queries for a measurement, unless `estimator` has one pending or none are free.
    pub(super) fn take_pair(&mut self, estimator: &Arc<TimeEstimator>) -> Option<QueryPair> {
        let is_pending = self.pending.iter().any(|it| Arc::ptr_eq(&it.estimator, estimator));
        self.free.pop_if(|_| !is_pending)
    }

    /// Notes that `pair` has measured a launch of this `size` once `batch` is done.
    pub(super) fn expect(
        &mut self,
        pair: QueryPair,
        estimator: &Arc<TimeEstimator>,
        size: u32,
        batch: u64,
    ) {
        self.pending.push_back(Measurement { pair, estimator: estimator.clone(), size, batch });
    }
}

impl QueryPair {
    /// # Safety
    /// `commands` is recording, for the timer's stream.
    pub(super) unsafe fn start(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        // SAFETY: the caller's promise, and the pair was free, so no unfinished work uses it.
        unsafe {
            device.cmd_reset_query_pool(commands, self.pool, 2 * self.index, 2);
            device.cmd_write_timestamp(commands, STAGE, self.pool, 2 * self.index);
        }
    }

    /// # Safety
    /// As for [`start`](Self::start), which has been recorded.
    pub(super) unsafe fn stop(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let &Self { pool, index, results: BufferOffset { buffer, offset } } = self;
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let (first, stride) = (2 * index, size_of::<u64>() as u64);
        // SAFETY: `start` reset both queries and wrote the first, and the results have room for them.
        unsafe {
            device.cmd_write_timestamp(commands, STAGE, pool, first + 1);
            device.cmd_copy_query_pool_results(
                commands, pool, first, 2, buffer, offset, stride, flags,
            );
        }
    }
}

fn offset_of_pair(index: u32) -> usize {
    index as usize * size_of::<Ticks>()
}

impl Drop for GpuTimer {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and the stream has waited for its batches.
        unsafe { self.timeline.context.device.destroy_query_pool(self.pool, None) };
    }
}
