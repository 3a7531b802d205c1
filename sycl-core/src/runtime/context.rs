//! An open device.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fmt, ptr};

use parking_lot::Mutex;
use sycl_hal::{Adapter, Stream};

use super::memory::Graveyard;
use super::programs::Programs;
use super::timeline::Timeline;
use super::{Origin, Storage, capture};
use crate::{Device, Error, Result};

/// All that the queues of one device share. It is never dropped.
pub(crate) struct Context {
    pub(crate) device: Device,
    pub(super) driver: Box<dyn sycl_hal::Device>,
    pub(super) programs: Mutex<Programs>,
    pub(super) graveyard: Graveyard,
    timeline: Mutex<Timeline>,
    /// Copies of the timeline's counts, for those who must not wait for its lock.
    submitted: AtomicU64,
    retired: AtomicU64,
    scratch: Mutex<Option<Arc<Storage>>>,
}

/// A place on a device's timeline.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub(crate) context: &'static Context,
    pub(super) number: u64,
}

impl Ticket {
    /// Waits until the work up to here is done, and its outcomes are known.
    pub(crate) fn wait(self) -> Result<()> {
        let Self { context, number } = self;
        if number <= context.retired.load(Ordering::Acquire) {
            return Ok(());
        }
        let wait = || {
            // The timeline stays unlocked meanwhile, so other threads can submit.
            let Some((reached, marker)) = context.timeline.lock().marker_after(number)? else {
                return Ok(());
            };
            marker.wait()?;
            let mut timeline = context.timeline.lock();
            timeline.retire(reached, &context.device);
            context.retired.store(timeline.retired(), Ordering::Release);
            Ok(())
        };
        wait().map_err(context.failed("waiting for work"))?;
        context.free_buried();
        Ok(())
    }
}

impl Context {
    pub(crate) fn open(device: Device, adapter: &dyn Adapter) -> Result<Self> {
        let open = || {
            let driver = capture::if_requested(&device, adapter.open()?);
            Ok((Timeline::new(&*driver)?, driver))
        };
        let (timeline, driver) = open()
            .map_err(|cause| Error::from_backend(format_args!("opening {device}"), &cause))?;
        tracing::debug!(%device, "opened");
        Ok(Self {
            device,
            driver,
            programs: Mutex::default(),
            graveyard: Graveyard::default(),
            timeline: Mutex::new(timeline),
            submitted: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            scratch: Mutex::new(None),
        })
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }

    /// Turns a back end's error into one that says what was being done, and where.
    pub(crate) fn failed(&self, during: impl fmt::Display) -> impl Fn(sycl_hal::Error) -> Error {
        move |cause| Error::from_backend(format_args!("{during} on {}", self.device), &cause)
    }

    /// Lets `work` put operations on the timeline, under a ticket of their own.
    pub(super) fn enqueue<R>(
        &'static self,
        work: impl FnOnce(&mut Timeline, Ticket) -> Result<R>,
    ) -> Result<R> {
        let mut timeline = self.timeline.lock();
        let before = timeline.retired();
        let number =
            timeline.begin(&self.device).map_err(self.failed("waiting for earlier work"))?;
        let retired = timeline.retired();
        self.submitted.store(number, Ordering::Release);
        self.retired.store(retired, Ordering::Release);
        let result = work(&mut timeline, Ticket { context: self, number });
        drop(timeline);
        if retired != before {
            self.free_buried();
        }
        result
    }

    /// Lends the stream for an operation that is over when it returns, and so needs no ticket.
    pub(super) fn with_stream<R>(&self, operation: impl FnOnce(&mut dyn Stream) -> R) -> R {
        operation(&mut *self.timeline.lock().stream)
    }

    /// The ticket of the latest work.
    pub(super) fn latest(&'static self) -> Ticket {
        Ticket { context: self, number: self.submitted.load(Ordering::Acquire) }
    }

    /// Frees the dropped memory that no unfinished work can be using.
    pub(super) fn free_buried(&self) {
        self.graveyard.free_up_to(self.retired.load(Ordering::Acquire));
    }

    /// Whether all work is known to be done.
    pub(super) fn is_idle(&self) -> bool {
        self.submitted.load(Ordering::Acquire) <= self.retired.load(Ordering::Acquire)
    }

    /// Memory for a command's own use. Commands run one at a time, so they can all have the same.
    pub(crate) fn scratch(&self, bytes: usize, align: usize) -> Arc<Storage> {
        let mut scratch = self.scratch.lock();
        let fitting = scratch.take().filter(|old| old.bytes >= bytes && old.align >= align);
        let new = || Arc::new(Storage::new(bytes.next_power_of_two(), align, Origin::Nowhere));
        Arc::clone(scratch.insert(fitting.unwrap_or_else(new)))
    }
}
