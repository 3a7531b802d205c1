//! An open device.

use std::ptr;

use parking_lot::{Mutex, MutexGuard};
use sycl_hal::{Adapter, DeviceInfo};

use super::callbacks::Watches;
use super::stream_set::Engine;
use super::sync_point::{Attempt, Ticket};
use crate::error::{Error, Result};
use crate::runtime::base::{Frontier, LANES, SharedFrontier, Stamp, workers};
use crate::runtime::driver::{Activity, DeviceDescriptor, Driver, profile};
use crate::runtime::memory::{Block, Owner, Pool, Reuse, StagingPool, UsmKind, block_size};

/// All that the queues of one device share. It is never dropped.
pub(crate) struct Context {
    driver: Driver,
    engine: Mutex<Engine>,
    pool: Pool,
    staging: StagingPool,
    watches: [Mutex<Watches>; LANES],
    begun: SharedFrontier,
    retired: SharedFrontier,
}

impl Context {
    pub(crate) fn open(device: &'static DeviceDescriptor, adapter: &dyn Adapter) -> Result<Self> {
        let failed = |cause| Error::from_backend(format_args!("opening {device}"), &cause);
        let driver = Driver::open(device, adapter).map_err(failed)?;
        let staging = StagingPool::default();
        let engine = Engine::new(&*driver).map_err(failed)?;
        staging
            .with_stream(&driver, |porter| engine.slots.clear(&mut *porter.stream))
            .map_err(failed)?;
        workers::halt_at_exit();
        tracing::debug!(%device, "opened");
        Ok(Self {
            engine: Mutex::new(engine),
            pool: Pool::new(&device.info),
            staging,
            watches: Default::default(),
            begun: SharedFrontier::default(),
            retired: SharedFrontier::default(),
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
    pub(crate) fn begun(&self) -> &SharedFrontier {
        &self.begun
    }

    /// The submissions that are known to be complete, and whose outcomes are decided.
    #[inline]
    pub(crate) fn retired(&self) -> &SharedFrontier {
        &self.retired
    }

    /// Takes the device lock, which every submission holds while it is enqueued.
    #[inline]
    pub(crate) fn lock_streams(&self) -> MutexGuard<'_, Engine> {
        self.engine.lock()
    }

    pub(crate) fn lock_callbacks(&self, lane: usize) -> MutexGuard<'_, Watches> {
        self.watches[lane].lock()
    }

    pub(crate) fn staging(&self) -> &StagingPool {
        &self.staging
    }

    /// The device address of the status words.
    pub(crate) fn status_address(&self) -> u64 {
        self.engine.lock().slots.status
    }

    /// Waits for a piece of work. The device stays unlocked meanwhile, so other threads can submit.
    pub(crate) fn wait(&self, stamp: Stamp) -> Result<()> {
        if self.retired.has(stamp) {
            return Ok(());
        }
        let _span = tracing::trace_span!("wait", device = %self.device()).entered();
        let _timer = profile::on_host(Activity::Wait);
        self.reach(stamp, |marker| marker.wait().map(|()| true)).map(drop)
    }

    /// Whether a piece of work is done, without waiting for it.
    pub(crate) fn poll(&self, stamp: Stamp) -> Result<bool> {
        Ok(self.retired.has(stamp) || self.reach(stamp, |marker| marker.is_reached())?)
    }

    fn reach(
        &self,
        stamp: Stamp,
        is_reached: impl FnOnce(&dyn sycl_hal::Marker) -> sycl_hal::Result<bool>,
    ) -> Result<bool> {
        let failed = self.driver.lost("waiting for work");
        let Some(mark) = self.engine.lock().mark_after(stamp).map_err(&failed)? else {
            return Ok(true);
        };
        if !self.driver.ask(|| is_reached(&*mark.marker)).map_err(&failed)? {
            return Ok(false);
        }
        self.engine.lock().retire(self, &mark.clock);
        Ok(true)
    }

    pub(crate) fn wait_for_all(&self, work: &Frontier) -> Result<()> {
        work.stamps().try_for_each(|stamp| self.wait(stamp))
    }

    /// Stalls unless all of `work` is known to be done.
    pub(crate) fn require(&'static self, work: &Frontier) -> Attempt<()> {
        work.stamps().try_for_each(|stamp| Ticket { context: self, stamp }.require())
    }

    /// A block of at least `bytes`, from the pool if it has one. This waits for the device if the pool
    /// is over its limit, or if the driver is out of memory.
    pub(crate) fn allocate(&self, kind: UsmKind, bytes: usize, reuse: Reuse) -> Result<Block> {
        let size = block_size(self.info(), bytes);
        if let Some(block) = self.pool.take(kind, size, reuse, &self.retired) {
            return Ok(block);
        }
        let _span = tracing::debug_span!("allocate", device = %self.device(), size).entered();
        if self.pool.is_over_limit() {
            self.wait_for_all(&self.begun.get())?;
            self.pool.trim(&self.retired);
        }
        Block::allocate(&self.driver, kind, size).or_else(|_| {
            self.release_memory()?;
            Block::allocate(&self.driver, kind, bytes)
        })
    }

    /// Returns a block to the pool, or drops its `owner` after its last use. This never waits.
    pub(crate) fn free(&self, kind: UsmKind, block: Block, owner: Option<Owner>) {
        if let Some(owner) = owner {
            return self.pool.drop_after(block.last_use, owner, &self.retired);
        }
        let is_over_limit = self.pool.give(kind, block);
        if is_over_limit && self.retired.has_all(&self.begun.get()) {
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

    /// Waits for the work so far, and gives the driver back all memory that is kept for reuse.
    pub(crate) fn release_memory(&self) -> Result<()> {
        self.wait_for_all(&self.begun.get())?;
        self.collect_garbage();
        self.pool.shrink_to(0, &self.retired);
        Ok(())
    }
}
