//! The slices that a `Read` lends. None has an element that is not the accessor's own, since the launch
//! may be writing those between a view's.

use core::ops::{
    Bound, Deref, Index, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo,
    RangeToInclusive,
};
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
}

impl<T: Element, E: Extent> Read<'_, T, E> {
    /// All the elements, in row-major order.
    #[inline]
    #[track_caller]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: these are all the elements.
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

impl<T: Element> Deref for Read<'_, T> {
    type Target = [T];

    #[inline]
    #[track_caller]
    fn deref(&self) -> &[T] {
        self.as_slice()
    }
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

macro_rules! index_by_ranges {
    ($($range:ty),*) => {$(
        impl<T: Element> Index<$range> for Read<'_, T> {
            type Output = [T];

            #[inline]
            #[track_caller]
            fn index(&self, range: $range) -> &[T] {
                // A slice of units checks the range with `core`'s messages, and lends no element that
                // the checker would count as read.
                let len = [(); usize::MAX][..self.len()][range.clone()].len();
                let first = match RangeBounds::<usize>::start_bound(&range) {
                    Bound::Included(&first) => first,
                    _ => 0,
                };
                // SAFETY: the range was just checked.
                unsafe { self.lend(first, len) }
            }
        }
    )*};
}

index_by_ranges!(
    Range<usize>,
    RangeFrom<usize>,
    RangeFull,
    RangeInclusive<usize>,
    RangeTo<usize>,
    RangeToInclusive<usize>
);
