//! Finds which launches have failed, and why. This is the host's side of [`sycl_abi::launch`].
//!
//! A launch that can fail gets a *slot*: a status word in device memory and a failure record in
//! mapped memory. A dependent launch *watches* that slot: it reads the word first, and runs nothing
//! if it is set. The host reads the record when it retires the launch.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use sycl_abi::failure::FailureRecord;
use sycl_abi::table::Kernel;
use sycl_hal::{Allocation, Panic, Stream};

use super::outcome::{FirstFailure, Outcome, Outcomes};
use super::sync_point::SyncPoint;
use crate::error::{Error, Result, error};
use crate::runtime::base::{STREAMS, SubmissionIndex, VectorClock};
use crate::runtime::driver::DeviceDescriptor;

const SLOTS: u16 = 4096;

/// A launch takes its own slot, and one more for a relay if it watches more than its header holds.
const SLOTS_PER_LAUNCH: usize = 2;

/// A status word and a failure record for each slot.
pub(crate) struct StatusBuffer {
    pub(crate) status: Box<dyn Allocation>,
    records: Box<dyn Allocation>,
    pub(crate) status_bytes: u64,
}

impl StatusBuffer {
    /// The caller must clear the status words.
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
    /// The slot is within this buffer, and no unfinished launch has it.
    unsafe fn take_failure(
        &self,
        slot: u16,
        (kernel, launch): Launched,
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
        // The compiler names a kernel after the user's closure. If it has none, an algorithm's name says more.
        let is_the_librarys =
            kernel.name == "Queue::iter" || kernel.name.starts_with("sycl_device_lib::");
        let is_algorithm = !launch.contains("::");
        Some(panicked(
            if is_the_librarys && is_algorithm { launch } else { &kernel.name },
            device,
            &panic,
        ))
    }
}

fn panicked(name: &str, device: &DeviceDescriptor, Panic { location, message }: &Panic) -> Error {
    let place = location.as_ref().map(|location| format!(" at {location}")).unwrap_or_default();
    error!(KernelPanic, "kernel `{name}` panicked on {device}{place}: {message}")
}

/// A kernel, and the name of a launch of it.
type Launched = (&'static Kernel, &'static str);

/// A recording's own status buffer, and the slot of each of its kernels that can fail.
pub(crate) struct ReplayStatus {
    pub(crate) status_buffer: Arc<StatusBuffer>,
    pub(crate) kernels: Vec<(u16, Launched)>,
}

/// Where to read the cause if a submission fails by itself.
pub(crate) enum FailureSource {
    /// Nowhere: it can only inherit a failure.
    None,
    /// In its slot's failure record.
    Record(Launched),
    /// In this cell, which the host device fills if the closure of this name panics.
    Panic(&'static str, Arc<OnceLock<Panic>>),
    /// In the status buffer of the recording that it replays.
    Replay(Arc<ReplayStatus>),
}

/// A submission's number, one of its outcomes, and where its queue keeps the first failure.
type PendingError = (u64, Arc<Outcome>, Arc<FirstFailure>);

/// A launch or replay that is not retired.
struct Pending {
    number: u64,
    outcome: Arc<Outcome>,
    watched: Outcomes,
    source: FailureSource,
}

/// Allocates the slots of a device's status buffer, and decides outcomes as launches are retired.
pub(crate) struct StatusSlots {
    pub(crate) status_buffer: StatusBuffer,
    /// The address of the status words.
    pub(crate) status: u64,
    /// For each slot, how many unretired launches have it or watch it.
    reference_counts: Vec<u32>,
    /// For each slot, whether its word must be cleared before it is used again.
    is_set: Vec<bool>,
    free: Vec<u16>,
    pending: [VecDeque<Pending>; STREAMS],
    reports: [VecDeque<PendingError>; STREAMS],
    /// Unreferenced outcomes, recycled so that a launch does not allocate.
    spare: Vec<Arc<Outcome>>,
}

impl StatusSlots {
    pub(crate) fn new(driver: &dyn sycl_hal::Device) -> sycl_hal::Result<Self> {
        let status_buffer = StatusBuffer::new(driver, SLOTS)?;
        Ok(Self {
            status: status_buffer.status.address(),
            status_buffer,
            reference_counts: vec![0; SLOTS.into()],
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
        unsafe { stream.fill(&*self.status_buffer.status, 0, self.status_buffer.status_bytes, 0) }?;
        stream.mark(false)?.wait()
    }

    /// Whether too few slots are free for another launch.
    #[inline]
    pub(super) fn are_exhausted(&self) -> bool {
        self.free.len() < SLOTS_PER_LAUNCH
    }

    /// The earliest submission with a pending outcome.
    pub(super) fn oldest(&self) -> Option<SubmissionIndex> {
        self.fronts().min_by_key(|index| index.number)
    }

    fn fronts(&self) -> impl Iterator<Item = SubmissionIndex> {
        (0..STREAMS).filter_map(|stream| {
            Some(SubmissionIndex { stream, number: self.pending[stream].front()?.number })
        })
    }

    /// Gives a launch a cleared slot. All of `watched` are pending, and ordered before it on the
    /// device.
    pub(crate) fn take(
        &mut self,
        stream: &mut dyn Stream,
        sync_point: SyncPoint,
        watched: Outcomes,
        source: FailureSource,
    ) -> Result<Arc<Outcome>> {
        let slot = *self.free.last().expect("a submission starts with enough free slots");
        if self.is_set[usize::from(slot)] {
            // SAFETY: the word is in the allocation, and every launch that had or watched it is
            // complete.
            unsafe { stream.fill(&*self.status_buffer.status, 4 * u64::from(slot), 4, 0) }
                .map_err(sync_point.context.driver().error_during("clearing a failure"))?;
            self.is_set[usize::from(slot)] = false;
        }
        self.free.pop();
        for slot in watched.0.iter().map(|input| input.slot).chain([slot]) {
            self.reference_counts[usize::from(slot)] += 1;
        }
        Ok(self.add_pending(sync_point, slot, watched, source))
    }

    /// An outcome that is decided when `sync_point` is retired. `slot` is zero, or comes from `take`.
    pub(crate) fn add_pending(
        &mut self,
        sync_point: SyncPoint,
        slot: u16,
        watched: Outcomes,
        source: FailureSource,
    ) -> Arc<Outcome> {
        let fresh = || Outcome { sync_point: Some(sync_point), slot, result: OnceLock::new() };
        let reused = self.spare.pop().and_then(|mut outcome| {
            *Arc::get_mut(&mut outcome)? = fresh();
            Some(outcome)
        });
        let outcome = reused.unwrap_or_else(|| Arc::new(fresh()));
        let SubmissionIndex { stream, number } = sync_point.index;
        self.pending[stream].push_back(Pending {
            number,
            outcome: Arc::clone(&outcome),
            watched,
            source,
        });
        outcome
    }

    /// Arranges for any failure among `outcomes` to reach `first_failure` when `index` is retired.
    #[inline]
    pub(crate) fn report(
        &mut self,
        index: SubmissionIndex,
        outcomes: &Outcomes,
        first_failure: &Arc<FirstFailure>,
    ) {
        for outcome in &outcomes.0 {
            self.reports[index.stream].push_back((
                index.number,
                Arc::clone(outcome),
                Arc::clone(first_failure),
            ));
        }
    }

    /// Decides the outcomes of the launches in `done`. The oldest go first, so that each finds its
    /// inputs decided.
    pub(super) fn retire(&mut self, done: &VectorClock, device: &DeviceDescriptor) {
        while let Some(next) =
            self.fronts().filter(|&it| done.contains(it)).min_by_key(|it| it.number)
            && let Some(launch) = self.pending[next.stream].pop_front()
        {
            let own = self.own_failure(&launch, device);
            let failure = launch.watched.error().cloned().or(own);
            self.is_set[usize::from(launch.outcome.slot)] = failure.is_some();
            launch.outcome.result.get_or_init(|| failure.map_or(Ok(()), Err));
            for outcome in launch.watched.0.into_iter().chain([launch.outcome]) {
                self.release(outcome.slot);
                self.recycle(outcome);
            }
        }
        for SubmissionIndex { stream, number: last } in done.indices() {
            while let Some((number, outcome, first_failure)) =
                self.reports[stream].pop_front_if(|it| it.0 <= last)
            {
                outcome.error().into_iter().for_each(|error| first_failure.record(number, error));
                self.recycle(outcome);
            }
        }
    }

    fn release(&mut self, slot: u16) {
        if slot != 0 {
            self.reference_counts[usize::from(slot)] -= 1;
            if self.reference_counts[usize::from(slot)] == 0 {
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
        match &launch.source {
            FailureSource::None => None,
            // SAFETY: the slot is this launch's, which is done.
            FailureSource::Record(kernel) => unsafe {
                self.status_buffer.take_failure(launch.outcome.slot, *kernel, device)
            },
            FailureSource::Panic(name, cell) => {
                cell.get().map(|panic| panicked(name, device, panic))
            }
            // A kernel that follows a failure runs nothing, so there is at most one.
            FailureSource::Replay(replay_status) => {
                replay_status.kernels.iter().find_map(|&(slot, kernel)| {
                    // SAFETY: this replay is complete, and no other uses these slots before its
                    // result is known.
                    unsafe { replay_status.status_buffer.take_failure(slot, kernel, device) }
                })
            }
        }
    }
}
