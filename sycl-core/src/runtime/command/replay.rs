//! A finished recording, and its form as a CUDA graph or a reusable command buffer.
//!
//! In that form, kernel parameters are fixed, so launches cannot take slots from the device's
//! status buffer. A recording with kernels that can fail therefore has a status buffer of its own.
//!
//! The driver records such a one twice, with different slots, and replays alternate between the two
//! *versions*. So one can be enqueued while the last still runs. A version starts by watching the other's
//! last slot, which passes a failure on to a replay that reads the last one's results. For any other
//! replay the status words are cleared first.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use sycl_abi::launch::LaunchHeader;
use sycl_hal::{Recording, Step};

use super::group::{KernelCode, Launch, Operation};
use super::long_launch::part_size;
use crate::error::Result;
use crate::runtime::buffer::Access;
use crate::runtime::device::{
    Context, FailureSource, Outcome, Outcomes, ReplayStatus, Stall, StallResult, StatusBuffer,
    Submission, SyncPoint,
};
use crate::runtime::driver::Activity;
use crate::runtime::kernel::{KernelCache, Request, for_each_grid};

/// The slot of the kernels that cannot fail themselves. They set it on an inherited failure, and
/// nothing watches it.
const SINK: u16 = 1;
const FIRST_SLOT: u16 = 2;

/// The state behind a `Recording`: the operations of all its commands, and their combined accesses.
pub(crate) struct RecordedCommands {
    pub(crate) context: &'static Context,
    /// Sorted by buffer.
    pub(crate) accesses: Vec<Access>,
    pub(crate) operations: Vec<Operation>,
    /// `None` if the driver cannot record the operations, which are then enqueued one by one.
    pub(crate) in_driver: Option<DriverRecording>,
}

/// The operations as the driver has recorded them.
pub(crate) struct DriverRecording {
    /// One if no kernel can fail, and else two.
    versions: Vec<Version>,
    history: Mutex<History>,
}

struct Version {
    recording: Arc<dyn Recording>,
    /// `None` if no kernel can fail.
    replay_status: Option<Arc<ReplayStatus>>,
}

#[derive(Default)]
struct History {
    /// Each version's last replay, which uses its failure records until its result is known.
    outcomes: [Option<Arc<Outcome>>; 2],
    /// The version whose turn it is.
    next: usize,
}

/// Exclusive use of a [`DriverRecording`] and its status buffer, for one replay.
pub(crate) struct ReplayGuard<'a>(&'a Version, MutexGuard<'a, History>);

impl RecordedCommands {
    /// Specialises the launches for their arguments, and has the driver record the operations if it can.
    pub(crate) fn prepare(&mut self, kernels: &'static KernelCache) -> Result<()> {
        let launches = self.operations.iter_mut().filter_map(|operation| match operation {
            Operation::Launch(Launch {
                name,
                shape,
                code: KernelCode::Image { key, arguments, executable: Some(executable), .. },
            }) => Some((Request { key: *key, name, shape, arguments }, executable)),
            _ => None,
        });
        kernels.specialise_recorded(self.context, launches.collect())?;
        self.in_driver = DriverRecording::new(self.context, &self.operations)?;
        Ok(())
    }
}

impl DriverRecording {
    fn new(context: &'static Context, operations: &[Operation]) -> Result<Option<Self>> {
        let failed = context.driver().error_during("recording commands");
        // An empty launch takes no slot.
        let can_fail = |operation: &&Operation| {
            matches!(operation, Operation::Launch(launch) if !launch.shape.is_empty())
                && operation.executable().is_some_and(|it| it.can_fail)
        };
        let fallible = operations.iter().filter(can_fail).count();
        let Ok(slots) = u16::try_from(usize::from(FIRST_SLOT) + 2 * fallible) else {
            return Ok(None);
        };
        let status_buffer = (fallible != 0)
            .then(|| StatusBuffer::new(&**context.driver(), slots).map(Arc::new))
            .transpose()
            .map_err(&failed)?;
        let middle = FIRST_SLOT + fallible as u16;
        let mut versions = Vec::new();
        for (next_slot, watched) in [(FIRST_SLOT, slots - 1), (middle, middle - 1)] {
            let mut list = StepList {
                context,
                status_buffer: status_buffer.as_deref(),
                steps: Vec::new(),
                kernels: Vec::new(),
                next_slot,
                watched,
            };
            if operations.iter().try_for_each(|operation| list.add(operation)).is_none()
                || list.steps.is_empty()
            {
                return Ok(None);
            }
            // SAFETY: `RecordedCommands` keeps the buffers alive, and each replay is recorded as a use
            // of them.
            let recording = unsafe { context.driver().record(&list.steps) }.map_err(&failed)?;
            let Some(recording) = recording else { return Ok(None) };
            let kernels = list.kernels;
            let replay_status = status_buffer
                .clone()
                .map(|status_buffer| Arc::new(ReplayStatus { status_buffer, kernels }));
            versions.push(Version { recording: recording.into(), replay_status });
            if fallible == 0 {
                break;
            }
        }
        Ok(Some(Self { versions, history: Mutex::default() }))
    }

    /// Stalls while the replay before last still uses the failure records.
    pub(crate) fn reserve(&self) -> StallResult<ReplayGuard<'_>> {
        let history = self.history.lock();
        match history.outcomes[history.next].as_ref().and_then(|outcome| outcome.pending()) {
            Some(sync_point) => Err(Stall::WouldBlock(sync_point)),
            None => Ok(ReplayGuard(&self.versions[history.next], history)),
        }
    }
}

impl ReplayGuard<'_> {
    fn last(&self) -> Option<&Arc<Outcome>> {
        self.1.outcomes[1 - self.1.next].as_ref()
    }

    /// The last replay, if it may still use the status words. This one must follow it.
    pub(crate) fn unfinished(&self) -> Option<SyncPoint> {
        self.last()?.pending()
    }

    /// Whether the replay can watch `outcome` on the device.
    pub(crate) fn can_watch(&self, outcome: &Arc<Outcome>) -> bool {
        self.last().is_some_and(|last| Arc::ptr_eq(last, outcome))
    }

    /// Enqueues the replay. `submission` follows all its dependencies, and it can watch the `inputs`,
    /// which are pending.
    pub(crate) fn replay(
        mut self,
        submission: &mut Submission,
        inputs: Outcomes,
    ) -> Result<Outcomes> {
        let (Version { recording, replay_status }, sync_point) = (self.0, submission.sync_point);
        let failed = sync_point.context.driver().error_during("a replay");
        submission.keep_alive(recording);
        let mut outcome = None;
        if let Some(replay_status) = replay_status {
            if inputs.0.is_empty() && !self.last().is_some_and(|last| last.has_succeeded()) {
                let StatusBuffer { status, status_bytes, .. } = &*replay_status.status_buffer;
                // SAFETY: the range is the whole allocation, which the pending outcome keeps alive.
                unsafe { submission.stream().raw.fill(&**status, 0, *status_bytes, 0) }
                    .map_err(&failed)?;
            }
            let source = FailureSource::Replay(Arc::clone(replay_status));
            outcome = Some(submission.streams.slots.add_pending(sync_point, 0, inputs, source));
            let History { outcomes, next } = &mut *self.1;
            (outcomes[*next], *next) = (outcome.clone(), 1 - *next);
        }
        // SAFETY: the recording, its status buffer and its buffers live until the submission is
        // retired.
        let replayed = submission
            .stream()
            .measure(Activity::Replay, |stream| unsafe { stream.replay(&**recording) });
        replayed.map_err(&failed)?;
        if outcome.is_some() {
            // The replay after next waits for this one, and must not wait for the one between.
            submission.stream().mark_fork_point().map_err(&failed)?;
        }
        Ok(Outcomes::of(outcome))
    }
}

/// Translates operations into the steps that a driver records.
struct StepList<'a> {
    context: &'static Context,
    status_buffer: Option<&'a StatusBuffer>,
    steps: Vec<Step<'a>>,
    kernels: Vec<(u16, (&'static sycl_abi::table::Kernel, &'static str))>,
    /// The slot for the next kernel that can fail, and the one that the next kernel watches.
    next_slot: u16,
    watched: u16,
}

impl<'a> StepList<'a> {
    /// `None` if the operation cannot be recorded, because it needs the host each time that it
    /// runs.
    fn add(&mut self, operation: &'a Operation) -> Option<()> {
        let memory = |access: &'a Access| access.storage.replica_on(self.context).1;
        match operation {
            Operation::Launch(launch) => return self.launch(launch),
            Operation::Fill { to, .. } | Operation::Copy { to, .. } if to.range.is_empty() => {}
            Operation::Fill { to, pattern } => {
                self.steps.push(memory(to).fill_step(&to.range, pattern)?)
            }
            Operation::Copy { from, to } => self.steps.push(Step::Copy {
                from: memory(from).at(from.range.start),
                to: memory(to).at(to.range.start),
                bytes: to.range.len() as u64,
            }),
            Operation::Prefetch(_) => {}
        }
        Some(())
    }

    /// Each kernel watches the slot of the latest earlier kernel that can fail.
    fn launch(&mut self, launch: &'a Launch) -> Option<()> {
        let Launch { shape, code, .. } = launch;
        let KernelCode::Image { arguments, executable: Some(executable), .. } = code else {
            return None;
        };
        let is_long = part_size(launch, self.context.info()).is_some();
        if executable.spills || executable.prints || is_long {
            return None;
        }
        if shape.is_empty() {
            return Some(());
        }
        let mut header = LaunchHeader { constants: executable.constants, ..Default::default() };
        if let Some(status_buffer) = self.status_buffer {
            let slot = if executable.can_fail { self.next_slot } else { SINK };
            (header.status, header.record) =
                (status_buffer.status.address(), status_buffer.record_address(slot));
            (header.slot, header.watched[0]) = (slot.into(), self.watched);
            if executable.can_fail {
                self.kernels.push((slot, (executable.kernel, launch.name)));
                (self.watched, self.next_slot) = (slot, slot + 1);
            }
        } else {
            header.status = self.context.status_address();
        }
        let add = |offset, groups| {
            header.group_offset = offset;
            let parameters =
                executable.image.parameters.iter().map(|&at| header.word(arguments, at));
            let kernel = &*executable.compiled;
            self.steps.push(Step::Launch { kernel, groups, parameters: parameters.collect() });
            Ok(())
        };
        for_each_grid(shape, executable.image, self.context.info(), add).ok()
    }
}
