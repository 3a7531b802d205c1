//! Sub-groups and their collectives.

use core::fmt;
use core::panic::Location;

use sycl_abi::{intrinsics, on_device};

use super::LaneMask;
use super::primitives::{CallSite, LaneContext, ShuffleSource, min_u32};
use crate::Element;
use crate::host::{ExecutionScope, Fiber};

/// Consecutive items of a work-group, in row-major order, that pass values to each other in registers:
/// a warp, or a wave. Each item is a *lane*. From [`NdItem::sub_group`](crate::NdItem::sub_group).
///
/// Every lane must make the same calls of the methods that exchange or wait, and ask only for lanes that
/// exist. If not, the launch is a `KernelPanic`. Other sub-groups may do something else.
///
/// It cannot leave its kernel, and is neither `Send` nor `Sync`.
#[derive(Clone, Copy)]
pub struct SubGroup<'k>(pub(super) LaneContext<'k>);

impl<'k> SubGroup<'k> {
    /// The sub-group of the item at `position` among `items`.
    #[inline]
    pub(crate) fn new(position: usize, items: usize, host: Option<&'k Fiber<'k>>) -> Self {
        Self(LaneContext::new(position, items, host))
    }

    /// The item's index in the sub-group, below [`size`](Self::size).
    #[inline]
    pub fn lane(&self) -> usize {
        self.0.lane as usize
    }

    /// How many lanes it has: [`max_size`](Self::max_size), or fewer in a work-group's last sub-group.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.size() as usize
    }

    /// The size of a full sub-group: a power of two up to 128, which may differ by device and kernel.
    #[inline]
    pub fn max_size(&self) -> usize {
        self.0.width as usize
    }

    /// The sub-group's index in its work-group.
    #[inline]
    pub fn group_id(&self) -> usize {
        self.0.sub_group as usize
    }

    /// How many sub-groups the work-group has.
    #[inline]
    pub fn group_range(&self) -> usize {
        self.0.sub_groups() as usize
    }

    /// Waits for every lane. Each then sees all that the others wrote before it.
    #[inline]
    #[track_caller]
    pub fn barrier(&self) {
        self.0.sub_group_barrier(Location::caller());
    }

    /// The `value` of `lane`. Each lane may ask for another.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn shuffle<T: Element>(&self, value: T, lane: usize) -> T {
        self.check(lane);
        // SAFETY: the lane exists.
        unsafe { self.0.shuffle(Location::caller(), value, ShuffleSource::Lane(lane as u32)) }
    }

    /// The `value` of the lane `self.lane() ^ mask`.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn shuffle_xor<T: Element>(&self, value: T, mask: usize) -> T {
        if !(self.0.all_full() && mask < self.max_size()) {
            self.check(self.lane() ^ mask);
        }
        // SAFETY: the lane exists.
        unsafe { self.0.shuffle(Location::caller(), value, ShuffleSource::Xor(mask as u32)) }
    }

    /// The `value` of the lane `self.lane() + delta`, or this lane's own if there is none.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn shift_left<T: Element>(&self, value: T, delta: usize) -> T {
        let exists = delta < self.size().wrapping_sub(self.lane());
        let lane = self.0.lane.wrapping_add(if exists { delta as u32 } else { 0 });
        // SAFETY: the lane exists.
        unsafe { self.0.shuffle(Location::caller(), value, ShuffleSource::Lane(lane)) }
    }

    /// The `value` of the lane `self.lane() - delta`, or this lane's own if there is none.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn shift_right<T: Element>(&self, value: T, delta: usize) -> T {
        let distance = if delta < self.max_size() { delta as u32 } else { 0 };
        self.shuffle_up(Location::caller(), value, distance)
    }

    /// The `value` of the lane `from`.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn broadcast<T: Element>(&self, value: T, from: usize) -> T {
        self.shuffle(value, from)
    }

    /// The lanes whose `vote` is true.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn ballot(&self, vote: bool) -> LaneMask {
        self.0.ballot(Location::caller(), vote)
    }

    /// The lanes that give the same `byte` as this one.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn match_byte(&self, byte: u8) -> LaneMask {
        self.0.match_byte(Location::caller(), byte)
    }

    /// Whether `vote` is true in any lane.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn any(&self, vote: bool) -> bool {
        !self.ballot(vote).is_empty()
    }

    /// Whether `vote` is true in every lane.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn all(&self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// Gives every lane the combination of all their values.
    ///
    /// `op` should be associative. It need not be commutative: the lower lanes are on its left.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn reduce<T: Element>(&self, mut value: T, op: impl Fn(T, T) -> T + Sync) -> T {
        if !on_device() && size_of_val(&op) == 0 {
            return self.0.reduce_on_host(Location::caller(), ExecutionScope::SubGroup, value, op);
        }
        let (site, lanes, size) = (Location::caller(), self.0, self.0.size());
        // All lanes of an aligned block of `span` hold its total. Each step joins two such blocks.
        for_each_span(lanes.width, |span| {
            let partner = lanes.lane ^ span;
            // SAFETY: in a full sub-group the partner exists, and in any the last lane does.
            let other = unsafe {
                if lanes.all_full() {
                    lanes.shuffle(site, value, ShuffleSource::Xor(span))
                } else {
                    lanes.shuffle(
                        site,
                        value,
                        ShuffleSource::Lane(min_u32(partner, size.wrapping_sub(1))),
                    )
                }
            };
            if lanes.all_full() || partner & span.wrapping_neg() < size {
                let (left, right) =
                    if lanes.lane & span == 0 { (value, other) } else { (other, value) };
                value = op(left, right);
            }
        });
        value
    }

    /// The combination of the values of the lanes up to and with this one, in their order.
    ///
    /// `op` should be associative.
    #[inline]
    #[track_caller]
    #[must_use]
    pub fn inclusive_scan<T: Element>(&self, mut value: T, op: impl Fn(T, T) -> T + Sync) -> T {
        if !on_device() && size_of_val(&op) == 0 {
            return self.0.scan_on_host(
                Location::caller(),
                ExecutionScope::SubGroup,
                value,
                None,
                op,
            );
        }
        let site = Location::caller();
        for_each_span(self.0.width, |span| {
            let earlier = self.shuffle_up(site, value, span);
            if self.0.lane >= span {
                value = op(earlier, value);
            }
        });
        value
    }

    /// The combination of the values of the lanes before this one, in their order; in the first lane,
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
        if !on_device() && size_of_val(&op) == 0 {
            return self.0.scan_on_host(
                Location::caller(),
                ExecutionScope::SubGroup,
                value,
                Some(identity),
                op,
            );
        }
        let earlier = self.shuffle_up(Location::caller(), self.inclusive_scan(value, op), 1);
        if self.0.lane == 0 { identity } else { earlier }
    }

    /// The `value` of the lane so many below, or else this one's. `distance` is below the width.
    #[inline]
    pub(super) fn shuffle_up<T: Element>(&self, site: CallSite, value: T, distance: u32) -> T {
        // SAFETY: this lane exists, and so do all below it.
        unsafe { self.0.shuffle(site, value, ShuffleSource::Up(distance)) }
    }

    #[inline]
    #[track_caller]
    fn check(&self, lane: usize) {
        // In this form it folds for lane 0, for the last, and for one that is masked by the last.
        if lane > self.size().wrapping_sub(1) {
            absent_lane(lane, self.size());
        }
    }
}

/// Calls `step` with each power of two below `limit`, which is at most 128.
///
/// A SPIR-V driver learns a sub-group's width only as it compiles, and NVIDIA's does not unroll a loop that doubles its
/// counter. So this is unrolled beforehand, unless a step is long, and the driver drops the steps beyond the limit.
#[inline]
pub fn for_each_span(limit: u32, mut step: impl FnMut(u32)) {
    let mut index = 0;
    while index < 7 {
        if on_device() {
            // SAFETY: this is an image.
            unsafe { intrinsics::unroll_if_short(index) };
        }
        let span = 1u32.wrapping_shl(index as u32);
        if span < limit {
            step(span);
        }
        index = index.wrapping_add(1);
    }
}

#[cold]
#[track_caller]
fn absent_lane(lane: usize, size: usize) -> ! {
    panic!("there is no lane {lane} in a sub-group of {size}")
}

impl fmt::Debug for SubGroup<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SubGroup")
            .field("group_id", &self.group_id())
            .field("lane", &self.lane())
            .field("size", &self.size())
            .finish()
    }
}
