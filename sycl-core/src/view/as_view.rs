//! `AsView`: a buffer or a view, and the accesses that a use of one makes.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::View;
use crate::runtime::{Access, AccessMode, Storage, StridedRange, checked_count};
use crate::{Accessible, Dense, Element, Extent, Layout, Strided};

/// The most ranges by which the runtime tracks a view that skips rows. Each adds to the time of `submit`.
const MAX_RANGES: usize = 64;

/// What a command can use: a [`View`], a reference to one, or anything [`Accessible`], such as a buffer.
#[diagnostic::on_unimplemented(
    message = "a command cannot use `{Self}`",
    label = "expected a buffer or a view whose element type has the trait `sycl::Element`",
    note = "in generic code, add the bound `T: sycl::Element`, or `T: sycl::PodElement` for `h.write`",
    note = "for a `Vec` or a slice, put the data in a buffer with `Buffer::from_vec` or `Buffer::from_slice`"
)]
pub trait AsView: sealed::Sealed {
    /// The type of its elements.
    type Element: Element;
    /// The type of its extent.
    type Extent: Extent;
    /// The layout of its accessors: [`Strided`] for a view, and else [`Dense`].
    type Layout: Layout;

    /// A view of all its elements.
    fn as_view(&self) -> View<Self::Element, Self::Extent>;

    #[doc(hidden)]
    fn parts(&self) -> Parts<'_, Self::Element, Self::Extent, Self::Layout>;
}

mod sealed {
    pub trait Sealed {}
    impl<B: super::Accessible> Sealed for B {}
    impl<T, E> Sealed for super::View<T, E> {}
    impl<T, E> Sealed for &super::View<T, E> {}
}

#[diagnostic::do_not_recommend]
impl<B: Accessible> AsView for B {
    type Element = B::Element;
    type Extent = B::Extent;
    type Layout = Dense;

    fn as_view(&self) -> View<B::Element, B::Extent> {
        View::of(self.buffer())
    }

    #[inline]
    fn parts(&self) -> Parts<'_, B::Element, B::Extent, Dense> {
        let buffer = self.buffer();
        buffer.parts_as(buffer.extent(), Dense, usize::MAX)
    }
}

impl<T: Element, E: Extent> AsView for View<T, E> {
    type Element = T;
    type Extent = E;
    type Layout = Strided;

    fn as_view(&self) -> Self {
        self.clone()
    }

    fn parts(&self) -> Parts<'_, T, E, Strided> {
        self.span.parts_as(self.extent, self.layout, self.row)
    }
}

impl<T: Element, E: Extent> AsView for &View<T, E> {
    type Element = T;
    type Extent = E;
    type Layout = Strided;

    fn as_view(&self) -> View<T, E> {
        View::clone(self)
    }

    fn parts(&self) -> Parts<'_, T, E, Strided> {
        View::parts(self)
    }
}

/// A buffer or a view, taken apart.
///
/// A user's `Deref` may give another buffer each time, so unsafe code must rely on one of these alone.
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct Parts<'a, T, E, L> {
    pub(crate) storage: &'a Arc<Storage>,
    /// From the first element to the last.
    pub(crate) bytes: &'a Range<usize>,
    pub(crate) extent: E,
    pub(crate) layout: L,
    /// The elements in a row of the buffer, or `usize::MAX` if it has no rows to skip.
    pub(crate) row: usize,
    pub(crate) element: PhantomData<T>,
}

impl<T, E: Extent, L: Layout> Parts<'_, T, E, L> {
    pub(crate) fn len(&self) -> usize {
        checked_count(self.extent).unwrap_or(usize::MAX)
    }

    /// Whether the elements lie in row-major order with no gaps, as a buffer's do.
    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        L::IS_DENSE || self.layout.is_contiguous(self.extent)
    }

    fn used_bytes(&self) -> StridedRange {
        if L::IS_DENSE || self.bytes.is_empty() {
            return self.bytes.clone().into();
        }
        let (counts, strides) = (self.extent.to_axes(1), self.layout.strides(self.extent));
        StridedRange::new(self.bytes.start, size_of::<T>(), counts, strides)
    }

    /// Whether the two have a byte in common.
    pub(crate) fn overlaps<U>(&self, other: &Parts<'_, U, impl Extent, impl Layout>) -> bool {
        Arc::ptr_eq(self.storage, other.storage)
            && self.used_bytes().common_len(&other.used_bytes()) != 0
    }

    /// Whether one command cannot read these and write `other`. Elements without a size are all the same.
    pub(crate) fn conflicts<U>(&self, other: &Parts<'_, U, impl Extent, impl Layout>) -> bool {
        self.overlaps(other) || size_of::<T>() == 0 && Arc::ptr_eq(self.storage, other.storage)
    }

    /// An access to all from the first element to the last.
    #[inline]
    pub(crate) fn bounds(&self, mode: AccessMode) -> Access {
        let access = Access::new(Arc::clone(self.storage), self.bytes.clone(), mode);
        Access { align: align_of::<T>(), is_zero_sized: size_of::<T>() == 0, ..access }
    }

    /// The accesses to just the elements, of which the first starts at the first element. There are
    /// several if rows are skipped, so that commands on those rows do not wait.
    #[inline]
    pub(crate) fn accesses(&self, mode: AccessMode) -> (Access, Vec<Access>) {
        let bounds = self.bounds(mode);
        if L::IS_DENSE || self.bytes.is_empty() {
            return (bounds, Vec::new());
        }
        let ranges = self.used_bytes().split(self.row.saturating_mul(size_of::<T>()), MAX_RANGES);
        (
            bounds.with_bytes(ranges[0]),
            ranges[1..].iter().map(|&it| bounds.with_bytes(it)).collect(),
        )
    }
}
