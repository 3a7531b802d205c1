//! The happens-before order that comes from program order and barriers.
//!
//! Groups run one after another, and every item reaches a barrier before any passes it. So one clock for
//! the launch, which ticks at each group, barrier and release, does the work of a clock for each item.

use sycl_device_lib::host::SUB_GROUP_WIDTH;

/// A reading of the clock. Zero is before the launch.
pub(super) type Time = u32;

/// A work-item, among those of its group.
pub(super) type LocalItemId = u32;

/// In a hierarchical kernel, the bits of an [`LocalItemId`] that are the physical item's position, or the
/// group's size for group scope. Those above are the logical position, which only reports need.
pub(super) const PHYSICAL_BITS: u32 = crate::device::MAX_GROUP_ITEMS.ilog2() + 1;

/// Stands for every logical position that has no room in an [`LocalItemId`].
pub(super) const UNNAMED_LOGICAL: usize = (LocalItemId::MAX >> PHYSICAL_BITS) as usize;

/// The time and the work-item of an access, as in FastTrack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Epoch {
    pub(super) time: Time,
    pub(super) item: LocalItemId,
}

/// What happens before an item at one moment, leaving atomics aside. The default has nothing before it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ClockSnapshot {
    pub(super) own: Epoch,
    /// When its group started.
    pub(super) group_start: Time,
    /// When the group last passed a barrier.
    pub(super) barrier: Time,
    /// When its sub-group last did.
    pub(super) sub_group_barrier: Time,
}

impl ClockSnapshot {
    /// Whether the access at `epoch` happens before the view. Two items are the same if they agree in
    /// the bits of `item_mask`.
    #[inline(always)]
    pub(super) fn covers(&self, epoch: Epoch, item_mask: LocalItemId) -> bool {
        let apart = (epoch.item ^ self.own.item) & item_mask;
        epoch.time >= self.group_start
            && (epoch.time < self.barrier
                || apart == 0 && epoch.time <= self.own.time
                || apart < SUB_GROUP_WIDTH as LocalItemId && epoch.time < self.sub_group_barrier)
    }

    /// Advances the clock, and returns the new time.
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
