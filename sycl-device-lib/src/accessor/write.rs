//! Read and write access to a buffer.

use core::marker::PhantomData;

use super::shared::shared_memory;
use super::{Brand, memory};
use crate::{Dense, DevicePtr, Extent, Layout, PodElement, host};

/// A kernel's access to a buffer or a view that any work-item may read and write, from `Handler::write`.
///
/// It gives copies and never references, so a race between items can give a wrong number but nothing
/// worse. Outside its own command's kernel it gives only its length and extent; anything else panics.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Write<'h, T, E = usize, L = Dense> {
    pub(crate) handle: u64,
    extent: E,
    layout: L,
    marker: PhantomData<(Brand<'h>, T)>,
}

/// Makes a [`Write`].
///
/// # Safety
/// In every kernel that can hold the result, `handle` names `extent` initialised elements in `layout`,
/// which only `Write`s use during the launch.
pub unsafe fn write<'h, T, E, L>(handle: u64, extent: E, layout: L) -> Write<'h, T, E, L> {
    Write { handle, extent, layout, marker: PhantomData }
}

/// The same bytes as elements of another type, which is not empty.
///
/// # Safety
/// They start aligned for it, and no work-items race for a byte through accesses of different sizes.
#[inline]
pub unsafe fn cast<T: PodElement, U: PodElement>(from: Write<'_, T>) -> Write<'_, U> {
    let extent = from.extent.wrapping_mul(size_of::<T>()) / size_of::<U>();
    Write { handle: from.handle, extent, layout: Dense, marker: PhantomData }
}

impl<T: PodElement, E: Extent> Write<'_, T, E> {
    /// The id of the element that `pointer` points to, if that is one of these.
    #[inline]
    #[track_caller]
    pub fn id_of(&self, pointer: DevicePtr<T>) -> Option<E> {
        pointer.position(self.handle, self.len()).map(|position| self.extent.id_at(position))
    }
}

impl<T: PodElement, E: Extent, L: Layout> Write<'_, T, E, L> {
    /// The extent of the buffer or the view.
    #[inline]
    pub fn extent(&self) -> E {
        self.extent
    }

    #[inline]
    #[track_caller]
    pub(crate) fn base(&self) -> *mut T {
        memory::global(self.handle)
    }

    #[inline]
    #[track_caller]
    fn direct_element(&self, id: E) -> Option<*mut T> {
        host::direct_element(self.handle, self.extent, self.layout, id, false)
    }
}

shared_memory!(
    ['h, T: PodElement, E: Extent, L: Layout] Write<'h, T, E, L>, id: E, atomic: 'h,
    layout: |write| write.layout
);
