//! The slices that a `Read` lends. None has an element that is not the accessor's own, since the launch
//! may be writing those between a view's.

use core::ops::Deref;
use core::{ptr, slice};

use super::Read;
use crate::{Axes, Element, Extent, Layout, Strided};

impl<T: Element, E: Extent, L: Layout> Read<'_, T, E, L> {
    /// # Safety
    /// The `len` elements from the offset `first` are all the accessor's.
    #[inline]
    #[track_caller]
    unsafe fn lend(&self, first: usize, len: usize) -> &[T] {
        // SAFETY: the caller's promise, and nothing writes them while they are lent.
        unsafe {
            ptr::slice_from_raw_parts(self.elements(first, len, true), len).as_ref_unchecked()
        }
    }

    /// All the elements, in row-major order.
    ///
    /// # Panics
    /// If this is a view that skips or reorders elements.
    #[inline]
    #[track_caller]
    pub fn as_slice(&self) -> &[T] {
        if !L::IS_DENSE && !self.layout.is_contiguous(self.extent()) {
            view_has_gaps();
        }
        // SAFETY: these are all the elements, which were just found to be adjacent.
        unsafe { self.lend(0, self.len()) }
    }
}

impl<T: Element, L: Layout> Read<'_, T, [usize; 2], L> {
    /// The elements of one row.
    ///
    /// # Panics
    /// If `row` is out of bounds, or if this is a view that transposes or skips columns.
    #[inline]
    #[track_caller]
    pub fn row(&self, row: usize) -> &[T] {
        let (extent @ [rows, columns], layout) = (self.extent(), self.layout);
        [rows, 1].check_id([row, 0]);
        if !L::IS_DENSE && columns > 1 && layout.strides(extent)[0] != 1 {
            rows_have_gaps();
        }
        // SAFETY: the row is in bounds and contiguous. A view without elements has no strides, so an
        // empty row is at its start.
        unsafe { self.lend(layout.offset_of(extent, [row, 0]), columns) }
    }
}

#[cold]
#[track_caller]
fn rows_have_gaps() -> ! {
    panic!(
        "a row of a view that transposes or skips columns is no slice: index it with `[row, column]`"
    )
}

impl<T: Element> Read<'_, T, usize, Strided> {
    /// The elements, in order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        (0..self.len()).map(|id| &self[id])
    }
}

impl<T: Element, L: Layout> Deref for Read<'_, T, usize, L> {
    type Target = [T];

    #[inline]
    #[track_caller]
    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

#[cold]
#[track_caller]
fn view_has_gaps() -> ! {
    panic!(
        "a view that skips elements is no slice: index it, use `iter`, or copy it with `to_buffer`"
    )
}

impl<'a, T: Element> IntoIterator for &'a Read<'_, T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    #[inline]
    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.as_slice().iter()
    }
}
