//! Enqueues one kernel launch: fills in its header, gives it a status slot, and calls the back end.

use std::mem::{self, MaybeUninit};
use std::sync::Arc;

use sycl_abi::launch::{LaunchHeader, WATCHED_SLOTS};
use sycl_abi::table::MAX_PARAMETERS;
use sycl_hal::{ClosureLaunch, STAGED_ALIGNMENT};

use crate::error::{Error, Result};
use crate::runtime::base::VectorClock;
use crate::runtime::command::{Closure, KernelCode, Launch};
use crate::runtime::device::{DeviceMemory, FailureSource, Outcome, Outcomes, Submission};
use crate::runtime::driver::Activity;
use crate::runtime::kernel::{Executable, for_each_grid};

/// A launch whose buffers are on its device, and whose submission follows their writers.
pub(crate) struct Dispatch<'a> {
    pub(super) submission: &'a mut Submission,
    pub(crate) launch: &'a Launch,
}

impl Dispatch<'_> {
    /// Enqueues the launch. It watches `outcomes`, which are pending on this device, and replaces
    /// them with its own.
    #[inline]
    pub(crate) fn run(mut self, outcomes: &mut Outcomes) -> Result<()> {
        let name = match &self.launch.code {
            KernelCode::Image { executable: Some(executable), .. } => &executable.kernel.name,
            _ => self.launch.name,
        };
        let stream = self.submission.stream();
        let start = stream.track.begin(&mut *stream.raw);
        match &self.launch.code {
            KernelCode::Image { arguments, align, executable, .. } => {
                let executable =
                    executable.as_ref().expect("a command is prepared before it is issued");
                self.launch_image(executable, arguments, *align, outcomes)?;
            }
            KernelCode::Closure(closure) => self.launch_closure(closure, outcomes)?,
        }
        let stream = self.submission.stream();
        stream.track.end(start, &mut *stream.raw, Activity::Kernel(name));
        Ok(())
    }

    fn launch_closure(&mut self, closure: &Closure, outcomes: &mut Outcomes) -> Result<()> {
        let Closure { kernel, info, command, regions, uses, spare, is_recorded, .. } =
            closure.clone();
        let &Launch { name, shape, .. } = self.launch;
        let (panic, watched) =
            (Arc::default(), outcomes.0.iter().map(|input| input.slot).collect());
        let launch = ClosureLaunch {
            name,
            kernel,
            is_recorded,
            command,
            regions,
            uses,
            spare,
            groups: shape.groups,
            group_size: shape.group_size.map(|n| n as usize),
            local_bytes: shape.local_bytes as usize,
            private_bytes: info.private_bytes as usize,
            is_self_contained: info.is_self_contained,
            status: self.submission.streams.slots.status,
            slot: self.take_slot(outcomes, FailureSource::Panic(name, Arc::clone(&panic)))?,
            watched,
            panic,
        };
        // SAFETY: the regions are this device's memory, which is not reused before the submission
        // is complete.
        unsafe { self.submission.stream().raw.call(launch) }
            .map_err(|cause| self.launch_error(cause))
    }

    #[inline]
    fn launch_image(
        &mut self,
        executable: &Executable,
        arguments: &[u8],
        align: usize,
        outcomes: &mut Outcomes,
    ) -> Result<()> {
        let (status, constants) = (self.submission.streams.slots.status, executable.constants);
        let mut header = LaunchHeader { status, constants, ..Default::default() };
        if executable.spills {
            header.arguments = self.spill(arguments, align)?;
        }
        let shape = &self.launch.shape;
        if shape.is_empty() {
            return Ok(());
        }
        if outcomes.0.len() > WATCHED_SLOTS {
            let mut excess = Outcomes(outcomes.0.drain(WATCHED_SLOTS - 1..).collect());
            self.relay(executable, header, arguments, &mut excess)?;
            outcomes.0.extend(excess.0);
        }
        if executable.prints {
            let sync_point = self.submission.sync_point;
            let (stream, _, printer) = self.submission.launch_state();
            header.output =
                printer.begin_launch(&mut *stream.raw, sync_point, executable.kernel)?;
        }
        if executable.can_fail || !outcomes.0.is_empty() {
            header.watched = padded_slots(&outcomes.0);
            let record = executable
                .can_fail
                .then_some(FailureSource::Record((executable.kernel, self.launch.name)));
            let slot = self.take_slot(outcomes, record.unwrap_or(FailureSource::None))?;
            (header.slot, header.record) =
                (slot.into(), self.submission.streams.slots.status_buffer.record_address(slot));
        }
        for_each_grid(
            shape,
            executable.image,
            self.submission.context().info(),
            |offset, groups| {
                header.group_offset = offset;
                self.enqueue(executable, groups, &header, arguments)
            },
        )?;
        if executable.prints {
            let sync_point = self.submission.sync_point;
            let (stream, _, printer) = self.submission.launch_state();
            printer.end_launch(&mut *stream.raw, sync_point)?;
        }
        Ok(())
    }

    /// For more `outcomes` than a header can watch: merges them into one new slot, by launches that
    /// only copy status words.
    fn relay(
        &mut self,
        executable: &Executable,
        header: LaunchHeader,
        arguments: &[u8],
        outcomes: &mut Outcomes,
    ) -> Result<()> {
        let watched: Vec<_> = outcomes.0.chunks(WATCHED_SLOTS).map(padded_slots).collect();
        let slot = self.take_slot(outcomes, FailureSource::None)?.into();
        watched.into_iter().try_for_each(|watched| {
            let header = LaunchHeader { relay: 1, slot, watched, ..header };
            self.enqueue(executable, [1; 3], &header, arguments)
        })
    }

    #[inline]
    fn enqueue(
        &mut self,
        executable: &Executable,
        groups: [u32; 3],
        header: &LaunchHeader,
        arguments: &[u8],
    ) -> Result<()> {
        let mut room = [MaybeUninit::uninit(); MAX_PARAMETERS];
        let words = room.iter_mut().zip(&executable.image.parameters);
        let count =
            words.map(|(word, &at)| word.write(header.word(arguments, at))).fold(0, |n, _| n + 1);
        // SAFETY: `count` words were just written. The kernel is this device's, `groups` is within
        // its limits, and the addresses are of memory that is not reused before the submission is
        // complete.
        unsafe {
            self.submission.stream().raw.launch(
                &*executable.compiled,
                groups,
                room[..count].assume_init_ref(),
            )
        }
        .map_err(|cause| self.launch_error(cause))
    }

    /// Uploads arguments that do not fit the kernel parameters, and returns their address.
    fn spill(&mut self, arguments: &[u8], align: usize) -> Result<u64> {
        let (sync_point, stream) = (self.submission.sync_point, self.submission.stream());
        // SAFETY: the slice is valid.
        let mut stage =
            || unsafe { stream.raw.stage_arguments(arguments.as_ptr(), arguments.len()) };
        let staged = if align <= STAGED_ALIGNMENT { stage() } else { Ok(None) };
        let driver = sync_point.context.driver();
        if let Some(address) =
            staged.map_err(driver.error_during("passing a kernel's arguments"))?
        {
            return Ok(address);
        }
        // An image reads whole words, so there is room for one more.
        let bytes = arguments.len() + 8;
        let fits =
            |old: &DeviceMemory| old.bytes >= bytes && old.address.is_multiple_of(align as u64);
        let memory = match stream.spill.take().filter(fits) {
            Some(memory) => memory,
            None => DeviceMemory::fresh(sync_point.context, bytes.next_power_of_two(), align)?,
        };
        let memory = stream.spill.insert(memory);
        memory.used_by(&VectorClock::of(sync_point.index));
        // SAFETY: the stream is of the memory's device, and the memory is large enough.
        unsafe { memory.upload(&mut *stream.raw, &(0..arguments.len()), arguments.as_ptr()) }?;
        Ok(memory.address)
    }

    /// Takes a slot for a launch that watches `outcomes`, and replaces them with that launch's
    /// outcome.
    fn take_slot(&mut self, outcomes: &mut Outcomes, source: FailureSource) -> Result<u16> {
        let sync_point = self.submission.sync_point;
        let (stream, slots, _) = self.submission.launch_state();
        let outcome = slots.take(&mut *stream.raw, sync_point, mem::take(outcomes), source)?;
        let slot = outcome.slot;
        outcomes.0.push(outcome);
        Ok(slot)
    }

    #[cold]
    fn launch_error(&self, cause: sycl_hal::Error) -> Error {
        self.submission
            .context()
            .driver()
            .error_during(format_args!("launching kernel `{}`", self.launch.name))(cause)
    }
}

fn padded_slots(watched: &[Arc<Outcome>]) -> [u16; WATCHED_SLOTS] {
    std::array::from_fn(|index| watched.get(index).map_or(0, |input| input.slot))
}
