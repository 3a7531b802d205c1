//! The host's own uses of a buffer, which take their turn among the commands.

use std::marker::PhantomData;

use crate::error::Result;
use crate::runtime::buffer::{Access, Locked};
use crate::runtime::device::{Attempt, Stall, persist};
use crate::runtime::graph::{self, NodeId};

/// Holds later conflicting commands back until it is dropped. It belongs to the thread that took it,
/// which is how a wait that it blocks is recognised.
pub(crate) struct Lease {
    id: NodeId,
    access: Access,
    thread: PhantomData<*const ()>,
}

impl Lease {
    /// Waits for the host tasks, accessors and held commands that conflict with `access`.
    fn take(access: &Access, mut locked: Locked<'_>, blockers: Vec<NodeId>) -> Result<Self> {
        let id = NodeId::new();
        graph::add_held(id, blockers.clone())?;
        locked.state.claims.add(&access.range, access.mode, id);
        drop(locked);
        let lease = Self { id, access: access.clone(), thread: PhantomData };
        graph::wait_for(&blockers).map(|()| lease)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (id, Access { storage, range, .. }) = (self.id, self.access.clone());
        graph::release(id, move || storage.lock().state.claims.remove(&range, id));
    }
}

impl Access {
    fn blockers(&self, locked: &Locked<'_>) -> Vec<NodeId> {
        let mut blockers = Vec::new();
        locked.state.claims.find_blockers(&self.range, self.mode, &mut blockers);
        blockers
    }

    /// The start of the range on the host, valid while the lease lives.
    pub(crate) fn lend(&self) -> Result<(*mut u8, Lease)> {
        self.check_drafts()?;
        let locked = self.storage.lock();
        let blockers = self.blockers(&locked);
        let lease = Lease::take(self, locked, blockers)?;
        Ok((persist(|| self.storage.lock().lend(&self.range, self.mode))?, lease))
    }

    /// Copies the range out, after the commands that write it.
    ///
    /// # Safety
    /// `to` is writable for its bytes.
    pub(crate) unsafe fn read(&self, to: *mut u8) -> Result<()> {
        self.check_drafts()?;
        // SAFETY: the caller's promise.
        self.in_turn(|locked| unsafe { locked.read(&self.range, to) })
    }

    /// Replaces the range, after the commands that use it.
    ///
    /// # Safety
    /// `from` holds valid elements for it, and the mode writes.
    pub(crate) unsafe fn write(&self, from: *const u8) -> Result<()> {
        self.check_drafts()?;
        // SAFETY: the caller's promise.
        self.in_turn(|locked| unsafe { locked.write(&self.range, from) })
    }

    /// Takes `step` after all earlier conflicting uses. The buffer is unlocked during each wait.
    pub(crate) fn in_turn(
        &self,
        mut step: impl FnMut(&mut Locked<'_>) -> Attempt<()>,
    ) -> Result<()> {
        // Most often one wait is enough. After that a lease keeps other threads from adding more.
        let mut has_waited = false;
        loop {
            let mut locked = self.storage.lock();
            let blockers = self.blockers(&locked);
            if blockers.is_empty() {
                match step(&mut locked) {
                    Ok(()) => return Ok(()),
                    Err(Stall::Failed(error)) => return Err(error),
                    Err(Stall::Behind(ticket)) if !has_waited => {
                        drop(locked);
                        has_waited = true;
                        // If the step cannot do without this work, it meets the same error below.
                        let _ = ticket.wait();
                        continue;
                    }
                    Err(Stall::Behind(_)) => {}
                }
            }
            let _lease = Lease::take(self, locked, blockers)?;
            return persist(|| step(&mut self.storage.lock()));
        }
    }
}
