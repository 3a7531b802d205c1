//! A command's buffers, locked together.

use std::ptr;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::Result;
use crate::runtime::base::Frontier;
use crate::runtime::buffer::{Access, Locked, Mode};
use crate::runtime::command::Operation;
use crate::runtime::device::{Attempt, Context, Fate, Ticket, Turn};
use crate::runtime::graph::NodeId;

/// What a command must follow on its device.
#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) work: Frontier,
    /// What decides whether its inputs are good.
    pub(crate) inputs: Fate,
    /// Whether some input is not on the device yet, or some range that it discards must be cleared.
    pub(crate) lacks_inputs: bool,
}

/// Each buffer with its accesses.
#[derive(Default)]
pub(crate) struct Buffers<'a>(SmallVec<[(Locked<'a>, &'a [Access]); 6]>);

impl<'a> Buffers<'a> {
    /// `accesses` are sorted by buffer, so that all threads lock in one order.
    #[inline]
    pub(crate) fn lock(&mut self, accesses: &'a [Access]) {
        for same in accesses.chunk_by(|a, b| Arc::ptr_eq(&a.storage, &b.storage)) {
            self.0.push((same[0].storage.lock(), same));
        }
    }

    #[inline]
    fn try_each<E>(
        &mut self,
        mut step: impl FnMut(&mut Locked<'a>, &Access) -> Result<(), E>,
    ) -> Result<(), E> {
        for (locked, accesses) in &mut self.0 {
            for access in *accesses {
                step(locked, access)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn each(&mut self, mut step: impl FnMut(&mut Locked<'a>, &Access)) {
        for (locked, accesses) in &mut self.0 {
            accesses.iter().for_each(|access| step(locked, access));
        }
    }

    /// Whether the command must follow a node of the graph.
    #[inline]
    pub(crate) fn are_claimed(&mut self) -> bool {
        self.0.iter().any(|(locked, _)| !locked.state.claims.is_empty())
            && !self.blockers().is_empty()
    }

    /// The nodes that the command must follow.
    pub(crate) fn blockers(&mut self) -> Vec<NodeId> {
        let mut blockers = Vec::new();
        self.each(|locked, Access { range, mode, .. }| {
            locked.state.claims.find_blockers(range, *mode, &mut blockers);
        });
        blockers
    }

    pub(crate) fn claim(&mut self, id: NodeId) {
        self.each(|locked, access| locked.state.claims.add(&access.range, access.mode, id));
    }

    pub(crate) fn release(&mut self, id: NodeId) {
        self.each(|locked, access| locked.state.claims.remove(&access.range, id));
    }

    #[inline]
    pub(crate) fn gather(&mut self, context: &Context, needs: &mut Needs) {
        self.each(|locked, &Access { ref range, mode, .. }| {
            let (index, _) = locked.storage.replica_on(context);
            locked.state.segments.visit(range, |_, segment| {
                let here = &segment.on_devices[index];
                if mode.writes() || !here.is_current {
                    needs.work.merge(&here.used);
                } else {
                    needs.work.include(here.written);
                }
                if mode.reads() {
                    needs.lacks_inputs |= !here.is_current;
                    segment.taints.iter().for_each(|taint| needs.inputs.add(&taint.outcome));
                } else if mode == Mode::Discard {
                    needs.lacks_inputs |= !range.is_empty() && !segment.is_initialised(index);
                }
            });
        });
    }

    /// Moves inputs to the device, except for those that [`supply`](Self::supply) enqueues.
    pub(crate) fn fetch(&mut self, context: &Context) -> Attempt<()> {
        self.try_each(|locked, access| match access.mode.reads() {
            true => locked.fetch(locked.storage.replica_on(context), &access.range),
            false => Ok(()),
        })
    }

    /// Enqueues the rest of the inputs as a piece of work of their own. That also clears what the
    /// command discards, where a kernel that does not set it could find another buffer's bytes.
    ///
    /// # Safety
    /// The turn follows the command's needs, and `fetch` has succeeded.
    pub(crate) unsafe fn supply(&mut self, turn: &mut Turn) -> Result<()> {
        let (mut is_used, mut is_shareable) = (false, false);
        self.try_each(|locked, access| -> Result<()> {
            // SAFETY: the caller's promise.
            if access.mode.reads() && unsafe { locked.supply(turn, &access.range) }? {
                is_used = true;
                is_shareable |= !access.mode.writes();
            }
            Ok(())
        })?;
        for (locked, accesses) in &mut self.0 {
            for part in accesses.iter().flat_map(|access| access.discarded(accesses)) {
                // SAFETY: the caller's promise.
                is_used |= unsafe { locked.clear(turn, &part) }?;
            }
        }
        // Other readers of these inputs then need not wait for this command.
        if is_shareable {
            let failed = turn.ticket.context.driver().lost("an upload");
            turn.lane().offer_fork().map_err(failed)?;
        }
        if is_used { turn.advance() } else { Ok(()) }
    }

    /// Notes that the work of `ticket` uses the buffers, and has this `fate`.
    #[inline]
    pub(crate) fn note(&mut self, ticket: Ticket, fate: &Fate) {
        self.each(|locked, &Access { ref range, mode, .. }| {
            let (index, _) = locked.storage.replica_on(ticket.context);
            locked.update(range, |segment| {
                segment.on_devices[index].note(mode, ticket.stamp);
                if mode.writes() {
                    segment.keep_only(Some(index));
                    segment.retaint(range, mode, fate);
                }
            });
            if mode.writes() && range.len() == locked.storage.bytes && !locked.state.keeps_host {
                locked.state.host = None;
            }
        });
    }

    /// Follows [`note`](Self::note) for a command that may fail. A copy runs even if the work that was to
    /// write its source has failed, and so passes on whatever that memory held.
    pub(crate) fn note_copies(&mut self, context: &Context, operations: &[Operation]) {
        for operation in operations {
            let Operation::Copy { from, to } = operation else { continue };
            let (source, _) = from.storage.replica_on(context);
            let mut is_initialised = true;
            let segments = &self.find(from).state.segments;
            segments.visit(&from.range, |_, it| is_initialised &= it.is_initialised(source));
            if !is_initialised {
                let (target, _) = to.storage.replica_on(context);
                self.find(to).update(&to.range, |it| it.on_devices[target].is_initialised = false);
            }
        }
    }

    fn find(&mut self, access: &Access) -> &mut Locked<'a> {
        let address = Arc::as_ptr(&access.storage);
        let index = self.0.partition_point(|(it, _)| ptr::from_ref(it.storage) < address);
        &mut self.0[index].0
    }

    /// Notes that the command failed without reaching its device.
    pub(crate) fn spoil_outputs(&mut self, failure: &Fate) {
        self.each(|locked, access| {
            if access.mode.writes() {
                locked.spoil(&access.range, access.mode, failure);
            }
        });
    }
}
