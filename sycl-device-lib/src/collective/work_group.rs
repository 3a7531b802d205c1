//! Work-group collectives. Each runs within every sub-group, and then combines one value from each
//! through work-group memory.

use core::fmt;
use core::panic::Location;

use sycl_abi::on_device;

use super::SubGroup;
use super::primitives::{CallSite, ShuffleSource, assume_uniform, min_u32};
use crate::host::ExecutionScope;
use crate::{Element, Extent, NdItem};

/// All items of a work-group of an nd-range launch, from [`NdItem::group`].
///
/// Every item must make the same calls of its methods. If not, the launch is a `KernelPanic`. The order
/// of the items is row-major. A kernel that calls them takes some work-group memory for itself.
///
/// It cannot leave its kernel, and is neither `Send` nor `Sync`.
#[derive(Clone, Copy)]
pub struct WorkGroup<'k, E = usize>(pub(crate) NdItem<'k, E>);

/// Names an item of a work-group of extent `E`: its local id, or the row-major position of that.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name an item of a work-group of extent `{E}`",
    label = "expected a local id, or its row-major position as a `usize`"
)]
pub trait LocalId<E>: sealed::Position<E> {}

impl<E, I: sealed::Position<E>> LocalId<E> for I {}

mod sealed {
    use crate::{Axes, Extent};

    pub trait Position<E> {
        /// Panics if the item is not in the group.
        #[track_caller]
        fn position_in(self, extent: E) -> usize;
    }

    impl<E: Extent> Position<E> for usize {
        #[inline]
        fn position_in(self, extent: E) -> usize {
            if self != 0 && self >= extent.id_count() {
                absent_item(self, extent.id_count());
            }
            self
        }
    }

    impl<const N: usize> Position<Self> for [usize; N]
    where
        Self: Extent,
    {
        #[inline]
        fn position_in(self, extent: Self) -> usize {
            extent.check_id(self);
            extent.offset_of(self)
        }
    }

    #[cold]
    #[track_caller]
    fn absent_item(position: usize, items: usize) -> ! {
        panic!("there is no work-item {position} in a work-group of {items}")
    }
}

impl<E: Extent> WorkGroup<'_, E> {
    /// As [`NdItem::barrier`].
    #[inline]
    #[track_caller]
    pub fn barrier(&self) {
        self.0.barrier();
    }

    /// The `value` of the item `from`, which must be the same in every item.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn broadcast<T: Element>(&self, value: T, from: impl LocalId<E>) -> T {
        let (site, sub_group) = (Location::caller(), self.0.sub_group());
        let (lanes, from) = (sub_group.0, from.position_in(self.0.local_range) as u32);
        // Each sub-group offers one value whatever its items ask for, so no slot is torn or left empty.
        let lane = min_u32(from & lanes.width.wrapping_sub(1), lanes.size().wrapping_sub(1));
        // SAFETY: the lane is at most the last.
        let offer = (from, unsafe { lanes.shuffle(site, value, ShuffleSource::Lane(lane)) });
        let (mut found, mut first_asks) = (offer, from);
        in_batches(sub_group, site, offer, |first, offers| {
            if let (0, [(asked, _), ..]) = (first, offers) {
                first_asks = *asked;
            }
            let index = lanes.sub_groups_in(from).wrapping_sub(first) as usize;
            if index < offers.len() {
                found = offers[index];
            }
        });
        let other = if first_asks == from { found.0 } else { first_asks };
        if other != from {
            different_sources(from, other);
        }
        // SAFETY: all who get here asked for what the first sub-group did, and read the same slot.
        unsafe { assume_uniform(found.1) }
    }

    /// Whether `vote` is true in any item.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn any(&self, vote: bool) -> bool {
        if !on_device() {
            return self.reduce(vote, |a, b| a | b);
        }
        let sub_group = self.0.sub_group();
        // A word each: some devices must write a lone byte by compare-and-swap.
        let votes = u32::from(sub_group.any(vote));
        // SAFETY: every item combines the same slots in the same way.
        unsafe {
            assume_uniform(fold(sub_group, Location::caller(), votes, u32::MAX, |a, b| a | b)) != 0
        }
    }

    /// Whether `vote` is true in every item.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn all(&self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// Gives every item the combination of all their values.
    ///
    /// `op` should be associative. It need not be commutative: the earlier items are on its left.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn reduce<T: Element>(&self, value: T, op: impl Fn(T, T) -> T + Sync) -> T {
        let sub_group = self.0.sub_group();
        if !on_device() && size_of_val(&op) == 0 {
            return sub_group.0.reduce_on_host(
                Location::caller(),
                ExecutionScope::WorkGroup,
                value,
                op,
            );
        }
        fold(sub_group, Location::caller(), sub_group.reduce(value, &op), u32::MAX, &op)
    }

    /// The combination of the values of the items up to and with this one, in their order.
    ///
    /// `op` should be associative.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn inclusive_scan<T: Element>(&self, value: T, op: impl Fn(T, T) -> T + Sync) -> T {
        let sub_group = self.0.sub_group();
        if !on_device() && size_of_val(&op) == 0 {
            return sub_group.0.scan_on_host(
                Location::caller(),
                ExecutionScope::WorkGroup,
                value,
                None,
                op,
            );
        }
        let (id, inside) = (sub_group.0.sub_group, sub_group.inclusive_scan(value, &op));
        let before = fold(sub_group, Location::caller(), inside, id, &op);
        if id == 0 { inside } else { op(before, inside) }
    }

    /// The combination of the values of the items before this one, in their order; in the first item,
    /// `identity`.
    ///
    /// `op` should be associative.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn exclusive_scan<T: Element>(
        &self,
        value: T,
        identity: T,
        op: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let (site, sub_group) = (Location::caller(), self.0.sub_group());
        if !on_device() && size_of_val(&op) == 0 {
            return sub_group.0.scan_on_host(
                site,
                ExecutionScope::WorkGroup,
                value,
                Some(identity),
                op,
            );
        }
        let (id, inclusive) = (sub_group.0.sub_group, sub_group.inclusive_scan(value, &op));
        let inside = sub_group.shuffle_up(site, inclusive, 1);
        let before = fold(sub_group, site, inclusive, id, &op);
        match (id, sub_group.0.lane) {
            (0, 0) => identity,
            (0, _) => inside,
            (_, 0) => before,
            _ => op(before, inside),
        }
    }
}

#[cold]
#[track_caller]
fn different_sources(one: u32, other: u32) -> ! {
    panic!("work-items of one broadcast ask for different items: {one} and {other}")
}

/// Combines the `value` of the last lane of each sub-group before `end`, and at least of the first.
#[inline]
fn fold<T: Element>(
    sub_group: SubGroup<'_>,
    site: CallSite,
    value: T,
    end: u32,
    op: impl Fn(T, T) -> T,
) -> T {
    let mut total = value;
    in_batches(sub_group, site, value, |first, values| {
        // The same trip count in every sub-group, so that the loop unrolls.
        let mut index = 0;
        while index < values.len() {
            match first.wrapping_add(index as u32) {
                0 => total = values[index],
                id if id < end => total = op(total, values[index]),
                _ => {}
            }
            index = index.wrapping_add(1);
        }
    });
    total
}

/// Calls `visit` in every item with the `value` of the last lane of each sub-group, a batch of
/// sub-groups at a time. `visit` is also given the id of the batch's first.
#[inline]
fn in_batches<T: Element>(
    sub_group: SubGroup<'_>,
    site: CallSite,
    value: T,
    visit: impl FnMut(u32, &[T]),
) {
    // The memory is fixed before the number of sub-groups is known, so wide values get fewer slots.
    if const { size_of::<T>() <= 32 } {
        in_batches_of::<T, 32>(sub_group, site, value, visit);
    } else if const { size_of::<T>() <= 128 } {
        in_batches_of::<T, 8>(sub_group, site, value, visit);
    } else {
        in_batches_of::<T, 1>(sub_group, site, value, visit);
    }
}

#[inline]
fn in_batches_of<T: Element, const SLOTS: usize>(
    SubGroup(lanes): SubGroup<'_>,
    site: CallSite,
    value: T,
    mut visit: impl FnMut(u32, &[T]),
) {
    let is_last = lanes.lane == lanes.size().wrapping_sub(1);
    let mut first = 0;
    loop {
        let (slot, left) =
            (lanes.sub_group.wrapping_sub(first), lanes.sub_groups().wrapping_sub(first));
        let count = min_u32(left, SLOTS as u32);
        // SAFETY: each slot below `count` is filled, by the last lane of one sub-group.
        visit(first, unsafe {
            let slot = if is_last && slot < count { Some(slot) } else { None };
            core::slice::from_raw_parts(
                lanes.exchange::<T, SLOTS>(site, value, slot),
                count as usize,
            )
        });
        first = first.wrapping_add(SLOTS as u32);
        if first >= lanes.sub_groups() {
            return;
        }
    }
}

impl<E: Extent> fmt::Debug for WorkGroup<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkGroup").field("id", &self.0.group_id).finish_non_exhaustive()
    }
}
