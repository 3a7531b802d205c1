//! Memory that has been dropped, and is kept for reuse.
//!
//! A driver takes far longer to allocate than to launch, and its `free` may wait for the whole device.
//! A block can be reused before its old work is done, since its new owner's work is ordered after that.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;
use sycl_hal::{Allocation, DeviceInfo, DeviceType};

use crate::error::Result;
use crate::runtime::base::{Frontier, SharedFrontier};
use crate::runtime::driver::{Driver, capture};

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

pub(crate) struct Block {
    pub(crate) allocation: Box<dyn Allocation>,
    pub(crate) size: usize,
    /// The work that may be using it.
    pub(crate) last_use: Frontier,
}

impl Block {
    /// A new block, straight from the driver.
    pub(crate) fn allocate(driver: &Driver, kind: UsmKind, size: usize) -> Result<Self> {
        let allocation = match kind {
            UsmKind::Device => driver.allocate(size as u64),
            UsmKind::Host => driver.allocate_mapped(size as u64),
            UsmKind::Shared => driver.allocate_shared(size as u64),
        };
        let allocation =
            allocation.map_err(driver.failed(format_args!("allocating {size} bytes")))?;
        Ok(Self { allocation, size, last_use: Frontier::default() })
    }
}

/// Keeps memory alive that is not the pool's.
pub(crate) struct Owner {
    pub(crate) bytes: usize,
    pub(crate) _value: Box<dyn Send + Sync>,
}

/// Whether a new owner can order its work after that of the old one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    InUse,
    OnlyIdle,
}

pub(crate) struct Pool {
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
    pub(crate) fn new(info: &DeviceInfo) -> Self {
        let most = if info.device_type == DeviceType::Cpu { MAX_BYTES_ON_CPU } else { u64::MAX };
        Self { limit: (info.global_memory / 8).min(most) as usize, shelves: Mutex::default() }
    }

    pub(crate) fn is_over_limit(&self) -> bool {
        self.shelves.lock().bytes > self.limit
    }

    /// The oldest free block of this kind and size, if it may be reused.
    pub(crate) fn take(
        &self,
        kind: UsmKind,
        size: usize,
        reuse: Reuse,
        retired: &SharedFrontier,
    ) -> Option<Block> {
        let Shelves { blocks, bytes, .. } = &mut *self.shelves.lock();
        let shelf = blocks.get_mut(&(size, kind as u8))?;
        let has_enough = shelf.len() >= BLOCKS_IN_ROTATION || *bytes + size > self.limit / 4;
        let block = shelf.pop_front_if(|oldest| {
            reuse == Reuse::InUse && has_enough || retired.has_all(&oldest.last_use)
        })?;
        *bytes -= size;
        Some(block)
    }

    /// Takes a block back, and returns whether the pool is now over its limit.
    pub(crate) fn give(&self, kind: UsmKind, block: Block) -> bool {
        let mut shelves = self.shelves.lock();
        shelves.bytes += block.size;
        shelves.blocks.entry((block.size, kind as u8)).or_default().push_back(block);
        shelves.bytes > self.limit
    }

    /// Drops `owner` once `work` is done.
    pub(crate) fn drop_after(&self, work: Frontier, owner: Owner, retired: &SharedFrontier) {
        if !retired.has_all(&work) {
            let mut shelves = self.shelves.lock();
            shelves.owned_bytes += owner.bytes;
            shelves.owners.push_back((work, owner));
        }
    }

    /// Frees what is beyond the limit and no longer in use. Call this without locks: it runs users' `Drop`s.
    ///
    /// If the owners that are left hold too much, it gives the work of the oldest.
    pub(crate) fn collect_garbage(&self, retired: &SharedFrontier) -> Option<Frontier> {
        let mut shelves = self.shelves.lock();
        let owners: Vec<_> =
            std::iter::from_fn(|| shelves.owners.pop_front_if(|(work, _)| retired.has_all(work)))
                .collect();
        shelves.owned_bytes -= owners.iter().map(|(_, owner)| owner.bytes).sum::<usize>();
        let oldest = shelves.owners.front().map(|&(work, _)| work);
        let in_the_way = oldest.filter(|_| shelves.owned_bytes > self.limit);
        let is_over = shelves.bytes > self.limit;
        drop((shelves, owners));
        if is_over {
            self.trim(retired);
        }
        in_the_way
    }

    /// Frees idle blocks until the pool is within its limit.
    pub(crate) fn trim(&self, retired: &SharedFrontier) {
        self.shrink_to(self.limit, retired);
    }

    /// Frees idle blocks, the largest first, until at most `limit` bytes are kept.
    pub(crate) fn shrink_to(&self, limit: usize, retired: &SharedFrontier) {
        let (mut shelves, mut freed) = (self.shelves.lock(), Vec::new());
        let Shelves { blocks, bytes, .. } = &mut *shelves;
        for shelf in blocks.values_mut().rev() {
            for block in std::mem::take(shelf) {
                if *bytes > limit && retired.has_all(&block.last_use) {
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

/// The size of the block that holds `bytes`, which are within the device's limit.
pub(crate) fn block_size(info: &DeviceInfo, bytes: usize) -> usize {
    // A bundle holds whole blocks, and should show nothing but the buffers.
    let size = if capture::is_requested() { bytes } else { size_class(bytes) };
    size.min(info.max_allocation as usize)
}

/// Rounds up by less than an eighth, so that buffers of nearly one size share blocks.
fn size_class(bytes: usize) -> usize {
    let step = 1 << bytes.max(SMALLEST_BLOCK).ilog2() >> 3;
    bytes.max(SMALLEST_BLOCK).checked_next_multiple_of(step).unwrap_or(bytes)
}
