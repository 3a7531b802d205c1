//! Memory that has been dropped, and is kept for reuse.
//!
//! A driver takes far longer to allocate than to launch, and its `free` may wait for the whole device.
//! A block can be reused before its old work is done, since its new owner's work is ordered after that.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;
use sycl_hal::{Allocation, DeviceInfo, DeviceType};

use super::ticket::Frontier;
use super::{Context, capture};
use crate::Result;

/// Where a block of memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UsmKind {
    /// In the device's memory.
    Device,
    /// In pinned memory of the host.
    Host,
    /// Wherever it was last used, if the driver can move it, and else as `Host`.
    Shared,
}

/// The most that is kept of the host's own memory, which its allocator reuses well enough.
const MAX_BYTES_ON_CPU: u64 = 256 << 20;

/// Reusing a block that is in use makes unrelated work wait, so a size first gets so many blocks.
const BLOCKS_IN_ROTATION: usize = 4;

const SMALLEST_BLOCK: usize = 256;

pub(super) struct Block {
    pub(super) allocation: Box<dyn Allocation>,
    pub(super) size: usize,
    /// The work that may be using it.
    pub(super) last_use: Frontier,
}

/// Keeps memory alive that is not the pool's.
pub(super) struct Owner {
    pub(super) bytes: usize,
    pub(super) _value: Box<dyn Send + Sync>,
}

/// Whether a new owner can order its work after that of the old one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reuse {
    InUse,
    OnlyIdle,
}

pub(super) struct Pool {
    /// How many bytes are kept once their work is done.
    limit: usize,
    shelves: Mutex<Shelves>,
}

#[derive(Default)]
struct Shelves {
    /// By size and kind, oldest first.
    blocks: BTreeMap<(usize, u8), VecDeque<Block>>,
    bytes: usize,
    /// Each with the work that may be using its memory, oldest first.
    owners: VecDeque<(Frontier, Owner)>,
    owned_bytes: usize,
}

impl Pool {
    pub(super) fn new(info: &DeviceInfo) -> Self {
        let most = if info.device_type == DeviceType::Cpu { MAX_BYTES_ON_CPU } else { u64::MAX };
        Self { limit: (info.global_memory / 8).min(most) as usize, shelves: Mutex::default() }
    }

    /// A block of at least `bytes`, which the device's limit allows.
    pub(super) fn take(
        &self,
        context: &Context,
        kind: UsmKind,
        bytes: usize,
        reuse: Reuse,
    ) -> Result<Block> {
        // A bundle holds whole blocks, and should show nothing but the buffers.
        let size = if capture::is_requested() { bytes } else { size_class(bytes) };
        let size = size.min(context.device.info().max_allocation as usize);
        if let Some(block) = self.reuse(context, kind, size, reuse) {
            return Ok(block);
        }
        let _span = tracing::debug_span!("allocate", device = %context.device, size).entered();
        if self.shelves.lock().bytes > self.limit {
            context.wait_for_all(&context.begun.get())?;
            self.shrink_to(context, self.limit);
        }
        allocate(context, kind, size).or_else(|_| {
            context.release_memory()?;
            allocate(context, kind, bytes)
        })
    }

    fn reuse(&self, context: &Context, kind: UsmKind, size: usize, reuse: Reuse) -> Option<Block> {
        let Shelves { blocks, bytes, .. } = &mut *self.shelves.lock();
        let shelf = blocks.get_mut(&(size, kind as u8))?;
        let has_enough = shelf.len() >= BLOCKS_IN_ROTATION || *bytes + size > self.limit / 4;
        let block = shelf.pop_front_if(|oldest| {
            reuse == Reuse::InUse && has_enough || context.has_done(&oldest.last_use)
        })?;
        *bytes -= size;
        Some(block)
    }

    /// Takes a block back, without waiting for its work.
    pub(super) fn give(&self, context: &Context, kind: UsmKind, block: Block) {
        let mut shelves = self.shelves.lock();
        shelves.bytes += block.size;
        shelves.blocks.entry((block.size, kind as u8)).or_default().push_back(block);
        let is_over = shelves.bytes > self.limit;
        drop(shelves);
        if is_over && context.has_done(&context.begun.get()) {
            self.shrink_to(context, self.limit);
        }
    }

    /// Drops `owner` once `work` is done.
    pub(super) fn drop_after(&self, context: &Context, work: Frontier, owner: Owner) {
        if !context.has_done(&work) {
            let mut shelves = self.shelves.lock();
            shelves.owned_bytes += owner.bytes;
            shelves.owners.push_back((work, owner));
        }
    }

    /// Tidies, and waits for the oldest owners' work while they hold more than the limit.
    pub(super) fn make_room(&self, context: &Context) -> Result<()> {
        while let Some(work) = self.tidy(context) {
            context.wait_for_all(&work)?;
        }
        Ok(())
    }

    /// Frees what is beyond the limit and no longer in use. Call this without locks: it runs users' `Drop`s.
    ///
    /// If the owners that are left hold too much, it gives the work of the oldest.
    pub(super) fn tidy(&self, context: &Context) -> Option<Frontier> {
        let mut shelves = self.shelves.lock();
        let owners: Vec<_> =
            std::iter::from_fn(|| shelves.owners.pop_front_if(|(work, _)| context.has_done(work)))
                .collect();
        shelves.owned_bytes -= owners.iter().map(|(_, owner)| owner.bytes).sum::<usize>();
        let oldest = shelves.owners.front().map(|&(work, _)| work);
        let in_the_way = oldest.filter(|_| shelves.owned_bytes > self.limit);
        let is_over = shelves.bytes > self.limit;
        drop((shelves, owners));
        if is_over {
            self.shrink_to(context, self.limit);
        }
        in_the_way
    }

    /// Frees idle blocks, the largest first, until at most `limit` bytes are kept.
    pub(super) fn shrink_to(&self, context: &Context, limit: usize) {
        let (mut shelves, mut freed) = (self.shelves.lock(), Vec::new());
        let Shelves { blocks, bytes, .. } = &mut *shelves;
        for shelf in blocks.values_mut().rev() {
            for block in std::mem::take(shelf) {
                if *bytes > limit && context.has_done(&block.last_use) {
                    *bytes -= block.size;
                    freed.push(block);
                } else {
                    shelf.push_back(block);
                }
            }
        }
        blocks.retain(|_, shelf| !shelf.is_empty());
        // The driver may take long, so the pool is unlocked first.
        drop((shelves, freed));
    }
}

/// A new block, straight from the driver.
pub(super) fn allocate(context: &Context, kind: UsmKind, size: usize) -> Result<Block> {
    let allocation = match kind {
        UsmKind::Device => context.driver.allocate(size as u64),
        UsmKind::Host => context.driver.allocate_mapped(size as u64),
        UsmKind::Shared => context.driver.allocate_shared(size as u64),
    };
    let allocation = allocation.map_err(context.failed(format_args!("allocating {size} bytes")))?;
    Ok(Block { allocation, size, last_use: Frontier::default() })
}

/// Rounds up by less than an eighth, so that buffers of nearly one size share blocks.
fn size_class(bytes: usize) -> usize {
    let step = 1 << bytes.max(SMALLEST_BLOCK).ilog2() >> 3;
    bytes.max(SMALLEST_BLOCK).checked_next_multiple_of(step).unwrap_or(bytes)
}
