//! Times a sample of a stream's operations with timestamp queries, and feeds their [`TimeEstimator`]s.
//!
//! The device copies the timestamps to mapped memory, since lavapipe's `vkGetQueryPoolResults` waits
//! for all work.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;
use sycl_hal::Result;

use super::submit_thread::SubmitThread;
use super::timeline::Timeline;
use crate::error::Check;
use crate::estimate::{self, TimeEstimator};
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

/// The index of one measurement's queries in the pool, and of its results.
pub(super) struct QueryPair(u32);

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
        let results =
            Buffer::new(context, QueryPair(QUERY_PAIRS).offset() as u64, Placement::Host)?;
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2 * QUERY_PAIRS);
        // SAFETY: the description is complete.
        let pool = unsafe { context.device.create_query_pool(&info, None) };
        Ok(Some(Self {
            timeline: timeline.clone(),
            pool: pool.check("vkCreateQueryPool")?,
            results,
            free: (0..QUERY_PAIRS).map(QueryPair).collect(),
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
            let [start, end] =
                unsafe { self.results.mapping().add(pair.offset()).cast::<Ticks>().read() };
            estimator.add_measurement(size, self.timeline.family.nanoseconds_between(start, end));
            self.free.push(pair);
        }
    }

    /// Starts to measure the operations that follow, unless `estimator` has a measurement pending or no
    /// queries are free.
    pub(super) fn start(
        &mut self,
        submitter: &SubmitThread,
        estimator: &Arc<TimeEstimator>,
    ) -> Result<Option<QueryPair>> {
        if self.pending.iter().any(|it| Arc::ptr_eq(&it.estimator, estimator)) {
            return Ok(None);
        }
        let Some(pair) = self.free.pop() else { return Ok(None) };
        let (pool, first) = (self.pool, 2 * pair.0);
        // SAFETY: the pair was free, so no unfinished work uses its queries.
        submitter.record(estimate::MIN_TIME, |device, commands| unsafe {
            device.cmd_reset_query_pool(commands, pool, first, 2);
            device.cmd_write_timestamp(commands, STAGE, pool, first);
        })?;
        Ok(Some(pair))
    }

    /// Ends a measurement of a launch of this `size`.
    pub(super) fn stop(
        &mut self,
        submitter: &SubmitThread,
        pair: QueryPair,
        estimator: &Arc<TimeEstimator>,
        size: u32,
    ) -> Result<()> {
        let (pool, first) = (self.pool, 2 * pair.0);
        let BufferOffset { buffer, offset } = self.results.at(pair.offset() as u64);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let stride = size_of::<u64>() as u64;
        // SAFETY: `start` reset both queries and wrote the first, and the results have room for them.
        let batch = submitter.record(estimate::MIN_TIME, |device, commands| unsafe {
            device.cmd_write_timestamp(commands, STAGE, pool, first + 1);
            device.cmd_copy_query_pool_results(
                commands, pool, first, 2, buffer, offset, stride, flags,
            );
        })?;
        self.pending.push_back(Measurement { pair, estimator: estimator.clone(), size, batch });
        Ok(())
    }
}

impl QueryPair {
    fn offset(&self) -> usize {
        self.0 as usize * size_of::<Ticks>()
    }
}

impl Drop for GpuTimer {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and the stream has waited for its batches.
        unsafe { self.timeline.context.device.destroy_query_pool(self.pool, None) };
    }
}
