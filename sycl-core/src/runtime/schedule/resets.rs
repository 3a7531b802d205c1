//! Adds fills and copies to the start of a recording, which restore the initial contents of the
//! buffers that were created inside it before each replay.
//!
//! While the recording is open, the host cannot write what its commands use. So when it closes,
//! those ranges still hold their initial contents.

use std::collections::HashMap;
use std::sync::Arc;

use super::submit::submit;
use crate::error::Result;
use crate::runtime::base::Bytes;
use crate::runtime::buffer::{
    Access, AccessMode, Epoch, HostState, InitialContents, Segment, Storage,
};
use crate::runtime::command::{CommandGroup, Operation, QueueState, RecordedCommands};
use crate::runtime::device::Context;

impl RecordedCommands {
    /// Prepends a reset for each range that the operations read of a buffer created since the
    /// recording `began`, unless nothing can ever change it.
    pub(super) fn add_resets(&mut self, began: Epoch, queue: &QueueState) -> Result<()> {
        let are_shared = self.shared_accesses();
        let (mut resets, mut snapshots) = (Vec::new(), Vec::new());
        for (access, is_shared) in self.accesses.iter_mut().zip(are_shared) {
            if access.storage.created < began {
                continue;
            }
            let is_written = access.mode.writes();
            if access.mode.reads() && (is_written || is_shared) {
                access.mode = AccessMode::Replace;
                let to = access.clone();
                resets.push(match to.pattern(self.context) {
                    Some(pattern) => Operation::Fill { to, pattern },
                    None => {
                        let from = to.snapshot(queue)?;
                        snapshots.push(from.clone());
                        Operation::Copy { from, to }
                    }
                });
            }
            if is_written && is_shared {
                access.forget_contents()?;
            }
        }
        self.accesses.append(&mut snapshots);
        self.accesses.sort_by_key(|access| Arc::as_ptr(&access.storage));
        // Merge adjacent accesses, since only one write over its whole range clears a failed write.
        self.accesses.dedup_by(|next, kept| {
            let continues = Arc::ptr_eq(&kept.storage, &next.storage)
                && (kept.range.end, kept.mode) == (next.range.start, next.mode);
            if continues {
                kept.range.end = next.range.end;
            }
            continues
        });
        self.operations.splice(..0, resets);
        Ok(())
    }

    /// For each access, whether anything but this recording still refers to its buffer.
    fn shared_accesses(&self) -> Vec<bool> {
        let mut references = HashMap::new();
        let transferred = self.operations.iter().flat_map(|operation| match operation {
            Operation::Launch(_) => [None, None],
            Operation::Fill { to: only, .. } | Operation::Prefetch(only) => [Some(only), None],
            Operation::Copy { from, to } => [Some(from), Some(to)],
        });
        for Access { storage, .. } in self.accesses.iter().chain(transferred.flatten()) {
            *references.entry(Arc::as_ptr(storage)).or_insert(0) += 1;
        }
        let is_shared =
            |it: &Access| Arc::strong_count(&it.storage) > references[&Arc::as_ptr(&it.storage)];
        self.accesses.iter().map(is_shared).collect()
    }
}

impl Access {
    /// The range's initial fill pattern, if it still holds that and a driver can record the fill.
    fn pattern(&self, context: &Context) -> Option<Bytes> {
        let state = self.storage.lock().state;
        let is_untouched = |_, it: &Segment| {
            (it.on_host == HostState::Pattern && it.failed_writes.is_empty())
                .then_some(())
                .ok_or(())
        };
        state.segments.try_visit(&self.range, is_untouched).ok()?;
        let pattern = state.pattern_from(self.range.start);
        self.storage.replica_on(context).1.fill_step(&self.range, &pattern)?;
        state.pending.is_empty().then_some(pattern)
    }

    /// Submits a copy of the range to a new buffer, and returns a read access to that.
    fn snapshot(&self, queue: &QueueState) -> Result<Self> {
        let storage = Arc::new(Storage::new(self.range.len(), 1, InitialContents::Nothing));
        storage.address_on(queue.context)?;
        let from = Self { mode: AccessMode::Read, ..self.clone() };
        let to = Self::new(storage, 0..self.range.len(), AccessMode::Replace);
        let mut group = CommandGroup::default();
        group.accesses.extend([from.clone(), to.clone()]);
        group.operations.push(Operation::Copy { from, to: to.clone() });
        // If the range is spoiled, so is the copy, and each replay reports that.
        submit(&mut group, &queue.sibling(false, false))?;
        Ok(Self { mode: AccessMode::Read, ..to })
    }

    /// Makes a read of the range an error until it is written.
    fn forget_contents(&self) -> Result<()> {
        self.run_in_order(|locked| {
            locked.update(&self.range, Segment::forget_contents);
            Ok(())
        })
    }
}
