//! Read-only access to a buffer.

use core::marker::PhantomData;
use core::ops::Index;
use core::{fmt, ptr};

use super::{Brand, memory};
use crate::{DevicePtr, Element, Extent};

/// A kernel's read-only view of a buffer, from `Handler::read`.
///
/// Outside its own command's kernel it gives only its length and extent; anything else panics.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Read<'h, T, E = usize> {
    pub(crate) handle: u64,
    extent: E,
    marker: PhantomData<(Brand<'h>, T)>,
}

/// Makes a [`Read`].
///
/// # Safety
/// In every kernel that can hold the result, `handle` names `extent` valid elements that nothing
/// writes during the launch.
pub unsafe fn read<'h, T, E>(handle: u64, extent: E) -> Read<'h, T, E> {
    Read { handle, extent, marker: PhantomData }
}

impl<'h, T: Element, E: Extent> Read<'h, T, E> {
    /// The buffer's extent.
    #[inline]
    pub fn extent(&self) -> E {
        self.extent
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.extent.id_count()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of the element at `id`.
    ///
    /// # Panics
    /// If `id` is out of bounds.
    #[inline]
    #[track_caller]
    pub fn get(&self, id: E) -> T {
        self.extent.check_id(id);
        // SAFETY: `id` was just checked.
        unsafe { self.get_unchecked(id) }
    }

    /// [`get`](Self::get) without the bounds check.
    ///
    /// # Safety
    /// `id` is in bounds.
    #[inline]
    #[track_caller]
    pub unsafe fn get_unchecked(&self, id: E) -> T {
        // SAFETY: `id` is in bounds, and nothing writes the buffer.
        unsafe { self.element(id).read() }
    }

    /// The id of the element that `pointer` points to, if that is one of these.
    #[inline]
    #[track_caller]
    pub fn id_of(&self, pointer: DevicePtr<T>) -> Option<E> {
        pointer.position(self.handle, self.len()).map(|position| self.extent.id_at(position))
    }

    /// All the elements, in row-major order.
    #[inline]
    #[track_caller]
    pub fn as_slice(&self) -> &'h [T] {
        let elements = ptr::slice_from_raw_parts(memory::read_only::<T>(self.handle), self.len());
        // SAFETY: nothing writes the buffer, and once the kernel runs only it can hold a `'h`.
        unsafe { elements.as_ref_unchecked() }
    }

    /// # Safety
    /// `id` is in bounds.
    #[inline]
    #[track_caller]
    unsafe fn element(&self, id: E) -> *const T {
        // SAFETY: the buffer holds an element for each id of the extent.
        unsafe { memory::read_only::<T>(self.handle).add(self.extent.offset_of(id)) }
    }
}

impl<T: Element, E: Extent> Index<E> for Read<'_, T, E> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, id: E) -> &T {
        self.extent.check_id(id);
        // SAFETY: `id` was just checked, and nothing writes the buffer.
        unsafe { self.element(id).as_ref_unchecked() }
    }
}

impl<T, E: Extent> fmt::Debug for Read<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Read").field("extent", &self.extent).finish_non_exhaustive()
    }
}
