//! The host's side of the protocol in [`sycl_abi::launch`]: which launches have failed, and why.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use sycl_abi::failure::FailureRecord;
use sycl_abi::table::Kernel;
use sycl_hal::{Allocation, Panic, Stream};

use super::outcome::{Fate, FirstFailure, Outcome};
use super::sync_point::Ticket;
use crate::error::{Error, Result, error};
use crate::runtime::base::{Frontier, LANES, Stamp};
use crate::runtime::driver::DeviceDescriptor;

const SLOTS: u16 = 4096;

/// A launch takes at most two: its own and a relay's.
const SLOTS_PER_LAUNCH: usize = 2;

/// Status words, and a failure record for each.
pub(crate) struct Board {
    pub(crate) status: Box<dyn Allocation>,
    records: Box<dyn Allocation>,
    pub(crate) status_bytes: u64,
}

impl Board {
    /// The status words are still to be cleared.
    pub(crate) fn new(driver: &dyn sycl_hal::Device, slots: u16) -> sycl_hal::Result<Self> {
        let records =
            driver.allocate_mapped(u64::from(slots) * size_of::<FailureRecord>() as u64)?;
        let status_bytes = 4 * u64::from(slots);
        Ok(Self { status: driver.allocate(status_bytes)?, records, status_bytes })
    }

    pub(crate) fn record_address(&self, slot: u16) -> u64 {
        self.records.address() + u64::from(slot) * size_of::<FailureRecord>() as u64
    }

    /// The failure that a launch of `kernel` recorded, if any. The slot's record is zero afterwards.
    ///
    /// # Safety
    /// The slot is on the board, and no unfinished launch has it.
    unsafe fn take_failure(
        &self,
        slot: u16,
        kernel: &Kernel,
        device: &DeviceDescriptor,
    ) -> Option<Error> {
        let records: NonNull<FailureRecord> = self.records.host_pointer()?.cast();
        // SAFETY: the caller's promise.
        let record = unsafe {
            let record = records.add(slot.into()).as_ptr();
            ((*record).site != 0).then(|| record.replace(FailureRecord::default()))?
        };
        let panic = match kernel.sites.get(record.site as usize - 1) {
            Some(site) => {
                Panic { location: site.location.clone(), message: site.message(&record.values) }
            }
            None => Panic { location: None, message: "its failure record is damaged".into() },
        };
        Some(panicked(&kernel.name, device, &panic))
    }
}

fn panicked(name: &str, device: &DeviceDescriptor, Panic { location, message }: &Panic) -> Error {
    let place = location.as_ref().map(|location| format!(" at {location}")).unwrap_or_default();
    error!(KernelPanic, "kernel `{name}` panicked on {device}{place}: {message}")
}

/// A recording's own board, and the slot of each of its kernels that can fail.
pub(crate) struct Witness {
    pub(crate) board: Board,
    pub(crate) kernels: Vec<(u16, &'static Kernel)>,
}

/// Where work leaves the reason for a failure of its own.
pub(crate) enum Evidence {
    /// It can only inherit one.
    None,
    /// In its slot's record.
    Record(&'static Kernel),
    /// In this cell, for the closure of this name.
    Panic(&'static str, Arc<OnceLock<Panic>>),
    /// On the board of the recording that it replays.
    Replay(Arc<Witness>),
}

/// The number of a piece of work, an outcome of it, and the queue that is to hear of that.
type Report = (u64, Arc<Outcome>, Arc<FirstFailure>);

struct Pending {
    number: u64,
    outcome: Arc<Outcome>,
    watched: Fate,
    evidence: Evidence,
}

/// A device's board, and the unretired launches that hold its slots.
pub(crate) struct Slots {
    pub(crate) board: Board,
    /// The address of the status words.
    pub(crate) status: u64,
    /// For each slot, how many unretired launches have it or watch it.
    holders: Vec<u32>,
    /// For each slot, whether its word must be cleared before it is used again.
    is_set: Vec<bool>,
    free: Vec<u16>,
    pending: [VecDeque<Pending>; LANES],
    reports: [VecDeque<Report>; LANES],
    /// Outcomes that nobody refers to, kept so that a launch takes no allocation.
    spare: Vec<Arc<Outcome>>,
}

impl Slots {
    pub(crate) fn new(driver: &dyn sycl_hal::Device) -> sycl_hal::Result<Self> {
        let board = Board::new(driver, SLOTS)?;
        Ok(Self {
            status: board.status.address(),
            board,
            holders: vec![0; SLOTS.into()],
            is_set: vec![false; SLOTS.into()],
            free: (1..SLOTS).rev().collect(),
            pending: Default::default(),
            reports: Default::default(),
            spare: Vec::new(),
        })
    }

    /// Clears all the status words, before the first launch.
    pub(crate) fn clear(&self, stream: &mut dyn Stream) -> sycl_hal::Result<()> {
        // SAFETY: the range is the whole allocation, which lives as long as the device.
        unsafe { stream.fill(&*self.board.status, 0, self.board.status_bytes, 0) }?;
        stream.mark(false)?.wait()
    }

    /// Whether a launch might find too few.
    #[inline]
    pub(crate) fn are_short(&self) -> bool {
        self.free.len() < SLOTS_PER_LAUNCH
    }

    /// The earliest launch without a verdict.
    pub(crate) fn oldest(&self) -> Option<Stamp> {
        self.fronts().min_by_key(|stamp| stamp.number)
    }

    fn fronts(&self) -> impl Iterator<Item = Stamp> {
        (0..LANES)
            .filter_map(|lane| Some(Stamp { lane, number: self.pending[lane].front()?.number }))
    }

    /// Gives a launch a clean slot. Those that it watches are all pending, and before it on the device.
    pub(crate) fn take(
        &mut self,
        stream: &mut dyn Stream,
        ticket: Ticket,
        watched: Fate,
        evidence: Evidence,
    ) -> Result<Arc<Outcome>> {
        let slot = *self.free.last().expect("a turn starts with enough free slots");
        if self.is_set[usize::from(slot)] {
            // SAFETY: the word is in the allocation, and all who had it or watched it are done.
            unsafe { stream.fill(&*self.board.status, 4 * u64::from(slot), 4, 0) }
                .map_err(ticket.context.driver().failed("clearing a failure"))?;
            self.is_set[usize::from(slot)] = false;
        }
        self.free.pop();
        for slot in watched.0.iter().map(|input| input.slot).chain([slot]) {
            self.holders[usize::from(slot)] += 1;
        }
        Ok(self.expect(ticket, slot, watched, evidence))
    }

    /// An outcome that is decided when `ticket` is retired. `slot` is zero, or comes from `take`.
    pub(crate) fn expect(
        &mut self,
        ticket: Ticket,
        slot: u16,
        watched: Fate,
        evidence: Evidence,
    ) -> Arc<Outcome> {
        let fresh = || Outcome { ticket: Some(ticket), slot, verdict: OnceLock::new() };
        let reused = self.spare.pop().and_then(|mut outcome| {
            *Arc::get_mut(&mut outcome)? = fresh();
            Some(outcome)
        });
        let outcome = reused.unwrap_or_else(|| Arc::new(fresh()));
        let Stamp { lane, number } = ticket.stamp;
        self.pending[lane].push_back(Pending {
            number,
            outcome: Arc::clone(&outcome),
            watched,
            evidence,
        });
        outcome
    }

    /// Has `first_failure` hear of a command's `fate` when its work is retired.
    #[inline]
    pub(crate) fn report(&mut self, stamp: Stamp, fate: &Fate, first_failure: &Arc<FirstFailure>) {
        for outcome in &fate.0 {
            self.reports[stamp.lane].push_back((
                stamp.number,
                Arc::clone(outcome),
                Arc::clone(first_failure),
            ));
        }
    }

    /// Gives their verdicts to the launches in `done`, oldest first, so that each finds those of its inputs.
    pub(crate) fn retire(&mut self, done: &Frontier, device: &DeviceDescriptor) {
        while let Some(next) = self.fronts().filter(|&it| done.has(it)).min_by_key(|it| it.number)
            && let Some(launch) = self.pending[next.lane].pop_front()
        {
            let own = self.own_failure(&launch, device);
            let failure = launch.watched.error().cloned().or(own);
            self.is_set[usize::from(launch.outcome.slot)] = failure.is_some();
            launch.outcome.verdict.get_or_init(|| failure.map_or(Ok(()), Err));
            for outcome in launch.watched.0.into_iter().chain([launch.outcome]) {
                self.let_go(outcome.slot);
                self.recycle(outcome);
            }
        }
        for Stamp { lane, number: last } in done.stamps() {
            while let Some((number, outcome, first_failure)) =
                self.reports[lane].pop_front_if(|it| it.0 <= last)
            {
                outcome.error().into_iter().for_each(|error| first_failure.record(number, error));
                self.recycle(outcome);
            }
        }
    }

    fn let_go(&mut self, slot: u16) {
        if slot != 0 {
            self.holders[usize::from(slot)] -= 1;
            if self.holders[usize::from(slot)] == 0 {
                self.free.push(slot);
            }
        }
    }

    fn recycle(&mut self, outcome: Arc<Outcome>) {
        if Arc::strong_count(&outcome) == 1 && self.spare.len() < SLOTS.into() {
            self.spare.push(outcome);
        }
    }

    fn own_failure(&self, launch: &Pending, device: &DeviceDescriptor) -> Option<Error> {
        match &launch.evidence {
            Evidence::None => None,
            // SAFETY: the slot is this launch's, which is done.
            Evidence::Record(kernel) => unsafe {
                self.board.take_failure(launch.outcome.slot, kernel, device)
            },
            Evidence::Panic(name, cell) => cell.get().map(|panic| panicked(name, device, panic)),
            // A kernel that follows a failure runs nothing, so there is at most one.
            Evidence::Replay(witness) => witness.kernels.iter().find_map(|&(slot, kernel)| {
                // SAFETY: this replay is done, and the next does not start before its verdict.
                unsafe { witness.board.take_failure(slot, kernel, device) }
            }),
        }
    }
}
