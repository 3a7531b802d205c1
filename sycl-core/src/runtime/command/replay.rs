//! Recorded commands, which run again as one.
//!
//! Where the back end can, the driver prepares them too. Their parameters are fixed then, so they cannot
//! take the device's slots: a recording with kernels that can fail has a board of its own.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use sycl_abi::launch::LaunchHeader;
use sycl_hal::{Recording, Step};

use super::group::{Code, Launch, Operation};
use super::long_launch::part_size;
use crate::error::Result;
use crate::runtime::buffer::Access;
use crate::runtime::device::{
    Attempt, Board, Context, Evidence, Fate, Outcome, Stall, Turn, Witness,
};
use crate::runtime::driver::Activity;
use crate::runtime::kernel::in_pieces;

/// The slot that kernels which cannot fail pass a failure on to. Nothing watches it.
const SINK: u16 = 1;

pub(crate) struct Plan {
    pub(crate) context: &'static Context,
    /// Sorted by buffer.
    pub(crate) accesses: Vec<Access>,
    pub(crate) operations: Vec<Operation>,
    /// `None` if the operations are enqueued one by one.
    pub(crate) prepared: Option<Prepared>,
}

pub(crate) struct Prepared {
    recording: Arc<dyn Recording>,
    /// `None` if no kernel can fail.
    witness: Option<Arc<Witness>>,
    /// The last replay, which has the board until its verdict is in.
    last: Mutex<Option<Arc<Outcome>>>,
}

/// The right to replay.
pub(crate) struct Reserved<'a>(&'a Prepared, MutexGuard<'a, Option<Arc<Outcome>>>);

impl Plan {
    /// Has the driver prepare the operations, if it can.
    pub(crate) fn prepare(&mut self) -> Result<()> {
        self.prepared = Prepared::new(self.context, &self.operations)?;
        Ok(())
    }
}

impl Prepared {
    fn new(context: &'static Context, operations: &[Operation]) -> Result<Option<Self>> {
        let failed = context.driver().failed("recording commands");
        let can_fail = |operation: &&Operation| matches!(operation, Operation::Launch(Launch { code: Code::Image { executable: Some(it), .. }, .. }) if it.can_fail);
        let Ok(slots) = u16::try_from(operations.iter().filter(can_fail).count() + 2) else {
            return Ok(None);
        };
        let board = (slots > 2)
            .then(|| Board::new(&**context.driver(), slots))
            .transpose()
            .map_err(&failed)?;
        let mut script =
            Script { context, board: board.as_ref(), steps: Vec::new(), kernels: Vec::new() };
        if let Some(Board { status, status_bytes, .. }) = &board {
            script.steps.push(Step::Fill {
                to: &**status,
                offset: 0,
                bytes: *status_bytes,
                word: 0,
            });
        }
        if operations.iter().try_for_each(|operation| script.add(operation)).is_none()
            || script.steps.is_empty()
        {
            return Ok(None);
        }
        // SAFETY: the plan keeps the buffers, and each replay's work is noted in them.
        let recording = unsafe { context.driver().record(&script.steps) }.map_err(&failed)?;
        let kernels = script.kernels;
        let witness = board.map(|board| Arc::new(Witness { board, kernels }));
        Ok(recording.map(|it| Self { recording: it.into(), witness, last: Mutex::new(None) }))
    }

    pub(crate) fn reserve(&self) -> Attempt<Reserved<'_>> {
        let last = self.last.lock();
        match last.as_ref().and_then(|outcome| outcome.pending()) {
            Some(ticket) => Err(Stall::Behind(ticket)),
            None => Ok(Reserved(self, last)),
        }
    }
}

impl Reserved<'_> {
    /// The turn follows all that the plan's accesses need, and their inputs are known to be good.
    pub(crate) fn replay(self, turn: &mut Turn) -> Result<Fate> {
        let (Self(Prepared { recording, witness, .. }, mut last), ticket) = (self, turn.ticket);
        turn.keep(recording);
        let evidence = witness.clone().map(Evidence::Replay);
        *last =
            evidence.map(|evidence| turn.engine.slots.expect(ticket, 0, Fate::default(), evidence));
        // SAFETY: the recording and its board are kept until the work is done, and so are the buffers.
        let replayed =
            turn.lane().measure(Activity::Replay, |stream| unsafe { stream.replay(&**recording) });
        replayed.map_err(ticket.context.driver().failed("a replay"))?;
        Ok(Fate::of(last.clone()))
    }
}

/// Operations, as a driver records them.
struct Script<'a> {
    context: &'static Context,
    board: Option<&'a Board>,
    steps: Vec<Step<'a>>,
    kernels: Vec<(u16, &'static sycl_abi::table::Kernel)>,
}

impl<'a> Script<'a> {
    /// `None` if the operation needs the host each time that it runs.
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

    /// Each kernel watches the last before it that can fail.
    fn launch(&mut self, launch: &Launch) -> Option<()> {
        let Launch { shape, code, .. } = launch;
        let &Code::Image { ref arguments, executable: Some(executable), .. } = code else {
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
        if let Some(board) = self.board {
            let watched = self.kernels.last().map(|&(slot, _)| slot);
            let slot = if executable.can_fail { watched.unwrap_or(SINK) + 1 } else { SINK };
            self.kernels.extend(executable.can_fail.then_some((slot, executable.kernel)));
            (header.status, header.record) = (board.status.address(), board.record_address(slot));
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
        in_pieces(shape, self.context.info().max_groups, add).ok()
    }
}
