//! SYCL's `private_memory`: a variable for each physical item, which lasts across item loops.

use alloc::boxed::Box;
use alloc::vec;
use core::marker::PhantomData;
use core::{fmt, ptr};

use sycl_abi::intrinsics::{self, PRIVATE_SLOTS};
use sycl_abi::on_device;

use super::{Group, Item};
use crate::accessor::Brand;
use crate::{Element, Extent};

/// One `T` for each physical item of a group, kept across item loops; from [`Group::private`].
pub struct Private<'g, T> {
    /// In an image, a handle by which each item finds its own value. On the host, all the values.
    memory: *mut T,
    /// The number of values on the host.
    count: usize,
    brand: Brand<'g>,
}

// SAFETY: each use takes an `Item`, which cannot leave its thread, and reaches only that item's value.
unsafe impl<T: Send> Sync for Private<'_, T> {}

impl<'g, T: Element> Private<'g, T> {
    #[inline]
    #[track_caller]
    pub(super) fn new<E: Extent>(group: &Group<'g, E>, value: T) -> Self {
        if !on_device() {
            return Self::on_host(group.size.id_count(), value);
        }
        // SAFETY: a `Group` is only at hand in group scope, and the layout is constant.
        let memory = unsafe {
            intrinsics::private_allocate(const { size_of::<T>() }, const { align_of::<T>() })
        };
        if memory.is_null() {
            too_many();
        }
        let private = Self { memory: memory.cast(), count: 0, brand: PhantomData };
        group.parallel_for_work_item(|item| private.set(&item, value));
        private
    }

    #[inline(never)]
    fn on_host(count: usize, value: T) -> Self {
        let memory = Box::into_raw(vec![value; count].into_boxed_slice());
        Self { memory: memory.cast(), count, brand: PhantomData }
    }

    /// A copy of the item's value.
    #[inline]
    #[must_use]
    pub fn get<E: Extent>(&self, item: &Item<'_, E>) -> T {
        // SAFETY: `new` initialised the value, and only this item uses it.
        unsafe { self.own(item).read() }
    }

    /// Replaces the item's value.
    #[inline]
    pub fn set<E: Extent>(&self, item: &Item<'_, E>, value: T) {
        // SAFETY: only this item uses the value, and there is no reference to it.
        unsafe { self.own(item).write(value) }
    }

    /// Copies the item's value in, lets `change` work on it, and copies it out.
    #[inline]
    pub fn update<E: Extent, U>(&self, item: &Item<'_, E>, change: impl FnOnce(&mut T) -> U) -> U {
        let mut value = self.get(item);
        let result = change(&mut value);
        self.set(item, value);
        result
    }

    #[inline]
    fn own<E: Extent>(&self, item: &Item<'_, E>) -> *mut T {
        if !on_device() {
            return self.on_host_at(item.physical_linear_id());
        }
        // SAFETY: an `Item` is only at hand in item scope, and the handle is live.
        unsafe { intrinsics::private_address(self.memory.cast()).cast() }
    }

    /// The value of the physical item at a row-major position, on the host.
    #[inline]
    pub(super) fn on_host_at(&self, position: usize) -> *mut T {
        assert!(position < self.count, "the item is of another work-group");
        self.memory.wrapping_add(position)
    }
}

impl<T> Private<'_, T> {
    #[inline(never)]
    fn free_on_host(&mut self) {
        // SAFETY: these are the parts of the box that `on_host` made, and only `drop` calls this.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(self.memory, self.count)) });
    }
}

impl<T> Drop for Private<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if on_device() {
            // SAFETY: a `Private` is not `Send`, so it is dropped in the group scope that made it.
            unsafe { intrinsics::private_release(self.memory.cast()) }
        } else {
            self.free_on_host();
        }
    }
}

impl<T> fmt::Debug for Private<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Private").finish_non_exhaustive()
    }
}

#[cold]
#[track_caller]
fn too_many() -> ! {
    panic!("at most {PRIVATE_SLOTS} results of one call of `Group::private` can be alive at once")
}
