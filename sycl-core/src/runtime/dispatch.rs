//! Puts one launch on a stream.

use std::sync::Arc;

use smallvec::SmallVec;
use sycl_abi::launch::{LaunchHeader, WATCHED_SLOTS};
use sycl_abi::table::ImageFormat;
use sycl_device_lib::host::HostKernel;
use sycl_hal::{ClosureLaunch, Region};

use super::failure::{Evidence, Watched};
use super::memory::Memory;
use super::programs::Executable;
use super::timeline::Timeline;
use super::{Outcome, Shape, Ticket};
use crate::Result;

const MAX_PARAMETERS: usize = ImageFormat::Ptx.max_parameters();

/// A launch whose buffers are on its device, and whose watched outcomes are pending there. Each way to
/// run it gives its own outcome, or `None` if it cannot fail.
pub(super) struct Dispatch<'a> {
    pub(super) timeline: &'a mut Timeline,
    pub(super) ticket: Ticket,
    pub(super) name: &'static str,
    pub(super) shape: Shape,
}

impl Dispatch<'_> {
    pub(super) fn closure(
        mut self,
        kernel: Box<dyn HostKernel>,
        command: u64,
        regions: Vec<Region>,
        watched: Watched,
    ) -> Result<Option<Arc<Outcome>>> {
        let (panic, slots) = (Arc::default(), watched.iter().map(|input| input.slot).collect());
        let outcome = self.take_slot(watched, Evidence::Panic(self.name, Arc::clone(&panic)))?;
        let launch = ClosureLaunch {
            kernel: kernel.into(),
            command,
            regions,
            groups: self.shape.groups,
            group_size: self.shape.group_size.map(|n| n as usize),
            local_bytes: self.shape.local_bytes as usize,
            status: self.timeline.slots.status_address(),
            slot: outcome.slot,
            watched: slots,
            panic,
        };
        // SAFETY: the regions are this device's memory, which is not freed before the ticket is retired.
        unsafe { self.timeline.stream.call(launch) }.map_err(|cause| self.refused(cause))?;
        Ok(Some(outcome))
    }

    pub(super) fn image(
        mut self,
        executable: &Executable,
        arguments: &[u8],
        align: usize,
        mut watched: Watched,
    ) -> Result<Option<Arc<Outcome>>> {
        let status = self.timeline.slots.status_address();
        let mut header =
            LaunchHeader { status, constants: executable.constants, ..Default::default() };
        if executable.spills {
            header.arguments = self.spill(arguments, align)?;
        }
        if self.shape.is_empty() {
            let relay = |watched| self.relay(executable, header, arguments, watched);
            return Some(watched).filter(|watched| !watched.is_empty()).map(relay).transpose();
        }
        if watched.len() > WATCHED_SLOTS {
            let excess = watched.drain(WATCHED_SLOTS - 1..).collect();
            watched.push(self.relay(executable, header, arguments, excess)?);
        }
        if executable.prints {
            let Timeline { printer, stream, .. } = &mut *self.timeline;
            header.output = printer.lend(&mut **stream, self.ticket, executable.kernel)?;
        }
        let mut outcome = None;
        if executable.can_fail || !watched.is_empty() {
            header.watched = padded_slots(&watched);
            let record = executable.can_fail.then_some(Evidence::Record(executable.kernel));
            let slot =
                outcome.insert(self.take_slot(watched, record.unwrap_or(Evidence::None))?).slot;
            (header.slot, header.record) = (slot.into(), self.timeline.slots.record_address(slot));
        }
        self.in_pieces(executable, header, arguments)?;
        Ok(outcome)
    }

    /// Passes the failure of any of `watched` on to one new slot, and runs no item.
    fn relay(
        &mut self,
        executable: &Executable,
        header: LaunchHeader,
        arguments: &[u8],
        watched: Watched,
    ) -> Result<Arc<Outcome>> {
        let outcome = self.take_slot(watched.clone(), Evidence::None)?;
        for inputs in watched.chunks(WATCHED_SLOTS) {
            let (slot, watched) = (outcome.slot.into(), padded_slots(inputs));
            let header = LaunchHeader { relay: 1, slot, watched, ..header };
            self.launch(executable, [1; 3], &header, arguments)?;
        }
        Ok(outcome)
    }

    /// Launches all the groups, in as many pieces as the device's limits ask.
    fn in_pieces(
        &mut self,
        executable: &Executable,
        mut header: LaunchHeader,
        arguments: &[u8],
    ) -> Result<()> {
        let (groups, limit) = (self.shape.groups, self.ticket.context.device.info().max_groups);
        let pieces = |axis: usize| {
            let (all, most) = (groups[axis] as u64, u64::from(limit[axis]));
            let next = move |start: &u64| Some(start + most).filter(|&next| next < all);
            std::iter::successors(Some(0), next)
                .map(move |start| (start, most.min(all - start) as u32))
        };
        for (z, depth) in pieces(2) {
            for (y, height) in pieces(1) {
                for (x, width) in pieces(0) {
                    header.group_offset = [x, y, z];
                    self.launch(executable, [width, height, depth], &header, arguments)?;
                }
            }
        }
        Ok(())
    }

    fn launch(
        &mut self,
        executable: &Executable,
        groups: [u32; 3],
        header: &LaunchHeader,
        arguments: &[u8],
    ) -> Result<()> {
        let mut parameters = SmallVec::<[u64; MAX_PARAMETERS]>::new();
        parameters.extend(executable.image.parameters.iter().map(|&at| header.word(arguments, at)));
        // SAFETY: the kernel is this device's, `groups` is within its limits, and the addresses are of
        // memory that is not freed before the ticket is retired.
        unsafe { self.timeline.stream.launch(&*executable.compiled, groups, &parameters) }
            .map_err(|cause| self.refused(cause))
    }

    /// Copies the arguments to the device, and gives their address.
    fn spill(&mut self, arguments: &[u8], align: usize) -> Result<u64> {
        let Timeline { spill, stream, .. } = &mut *self.timeline;
        let fits =
            |old: &Memory| old.bytes >= arguments.len() && old.address.is_multiple_of(align as u64);
        let memory = match spill.take().filter(fits) {
            Some(memory) => memory,
            // An image reads whole words, so there is room for one more.
            None => {
                Memory::new(self.ticket.context, (arguments.len() + 8).next_power_of_two(), align)?
            }
        };
        let memory = spill.insert(memory);
        // SAFETY: the stream is the memory's own, and the memory holds the arguments.
        unsafe { memory.upload(&mut **stream, 0, arguments.as_ptr(), arguments.len()) }?;
        Ok(memory.address)
    }

    fn take_slot(&mut self, watched: Watched, evidence: Evidence) -> Result<Arc<Outcome>> {
        let Timeline { slots, stream, .. } = &mut *self.timeline;
        slots.take(&mut **stream, self.ticket, watched, evidence)
    }

    #[cold]
    fn refused(&self, cause: sycl_hal::Error) -> crate::Error {
        self.ticket.context.failed(format_args!("launching kernel `{}`", self.name))(cause)
    }
}

fn padded_slots(watched: &[Arc<Outcome>]) -> [u16; WATCHED_SLOTS] {
    std::array::from_fn(|index| watched.get(index).map_or(0, |input| input.slot))
}
