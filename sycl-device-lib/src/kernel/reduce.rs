//! Reductions: each work-group combines its share of the terms and leaves one result.

use core::panic::Location;

use sycl_abi::entry::DeviceKernel;
use sycl_abi::intrinsics;

use super::Exclusive;
use crate::host::observer::{Event, LaunchKind, Observer};
use crate::host::{Fibers, GroupPosition, HostKernel};
use crate::{Element, Extent};

/// How many terms an item computes before it combines them, so that their loads overlap.
pub const UNROLL: usize = 4;

/// What a [`ReduceKernel`] combines.
pub trait ReductionInput<E, T>: Copy + Send + Sync {
    /// # Safety
    /// `id` is in the kernel's extent.
    unsafe fn term(&self, id: E) -> T;
}

impl<E, T, F: Fn(E) -> T + Copy + Send + Sync> ReductionInput<E, T> for F {
    #[inline]
    unsafe fn term(&self, id: E) -> T {
        self(id)
    }
}

/// The results of an earlier [`ReduceKernel`], one for each id of this one.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Partials<T>(pub Exclusive<T>);

impl<T: Element> ReductionInput<usize, T> for Partials<T> {
    #[inline]
    unsafe fn term(&self, id: usize) -> T {
        // SAFETY: the earlier kernel wrote an element for each id.
        unsafe { self.0.element(id).read() }
    }
}

/// How the terms are partitioned among the items of a [`ReduceKernel`]. A group's items start at
/// consecutive positions.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Partition {
    /// From each of an item's terms to its next.
    stride: usize,
    /// From each group's first term to the next group's.
    spacing: usize,
    /// From a group's first term to the end of its share.
    length: usize,
}

impl Partition {
    /// A grid-stride loop over `count` terms, which suits a GPU.
    pub fn interleaved(count: usize, groups: usize, group_size: usize) -> Self {
        Self { stride: groups * group_size, spacing: group_size, length: count }
    }

    /// Each group takes a contiguous range, which suits a core with a cache.
    pub fn separate(count: usize, groups: usize, group_size: usize) -> Self {
        let share = count.div_ceil(groups).next_multiple_of(group_size * UNROLL);
        Self { stride: group_size, spacing: share, length: share }
    }
}

/// A one-dimensional launch whose group size is a power of two. With more than one item in a group,
/// the launch's work-group memory holds a `T` for each.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ReduceKernel<E, T, M, C> {
    /// The ids of the terms.
    pub extent: E,
    /// Which terms each item takes.
    pub partition: Partition,
    /// An element for each group up to `mask`.
    pub results: Exclusive<T>,
    /// The low bits of a group's id, which choose its result. A group beyond them adds to that of an earlier
    /// one, which must have ended. The host has no such groups.
    pub mask: usize,
    /// Gives the term of an id.
    pub terms: M,
    /// Combines two values.
    pub combine: C,
    /// The identity of `combine`.
    pub identity: T,
}

impl<E: Extent, T: Element, M: ReductionInput<E, T>, C: Fn(T, T) -> T> ReduceKernel<E, T, M, C> {
    /// # Safety
    /// `position` is below the number of ids.
    #[inline]
    unsafe fn term(&self, position: usize) -> T {
        // SAFETY: such a position is that of an id in the extent.
        unsafe { self.terms.term(self.extent.id_at(position)) }
    }

    /// Combines the terms of the item `id` of `group`.
    #[inline]
    fn accumulate(&self, group: usize, id: usize) -> T {
        let (Partition { stride, spacing, length }, combine) = (self.partition, &self.combine);
        let start = group.wrapping_mul(spacing);
        let count = self.extent.id_count().min(start.wrapping_add(length));
        let mut total = self.identity;
        let mut a = start.wrapping_add(id);
        loop {
            let b = a.wrapping_add(stride);
            let c = b.wrapping_add(stride);
            let d = c.wrapping_add(stride);
            // The last would do, but with all four a guard can bound each position.
            if !(a < count && b < count && c < count && d < count) {
                break;
            }
            // SAFETY: each position was just checked.
            let [w, x, y, z]: [T; UNROLL] =
                unsafe { [self.term(a), self.term(b), self.term(c), self.term(d)] };
            total = combine(total, combine(combine(w, x), combine(y, z)));
            a = d.wrapping_add(stride);
        }
        while a < count {
            // SAFETY: the position was just checked.
            total = combine(total, unsafe { self.term(a) });
            a = a.wrapping_add(stride);
        }
        total
    }
}

impl<E, T, M, C> DeviceKernel for ReduceKernel<E, T, M, C>
where
    E: Extent,
    T: Element,
    M: ReductionInput<E, T>,
    C: Fn(T, T) -> T + Copy,
{
    #[inline]
    unsafe fn run(&self) {
        // SAFETY: this is an image. Each slot is below the group size, is written once, by its own
        // item, and is read after the next barrier. Every item takes the same steps.
        unsafe {
            let (id, group) = (intrinsics::local_id(0), intrinsics::group_id(0));
            let size = intrinsics::group_size(0);
            let mut total = self.accumulate(group, id);
            let slots = intrinsics::element_memory(intrinsics::local_address(0)).cast::<T>();
            let mut half = size >> 1;
            while half > 0 {
                if id.wrapping_sub(half) < half {
                    slots.add(id).write(total);
                }
                intrinsics::barrier(Location::caller());
                if id < half {
                    total = (self.combine)(total, slots.add(id.wrapping_add(half)).read());
                }
                half >>= 1;
            }
            if id == 0 {
                let result = self.results.element(group & self.mask);
                if group > self.mask {
                    total = (self.combine)(result.read(), total);
                }
                result.write(total);
            }
        }
    }
}

impl<E, T, M, C> HostKernel for ReduceKernel<E, T, M, C>
where
    E: Extent,
    T: Element,
    M: ReductionInput<E, T>,
    C: Fn(T, T) -> T + Send + Sync,
{
    /// A group takes neighbouring terms, which suits a cache. It combines them in blocks, so that a
    /// long sum of floats loses about as little as on a GPU.
    unsafe fn run_group(&self, place: &GroupPosition, fibers: &dyn Fibers) {
        const BLOCK: usize = 1024;
        let (count, group) = (self.extent.id_count(), place.group_id[0]);
        let share = count.div_ceil(place.groups[0]);
        let end = count.min((group + 1) * share);
        let observer = Observer::begin_group::<E>(LaunchKind::Reduction {
            extent: self.extent.to_axes(1),
            share,
        });
        let starts = (group * share..end).step_by(BLOCK);
        let blocks = starts.take_while(|_| !fibers.launch_has_failed()).map(|start| {
            let terms = (start..end.min(start + BLOCK)).map(|at| {
                if let Some(observer) = observer {
                    observer.notify(Event::Item(at - group * share));
                }
                // SAFETY: the position is below `end`, which is at most the count.
                unsafe { self.term(at) }
            });
            terms.fold(self.identity, &self.combine)
        });
        let total = blocks.fold(self.identity, &self.combine);
        // SAFETY: there is an element for each group, and this one runs once.
        unsafe { self.results.element(group).write(total) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_items_of_an_image_take_each_term_once() {
        let launches =
            [([0, 3], 2, 2), ([1, 3], 2, 2), ([4, 4], 1, 4), ([9, 11], 5, 2), ([9, 11], 1, 1)];
        let partitions = [Partition::interleaved, Partition::separate];
        for ((extent, groups, size), partition) in
            launches.into_iter().flat_map(|l| partitions.map(|d| (l, d)))
        {
            let kernel = ReduceKernel {
                extent,
                partition: partition(extent[0] * extent[1], groups, size),
                // SAFETY: `accumulate` does not use the results.
                results: unsafe { Exclusive::new(0) },
                mask: 0,
                terms: |[row, column]: [usize; 2]| 1u128 << (row * extent[1] + column),
                combine: |a, b| a + b,
                identity: 0,
            };
            let total: u128 =
                (0..groups * size).map(|i| kernel.accumulate(i / size, i % size)).sum();
            assert_eq!(total, (1 << (extent[0] * extent[1])) - 1);
        }
    }
}
