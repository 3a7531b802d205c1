//! One in-order stream of a device, and how far it is known to have run.
//!
//! A marker (a CUDA event, or its like) costs about a sixth of a launch. So one is recorded only
//! when a thread or another stream must wait, and periodically so that complete submissions get
//! retired.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use sycl_hal::{Marker, Result, Stream};

use super::memory::DeviceMemory;
use crate::runtime::base::{DOWNLOAD_STREAM, SubmissionIndex, UPLOAD_STREAM, VectorClock};
use crate::runtime::driver::{Activity, Driver, Track};

/// The most submissions between two checkpoints.
const CHECKPOINT_INTERVAL: u64 = 64;

/// The most submissions that are not retired. Beyond this, `submit` waits for the oldest.
const MAX_IN_FLIGHT: u64 = 1024;

/// A back end's stream, with its checkpoints and its count of submissions in flight.
pub(crate) struct StreamState {
    index: usize,
    pub(crate) raw: Box<dyn Stream>,
    pub(crate) track: Track,
    /// Device memory for arguments that do not fit the kernel parameters. The stream is in order,
    /// so one block is enough.
    pub(crate) spill: Option<DeviceMemory>,
    /// What the next operation is ordered after: this stream's submissions, and all that it has
    /// waited for.
    pub(super) clock: VectorClock,
    /// The last submission that was given a checkpoint so that dependents can run on other streams.
    pub(super) fork_point: u64,
    /// Whether it was idle when its last command came.
    pub(super) was_idle: bool,
    /// The last submission that a [peek](Stream::peek) has shown to have run. That does not retire it.
    pub(super) peeked: u64,
    /// The expected time of its work since it was last flushed, if the device has a time limit.
    unflushed: Duration,
    /// Oldest first.
    checkpoints: VecDeque<Checkpoint>,
    /// Counts of this stream's submissions: all, those before the last marker that it recorded, and
    /// those retired.
    submitted: u64,
    checkpointed: u64,
    retired: u64,
}

/// A marker on a stream, and the submissions that it covers.
#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub(crate) marker: Arc<dyn Marker>,
    /// The submissions that are complete once the marker is reached.
    pub(super) clock: VectorClock,
    /// How many submissions its stream had had.
    count: u64,
}

impl StreamState {
    #[cold]
    pub(crate) fn open(driver: &Driver, index: usize) -> Result<Self> {
        let (raw, name) = match index {
            UPLOAD_STREAM => (driver.transfer_stream()?, "copies in".into()),
            DOWNLOAD_STREAM => (driver.transfer_stream()?, "copies out".into()),
            _ => (driver.stream()?, format!("stream {index}")),
        };
        Ok(Self {
            index,
            raw,
            track: Track::new(driver.device(), &name),
            spill: None,
            clock: VectorClock::default(),
            fork_point: 0,
            was_idle: false,
            peeked: 0,
            unflushed: Duration::ZERO,
            checkpoints: VecDeque::new(),
            submitted: 0,
            checkpointed: 0,
            retired: 0,
        })
    }

    /// The number of its last submission.
    #[inline]
    pub(super) fn tail(&self) -> u64 {
        self.clock.0[self.index]
    }

    #[inline]
    pub(crate) fn begin(&mut self, number: u64) -> SubmissionIndex {
        self.clock.0[self.index] = number;
        self.submitted += 1;
        SubmissionIndex { stream: self.index, number }
    }

    #[inline]
    pub(super) fn needs_checkpoint(&self) -> bool {
        self.submitted - self.checkpointed >= CHECKPOINT_INTERVAL
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.submitted - self.retired >= MAX_IN_FLIGHT
    }

    /// Whether a peek has shown that all its work has run.
    #[inline]
    pub(super) fn has_run_dry(&self) -> bool {
        self.peeked == self.tail()
    }

    /// Whether a checkpoint covers the submission `number` but not the last one.
    pub(super) fn has_checkpoint_between(&self, number: u64) -> bool {
        let at = self.first_checkpoint_after(number);
        self.checkpoints.get(at).is_some_and(|it| it.clock.0[self.index] != self.tail())
    }

    fn first_checkpoint_after(&self, number: u64) -> usize {
        self.checkpoints.partition_point(|checkpoint| checkpoint.clock.0[self.index] < number)
    }

    pub(super) fn oldest_checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoints.front()
    }

    /// The first checkpoint after the submission `number`, which is this stream's and not retired.
    /// It records one if there is none.
    pub(super) fn checkpoint_after(&mut self, number: u64) -> Result<&Checkpoint> {
        let at = self.first_checkpoint_after(number);
        if at == self.checkpoints.len() {
            let marker = self.raw.mark(false)?;
            self.add_checkpoint(marker);
            self.checkpointed = self.submitted;
        }
        Ok(&self.checkpoints[at])
    }

    /// Keeps a `marker` that follows all submissions so far.
    pub(super) fn add_checkpoint(&mut self, marker: Arc<dyn Marker>) {
        self.checkpoints.push_back(Checkpoint { marker, clock: self.clock, count: self.submitted });
    }

    /// Records a checkpoint, so that other streams can wait for the work so far and not for later
    /// work.
    pub(crate) fn mark_fork_point(&mut self) -> Result<()> {
        self.fork_point = self.tail();
        self.checkpoint_after(self.fork_point).map(drop)
    }

    /// Makes later operations wait for another stream's `checkpoint`, as `cuStreamWaitEvent` does.
    pub(crate) fn wait_for(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.raw.wait_for(&checkpoint.marker).map(|()| self.clock.merge(&checkpoint.clock))
    }

    pub(super) fn retire(&mut self, done: &VectorClock) {
        let index = self.index;
        while let Some(checkpoint) =
            self.checkpoints.pop_front_if(|checkpoint| checkpoint.clock.0[index] <= done.0[index])
        {
            self.retired = checkpoint.count;
        }
    }

    /// Makes room in the driver's submission for work that is expected to take this `time`.
    pub(crate) fn reserve_time(&mut self, time: Duration, budget: Duration) -> Result<()> {
        self.unflushed = self.unflushed.saturating_add(time);
        if self.unflushed > budget {
            self.unflushed = time;
            self.raw.flush()?;
        }
        Ok(())
    }

    /// Runs `work` on the stream, and times it if the process is being profiled.
    pub(crate) fn measure<R>(
        &mut self,
        activity: Activity<'static>,
        work: impl FnOnce(&mut dyn Stream) -> R,
    ) -> R {
        self.track.measure(&mut *self.raw, activity, work)
    }
}
