//! Read and write access to a buffer.

use core::marker::PhantomData;

use super::shared::shared_memory;
use super::{Brand, memory};
use crate::{DevicePtr, Extent, PodElement, host};

/// A kernel's view of a buffer that any work-item may read and write, from `Handler::write`.
///
/// It gives copies and never references, so a race between items can give a wrong number but nothing
/// worse. Outside its own command's kernel it gives only its length and extent; anything else panics.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Write<'h, T, E = usize> {
    pub(crate) handle: u64,
    extent: E,
    marker: PhantomData<(Brand<'h>, T)>,
}

/// Makes a [`Write`].
///
/// # Safety
/// In every kernel that can hold the result, `handle` names `extent` initialised elements that only
/// `Write`s use during the launch.
pub unsafe fn write<'h, T, E>(handle: u64, extent: E) -> Write<'h, T, E> {
    Write { handle, extent, marker: PhantomData }
}

impl<T: PodElement, E: Extent> Write<'_, T, E> {
    /// The buffer's extent.
    #[inline]
    pub fn extent(&self) -> E {
        self.extent
    }

    /// The id of the element that `pointer` points to, if that is one of these.
    #[inline]
    #[track_caller]
    pub fn id_of(&self, pointer: DevicePtr<T>) -> Option<E> {
        pointer.position(self.handle, self.len()).map(|position| self.extent.id_at(position))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn base(&self) -> *mut T {
        memory::global(self.handle)
    }

    #[inline]
    #[track_caller]
    fn direct_element(&self, id: E) -> Option<*mut T> {
        host::direct_element(self.handle, self.extent, id, false)
    }
}

shared_memory!(['h, T: PodElement, E: Extent] Write<'h, T, E>, id: E, atomic: 'h);
