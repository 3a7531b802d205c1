//! Launches with one work-item for each id of an extent.

use core::hint;
use core::ops::Range;

use sycl_abi::entry::DeviceKernel;

use super::{Elements, Exclusive};
use crate::extent::for_each_id;
use crate::host::observer::{Event, LaunchKind, Observer};
use crate::host::{self, Grid, HostKernel, Key, Rows, Runner};
use crate::{Dense, Element, Extent, Layout, ids};

/// Runs a [`Body`] for each id. Its groups cover the extent, and the items beyond it do nothing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RangeKernel<E, B> {
    /// The ids.
    pub extent: E,
    /// What to do for each.
    pub body: B,
}

impl<E: Extent, B: Body<E>> DeviceKernel for RangeKernel<E, B> {
    #[inline]
    unsafe fn run(&self) {
        // SAFETY: this is an image, in which each item has an id of its own.
        unsafe {
            let id = ids::group_id::<E>().global_id(ids::group_size(), ids::local_id());
            if self.extent.has_id(id) {
                self.body.run(id, self.extent);
            }
        }
    }
}

impl<E: Extent, B: Body<E>> HostKernel for RangeKernel<E, B> {
    /// A kernel cannot see its groups, so each stands for consecutive ids, which suits a cache.
    unsafe fn run_groups(&self, groups: Range<usize>, grid: &Grid, runner: &dyn Runner) {
        /// So many items run between two tests for failure.
        const BLOCK: usize = 1024;
        if Observer::installed().is_some() {
            // SAFETY: the caller's promise.
            return unsafe { self.run_observed(groups, grid, runner) };
        }
        let share = grid.share(groups, self.extent.id_count());
        for start in share.clone().step_by(BLOCK).take_while(|_| !runner.launch_has_failed()) {
            for (first, length) in Rows::new(self.extent, start..share.end.min(start + BLOCK)) {
                // SAFETY: the ids are in the extent, and in the share of no other group.
                unsafe { host::run_row(Self::run_row, self, first, length) };
            }
        }
    }
}

impl<E: Extent, B: Body<E>> RangeKernel<E, B> {
    /// Runs `length` items along axis 0.
    ///
    /// # Safety
    /// As for [`Body::run`], with each id. `key` is the thread's.
    #[inline(always)]
    unsafe fn run_row(&self, first: E, length: usize, key: Key) {
        let [mut x, y, z] = first.to_axes(0);
        let end = x + length;
        while x < end {
            // SAFETY: the caller's promise.
            unsafe {
                key.assume_current();
                self.body.run(E::from_axes([x, y, z]), self.extent);
            }
            x += 1;
        }
    }

    /// Runs the groups that a device would, by which the checker knows the items.
    ///
    /// # Safety
    /// As for [`HostKernel::run_groups`].
    #[inline(never)]
    unsafe fn run_observed(&self, groups: Range<usize>, grid: &Grid, runner: &dyn Runner) {
        let (size, key) = (E::from_axes(grid.group_size), Key::remember());
        let run_row = hint::black_box::<unsafe fn(&Self, E, usize, Key)>(Self::run_row);
        for group_id in grid.group_ids::<E>(groups, runner) {
            let first = group_id.zip_axes(size, usize::wrapping_mul);
            let inside =
                self.extent.zip_axes(first, usize::saturating_sub).zip_axes(size, usize::min);
            let observer = Observer::begin_group::<E>(LaunchKind::Range);
            for_each_id(inside, |local| {
                if let Some(observer) = observer {
                    observer.notify(Event::Item(size.offset_of(local)));
                }
                // SAFETY: the id is in the extent, and only this group, which runs once, covers it.
                unsafe { run_row(self, first.zip_axes(local, usize::wrapping_add), 1, key) }
            });
        }
    }
}

/// The work of one item of a [`RangeKernel`].
pub trait Body<E>: Copy + Send + Sync {
    /// # Safety
    /// A launch calls this once for each `id` in `extent`, which is also the extent of its targets.
    unsafe fn run(&self, id: E, extent: E);
}

/// A closure that takes an id.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Plain<F>(pub F);

impl<E, F: Fn(E) + Copy + Send + Sync> Body<E> for Plain<F> {
    #[inline]
    unsafe fn run(&self, id: E, _: E) {
        (self.0)(id);
    }
}

/// Targets, and a closure that changes the elements at an id.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ForEach<T, F>(pub T, pub F);

impl<E: Extent, T: Elements, F> Body<E> for ForEach<T, F>
where
    F: for<'e> Fn(E, T::Mut<'e>) + Copy + Send + Sync,
{
    #[inline]
    unsafe fn run(&self, id: E, extent: E) {
        // SAFETY: only this call has this id, and the references cannot outlive it.
        (self.1)(id, unsafe { self.0.at(extent, id) });
    }
}

/// An uninitialised target, and a closure that makes the element at an id.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Map<T, F, L = Dense>(pub Exclusive<T, L>, pub F);

impl<E: Extent, T: Element, F: Fn(E) -> T + Copy + Send + Sync, L: Layout> Body<E>
    for Map<T, F, L>
{
    #[inline]
    unsafe fn run(&self, id: E, extent: E) {
        let value = (self.1)(id);
        // SAFETY: only this call has this id.
        unsafe { self.0.element_of(extent, id).write(value) }
    }
}
