//! The host's side of collectives, where values go through memory that has a slot for each item.
//!
//! Each convergence point costs every item a switch of fibers. So a ballot has only one, and so has a
//! reduction or scan whose operator captures nothing, and is thus the same in every item. The first item
//! then computes all results, in the order of the algorithms that devices run.

use core::alloc::Layout;
use core::any::TypeId;
use core::marker::PhantomData;
use core::slice;

use super::LaneMask;
use super::primitives::{CallSite, LaneContext, ShuffleSource};
use crate::Element;
use crate::host::{ConvergencePoint, ExecutionScope, Fiber, SUB_GROUP_WIDTH};

/// The type of the convergence point of a collective that the first item computes.
struct Computed<Kind, T>(PhantomData<(Kind, T)>);

struct Ballot;
struct Reduction;
struct Scan;

impl<'k> LaneContext<'k> {
    #[inline]
    fn fiber(self) -> &'k Fiber<'k> {
        self.host.expect("an item on the host runs in a fiber")
    }

    #[inline]
    pub(super) fn converge_on_host<T: 'static>(
        self,
        location: CallSite,
        execution_scope: ExecutionScope,
    ) {
        let value_type = Some(const { &TypeId::of::<T>() });
        self.fiber().converge(ConvergencePoint { location, execution_scope, value_type });
    }

    #[inline]
    pub(super) fn scratch_on_host<T>(self, scope: ExecutionScope, slots: usize) -> *mut T {
        let layout = Layout::array::<T>(slots).expect("a work-group's values fit in memory");
        self.fiber().scratch(scope, self.sub_group as usize, layout).cast()
    }

    /// An array of every lane's `value`, which may be read until the lanes next converge.
    #[inline]
    fn gather_on_host<T: Element>(self, site: CallSite, value: T) -> *const T {
        let slots = self.scratch_on_host::<T>(ExecutionScope::SubGroup, SUB_GROUP_WIDTH);
        // SAFETY: a lane is below the width, and no other uses this slot until all have converged.
        unsafe { slots.add(self.lane as usize).write(value) };
        self.converge_on_host::<T>(site, ExecutionScope::SubGroup);
        slots
    }

    /// # Safety
    /// As for [`shuffle`](Self::shuffle).
    #[inline]
    pub(super) unsafe fn shuffle_on_host<T: Element>(
        self,
        site: CallSite,
        value: T,
        source: ShuffleSource,
    ) -> T {
        let lane = match source {
            ShuffleSource::Lane(lane) => lane,
            ShuffleSource::Xor(mask) => self.lane ^ mask,
            ShuffleSource::Up(distance) => self.lane.checked_sub(distance).unwrap_or(self.lane),
        };
        // SAFETY: the lane exists, so it has written its slot.
        unsafe { self.gather_on_host(site, value).add(lane as usize).read() }
    }

    #[inline]
    pub(super) fn match_on_host(self, site: CallSite, byte: u8) -> LaneMask {
        let bytes = self.gather_on_host(site, byte);
        // SAFETY: each of these lanes has written its slot.
        let bit = |lane: u32| u32::from(unsafe { bytes.add(lane as usize).read() } == byte) << lane;
        LaneMask([(0..self.size()).map(bit).sum(), 0, 0, 0])
    }

    #[inline]
    pub(super) fn ballot_on_host(self, site: CallSite, vote: bool) -> LaneMask {
        let (scope, bit) = (ExecutionScope::SubGroup, u32::from(vote) << self.lane);
        let join = |bits: &mut [u32]| bits[0] = bits.iter().sum();
        LaneMask([self.compute::<Ballot, _>(site, scope, bit, join, |bits, _| bits[0]), 0, 0, 0])
    }

    #[inline]
    pub(super) fn reduce_on_host<T: Element>(
        self,
        site: CallSite,
        scope: ExecutionScope,
        value: T,
        op: impl Fn(T, T) -> T,
    ) -> T {
        let reduce = |values: &mut [T]| reduce(values, op);
        self.compute::<Reduction, _>(site, scope, value, reduce, |values, _| values[0])
    }

    /// An exclusive scan if there is an `identity`, and else an inclusive one.
    #[inline]
    pub(super) fn scan_on_host<T: Element>(
        self,
        site: CallSite,
        scope: ExecutionScope,
        value: T,
        identity: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> T {
        let pick = |values: &[T], index: usize| match identity {
            None => values[index],
            Some(identity) if index == 0 => identity,
            Some(_) => values[index - 1],
        };
        self.compute::<Scan, _>(site, scope, value, |values| scan(values, op), pick)
    }

    /// Gathers each item's `value`, and has the first item `change` them. Each then `pick`s its result,
    /// given its index in the scope.
    #[inline]
    fn compute<Kind: 'static, T: Element>(
        self,
        site: CallSite,
        scope: ExecutionScope,
        value: T,
        change: impl FnOnce(&mut [T]),
        pick: impl FnOnce(&[T], usize) -> T,
    ) -> T {
        let (index, count) = match scope {
            ExecutionScope::WorkGroup => (self.sub_group * self.width + self.lane, self.items),
            ExecutionScope::SubGroup => (self.lane, self.size()),
        };
        let (index, count) = (index as usize, count as usize);
        let slots = self.scratch_on_host::<T>(scope, count);
        // SAFETY: each item fills its own slot before they converge. They then run one at a time, the
        // first one first, and neither closure can reach a convergence point.
        unsafe {
            slots.add(index).write(value);
            self.converge_on_host::<Computed<Kind, T>>(site, scope);
            if index == 0 {
                change(slice::from_raw_parts_mut(slots, count));
            }
            pick(slice::from_raw_parts(slots, count), index)
        }
    }
}

/// Leaves the total in the first of `values`: a tree in each sub-group, and then their totals in order.
#[inline(never)]
fn reduce<T: Copy>(values: &mut [T], op: impl Fn(T, T) -> T) {
    let mut span = 1;
    while span < SUB_GROUP_WIDTH {
        let mut right = span;
        while right < values.len() {
            values[right - span] = op(values[right - span], values[right]);
            right += 2 * span;
        }
        span *= 2;
    }
    let others = values.iter().step_by(SUB_GROUP_WIDTH).skip(1);
    values[0] = others.fold(values[0], |total, &next| op(total, next));
}

/// An inclusive scan: Hillis-Steele in each sub-group, which is then combined with all before it.
#[inline(never)]
fn scan<T: Copy>(values: &mut [T], op: impl Fn(T, T) -> T) {
    let mut before = None;
    for lanes in values.chunks_mut(SUB_GROUP_WIDTH) {
        let mut span = 1;
        while span < SUB_GROUP_WIDTH {
            let mut lane = lanes.len();
            while lane > span {
                lane -= 1;
                lanes[lane] = op(lanes[lane - span], lanes[lane]);
            }
            span *= 2;
        }
        if let Some(before) = before {
            lanes.iter_mut().for_each(|inside| *inside = op(before, *inside));
        }
        before = lanes.last().copied();
    }
}
