//! The host's side of the protocol in [`sycl_abi::launch`]: which launches have failed, and why.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;
use sycl_abi::failure::FailureRecord;
use sycl_abi::launch::WATCHED_SLOTS;
use sycl_abi::table::Kernel;
use sycl_hal::{Allocation, Panic, Stream};

use super::timeline::MAX_IN_FLIGHT;
use super::{Context, Ticket};
use crate::error::error;
use crate::{Device, Error, Result};

/// A command takes at most three: two launches and a relay. So when the slots come round again, their
/// last users are retired.
const SLOTS: u16 = 3 * MAX_IN_FLIGHT as u16 + 1;

/// Whether a launch failed, once that is known.
pub(crate) struct Outcome {
    /// Its slot, until the verdict is in.
    pub(super) slot: u16,
    verdict: OnceLock<Result<()>>,
}

/// The outcomes that a launch depends on.
pub(super) type Watched = SmallVec<[Arc<Outcome>; WATCHED_SLOTS]>;

impl Outcome {
    pub(super) fn failed(error: Error) -> Arc<Self> {
        Arc::new(Self { slot: 0, verdict: OnceLock::from(Err(error)) })
    }

    pub(super) fn is_pending(&self) -> bool {
        self.verdict.get().is_none()
    }

    /// The launch's error, if it is known to have failed.
    pub(crate) fn check(&self) -> Result<()> {
        self.verdict.get().cloned().unwrap_or(Ok(()))
    }
}

/// What a queue's next `wait` waits for and reports.
#[derive(Default)]
pub(crate) struct Ledger {
    /// Written under the timeline's lock, so it only grows.
    last_ticket: AtomicU64,
    first_failure: Mutex<Option<Error>>,
}

impl Ledger {
    pub(crate) fn settle(&self, context: &'static Context) -> Result<()> {
        Ticket { context, number: self.last_ticket.load(Ordering::Acquire) }.wait()?;
        self.first_failure.lock().take().map_or(Ok(()), Err)
    }
}

/// Where a launch leaves the reason for a failure of its own.
pub(super) enum Evidence {
    /// It can only inherit one.
    None,
    /// In its slot's record.
    Record(&'static Kernel),
    /// In this cell, for the closure of this name.
    Panic(&'static str, Arc<OnceLock<Panic>>),
}

struct Pending {
    ticket: u64,
    outcome: Arc<Outcome>,
    watched: Watched,
    evidence: Evidence,
}

/// A device's status words and failure records, and the unretired launches that hold them.
pub(super) struct Slots {
    status: Box<dyn Allocation>,
    records: Box<dyn Allocation>,
    /// For each slot, whether its word must be cleared before it is used again.
    is_set: Vec<bool>,
    last_taken: u16,
    pending: VecDeque<Pending>,
    /// Outcomes that a queue is to hear of, each with its ticket.
    reports: VecDeque<(u64, Arc<Outcome>, Arc<Ledger>)>,
    /// Outcomes that nobody refers to, kept so that a launch takes no allocation.
    spare: Vec<Arc<Outcome>>,
}

impl Slots {
    pub(super) fn new(
        driver: &dyn sycl_hal::Device,
        stream: &mut dyn Stream,
    ) -> sycl_hal::Result<Self> {
        let records =
            driver.allocate_mapped(u64::from(SLOTS) * size_of::<FailureRecord>() as u64)?;
        let bytes = 4 * u64::from(SLOTS);
        let status = driver.allocate(bytes)?;
        // SAFETY: the range is the whole allocation, which lives as long as the device.
        unsafe { stream.fill(&*status, 0, bytes, 0) }?;
        Ok(Self {
            status,
            records,
            is_set: vec![false; SLOTS.into()],
            last_taken: 0,
            pending: VecDeque::new(),
            reports: VecDeque::new(),
            spare: Vec::new(),
        })
    }

    pub(super) fn status_address(&self) -> u64 {
        self.status.address()
    }

    pub(super) fn record_address(&self, slot: u16) -> u64 {
        self.records.address() + u64::from(slot) * size_of::<FailureRecord>() as u64
    }

    /// Gives a launch a clean slot. Those that it watches are all pending.
    pub(super) fn take(
        &mut self,
        stream: &mut dyn Stream,
        ticket: Ticket,
        watched: Watched,
        evidence: Evidence,
    ) -> Result<Arc<Outcome>> {
        let slot = self.last_taken % (SLOTS - 1) + 1;
        if self.is_set[usize::from(slot)] {
            // SAFETY: the word is in the allocation, and all who watched it are earlier in the stream.
            unsafe { stream.fill(&*self.status, 4 * u64::from(slot), 4, 0) }
                .map_err(ticket.context.failed("clearing a failure"))?;
            self.is_set[usize::from(slot)] = false;
        }
        self.last_taken = slot;
        let fresh = || Outcome { slot, verdict: OnceLock::new() };
        let reused = self.spare.pop().and_then(|mut outcome| {
            *Arc::get_mut(&mut outcome)? = fresh();
            Some(outcome)
        });
        let outcome = reused.unwrap_or_else(|| Arc::new(fresh()));
        let ticket = ticket.number;
        self.pending.push_back(Pending {
            ticket,
            outcome: Arc::clone(&outcome),
            watched,
            evidence,
        });
        Ok(outcome)
    }

    /// Has `ledger` wait for a command and hear of its `outcome`.
    pub(super) fn report(
        &mut self,
        ticket: Ticket,
        outcome: Option<&Arc<Outcome>>,
        ledger: &Arc<Ledger>,
    ) {
        ledger.last_ticket.store(ticket.number, Ordering::Release);
        if let Some(outcome) = outcome {
            self.reports.push_back((ticket.number, Arc::clone(outcome), Arc::clone(ledger)));
        }
    }

    /// Gives their verdicts to the launches up to the ticket `number`, which are done.
    pub(super) fn retire(&mut self, number: u64, device: &Device) {
        while let Some(launch) = self.pending.pop_front_if(|launch| launch.ticket <= number) {
            let own = self.own_failure(&launch, device);
            let inherited = launch.watched.iter().try_for_each(|input| input.check());
            let verdict = launch.outcome.verdict.get_or_init(|| inherited.and(own));
            self.is_set[usize::from(launch.outcome.slot)] = verdict.is_err();
            launch.watched.into_iter().for_each(|input| self.recycle(input));
        }
        while let Some((_, outcome, ledger)) = self.reports.pop_front_if(|it| it.0 <= number) {
            if let Err(error) = outcome.check() {
                ledger.first_failure.lock().get_or_insert(error);
            }
            self.recycle(outcome);
        }
    }

    fn recycle(&mut self, outcome: Arc<Outcome>) {
        if Arc::strong_count(&outcome) == 1 {
            self.spare.push(outcome);
        }
    }

    fn own_failure(&self, launch: &Pending, device: &Device) -> Result<()> {
        let (name, Panic { location, message }) = match &launch.evidence {
            Evidence::Record(kernel)
                if let Some(record) = self.take_record(launch.outcome.slot) =>
            {
                (kernel.name.as_str(), describe(kernel, &record))
            }
            Evidence::Panic(name, cell) if let Some(panic) = cell.get() => (*name, panic.clone()),
            _ => return Ok(()),
        };
        let place = location.map(|location| format!(" at {location}")).unwrap_or_default();
        Err(error!(KernelPanic, "kernel `{name}` panicked on {device}{place}: {message}"))
    }

    /// The record of a finished launch, if it wrote one. The slot's record is zero afterwards.
    fn take_record(&self, slot: u16) -> Option<FailureRecord> {
        let records: NonNull<FailureRecord> = self.records.host_pointer()?.cast();
        // SAFETY: the slot is in the mapped allocation, and its launch is done, so nothing writes there.
        unsafe {
            let record = records.add(slot.into()).as_ptr();
            ((*record).site != 0).then(|| record.replace(FailureRecord::default()))
        }
    }
}

fn describe(kernel: &Kernel, record: &FailureRecord) -> Panic {
    match kernel.sites.get(record.site as usize - 1) {
        Some(site) => {
            Panic { location: site.location.clone(), message: site.message(&record.values) }
        }
        None => Panic { location: None, message: "its failure record is damaged".into() },
    }
}
