//! An open device.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, ptr};

use parking_lot::Mutex;
use sycl_hal::{Adapter, NativeDevice};

use super::engine::Engine;
use super::pool::Pool;
use super::porter::Porter;
use super::profile::{self, Activity};
use super::programs::Programs;
use super::ticket::{Attempt, Frontier, LANES, SharedFrontier, Stamp, Ticket};
use super::watch::Watches;
use super::{capture, workers};
use crate::{Device, Error, Result};

/// All that the queues of one device share. It is never dropped.
pub(crate) struct Context {
    pub(crate) device: Device,
    pub(super) driver: Box<dyn sycl_hal::Device>,
    pub(super) programs: Programs,
    pub(super) engine: Mutex<Engine>,
    pub(super) pool: Pool,
    /// Those that no thread is using.
    pub(super) porters: Mutex<Vec<Porter>>,
    pub(super) watches: [Mutex<Watches>; LANES],
    /// The work that has been enqueued, and that which is known to be done, its outcomes decided.
    pub(super) begun: SharedFrontier,
    pub(super) retired: SharedFrontier,
    is_lost: AtomicBool,
    /// Why a wait failed. A driver need not say so twice, and may even call lost work done.
    broken_wait: OnceLock<sycl_hal::Error>,
}

impl Context {
    pub(crate) fn open(device: Device, adapter: &dyn Adapter) -> Result<Self> {
        let open = || {
            let driver = capture::if_requested(&device, adapter.open()?);
            Ok((Engine::new(&*driver)?, driver))
        };
        let failed = |cause| Error::from_backend(format_args!("opening {device}"), &cause);
        let (engine, driver) = open().map_err(failed)?;
        let context = Self {
            device: device.clone(),
            driver,
            programs: Programs::default(),
            engine: Mutex::new(engine),
            pool: Pool::new(device.info()),
            porters: Mutex::default(),
            watches: Default::default(),
            begun: SharedFrontier::default(),
            retired: SharedFrontier::default(),
            is_lost: AtomicBool::new(false),
            broken_wait: OnceLock::new(),
        };
        Porter::hire(&context, |porter| context.engine.lock().slots.clear(&mut *porter.stream))
            .map_err(failed)?;
        workers::halt_at_exit();
        tracing::debug!(%device, "opened");
        Ok(context)
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }

    pub(crate) fn native(&self) -> Option<NativeDevice> {
        self.driver.native()
    }

    /// Turns a back end's error into one that says what was being done, and where.
    #[inline]
    pub(super) fn failed(&self, during: impl fmt::Display) -> impl Fn(sycl_hal::Error) -> Error {
        move |cause| Error::from_backend(format_args!("{during} on {}", self.device), &cause)
    }

    /// As [`failed`](Self::failed), for a wait or a transfer, whose failure is taken to mean a lost device.
    #[inline]
    pub(super) fn lost(&self, during: &'static str) -> impl Fn(sycl_hal::Error) -> Error {
        move |cause| {
            if matches!(cause, sycl_hal::Error::Driver { .. }) {
                self.is_lost.store(true, Ordering::Relaxed);
            }
            self.failed(during)(cause)
        }
    }

    /// Whether buffers should avoid it where they have a choice. It is still given its own commands.
    pub(super) fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// Waits for a piece of work. The device stays unlocked meanwhile, so other threads can submit.
    pub(super) fn wait(&self, stamp: Stamp) -> Result<()> {
        if self.retired.has(stamp) {
            return Ok(());
        }
        let _span = tracing::trace_span!("wait", device = %self.device).entered();
        let _timer = profile::on_host(Activity::Wait);
        self.reach(stamp, |marker| marker.wait().map(|()| true)).map(drop)
    }

    /// Whether a piece of work is done, without waiting for it.
    pub(super) fn poll(&self, stamp: Stamp) -> Result<bool> {
        Ok(self.retired.has(stamp) || self.reach(stamp, |marker| marker.is_reached())?)
    }

    fn reach(
        &self,
        stamp: Stamp,
        is_reached: impl FnOnce(&dyn sycl_hal::Marker) -> sycl_hal::Result<bool>,
    ) -> Result<bool> {
        let failed = self.lost("waiting for work");
        let Some(mark) = self.engine.lock().mark_after(stamp).map_err(&failed)? else {
            return Ok(true);
        };
        if !self.ask(|| is_reached(&*mark.marker)).map_err(&failed)? {
            return Ok(false);
        }
        self.engine.lock().retire(self, &mark.clock);
        Ok(true)
    }

    /// Puts a question to a marker. After a driver has failed one, none is trusted.
    pub(super) fn ask<T>(
        &self,
        question: impl FnOnce() -> sycl_hal::Result<T>,
    ) -> sycl_hal::Result<T> {
        if let Some(error) = self.broken_wait.get() {
            return Err(error.clone());
        }
        question().inspect_err(|cause| {
            if matches!(cause, sycl_hal::Error::Driver { .. }) {
                self.broken_wait.get_or_init(|| cause.clone());
            }
        })
    }

    pub(super) fn wait_for_all(&self, work: &Frontier) -> Result<()> {
        work.stamps().try_for_each(|stamp| self.wait(stamp))
    }

    /// Whether all of `work` is known to be done.
    pub(super) fn has_done(&self, work: &Frontier) -> bool {
        work.stamps().all(|stamp| self.retired.has(stamp))
    }

    /// Stalls unless all of `work` is known to be done.
    pub(super) fn require(&'static self, work: &Frontier) -> Attempt<()> {
        work.stamps().try_for_each(|stamp| Ticket { context: self, stamp }.require())
    }

    /// Waits for the work so far, and gives the driver back all memory that is kept for reuse.
    pub(crate) fn release_memory(&self) -> Result<()> {
        self.wait_for_all(&self.begun.get())?;
        self.pool.tidy(self);
        self.pool.shrink_to(self, 0);
        Ok(())
    }
}
