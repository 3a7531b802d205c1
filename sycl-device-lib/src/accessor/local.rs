//! Access to work-group memory.

use core::marker::PhantomData;

use sycl_abi::{intrinsics, on_device};

use super::memory;
use super::shared::shared_memory;
use crate::{Extent, PodElement, host};

/// Memory that the items of one work-group share, from `Handler::local` or [`LocalArray::view`].
///
/// Its contents are unspecified until they are written. Outside its own command's kernel it gives
/// only its length and extent; anything else panics.
///
/// [`LocalArray::view`]: crate::LocalArray::view
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Local<'h, T, E = usize> {
    pub(crate) handle: u64,
    extent: E,
    marker: PhantomData<&'h T>,
}

/// Makes a [`Local`].
///
/// # Safety
/// In every kernel that can hold the result, `handle` names work-group memory for `extent` elements.
/// An offset and each dimension of the extent are below 2^32.
#[inline]
pub unsafe fn local<'h, T, E>(handle: u64, extent: E) -> Local<'h, T, E> {
    Local { handle, extent, marker: PhantomData }
}

/// The element at `index`, for bytes of values of any type on their way to a buffer. In an image, the
/// compiler checks what is stored there for pointers, as it does in a buffer.
///
/// # Safety
/// This is an image, and `index` is in bounds.
#[inline]
pub unsafe fn checked_element<T: PodElement>(memory: &Local<'_, T>, index: usize) -> *mut T {
    // SAFETY: the caller's promise.
    unsafe { intrinsics::element_memory(memory.base().cast()).cast::<T>().add(index) }
}

// The driver sees the handle and the extent as constants, so a tile's address arithmetic folds.
impl<T: PodElement, E: Extent> Local<'_, T, E> {
    /// The memory's extent.
    #[inline]
    pub fn extent(&self) -> E {
        if on_device() {
            // SAFETY: each dimension is below 2^32.
            self.extent.zip_axes(self.extent, |n, _| unsafe { intrinsics::specialised(n) })
        } else {
            self.extent
        }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn base(&self) -> *mut T {
        if on_device() {
            // SAFETY: the handle is an offset below 2^32, or a view's, which is no argument.
            unsafe {
                let handle = intrinsics::specialised(self.handle as usize);
                intrinsics::local_address(handle as u64).cast()
            }
        } else {
            host::resolve_local(self.handle).cast()
        }
    }

    #[inline]
    #[track_caller]
    fn direct_element(&self, id: E) -> Option<*mut T> {
        match host::variable_of(self.handle) {
            Some(start) => memory::direct_variable_element(start.cast(), self.extent, id),
            None => host::direct_local_element(self.handle, self.extent, id),
        }
    }
}

shared_memory!(['h, T: PodElement, E: Extent] Local<'h, T, E>, id: E, atomic: 'h);
