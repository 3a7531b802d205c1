//! A finished recording, and its form as a CUDA graph or a reusable command buffer.
//!
//! In that form, kernel parameters are fixed, so launches cannot take slots from the device's
//! status buffer. A recording with kernels that can fail therefore has a status buffer of its own.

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
    Submission,
};
use crate::runtime::driver::Activity;
use crate::runtime::kernel::{KernelCache, Request, for_each_grid};

/// The slot of the kernels that cannot fail themselves. They set it on an inherited failure, and
/// nothing watches it.
const SINK: u16 = 1;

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
    recording: Arc<dyn Recording>,
    /// `None` if no kernel can fail.
    replay_status: Option<Arc<ReplayStatus>>,
    /// The last replay, which uses the status buffer until its result is known.
    last: Mutex<Option<Arc<Outcome>>>,
}

/// Exclusive use of a [`DriverRecording`] and its status buffer, for one replay.
pub(crate) struct ReplayGuard<'a>(&'a DriverRecording, MutexGuard<'a, Option<Arc<Outcome>>>);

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
        let can_fail =
            |operation: &&Operation| operation.executable().is_some_and(|it| it.can_fail);
        let Ok(slots) = u16::try_from(operations.iter().filter(can_fail).count() + 2) else {
            return Ok(None);
        };
        let status_buffer = (slots > 2)
            .then(|| StatusBuffer::new(&**context.driver(), slots))
            .transpose()
            .map_err(&failed)?;
        let mut list = StepList {
            context,
            status_buffer: status_buffer.as_ref(),
            steps: Vec::new(),
            kernels: Vec::new(),
        };
        if let Some(StatusBuffer { status, status_bytes, .. }) = &status_buffer {
            list.steps.push(Step::Fill { to: &**status, offset: 0, bytes: *status_bytes, word: 0 });
        }
        if operations.iter().try_for_each(|operation| list.add(operation)).is_none()
            || list.steps.is_empty()
        {
            return Ok(None);
        }
        // SAFETY: `RecordedCommands` keeps the buffers alive, and each replay is recorded as a use
        // of them.
        let recording = unsafe { context.driver().record(&list.steps) }.map_err(&failed)?;
        let kernels = list.kernels;
        let replay_status =
            status_buffer.map(|status_buffer| Arc::new(ReplayStatus { status_buffer, kernels }));
        Ok(recording.map(|it| Self { recording: it.into(), replay_status, last: Mutex::new(None) }))
    }

    /// Stalls while the previous replay still uses the status buffer.
    pub(crate) fn reserve(&self) -> StallResult<ReplayGuard<'_>> {
        let last = self.last.lock();
        match last.as_ref().and_then(|outcome| outcome.pending()) {
            Some(sync_point) => Err(Stall::WouldBlock(sync_point)),
            None => Ok(ReplayGuard(self, last)),
        }
    }
}

impl ReplayGuard<'_> {
    /// Enqueues the replay. `submission` follows all its dependencies, and its inputs are known to
    /// be good.
    pub(crate) fn replay(self, submission: &mut Submission) -> Result<Outcomes> {
        let (Self(DriverRecording { recording, replay_status, .. }, mut last), sync_point) =
            (self, submission.sync_point);
        submission.keep_alive(recording);
        let source = replay_status.clone().map(FailureSource::Replay);
        *last = source.map(|source| {
            submission.streams.slots.add_pending(sync_point, 0, Outcomes::default(), source)
        });
        // SAFETY: the recording, its status buffer and its buffers live until the submission is
        // retired.
        let replayed = submission
            .stream()
            .measure(Activity::Replay, |stream| unsafe { stream.replay(&**recording) });
        replayed.map_err(sync_point.context.driver().error_during("a replay"))?;
        Ok(Outcomes::of(last.clone()))
    }
}

/// Translates operations into the steps that a driver records.
struct StepList<'a> {
    context: &'static Context,
    status_buffer: Option<&'a StatusBuffer>,
    steps: Vec<Step<'a>>,
    kernels: Vec<(u16, &'static sycl_abi::table::Kernel)>,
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
            let watched = self.kernels.last().map(|&(slot, _)| slot);
            let slot = if executable.can_fail { watched.unwrap_or(SINK) + 1 } else { SINK };
            self.kernels.extend(executable.can_fail.then_some((slot, executable.kernel)));
            (header.status, header.record) =
                (status_buffer.status.address(), status_buffer.record_address(slot));
            (header.slot, header.watched[0]) = (slot.into(), watched.unwrap_or(0));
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
