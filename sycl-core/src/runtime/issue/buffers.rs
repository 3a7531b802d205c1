//! Locks all the buffers of a command, reads its dependencies from them, and records its use of
//! them.

use std::ptr;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::Result;
use crate::runtime::base::VectorClock;
use crate::runtime::buffer::{Access, AccessMode, LockedStorage};
use crate::runtime::command::Operation;
use crate::runtime::device::{Context, Outcomes, StallResult, Submission, SyncPoint};
use crate::runtime::graph::NodeId;

/// What a command depends on, on its device.
#[derive(Default)]
pub(crate) struct Dependencies {
    /// The submissions that it must run after.
    pub(super) work: VectorClock,
    /// The outcomes of the writes to its inputs. It fails if one of them does.
    pub(crate) inputs: Outcomes,
    /// Whether some input is not on the device yet, or some range that it discards must be cleared.
    pub(super) lacks_inputs: bool,
}

/// Each buffer with its accesses.
#[derive(Default)]
pub(crate) struct LockedBuffers<'a>(SmallVec<[(LockedStorage<'a>, &'a [Access]); 6]>);

impl<'a> LockedBuffers<'a> {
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
        mut step: impl FnMut(&mut LockedStorage<'a>, &Access) -> Result<(), E>,
    ) -> Result<(), E> {
        for (locked, accesses) in &mut self.0 {
            for access in *accesses {
                step(locked, access)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn each(&mut self, mut step: impl FnMut(&mut LockedStorage<'a>, &Access)) {
        for (locked, accesses) in &mut self.0 {
            accesses.iter().for_each(|access| step(locked, access));
        }
    }

    /// Whether the command must wait for a node of the graph.
    #[inline]
    pub(crate) fn is_blocked(&mut self) -> bool {
        self.0.iter().any(|(locked, _)| !locked.state.pending.is_empty())
            && !self.blockers().is_empty()
    }

    /// The graph nodes that the command must wait for.
    pub(crate) fn blockers(&mut self) -> Vec<NodeId> {
        let mut blockers = Vec::new();
        self.each(|locked, Access { range, mode, .. }| {
            locked.state.pending.find_blockers(range, *mode, &mut blockers);
        });
        blockers
    }

    /// Records that the node `id` will use the buffers, so that later conflicting uses wait for it.
    pub(crate) fn add_pending(&mut self, id: NodeId) {
        self.each(|locked, access| locked.state.pending.add(&access.range, access.mode, id));
    }

    pub(crate) fn remove_pending(&mut self, id: NodeId) {
        self.each(|locked, access| locked.state.pending.remove(&access.range, id));
    }

    #[inline]
    pub(super) fn collect_dependencies(
        &mut self,
        context: &Context,
        dependencies: &mut Dependencies,
    ) {
        self.each(|locked, access| {
            let &Access { ref range, mode, .. } = access;
            let (replica, _) = locked.storage.replica_on(context);
            locked.state.segments.visit(range, |_, segment| {
                let here = &segment.replicas[replica];
                if mode.writes() || !here.is_current {
                    dependencies.work.merge(&here.used);
                } else {
                    dependencies.work.include(here.written);
                }
                if access.needs_contents() {
                    dependencies.lacks_inputs |= !here.is_current;
                    let inherit = |outcome| dependencies.inputs.add(outcome);
                    match mode {
                        AccessMode::Replace => {}
                        // A range with gaps cannot be cleared, so what a kernel leaves unset must be
                        // safe to read already.
                        AccessMode::Discard => {
                            segment.uninitialised_outcomes_for(access).for_each(inherit)
                        }
                        _ => segment.outcomes_for(access).for_each(inherit),
                    }
                } else if mode == AccessMode::Discard {
                    dependencies.lacks_inputs |=
                        !range.is_empty() && !segment.is_initialised(replica);
                }
            });
        });
    }

    /// Moves inputs to the device by blocking copies, except for those that
    /// [`enqueue_inputs`](Self::enqueue_inputs) handles.
    pub(super) fn transfer_inputs(&mut self, context: &Context) -> StallResult<()> {
        self.try_each(|locked, access| match access.needs_contents() {
            true => locked.transfer_inputs(locked.storage.replica_on(context), &access.range),
            false => Ok(()),
        })
    }

    /// Enqueues the remaining uploads and fills as a submission of their own. It also clears
    /// uninitialised ranges that the command discards, where a kernel could otherwise read another
    /// buffer's bytes.
    ///
    /// # Safety
    /// The submission follows the command's dependencies, and `transfer_inputs` has succeeded.
    pub(super) unsafe fn enqueue_inputs(&mut self, submission: &mut Submission) -> Result<()> {
        let (mut is_used, mut is_shareable) = (false, false);
        self.try_each(|locked, access| -> Result<()> {
            if access.needs_contents()
                // SAFETY: the caller's promise.
                && unsafe { locked.enqueue_inputs(submission, &access.range) }?
            {
                is_used = true;
                is_shareable |= !access.mode.writes();
            }
            Ok(())
        })?;
        for (locked, accesses) in &mut self.0 {
            for part in accesses.iter().flat_map(|access| access.discarded(accesses)) {
                // SAFETY: the caller's promise.
                is_used |= unsafe { locked.enqueue_clear(submission, &part) }?;
            }
        }
        // Other readers of these inputs then need not wait for this command.
        if is_shareable {
            let failed = submission.context().driver().lost_during("an upload");
            submission.stream().mark_fork_point().map_err(failed)?;
        }
        if is_used { submission.begin_next() } else { Ok(()) }
    }

    /// Records that the submission at `sync_point` uses the buffers, and that its writes have these
    /// `outcomes`.
    #[inline]
    pub(super) fn record_use(&mut self, sync_point: SyncPoint, outcomes: &Outcomes) {
        self.each(|locked, access| {
            let &Access { ref range, mode, .. } = access;
            let (replica, _) = locked.storage.replica_on(sync_point.context);
            locked.update(range, |segment| {
                segment.replicas[replica].record_use(mode, sync_point.index);
                if mode.writes() {
                    // A command that has failed already gets no inputs, and its gaps stay elsewhere.
                    if access.strided.is_none() || segment.replicas[replica].is_current {
                        segment.invalidate_others(Some(replica));
                    }
                    segment.track_failures(access, outcomes);
                }
            });
            let is_whole = access.strided.is_none() && range.len() == locked.storage.bytes;
            if mode.writes() && is_whole && !locked.state.keeps_host {
                locked.state.host = None;
            }
        });
    }

    /// Call this after [`record_use`](Self::record_use) for a command that may fail. A copy runs
    /// even if the write of its source has failed, so it may copy uninitialised memory.
    pub(super) fn track_uninitialised_copies(
        &mut self,
        context: &Context,
        operations: &[Operation],
    ) {
        for operation in operations {
            let Operation::Copy { from, to } = operation else { continue };
            let (source, _) = from.storage.replica_on(context);
            let mut is_initialised = true;
            let segments = &self.find(from).state.segments;
            segments.visit(&from.range, |_, it| is_initialised &= it.is_initialised(source));
            if !is_initialised {
                let (target, _) = to.storage.replica_on(context);
                self.find(to).update(&to.range, |it| it.mark_uninitialised(target));
            }
        }
    }

    fn find(&mut self, access: &Access) -> &mut LockedStorage<'a> {
        let address = Arc::as_ptr(&access.storage);
        let index = self.0.partition_point(|(it, _)| ptr::from_ref(it.storage) < address);
        &mut self.0[index].0
    }

    /// Spoils the outputs of a command that failed without reaching its device.
    pub(crate) fn spoil_outputs(&mut self, failure: &Outcomes) {
        self.each(|locked, access| {
            if access.mode.writes() {
                locked.track_failures(access, failure);
            }
        });
    }
}
