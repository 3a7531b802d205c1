//! Has each replay start from what the buffers that were made inside its recording held.
//!
//! While the recording is open, the host cannot write what its commands use. So those ranges hold at its
//! end what the first command would have found.

use std::collections::HashMap;
use std::sync::Arc;

use super::submit::submit;
use crate::error::Result;
use crate::runtime::base::Bytes;
use crate::runtime::buffer::{Access, Epoch, Mode, OnHost, Origin, Segment, Storage};
use crate::runtime::command::{CommandGroup, Ledger, Operation, Plan};
use crate::runtime::device::Context;

impl Plan {
    /// Puts a reset before the operations for each range that they read of a buffer that was made
    /// since the recording `began`, unless nothing can ever change it.
    pub(crate) fn add_resets(&mut self, began: Epoch, ledger: &Ledger) -> Result<()> {
        let are_shared = self.shared_accesses();
        let (mut resets, mut snapshots) = (Vec::new(), Vec::new());
        for (access, is_shared) in self.accesses.iter_mut().zip(are_shared) {
            if access.storage.made < began {
                continue;
            }
            let is_written = access.mode.writes();
            if access.mode.reads() && (is_written || is_shared) {
                access.mode = Mode::Replace;
                let to = access.clone();
                resets.push(match to.pattern(self.context) {
                    Some(pattern) => Operation::Fill { to, pattern },
                    None => {
                        let from = to.snapshot(ledger)?;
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
        // Only one write over all that a failed command could write makes that good again.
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

    /// For each access, whether anything but the plan still has its buffer.
    fn shared_accesses(&self) -> Vec<bool> {
        let mut held = HashMap::new();
        let transferred = self.operations.iter().flat_map(|operation| match operation {
            Operation::Launch(_) => [None, None],
            Operation::Fill { to: only, .. } | Operation::Prefetch(only) => [Some(only), None],
            Operation::Copy { from, to } => [Some(from), Some(to)],
        });
        for Access { storage, .. } in self.accesses.iter().chain(transferred.flatten()) {
            *held.entry(Arc::as_ptr(storage)).or_insert(0) += 1;
        }
        let is_shared =
            |it: &Access| Arc::strong_count(&it.storage) > held[&Arc::as_ptr(&it.storage)];
        self.accesses.iter().map(is_shared).collect()
    }
}

impl Access {
    /// What the range is still filled with, if a driver's recording can hold that fill.
    fn pattern(&self, context: &Context) -> Option<Bytes> {
        let state = self.storage.lock().state;
        let is_untouched = |_, it: &Segment| {
            (it.on_host == OnHost::Pattern && it.taints.is_empty()).then_some(()).ok_or(())
        };
        state.segments.try_visit(&self.range, is_untouched).ok()?;
        self.storage.replica_on(context).1.fill_step(&self.range, &state.pattern)?;
        state.claims.is_empty().then(|| Bytes::from_slice(&state.pattern))
    }

    /// Submits a copy of the range to a new buffer, and gives a read of that.
    fn snapshot(&self, ledger: &Ledger) -> Result<Self> {
        let storage = Arc::new(Storage::new(self.range.len(), 1, Origin::Nothing));
        storage.address_on(ledger.context)?;
        let from = Self { mode: Mode::Read, ..self.clone() };
        let to = Self { range: 0..storage.bytes, storage, mode: Mode::Replace };
        let mut group = CommandGroup::default();
        group.accesses.extend([from.clone(), to.clone()]);
        group.operations.push(Operation::Copy { from, to: to.clone() });
        // If the range is spoiled, so is the copy, and each replay reports that.
        submit(&mut group, &ledger.sibling(false, false))?;
        Ok(Self { mode: Mode::Read, ..to })
    }

    /// Makes a read of the range an error until it is written.
    fn forget_contents(&self) -> Result<()> {
        self.in_turn(|locked| {
            locked.update(&self.range, Segment::forget_contents);
            Ok(())
        })
    }
}
