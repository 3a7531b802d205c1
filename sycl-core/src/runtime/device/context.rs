//! An open device: its driver, streams, memory pool and clocks, and the waits and allocations that
//! involve several of them.

use std::ptr;

use parking_lot::{Mutex, MutexGuard};
use sycl_hal::{Adapter, DeviceInfo};

use super::callbacks::Callbacks;
use super::readback::ReadbackBlocks;
use super::stream_set::StreamSet;
use super::sync_point::{StallResult, SyncPoint};
use crate::error::{Error, Result};
use crate::runtime::base::{AtomicVectorClock, STREAMS, SubmissionIndex, VectorClock, thread_pool};
use crate::runtime::driver::{Activity, DeviceDescriptor, Driver, profile};
use crate::runtime::memory::{Block, ExternalOwner, Pool, Reuse, StagingPool, UsmKind, block_size};

/// The state that all queues of one device share. It lives until the process ends.
pub(crate) struct Context {
    driver: Driver,
    streams: Mutex<StreamSet>,
    pool: Pool,
    staging: StagingPool,
    pub(super) readback_blocks: ReadbackBlocks,
    callbacks: [Mutex<Callbacks>; STREAMS],
    submitted: AtomicVectorClock,
    retired: AtomicVectorClock,
}

impl Context {
    pub(crate) fn open(device: &'static DeviceDescriptor, adapter: &dyn Adapter) -> Result<Self> {
        let failed = |cause| Error::from_backend(format_args!("opening {device}"), &cause);
        let driver = Driver::open(device, adapter).map_err(failed)?;
        let staging = StagingPool::default();
        let streams = StreamSet::new(&*driver).map_err(failed)?;
        staging
            .with_stream(&driver, |stream| streams.slots.clear(&mut *stream.raw))
            .map_err(failed)?;
        thread_pool::halt_at_exit();
        tracing::debug!(%device, "opened");
        Ok(Self {
            streams: Mutex::new(streams),
            pool: Pool::new(&device.info),
            staging,
            readback_blocks: ReadbackBlocks::default(),
            callbacks: Default::default(),
            submitted: AtomicVectorClock::default(),
            retired: AtomicVectorClock::default(),
            driver,
        })
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Driver {
        &self.driver
    }

    #[inline]
    pub(crate) fn device(&self) -> &'static DeviceDescriptor {
        self.driver.device()
    }

    #[inline]
    pub(crate) fn info(&self) -> &'static DeviceInfo {
        &self.device().info
    }

    /// The submissions that have been enqueued.
    #[inline]
    pub(crate) fn submitted(&self) -> &AtomicVectorClock {
        &self.submitted
    }

    /// The submissions that are known to be complete, and whose outcomes are decided.
    #[inline]
    pub(crate) fn retired(&self) -> &AtomicVectorClock {
        &self.retired
    }

    /// Takes the device lock, which every submission holds while it is enqueued.
    #[inline]
    pub(super) fn lock_streams(&self) -> MutexGuard<'_, StreamSet> {
        self.streams.lock()
    }

    pub(super) fn lock_callbacks(&self, stream: usize) -> MutexGuard<'_, Callbacks> {
        self.callbacks[stream].lock()
    }

    pub(super) fn staging(&self) -> &StagingPool {
        &self.staging
    }

    /// The device address of the status words.
    pub(crate) fn status_address(&self) -> u64 {
        self.streams.lock().slots.status
    }

    /// Waits for a submission and retires it. The device lock is not held meanwhile, so other
    /// threads can submit.
    pub(crate) fn wait(&self, index: SubmissionIndex) -> Result<()> {
        if self.retired.contains(index) {
            return Ok(());
        }
        let _span = tracing::trace_span!("wait", device = %self.device()).entered();
        let _timer = profile::on_host(Activity::Wait);
        self.retire_if_reached(index, |marker| marker.wait().map(|()| true)).map(drop)
    }

    /// Whether a submission is complete, without waiting. If so, it is retired.
    pub(crate) fn poll(&self, index: SubmissionIndex) -> Result<bool> {
        if self.retired.contains(index) {
            return Ok(true);
        }
        // A program that has read a command's result must find it complete. Only the marker is to come.
        if index.number <= self.streams.lock().stream(index.stream).peeked {
            return self.wait(index).map(|()| true);
        }
        self.retire_if_reached(index, |marker| marker.is_reached())
    }

    fn retire_if_reached(
        &self,
        index: SubmissionIndex,
        is_reached: impl FnOnce(&dyn sycl_hal::Marker) -> sycl_hal::Result<bool>,
    ) -> Result<bool> {
        let failed = self.driver.lost_during("waiting for work");
        let Some(checkpoint) = self.streams.lock().checkpoint_after(index).map_err(&failed)? else {
            return Ok(true);
        };
        if !self.driver.query_marker(|| is_reached(&*checkpoint.marker)).map_err(&failed)? {
            return Ok(false);
        }
        self.streams.lock().retire(self, &checkpoint.clock);
        Ok(true)
    }

    pub(crate) fn wait_for_all(&self, work: &VectorClock) -> Result<()> {
        work.indices().try_for_each(|index| self.wait(index))
    }

    /// Stalls unless all of `work` is retired.
    pub(crate) fn require_all_done(&'static self, work: &VectorClock) -> StallResult<()> {
        work.indices().try_for_each(|index| SyncPoint { context: self, index }.require_done())
    }

    /// A block of at least `bytes`, from the pool if it has one. This waits for the device if the pool
    /// is over its limit, or if the driver is out of memory.
    pub(super) fn allocate(&self, kind: UsmKind, bytes: usize, reuse: Reuse) -> Result<Block> {
        let size = block_size(self.info(), bytes);
        if let Some(block) = self.pool.take(kind, size, reuse, &self.retired) {
            return Ok(block);
        }
        let _span = tracing::debug_span!("allocate", device = %self.device(), size).entered();
        if self.pool.is_over_limit() {
            self.wait_for_all(&self.submitted.get())?;
            self.pool.trim(&self.retired);
        }
        Block::allocate(&self.driver, kind, size).or_else(|_| {
            self.release_memory()?;
            Block::allocate(&self.driver, kind, bytes)
        })
    }

    /// Returns a block to the pool, or drops its `owner` after its last use. This never waits.
    pub(super) fn free(&self, kind: UsmKind, block: Block, owner: Option<ExternalOwner>) {
        if let Some(owner) = owner {
            return self.pool.drop_when_idle((block, owner), &self.retired);
        }
        let is_over_limit = self.pool.give(kind, block);
        if is_over_limit && self.retired.contains_all(&self.submitted.get()) {
            self.pool.trim(&self.retired);
        }
    }

    /// Frees dropped memory that is idle and not worth keeping. Hold no lock: it runs users' `Drop`s.
    pub(crate) fn collect_garbage(&self) {
        self.pool.collect_garbage(&self.retired);
    }

    /// As [`collect_garbage`](Self::collect_garbage), but waits for the device while dropped external
    /// memory is over the pool's limit.
    pub(crate) fn limit_garbage(&self) -> Result<()> {
        while let Some(work) = self.pool.collect_garbage(&self.retired) {
            self.wait_for_all(&work)?;
        }
        Ok(())
    }

    /// Waits for all submissions so far, and frees all pooled memory.
    pub(crate) fn release_memory(&self) -> Result<()> {
        self.wait_for_all(&self.submitted.get())?;
        self.collect_garbage();
        self.pool.shrink_to(0, &self.retired);
        Ok(())
    }
}
