//! The order that the program and its barriers give to accesses.
//!
//! Groups run one after another, and every item reaches a barrier before any passes it. So one clock for
//! the launch, which ticks at each group, barrier and release, does the work of a clock for each item.

use sycl_device_lib::host::SUB_GROUP_WIDTH;

/// A reading of the clock. Zero is before the launch.
pub(super) type Time = u32;

/// A work-item, among those of its group.
pub(super) type ItemCode = u32;

/// In a hierarchical kernel, the bits of an [`ItemCode`] that are the physical item's position, or the
/// group's size for group scope. Those above are the logical position, which only reports need.
pub(super) const PHYSICAL_BITS: u32 = crate::device::MAX_GROUP_ITEMS.ilog2() + 1;

/// Stands for every logical position that has no room in an [`ItemCode`].
pub(super) const UNNAMED_LOGICAL: usize = (ItemCode::MAX >> PHYSICAL_BITS) as usize;

/// Who did something, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub(super) time: Time,
    pub(super) item: ItemCode,
}

/// What precedes an item at one moment, leaving atomics aside. The default has nothing before it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    pub(super) own: Stamp,
    /// When its group started.
    pub(super) group_start: Time,
    /// When the group last passed a barrier.
    pub(super) barrier: Time,
    /// When its sub-group last did.
    pub(super) sub_group_barrier: Time,
}

impl View {
    /// Whether what was done at `stamp` precedes the view. Items are one if they agree in the bits of
    /// `identity`.
    #[inline(always)]
    pub(super) fn covers(&self, stamp: Stamp, identity: ItemCode) -> bool {
        let apart = (stamp.item ^ self.own.item) & identity;
        stamp.time >= self.group_start
            && (stamp.time < self.barrier
                || apart == 0 && stamp.time <= self.own.time
                || apart < SUB_GROUP_WIDTH as ItemCode && stamp.time < self.sub_group_barrier)
    }

    /// Starts a new moment, and gives its time.
    pub(super) fn tick(&mut self) -> Time {
        self.own.time = self.own.time.checked_add(1).unwrap_or_else(|| too_large());
        self.own.time
    }
}

/// Fails the launch.
#[cold]
pub(super) fn too_large() -> ! {
    panic!("the launch is too large for SYCL_CHECK, which counts its steps in 32 bits")
}
