//! `View`: a box, a step or a transposition of a buffer.

mod as_view;
mod host_transfers;
mod ranges;

use std::fmt;

use sycl_device_lib::Offsets;

pub use self::as_view::AsView;
pub(crate) use self::as_view::Parts;
pub use self::ranges::Ranges;
use crate::error::error;
use crate::runtime::checked_count;
use crate::{Buffer, Dense, Element, Error, Extent, Queue, Result, Strided};

/// Some elements of a [`Buffer`] under ids of their own: a box, a step, a transposition, or any chain
/// of those. Nothing is copied. It keeps the buffer alive, and clones are the same view.
///
/// Accessors, `parallel_for_each`, `fill`, `copy` and the algorithms take it as they take a buffer, and
/// touch no element outside it. One command may read a view and write another of the same buffer, if they
/// have no element in common.
///
/// Making a view never fails. If it is out of bounds or has a step of zero, it is empty, and each use of
/// it is `InvalidAccess`.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let image = Buffer::from_slice(&[1, 2, 0, 0, 3, 4, 0, 0]).reshape([2, 4])?;
/// let (left, right) = (image.view((.., ..2)), image.view((.., 2..)));
/// queue.submit(|h| h.copy(&left.transpose(), &right))?;
/// assert_eq!(image.to_vec()?, [1, 2, 1, 3, 3, 4, 2, 4]);
/// # sycl::Result::<()>::Ok(())
/// ```
pub struct View<T, E = usize> {
    /// The buffer's elements from the view's first to its last.
    span: Buffer<T>,
    extent: E,
    /// No two ids have the same offset. Without elements, all strides are zero.
    layout: Strided,
    /// See [`Parts::row`].
    row: usize,
}

impl<T: Element, E: Extent> View<T, E> {
    fn of(buffer: &Buffer<T, E>) -> Self {
        let extent = buffer.extent();
        if let Err(error) = buffer.check() {
            return Self::invalid(error);
        }
        let strides = if buffer.is_empty() { [0; 3] } else { Dense.strides(extent) };
        let row = if E::DIMENSIONS == 1 { usize::MAX } else { extent.to_axes(1)[0] };
        Self { span: buffer.flat(), extent, layout: Strided::new(extent, strides), row }
    }

    fn invalid(error: Error) -> Self {
        let extent = E::from_axes([0; 3]);
        Self { span: Buffer::invalid(error), extent, layout: Strided::new(extent, [0; 3]), row: 0 }
    }

    /// An invalid view, with the first thing that went wrong on the way to it.
    fn fail<F: Extent>(&self, error: Error) -> View<T, F> {
        View::invalid(self.span.check().err().unwrap_or(error))
    }

    /// The length and the stride of each axis.
    fn axes(&self) -> ([usize; 3], [usize; 3]) {
        (self.extent.to_axes(1), self.layout.strides(self.extent))
    }

    /// Some of these elements, from the one at the offset `first`.
    fn select<F: Extent>(&self, first: usize, lens: [usize; 3], strides: [usize; 3]) -> View<T, F> {
        let extent = F::from_axes(lens);
        let (first, strides) = if lens.contains(&0) { (0, [0; 3]) } else { (first, strides) };
        let layout = Strided::new(extent, strides);
        let span = self.span.slice(first..first + layout.span(extent));
        View { span, extent, layout, row: self.row }
    }

    /// The box with a range in each dimension: `view(2..5)`, `view([0..4, 2..5])`, or for ranges of
    /// different kinds `view((.., 2..))`. Its ids start at zero.
    #[must_use]
    pub fn view(&self, ranges: impl Ranges<E>) -> Self {
        let ((lens, strides), ranges) = (self.axes(), ranges.to_axes(self.extent));
        for (axis, range) in ranges.iter().enumerate() {
            if range.start > range.end || range.end > lens[axis] as u128 {
                let (extent, dimension) = (self.extent, E::DIMENSIONS - 1 - axis);
                return self.fail(error!(
                    InvalidAccess,
                    "a view of {range:?} in dimension {dimension} is out of the extent {extent:?}"
                ));
            }
        }
        let first = E::from_axes(ranges.clone().map(|range| range.start as usize));
        let lens = ranges.map(|range| (range.end - range.start) as usize);
        self.select(self.layout.offset_of(self.extent, first), lens, strides)
    }

    /// Every so many elements in each dimension, from the first: `step_by(2)`, or `step_by([2, 1])` for
    /// the even rows.
    #[must_use]
    pub fn step_by(&self, steps: E) -> Self {
        let ((mut lens, mut strides), along) = (self.axes(), steps.to_axes(1));
        if along.contains(&0) {
            return self
                .fail(error!(InvalidAccess, "a view cannot step by zero, as {steps:?} does"));
        }
        for axis in 0..3 {
            lens[axis] = lens[axis].div_ceil(along[axis]);
            // A step that is never taken may be of any size.
            strides[axis] *= if lens[axis] > 1 { along[axis] } else { 1 };
        }
        self.select(0, lens, strides)
    }

    /// The same elements with the dimensions in reverse order, so that `[r, c]` is the old `[c, r]`.
    #[must_use]
    pub fn transpose(&self) -> Self {
        let (mut lens, mut strides) = self.axes();
        lens[..E::DIMENSIONS].reverse();
        strides[..E::DIMENSIONS].reverse();
        self.select(0, lens, strides)
    }

    /// The same elements with the dimensions in another order: each of `order` names an old one. So
    /// `permute([0, 2, 1])` transposes each plane.
    #[must_use]
    pub fn permute(&self, order: E) -> Self {
        let (last, named) = (E::DIMENSIONS - 1, order.to_axes(usize::MAX));
        if !(0..=last).all(|dimension| named.contains(&dimension)) {
            return self.fail(error!(
                InvalidAccess,
                "a view cannot be permuted by {order:?}: name each dimension from 0 to {last} once"
            ));
        }
        let (lens, strides) = self.axes();
        let old = [0, 1, 2].map(|axis| if axis <= last { last - named[axis] } else { axis });
        self.select(0, old.map(|axis| lens[axis]), old.map(|axis| strides[axis]))
    }

    /// The same elements, in row-major order, under another extent. Any dimension can be split, and neighbouring
    /// ones can be merged if their elements are evenly spaced. Otherwise use [`to_buffer`](Self::to_buffer) first.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// // Two heads of width 2, in the last four columns, as a batch of matrices.
    /// let tokens = Buffer::from_vec((0..10).collect()).reshape([2, 5])?;
    /// let heads = tokens.view((.., 1..)).reshape([2, 2, 2]).permute([1, 0, 2]);
    /// assert_eq!(heads.to_vec()?, [1, 2, 6, 7, 3, 4, 8, 9]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    #[must_use]
    pub fn reshape<F: Extent>(&self, extent: F) -> View<T, F> {
        self.reshaped(extent).unwrap_or_else(|| {
            let reason = match checked_count(extent) == Some(self.len()) {
                true => "its elements are not evenly spaced, so copy them with `to_buffer`".into(),
                false => format!("the number of elements must stay {}", self.len()),
            };
            let old = self.extent;
            self.fail(error!(
                InvalidAccess,
                "cannot reshape a view of extent {old:?} to {extent:?}: {reason}"
            ))
        })
    }

    /// [`reshape`](Self::reshape), if it can be done.
    pub(crate) fn reshaped<F: Extent>(&self, extent: F) -> Option<View<T, F>> {
        checked_count(extent).filter(|&count| count == self.len())?;
        let ((old_lens, old_strides), lens) = (self.axes(), extent.to_axes(1));
        let mut old = old_lens.into_iter().zip(old_strides).filter(|&(len, _)| len > 1);
        // The evenly spaced elements that the new axes so far leave over.
        let (mut count, mut stride, mut strides) = (1, 1, [0; 3]);
        for axis in (0..3).filter(|_| !self.is_empty()) {
            while count % lens[axis] != 0 {
                let (len, next) = old.next()?;
                if count == 1 {
                    stride = next;
                } else if stride.checked_mul(count) != Some(next) {
                    return None;
                }
                count *= len;
            }
            strides[axis] = stride;
            (count, stride) = (count / lens[axis], stride.saturating_mul(lens[axis]));
        }
        Some(self.select(0, lens, strides))
    }

    /// The view's extent.
    pub fn extent(&self) -> E {
        self.extent
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        checked_count(self.extent).unwrap_or(usize::MAX)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A new buffer with a copy of the elements, which `queue` makes. This does not wait.
    ///
    /// # Errors
    /// As for [`Queue::submit`].
    pub fn to_buffer(&self, queue: &Queue) -> Result<Buffer<T, E>> {
        Buffer::copy_of(queue, self)
    }

    /// The elements in row-major order as a slice of the buffer, if they lie so.
    pub(crate) fn as_contiguous(&self) -> Option<&Buffer<T>> {
        self.layout.is_contiguous(self.extent).then_some(&self.span)
    }

    /// The same view, with dimensions of one element in front.
    pub(crate) fn in_three_dimensions(&self) -> View<T, [usize; 3]> {
        let (lens, strides) = self.axes();
        self.select(0, lens, strides)
    }
}

impl<T: Element> View<T, [usize; 2]> {
    /// One row.
    #[must_use]
    pub fn row(&self, row: usize) -> View<T> {
        let line = self.view((row..=row, ..));
        let ([len, ..], [stride, ..]) = line.axes();
        line.select(0, [len, 1, 1], [stride, 0, 0])
    }

    /// One column.
    #[must_use]
    pub fn column(&self, column: usize) -> View<T> {
        self.view((.., column..=column)).transpose().row(0)
    }
}

/// Views of a buffer. Each method is the [`View`]'s, of all the elements.
impl<T: Element, E: Extent> Buffer<T, E> {
    /// The box with a range in each dimension; see [`View::view`].
    #[must_use]
    pub fn view(&self, ranges: impl Ranges<E>) -> View<T, E> {
        View::of(self).view(ranges)
    }

    /// Every so many elements in each dimension; see [`View::step_by`].
    #[must_use]
    pub fn step_by(&self, steps: E) -> View<T, E> {
        View::of(self).step_by(steps)
    }

    /// The elements with the dimensions in reverse order; see [`View::transpose`].
    #[must_use]
    pub fn transpose(&self) -> View<T, E> {
        View::of(self).transpose()
    }

    /// The elements with the dimensions in another order; see [`View::permute`].
    #[must_use]
    pub fn permute(&self, order: E) -> View<T, E> {
        View::of(self).permute(order)
    }
}

impl<T: Element> Buffer<T, [usize; 2]> {
    /// A view of one row.
    #[must_use]
    pub fn row(&self, row: usize) -> View<T> {
        View::of(self).row(row)
    }

    /// A view of one column.
    #[must_use]
    pub fn column(&self, column: usize) -> View<T> {
        View::of(self).column(column)
    }
}

impl<T: Element, E: Extent> Clone for View<T, E> {
    fn clone(&self) -> Self {
        Self { span: self.span.share(), ..*self }
    }
}

impl<T, E: Extent> fmt::Debug for View<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let strides = E::from_axes(self.layout.strides(self.extent));
        f.debug_struct("View")
            .field("extent", &self.extent)
            .field("strides", &strides)
            .finish_non_exhaustive()
    }
}
