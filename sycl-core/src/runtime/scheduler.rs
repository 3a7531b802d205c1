//! Enqueues a command after all that it depends on.

use std::sync::Arc;

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::dispatch::Dispatch;
use super::failure::Watched;
use super::memory::Memory;
use super::programs::Executable;
use super::storage::State;
use super::timeline::Timeline;
use super::{
    Access, Code, CommandGroup, Context, Launch, Ledger, Operation, Outcome, Storage, Ticket,
};
use crate::{ErrorKind, Event, Result};

/// One for each launch of an image in a command, in order.
type Executables = SmallVec<[&'static Executable; 2]>;

/// Enqueues `group`. The usual launch of an image allocates nothing here and places no marker.
pub(crate) fn submit(group: &mut CommandGroup, ledger: &Arc<Ledger>, timed: bool) -> Result<Event> {
    let CommandGroup { context, accesses, operations } = group;
    // A command that is invalid changes nothing. One that the driver refuses has failed.
    let executables = match compile(context, operations) {
        Err(invalid) if !matches!(invalid.kind(), ErrorKind::Driver | ErrorKind::OutOfMemory) => {
            return Err(invalid);
        }
        compiled => compiled,
    };
    let mut buffers = Buffers::lock(context, accesses);
    let event = executables.and_then(|executables| {
        let inputs = buffers.bring_inputs()?;
        context.enqueue(|timeline, ticket| {
            let mark = |on: &mut Timeline| {
                let marker = timed.then(|| on.stream.mark(true)).transpose();
                marker.map_err(context.failed("timing a command"))
            };
            let start = mark(timeline)?;
            let outcome = match unsettled(inputs) {
                Ok(watched) => {
                    let operations = operations.drain(..);
                    let outcome =
                        run(timeline, ticket, operations, &executables, &buffers, watched)?;
                    buffers.outputs().for_each(|state| state.written(ticket, outcome.clone()));
                    outcome
                }
                Err(failure) => {
                    buffers.spoil_outputs(&failure);
                    Some(failure)
                }
            };
            let span = start.zip(mark(timeline)?).map(Into::into);
            timeline.slots.report(ticket, outcome.as_ref(), ledger);
            Ok(Event { ticket, outcome, span })
        })
    });
    event.inspect_err(|error| buffers.spoil_outputs(&Outcome::failed(error.clone())))
}

fn compile(context: &'static Context, operations: &[Operation]) -> Result<Executables> {
    let mut executables = Executables::new();
    for operation in operations {
        if let Operation::Launch(Launch { name, shape, code }) = operation
            && let Code::Image { key, arguments, .. } = code
        {
            executables
                .push(context.programs.lock().executable(context, *key, name, shape, arguments)?);
        }
    }
    Ok(executables)
}

/// The `inputs` that a launch must watch, or one that is known to have failed. A verdict frees its slot,
/// so this holds only while the timeline stays locked.
fn unsettled(mut inputs: Watched) -> Result<Watched, Arc<Outcome>> {
    if let Some(failed) = inputs.iter().find(|input| input.check().is_err()) {
        return Err(Arc::clone(failed));
    }
    inputs.retain(|input| input.is_pending());
    Ok(inputs)
}

/// Enqueues the operations, each watching the one before, and gives the outcome of the last.
fn run(
    timeline: &mut Timeline,
    ticket: Ticket,
    operations: impl Iterator<Item = Operation>,
    executables: &[&Executable],
    buffers: &Buffers<'_>,
    mut watched: Watched,
) -> Result<Option<Arc<Outcome>>> {
    for (index, operation) in operations.enumerate() {
        let stream = &mut *timeline.stream;
        match operation {
            Operation::Launch(Launch { name, shape, code }) => {
                let inputs = std::mem::take(&mut watched);
                let dispatch = Dispatch { timeline, ticket, name, shape };
                watched.extend(match code {
                    Code::Image { arguments, align, .. } => {
                        dispatch.image(executables[index], &arguments, align, inputs)?
                    }
                    Code::Closure { kernel, command, regions } => {
                        dispatch.closure(kernel, command, regions, inputs)?
                    }
                });
            }
            Operation::Fill { to, pattern } => {
                // SAFETY: the stream is the memory's own.
                unsafe { buffers.memory(&to).fill(stream, &pattern) }?;
            }
            // A copy has one input, and fails exactly if that does, so it shares its outcome.
            Operation::Copy { from, to } => {
                // SAFETY: the handler checked that they are two buffers of one size.
                unsafe { buffers.memory(&to).copy_from(stream, buffers.memory(&from)) }?;
            }
        }
    }
    Ok(watched.pop())
}

/// A command's buffers, locked. Whoever holds a buffer's lock first has their command run first.
struct Buffers<'a> {
    context: &'static Context,
    locked: SmallVec<[(&'a Access, MutexGuard<'a, State>); 8]>,
}

impl<'a> Buffers<'a> {
    fn lock(context: &'static Context, accesses: &'a mut [Access]) -> Self {
        accesses.sort_unstable_by_key(|access| Arc::as_ptr(&access.storage));
        let locked = accesses.iter().map(|access| (access, access.storage.lock())).collect();
        Self { context, locked }
    }

    /// Moves what the command reads to its device, and gives the outcomes that it depends on.
    fn bring_inputs(&mut self) -> Result<Watched> {
        let mut inputs = Watched::new();
        for (_, state) in self.locked.iter_mut().filter(|(access, _)| access.mode.reads()) {
            if let Some(input) = state.bring_to(self.context)?
                && !inputs.iter().any(|known| Arc::ptr_eq(known, input))
            {
                inputs.push(Arc::clone(input));
            }
        }
        Ok(inputs)
    }

    fn outputs(&mut self) -> impl Iterator<Item = &mut State> {
        self.locked
            .iter_mut()
            .filter(|(access, _)| access.mode.writes())
            .map(|(_, state)| &mut **state)
    }

    fn spoil_outputs(&mut self, failure: &Arc<Outcome>) {
        self.outputs().for_each(|state| state.spoil(Arc::clone(failure)));
    }

    fn memory(&self, storage: &Arc<Storage>) -> &Memory {
        let found = self.locked.iter().find(|(access, _)| Arc::ptr_eq(&access.storage, storage));
        found.expect("an operation's buffers are among the accesses").1.memory_on(self.context)
    }
}
