//! Takes the device's time round a few of a stream's operations, and notes it in their [`Cost`]s.
//!
//! The device copies its timestamps to mapped memory, since asking lavapipe for them waits for all work.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;
use sycl_hal::Result;

use super::pacer::Pacer;
use super::timeline::Timeline;
use crate::cost::{self, Cost};
use crate::error::Call;
use crate::memory::{Buffer, Place, Placement};

/// How many measurements can be under way.
const LAPS: u32 = 64;

/// A timestamp is taken when all earlier work is done.
const STAGE: vk::PipelineStageFlags = vk::PipelineStageFlags::BOTTOM_OF_PIPE;

/// The timestamps at a lap's start and end.
type Ticks = [u64; 2];

pub(super) struct Stopwatch {
    timeline: Arc<Timeline>,
    /// Two queries for each lap.
    pool: vk::QueryPool,
    /// The [`Ticks`] of each lap.
    results: Buffer,
    free: Vec<Lap>,
    /// Oldest first.
    pending: VecDeque<Measurement>,
}

/// The place of one measurement in the pool and in the results.
pub(super) struct Lap(u32);

struct Measurement {
    lap: Lap,
    cost: Arc<Cost>,
    size: u32,
    /// The batch at whose end the result is there.
    batch: u64,
}

impl Stopwatch {
    /// `None` for queues that run no kernels or have no clock.
    pub(super) fn new(timeline: &Arc<Timeline>) -> Result<Option<Self>> {
        let Timeline { context, family, .. } = &**timeline;
        if !family.computes || family.timestamp_bits == 0 {
            return Ok(None);
        }
        let results = Buffer::new(context, Lap(LAPS).offset() as u64, Placement::Host)?;
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2 * LAPS);
        // SAFETY: the description is complete.
        let pool = unsafe { context.device.create_query_pool(&info, None) };
        Ok(Some(Self {
            timeline: timeline.clone(),
            pool: pool.of("vkCreateQueryPool")?,
            results,
            free: (0..LAPS).map(Lap).collect(),
            pending: VecDeque::with_capacity(LAPS as usize),
        }))
    }

    /// Notes the measurements that are known to have ended. It does not call the driver.
    pub(super) fn collect(&mut self) {
        let has_ended = |it: &mut Measurement| self.timeline.is_known_to_have_reached(it.batch);
        while let Some(Measurement { lap, cost, size, .. }) = self.pending.pop_front_if(has_ended) {
            // SAFETY: the lap's results lie in the mapping, and the batch that wrote them is done.
            let [start, end] =
                unsafe { self.results.mapping().add(lap.offset()).cast::<Ticks>().read() };
            cost.note(size, self.timeline.family.nanoseconds_between(start, end));
            self.free.push(lap);
        }
    }

    /// Starts to measure the operations that follow, unless `cost` or too many are being measured.
    pub(super) fn start(&mut self, pacer: &Pacer, cost: &Arc<Cost>) -> Result<Option<Lap>> {
        if self.pending.iter().any(|it| Arc::ptr_eq(&it.cost, cost)) {
            return Ok(None);
        }
        let Some(lap) = self.free.pop() else { return Ok(None) };
        let (pool, first) = (self.pool, 2 * lap.0);
        // SAFETY: the lap was free, so no unfinished work uses its queries.
        pacer.record(cost::LEAST, |device, commands| unsafe {
            device.cmd_reset_query_pool(commands, pool, first, 2);
            device.cmd_write_timestamp(commands, STAGE, pool, first);
        })?;
        Ok(Some(lap))
    }

    /// Ends a measurement of `cost` for this `size`.
    pub(super) fn stop(
        &mut self,
        pacer: &Pacer,
        lap: Lap,
        cost: &Arc<Cost>,
        size: u32,
    ) -> Result<()> {
        let (pool, first) = (self.pool, 2 * lap.0);
        let Place { buffer, offset } = self.results.at(lap.offset() as u64);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let stride = size_of::<u64>() as u64;
        // SAFETY: `start` reset both queries and wrote the first, and the results have room for them.
        let batch = pacer.record(cost::LEAST, |device, commands| unsafe {
            device.cmd_write_timestamp(commands, STAGE, pool, first + 1);
            device.cmd_copy_query_pool_results(
                commands, pool, first, 2, buffer, offset, stride, flags,
            );
        })?;
        self.pending.push_back(Measurement { lap, cost: cost.clone(), size, batch });
        Ok(())
    }
}

impl Lap {
    fn offset(&self) -> usize {
        self.0 as usize * size_of::<Ticks>()
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and the stream has waited for its batches.
        unsafe { self.timeline.context.device.destroy_query_pool(self.pool, None) };
    }
}
