//! Launches with one work-item for each id of an extent.

use sycl_abi::entry::DeviceKernel;

use super::{Elements, Exclusive};
use crate::extent::for_each_id;
use crate::host::observer::{Event, LaunchKind, Observer};
use crate::host::{Fibers, GroupPosition, HostKernel};
use crate::{Element, Extent, ids};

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
    unsafe fn run_group(&self, place: &GroupPosition, _: &dyn Fibers) {
        let size = E::from_axes(place.group_size);
        let first = E::from_axes(place.group_id).zip_axes(size, usize::wrapping_mul);
        let inside = self.extent.zip_axes(first, usize::saturating_sub).zip_axes(size, usize::min);
        let observer = Observer::begin_group::<E>(LaunchKind::Range);
        for_each_id(inside, |local| {
            if let Some(observer) = observer {
                observer.notify(Event::Item(size.offset_of(local)));
            }
            // SAFETY: the id is in the extent, and only this group, which runs once, covers it.
            unsafe { self.body.run(first.zip_axes(local, usize::wrapping_add), self.extent) }
        });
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
        (self.1)(id, unsafe { self.0.at(extent.offset_of(id)) });
    }
}

/// An uninitialised target, and a closure that makes the element at an id.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Map<T, F>(pub Exclusive<T>, pub F);

impl<E: Extent, T: Element, F: Fn(E) -> T + Copy + Send + Sync> Body<E> for Map<T, F> {
    #[inline]
    unsafe fn run(&self, id: E, extent: E) {
        let value = (self.1)(id);
        // SAFETY: only this call has this id.
        unsafe { self.0.element(extent.offset_of(id)).write(value) }
    }
}
