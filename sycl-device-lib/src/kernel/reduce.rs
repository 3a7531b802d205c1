//! Reductions: each work-group combines its share of the terms and leaves one result.

use alloc::vec::Vec;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::panic::Location;
use core::slice;

use sycl_abi::entry::DeviceKernel;
use sycl_abi::intrinsics;

use super::Exclusive;
use crate::host::observer::{Event, LaunchKind, Observer};
use crate::host::{self, Grid, HostKernel, Key, Rows, Runner};
use crate::{Element, Extent};

/// How many terms an item computes before it combines them, so that their loads overlap.
pub const UNROLL: usize = 4;

/// Larger terms are taken one at a time. They would not fit in registers, and each copy costs private memory.
const MAX_UNROLLED_BYTES: usize = 1 << 10;

/// The most bytes of terms that the host computes before it combines them, so that they stay in the cache.
const BLOCK_BYTES: usize = 8 << 10;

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

/// Where a [`ReduceKernel`] leaves its results.
pub trait ReductionOutput<T>: Copy + Send + Sync {
    /// # Safety
    /// There is a valid result at `position`, which no other item uses.
    unsafe fn load(&self, position: usize) -> T;

    /// # Safety
    /// There is room for a result at `position`, which no other item uses.
    unsafe fn store(&self, position: usize, result: T);

    /// The buffer, if `store` does nothing but write an element of it.
    fn as_buffer(&self) -> Option<Exclusive<T>> {
        None
    }
}

impl<T: Element> ReductionOutput<T> for Exclusive<T> {
    #[inline]
    unsafe fn load(&self, position: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.element(position).read() }
    }

    #[inline]
    unsafe fn store(&self, position: usize, result: T) {
        // SAFETY: the caller's promise.
        unsafe { self.element(position).write(result) }
    }

    fn as_buffer(&self) -> Option<Self> {
        Some(*self)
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
pub struct ReduceKernel<E, T, M, C, O = Exclusive<T>> {
    /// The ids of the terms.
    pub extent: E,
    /// Which terms each item takes.
    pub partition: Partition,
    /// An element for each group up to `mask`.
    pub results: O,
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

impl<E, T, M, C, O> ReduceKernel<E, T, M, C, O>
where
    E: Extent,
    T: Element,
    M: ReductionInput<E, T>,
    C: Fn(T, T) -> T,
{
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
            if size_of::<T>() > MAX_UNROLLED_BYTES
                || !(a < count && b < count && c < count && d < count)
            {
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

impl<E, T, M, C, O> DeviceKernel for ReduceKernel<E, T, M, C, O>
where
    E: Extent,
    T: Element,
    M: ReductionInput<E, T>,
    C: Fn(T, T) -> T + Copy,
    O: ReductionOutput<T>,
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
                let position = group & self.mask;
                if group > self.mask {
                    total = (self.combine)(self.results.load(position), total);
                }
                self.results.store(position, total);
            }
        }
    }
}

impl<E, T, M, C, O> HostKernel for ReduceKernel<E, T, M, C, O>
where
    E: Extent,
    T: Element,
    M: ReductionInput<E, T>,
    C: Fn(T, T) -> T + Send + Sync,
    O: ReductionOutput<T>,
{
    /// A group takes neighbouring terms, which suits a cache. It combines them in blocks, so that a
    /// long sum of floats loses about as little as on a GPU.
    unsafe fn run_groups(&self, groups: Range<usize>, grid: &Grid, runner: &dyn Runner) {
        let block = (BLOCK_BYTES / size_of::<T>().max(1)).clamp(1, 1024);
        let (mut terms, count) = (Vec::with_capacity(block), self.extent.id_count());
        for group in grid.group_ids(groups, runner) {
            let (share, mut total) = (grid.share(group..group + 1, count), self.identity);
            let observer = Observer::begin_group::<E>(LaunchKind::Reduction {
                extent: self.extent.to_axes(1),
                share: count.div_ceil(grid.groups[0]),
            });
            for start in share.clone().step_by(block).take_while(|_| !runner.launch_has_failed()) {
                terms.clear();
                for (first, length) in Rows::new(self.extent, start..share.end.min(start + block)) {
                    let (before, row) = (terms.len(), &mut terms.spare_capacity_mut()[..length]);
                    // SAFETY: the ids are in the extent, and either call initialises the row.
                    unsafe {
                        match observer {
                            None => host::run_row(Self::fill_row, self, first, row),
                            Some(it) => {
                                self.fill_observed(first, row, it, start + before - share.start)
                            }
                        }
                        terms.set_len(before + length);
                    }
                }
                total = (self.combine)(total, self.combine_block(&terms));
            }
            // SAFETY: there is an element for each group, and this one runs once.
            unsafe { self.results.store(group, total) }
        }
    }
}

/// The host's side. It stores a block of terms and then combines them, so that both loops can be vectorised.
impl<E, T, M, C, O> ReduceKernel<E, T, M, C, O>
where
    E: Extent,
    T: Element,
    M: ReductionInput<E, T>,
    C: Fn(T, T) -> T,
{
    /// Computes terms along axis 0.
    ///
    /// # Safety
    /// Their ids are in the extent, and `key` is the thread's.
    #[inline(always)]
    unsafe fn fill_row(&self, first: E, row: &mut [MaybeUninit<T>], key: Key) {
        let ([x, y, z], length, mut index) = (first.to_axes(0), row.len(), 0);
        while index < length {
            // SAFETY: the caller's promise.
            unsafe {
                key.assume_current();
                row[index] = MaybeUninit::new(self.terms.term(E::from_axes([x + index, y, z])));
            }
            index += 1;
        }
    }

    /// As [`fill_row`](Self::fill_row), where the first term is that of the group's item at `position`.
    #[inline(never)]
    unsafe fn fill_observed(
        &self,
        first: E,
        row: &mut [MaybeUninit<T>],
        observer: Observer,
        position: usize,
    ) {
        let ([x, y, z], key) = (first.to_axes(0), Key::remember());
        let fill_row = core::hint::black_box::<unsafe fn(&Self, E, &mut [_], Key)>(Self::fill_row);
        for (index, term) in row.iter_mut().enumerate() {
            observer.notify(Event::Item(position + index));
            // SAFETY: the caller's promise.
            unsafe { fill_row(self, E::from_axes([x + index, y, z]), slice::from_mut(term), key) };
        }
    }

    /// Small values go to several totals, since LLVM does not reorder a sum of floats.
    fn combine_block(&self, terms: &[T]) -> T {
        const TOTALS: usize = 16;
        let combine = |total, &term| (self.combine)(total, term);
        if const { size_of::<T>() <= 8 } {
            let (mut totals, (chunks, rest)) =
                ([self.identity; TOTALS], terms.as_chunks::<TOTALS>());
            for chunk in chunks {
                let mut index = 0;
                while index < TOTALS {
                    totals[index] = (self.combine)(totals[index], chunk[index]);
                    index += 1;
                }
            }
            totals.iter().chain(rest).fold(self.identity, combine)
        } else {
            terms.iter().fold(self.identity, combine)
        }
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
                results: unsafe { Exclusive::<u128>::new(0) },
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
