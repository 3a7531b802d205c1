//! Puts one launch on a lane.

use std::mem::{self, MaybeUninit};
use std::sync::Arc;

use sycl_abi::launch::{LaunchHeader, WATCHED_SLOTS};
use sycl_abi::table::ImageFormat;
use sycl_hal::ClosureLaunch;

use crate::error::{Error, Result};
use crate::runtime::base::Frontier;
use crate::runtime::command::{Closure, Code, Launch};
use crate::runtime::device::{Evidence, Fate, Memory, Outcome, Turn};
use crate::runtime::driver::Activity;
use crate::runtime::kernel::{Executable, in_pieces};

const MAX_PARAMETERS: usize = ImageFormat::Ptx.max_parameters();

/// A launch whose buffers are on its device, and whose turn follows their writers.
pub(crate) struct Dispatch<'a> {
    pub(crate) turn: &'a mut Turn,
    pub(crate) launch: &'a Launch,
}

impl Dispatch<'_> {
    /// Watches `fate`, which is pending on this device, and replaces it with the launch's own.
    #[inline]
    pub(crate) fn run(mut self, fate: &mut Fate) -> Result<()> {
        let name = match &self.launch.code {
            Code::Image { executable: Some(executable), .. } => &executable.kernel.name,
            _ => self.launch.name,
        };
        let lane = self.turn.lane();
        let start = lane.track.begin(&mut *lane.stream);
        match &self.launch.code {
            Code::Image { arguments, align, executable, .. } => {
                let executable = executable.expect("a command is prepared before it is issued");
                self.image(executable, arguments, *align, fate)?;
            }
            Code::Closure(closure) => self.closure(closure, fate)?,
        }
        let lane = self.turn.lane();
        lane.track.end(start, &mut *lane.stream, Activity::Kernel(name));
        Ok(())
    }

    fn closure(&mut self, closure: &Closure, fate: &mut Fate) -> Result<()> {
        let Closure { kernel, facts, command, regions, uses, spare, is_recorded, .. } =
            closure.clone();
        let &Launch { name, shape, .. } = self.launch;
        let (panic, watched) = (Arc::default(), fate.0.iter().map(|input| input.slot).collect());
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
            private_bytes: facts.private_bytes as usize,
            is_self_contained: facts.is_self_contained,
            status: self.turn.engine.slots.status,
            slot: self.take_slot(fate, Evidence::Panic(name, Arc::clone(&panic)))?,
            watched,
            panic,
        };
        // SAFETY: the regions are this device's memory, which is not reused before the turn's work is done.
        unsafe { self.turn.lane().stream.call(launch) }.map_err(|cause| self.refused(cause))
    }

    #[inline]
    fn image(
        &mut self,
        executable: &Executable,
        arguments: &[u8],
        align: usize,
        fate: &mut Fate,
    ) -> Result<()> {
        let (status, constants) = (self.turn.engine.slots.status, executable.constants);
        let mut header = LaunchHeader { status, constants, ..Default::default() };
        if executable.spills {
            header.arguments = self.spill(arguments, align)?;
        }
        let shape = &self.launch.shape;
        if shape.is_empty() {
            return Ok(());
        }
        if fate.0.len() > WATCHED_SLOTS {
            let mut excess = Fate(fate.0.drain(WATCHED_SLOTS - 1..).collect());
            self.relay(executable, header, arguments, &mut excess)?;
            fate.0.extend(excess.0);
        }
        if executable.prints {
            let ticket = self.turn.ticket;
            let (lane, _, printer) = self.turn.parts();
            header.output = printer.lend(&mut *lane.stream, ticket, executable.kernel)?;
        }
        if executable.can_fail || !fate.0.is_empty() {
            header.watched = padded_slots(&fate.0);
            let record = executable.can_fail.then_some(Evidence::Record(executable.kernel));
            let slot = self.take_slot(fate, record.unwrap_or(Evidence::None))?;
            (header.slot, header.record) =
                (slot.into(), self.turn.engine.slots.board.record_address(slot));
        }
        let limit = self.turn.ticket.context.info().max_groups;
        in_pieces(shape, limit, |offset, groups| {
            header.group_offset = offset;
            self.enqueue(executable, groups, &header, arguments)
        })?;
        if executable.prints {
            let ticket = self.turn.ticket;
            let (lane, _, printer) = self.turn.parts();
            printer.collect(&mut *lane.stream, ticket)?;
        }
        Ok(())
    }

    /// Passes the failure of any of `fate` on to one new slot, and runs no item.
    fn relay(
        &mut self,
        executable: &Executable,
        header: LaunchHeader,
        arguments: &[u8],
        fate: &mut Fate,
    ) -> Result<()> {
        let watched: Vec<_> = fate.0.chunks(WATCHED_SLOTS).map(padded_slots).collect();
        let slot = self.take_slot(fate, Evidence::None)?.into();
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
        // SAFETY: so many words were just written. The kernel is this device's, `groups` is within its
        // limits, and the addresses are of memory that is not reused before the turn's work is done.
        unsafe {
            self.turn.lane().stream.launch(
                &*executable.compiled,
                groups,
                room[..count].assume_init_ref(),
            )
        }
        .map_err(|cause| self.refused(cause))
    }

    /// Copies the arguments to the device, and gives their address.
    fn spill(&mut self, arguments: &[u8], align: usize) -> Result<u64> {
        let (ticket, lane) = (self.turn.ticket, self.turn.lane());
        // An image reads whole words, so there is room for one more.
        let bytes = arguments.len() + 8;
        let fits = |old: &Memory| old.bytes >= bytes && old.address.is_multiple_of(align as u64);
        let memory = match lane.spill.take().filter(fits) {
            Some(memory) => memory,
            None => Memory::fresh(ticket.context, bytes.next_power_of_two(), align)?,
        };
        let memory = lane.spill.insert(memory);
        memory.used_by(&Frontier::of(ticket.stamp));
        // SAFETY: the stream is the memory's own, and the memory holds the arguments.
        unsafe { memory.upload(&mut *lane.stream, &(0..arguments.len()), arguments.as_ptr()) }?;
        Ok(memory.address)
    }

    /// Replaces `fate` with an outcome that watches it, and gives that one's slot.
    fn take_slot(&mut self, fate: &mut Fate, evidence: Evidence) -> Result<u16> {
        let ticket = self.turn.ticket;
        let (lane, slots, _) = self.turn.parts();
        let outcome = slots.take(&mut *lane.stream, ticket, mem::take(fate), evidence)?;
        let slot = outcome.slot;
        fate.0.push(outcome);
        Ok(slot)
    }

    #[cold]
    fn refused(&self, cause: sycl_hal::Error) -> Error {
        self.turn
            .ticket
            .context
            .driver()
            .failed(format_args!("launching kernel `{}`", self.launch.name))(cause)
    }
}

fn padded_slots(watched: &[Arc<Outcome>]) -> [u16; WATCHED_SLOTS] {
    std::array::from_fn(|index| watched.get(index).map_or(0, |input| input.slot))
}
