//! A caching allocator for one device's memory.
//!
//! A driver takes far longer to allocate than to launch, and its `free` may wait for the whole
//! device. A block can be reused while submissions still use it, since the new owner's are ordered
//! after those. The pool itself never waits.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;
use sycl_hal::{Allocation, DeviceInfo, DeviceType};

use crate::error::Result;
use crate::runtime::base::{AtomicVectorClock, VectorClock};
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

/// The pool's limit on a CPU, whose own allocator reuses memory well enough.
const MAX_BYTES_ON_CPU: u64 = 256 << 20;

/// Reusing a busy block makes unrelated work wait, so that is done only once a size has this many.
const MIN_BLOCKS_BEFORE_REUSE: usize = 4;

const SMALLEST_BLOCK: usize = 256;

/// One allocation of the driver's.
pub(crate) struct Block {
    pub(crate) allocation: Box<dyn Allocation>,
    pub(crate) size: usize,
    /// The submissions that may be using it.
    pub(crate) last_use: VectorClock,
}

impl Block {
    /// A new block, straight from the driver.
    pub(crate) fn allocate(driver: &Driver, kind: UsmKind, size: usize) -> Result<Self> {
        let allocation = match kind {
            UsmKind::Device if driver.device().info.has_unified_memory => {
                driver.allocate_unified(size as u64)
            }
            UsmKind::Device => driver.allocate(size as u64),
            UsmKind::Host => driver.allocate_mapped(size as u64),
            UsmKind::Shared => driver.allocate_shared(size as u64),
        };
        let allocation =
            allocation.map_err(driver.error_during(format_args!("allocating {size} bytes")))?;
        Ok(Self { allocation, size, last_use: VectorClock::default() })
    }
}

/// Keeps memory alive that the pool did not allocate: a vector used in place, or another library's.
pub(crate) struct ExternalOwner {
    pub(crate) bytes: usize,
    pub(crate) _value: Box<dyn Send + Sync>,
}

/// Whether an allocation may take a block that submissions are still using.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    /// It may: the new owner orders its work after theirs.
    InUse,
    OnlyIdle,
}

/// Free blocks, and dropped external memory that submissions may still be using.
pub(crate) struct Pool {
    /// How many idle bytes are kept.
    limit: usize,
    free: Mutex<FreeLists>,
}

#[derive(Default)]
struct FreeLists {
    /// By size and kind, oldest first.
    blocks: BTreeMap<(usize, u8), VecDeque<Block>>,
    bytes: usize,
    /// Oldest first. A driver may have imported an owner's memory as its block, which is therefore dropped first.
    owners: VecDeque<(Block, ExternalOwner)>,
    owned_bytes: usize,
}

impl Pool {
    pub(crate) fn new(info: &DeviceInfo) -> Self {
        let most = if info.device_type == DeviceType::Cpu { MAX_BYTES_ON_CPU } else { u64::MAX };
        Self { limit: (info.global_memory / 8).min(most) as usize, free: Mutex::default() }
    }

    pub(crate) fn is_over_limit(&self) -> bool {
        self.free.lock().bytes > self.limit
    }

    /// The oldest free block of this kind and size, if it may be reused.
    pub(crate) fn take(
        &self,
        kind: UsmKind,
        size: usize,
        reuse: Reuse,
        retired: &AtomicVectorClock,
    ) -> Option<Block> {
        let FreeLists { blocks, bytes, .. } = &mut *self.free.lock();
        let list = blocks.get_mut(&(size, kind as u8))?;
        let has_enough = list.len() >= MIN_BLOCKS_BEFORE_REUSE || *bytes + size > self.limit / 4;
        let block = list.pop_front_if(|oldest| {
            reuse == Reuse::InUse && has_enough || retired.contains_all(&oldest.last_use)
        })?;
        *bytes -= size;
        Some(block)
    }

    /// Takes a block back, and returns whether the pool is now over its limit.
    pub(crate) fn give(&self, kind: UsmKind, block: Block) -> bool {
        let mut free = self.free.lock();
        free.bytes += block.size;
        free.blocks.entry((block.size, kind as u8)).or_default().push_back(block);
        free.bytes > self.limit
    }

    /// Drops a block and then its owner, once the block's last use is retired.
    pub(crate) fn drop_when_idle(
        &self,
        external: (Block, ExternalOwner),
        retired: &AtomicVectorClock,
    ) {
        if !retired.contains_all(&external.0.last_use) {
            let mut free = self.free.lock();
            free.owned_bytes += external.1.bytes;
            free.owners.push_back(external);
        }
    }

    /// Drops idle external owners, and frees idle blocks beyond the limit. Hold no lock: it runs
    /// users' `Drop`s.
    ///
    /// If the remaining owners exceed the limit, returns the submissions that the oldest waits for.
    pub(crate) fn collect_garbage(&self, retired: &AtomicVectorClock) -> Option<VectorClock> {
        let mut free = self.free.lock();
        let is_idle = |(block, _): &mut (Block, _)| retired.contains_all(&block.last_use);
        let owners: Vec<_> = std::iter::from_fn(|| free.owners.pop_front_if(is_idle)).collect();
        free.owned_bytes -= owners.iter().map(|(_, owner)| owner.bytes).sum::<usize>();
        let oldest = free.owners.front().map(|(block, _)| block.last_use);
        let to_wait_for = oldest.filter(|_| free.owned_bytes > self.limit);
        let is_over = free.bytes > self.limit;
        drop((free, owners));
        if is_over {
            self.trim(retired);
        }
        to_wait_for
    }

    /// Frees idle blocks until the pool is within its limit.
    pub(crate) fn trim(&self, retired: &AtomicVectorClock) {
        self.shrink_to(self.limit, retired);
    }

    /// Frees idle blocks, the largest first, until at most `limit` bytes are kept.
    pub(crate) fn shrink_to(&self, limit: usize, retired: &AtomicVectorClock) {
        let (mut free, mut freed) = (self.free.lock(), Vec::new());
        let FreeLists { blocks, bytes, .. } = &mut *free;
        for list in blocks.values_mut().rev() {
            for block in std::mem::take(list) {
                if *bytes > limit && retired.contains_all(&block.last_use) {
                    *bytes -= block.size;
                    freed.push(block);
                } else {
                    list.push_back(block);
                }
            }
        }
        blocks.retain(|_, list| !list.is_empty());
        // The driver may take long, so the pool is unlocked first.
        drop((free, freed));
    }
}

/// The size of the block that holds `bytes`, which are within the device's limit.
pub(crate) fn block_size(info: &DeviceInfo, bytes: usize) -> usize {
    // A reproducer bundle saves whole blocks, which should hold nothing but the buffers.
    let size = if capture::is_requested() { bytes } else { size_class(bytes) };
    size.min(info.max_allocation as usize)
}

/// Rounds up by less than an eighth, so that buffers of nearly one size share blocks.
fn size_class(bytes: usize) -> usize {
    let step = 1 << bytes.max(SMALLEST_BLOCK).ilog2() >> 3;
    bytes.max(SMALLEST_BLOCK).checked_next_multiple_of(step).unwrap_or(bytes)
}
