//! Reads, writes and accessors of a buffer on the host, ordered with the commands that use it.

use std::marker::PhantomData;
use std::slice;

use super::recording::check_open_recordings;
use crate::error::Result;
use crate::runtime::buffer::{Access, LockedStorage};
use crate::runtime::device::{Stall, StallResult, retry};
use crate::runtime::graph::{self, NodeId};

/// Defers later conflicting commands until it is dropped. It is not `Send`, since deadlock
/// detection must know which thread owns it.
pub(crate) struct HostAccessGuard {
    id: NodeId,
    access: Access,
    thread: PhantomData<*const ()>,
}

impl HostAccessGuard {
    /// Waits for `blockers`: the host tasks, accessors and deferred commands that conflict with
    /// `access`.
    fn acquire(
        access: &Access,
        mut locked: LockedStorage<'_>,
        blockers: Vec<NodeId>,
    ) -> Result<Self> {
        let id = NodeId::new();
        graph::add_owned(id, blockers.clone())?;
        locked.state.pending.add(&access.range, access.mode, id);
        drop(locked);
        let guard = Self { id, access: access.clone(), thread: PhantomData };
        graph::wait_for(&blockers).map(|()| guard)
    }
}

impl Drop for HostAccessGuard {
    fn drop(&mut self) {
        let (id, Access { storage, range, .. }) = (self.id, self.access.clone());
        graph::release(id, move || storage.lock().state.pending.remove(&range, id));
    }
}

impl Access {
    fn blockers(&self, locked: &LockedStorage<'_>) -> Vec<NodeId> {
        let mut blockers = Vec::new();
        locked.state.pending.find_blockers(&self.range, self.mode, &mut blockers);
        blockers
    }

    /// A host pointer to the range, which is valid while the guard lives.
    pub(crate) fn map(&self) -> Result<(*mut u8, HostAccessGuard)> {
        check_open_recordings(slice::from_ref(self))?;
        let locked = self.storage.lock();
        let blockers = self.blockers(&locked);
        let guard = HostAccessGuard::acquire(self, locked, blockers)?;
        Ok((retry(|| self.storage.lock().map(self))?, guard))
    }

    /// Copies the range out, after the commands that write it.
    ///
    /// # Safety
    /// `to` is writable for its bytes.
    pub(crate) unsafe fn read(&self, to: *mut u8) -> Result<()> {
        check_open_recordings(slice::from_ref(self))?;
        let mut locked = self.storage.lock();
        let is_free = self.blockers(&locked).is_empty();
        // SAFETY: nothing blocks the read, and it is finished below.
        let readback = is_free.then(|| unsafe { locked.start_readback(&self.range) }).flatten();
        drop(locked);
        // SAFETY: the caller's promise.
        if readback.is_some_and(|it| matches!(unsafe { it.finish(to) }, Ok(true))) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        self.run_in_order(|locked| unsafe { locked.read(self, to) })
    }

    /// Replaces the range, after the commands that use it.
    ///
    /// # Safety
    /// `from` holds valid elements for it, and the mode writes.
    pub(crate) unsafe fn write(&self, from: *const u8) -> Result<()> {
        check_open_recordings(slice::from_ref(self))?;
        // SAFETY: the caller's promise.
        self.run_in_order(|locked| unsafe { locked.write(self, from) })
    }

    /// Copies what has changed back to the slice that the buffer borrows, after the commands that write it.
    ///
    /// # Safety
    /// The slice is borrowed mutably.
    pub(crate) unsafe fn write_back(&self) -> Result<()> {
        check_open_recordings(slice::from_ref(self))?;
        // SAFETY: the caller's promise.
        self.run_in_order(|locked| unsafe { locked.write_back(self) })
    }

    /// Runs `step` after all earlier conflicting uses. The buffer is unlocked during each wait.
    pub(super) fn run_in_order(
        &self,
        mut step: impl FnMut(&mut LockedStorage<'_>) -> StallResult<()>,
    ) -> Result<()> {
        // One wait is usually enough. After it, a guard keeps other threads from adding more work.
        let mut has_waited = false;
        loop {
            let mut locked = self.storage.lock();
            let blockers = self.blockers(&locked);
            if blockers.is_empty() {
                match step(&mut locked) {
                    Ok(()) => return Ok(()),
                    Err(Stall::Failed(error)) => return Err(error),
                    Err(Stall::WouldBlock(sync_point)) if !has_waited => {
                        drop(locked);
                        has_waited = true;
                        // If the step needs this submission, it gets the same error below.
                        let _ = sync_point.wait();
                        continue;
                    }
                    Err(Stall::WouldBlock(_)) => {}
                }
            }
            let _guard = HostAccessGuard::acquire(self, locked, blockers)?;
            return retry(|| step(&mut self.storage.lock()));
        }
    }
}
