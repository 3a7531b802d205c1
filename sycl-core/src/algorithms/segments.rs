//! The division of an input into segments, by offsets or into rows.

use std::fmt;
use std::ops::Range;

use super::operand;
use crate::error::error;
use crate::iter::chain::Seal;
use crate::iter::{IntoChain, Output};
use crate::{Buffer, Handler, PodElement, Queue, Read, Result};

/// How a segmented algorithm divides its input: into [`Rows`], or by offsets. It is sealed.
///
/// Offsets are an [`Input`](super::Input) of `usize` or `u32`, with one more than there are segments, as in a CSR matrix.
/// Segment `i` is `offsets[i]..offsets[i + 1]`, and may be empty. Items before the first offset or from the
/// last on are in no segment: a reduction leaves them out, and a scan or a sort copies them as they are.
/// The offsets are copied to a temporary buffer of `usize`.
///
/// # Errors
/// `InvalidAccess` if rows do not divide the input, or if there is no offset. Offsets that fall or pass the
/// input's end are `InvalidAccess` in a slice of the host's. Otherwise the launch fails, with the two numbers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not divide an input into segments",
    label = "expected `Rows(width)`, or offsets of `usize` or `u32` in a buffer, a view, a slice or a chain"
)]
pub trait Segments {
    /// Checks them against an input of `len` items.
    #[doc(hidden)]
    fn check(self, queue: &Queue, algorithm: Name, len: usize, seal: Seal) -> Result<Division>;
}

/// An algorithm's name, for messages.
type Name = &'static str;

/// [`Segments`] of this many items each, such as the rows of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows(pub usize);

impl Segments for Rows {
    fn check(self, _: &Queue, algorithm: Name, len: usize, _: Seal) -> Result<Division> {
        let Self(width) = self;
        if width == 0 || !len.is_multiple_of(width) {
            return Err(error!(
                InvalidAccess,
                "rows of {width} do not divide the {len} items of `{algorithm}`"
            ));
        }
        Ok(Division { offsets: Buffer::from_slice(&[]), width, count: len / width })
    }
}

/// The type of an offset.
#[diagnostic::on_unimplemented(message = "offsets are `usize` or `u32`, but these are `{Self}`")]
pub trait Offset: PodElement {
    fn widen(self) -> usize;
}

impl Offset for usize {
    #[inline]
    fn widen(self) -> usize {
        self
    }
}

impl Offset for u32 {
    #[inline]
    fn widen(self) -> usize {
        self as usize
    }
}

impl<O: Offset, S> Segments for S
where
    S: IntoChain<Chain: for<'a> crate::iter::Indexable<Item<'a> = O>>,
{
    fn check(self, queue: &Queue, algorithm: Name, len: usize, seal: Seal) -> Result<Division> {
        let offsets = match self.on_host(seal) {
            Some(offsets) => check_on_host(algorithm, offsets, len)?,
            None => check_on_device(queue, algorithm, &operand::stored(queue, self)?, len)?,
        };
        let Some(count) = offsets.len().checked_sub(1) else {
            return Err(error!(
                InvalidAccess,
                "`{algorithm}` has no offsets, but needs one more than there are segments"
            ));
        };
        Ok(Division { offsets, width: 0, count })
    }
}

fn check_on_host(algorithm: Name, offsets: &[impl Offset], len: usize) -> Result<Buffer<usize>> {
    let offsets: Vec<_> = offsets.iter().map(|offset| offset.widen()).collect();
    let mut previous = 0;
    for (index, &offset) in offsets.iter().enumerate() {
        if offset < previous || offset > len {
            let fault = Fault { index, offset, previous, len };
            return Err(error!(InvalidAccess, "`{algorithm}`: {fault}"));
        }
        previous = offset;
    }
    Ok(Buffer::from_vec(offsets))
}

/// It checks what it copies, so no later command on the user's buffer can undo the check.
fn check_on_device<O: Offset>(
    queue: &Queue,
    algorithm: Name,
    offsets: &Buffer<O>,
    len: usize,
) -> Result<Buffer<usize>> {
    let copy = Output::new(offsets.len());
    queue.submit_chain(Some(algorithm), |h| {
        let (offsets, copy) = (h.read(offsets), copy.bind(&h));
        Ok(h.parallel_for(offsets.len(), move |index| {
            let (previous, offset) = (offsets[index.max(1) - 1].widen(), offsets[index].widen());
            assert!(offset >= previous, "offset {index} falls from {previous} to {offset}");
            assert!(offset <= len, "offset {index} is {offset}, but there are only {len} items");
            // SAFETY: the copy is as long, and each item has its own element.
            unsafe { copy.set(index, offset) };
        }))
    })?;
    Ok(copy.buffer)
}

/// An offset that is less than the one before, or more than `len`.
struct Fault {
    index: usize,
    offset: usize,
    previous: usize,
    len: usize,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, offset, previous, len } = self;
        if offset < previous {
            return write!(f, "offset {index} falls from {previous} to {offset}");
        }
        write!(f, "offset {index} is {offset}, but there are only {len} items")
    }
}

/// [`Segments`] that have been checked. A command that binds bad offsets fails, and runs nothing.
#[derive(Debug)]
pub struct Division {
    /// Empty for rows. Nothing else writes it.
    offsets: Buffer<usize>,
    /// Zero for offsets.
    width: usize,
    count: usize,
}

impl Division {
    /// Checks `segments` against the `len` items of the input of `algorithm`.
    pub(super) fn of(
        queue: &Queue,
        algorithm: Name,
        segments: impl Segments,
        len: usize,
    ) -> Result<Self> {
        segments.check(queue, algorithm, len, Seal)
    }

    /// The number of segments.
    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// The length of each, if they are rows.
    pub(super) fn width(&self) -> Option<usize> {
        (self.width != 0).then_some(self.width)
    }

    pub(super) fn bind<'h>(&self, h: &Handler<'h>) -> Bounds<'h> {
        Bounds { offsets: h.read(&self.offsets), width: self.width, count: self.count }
    }
}

/// A kernel's view of a [`Division`], of one type for rows and all offsets. Unsafe code may rely on its
/// offsets: they do not fall, and none is beyond the input's length.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'h> {
    offsets: Read<'h, usize>,
    width: usize,
    count: usize,
}

impl Bounds<'_> {
    /// The number of segments.
    #[inline]
    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Where a segment starts. From [`count`](Self::count) on, that is where the last one ends.
    #[inline]
    pub(super) fn offset(&self, segment: usize) -> usize {
        let segment = segment.min(self.count);
        if self.width != 0 {
            return segment.wrapping_mul(self.width);
        }
        // SAFETY: there are `count + 1` offsets.
        unsafe { self.offsets.get_unchecked(segment) }
    }

    /// The positions of a segment. From [`count`](Self::count) on there are none.
    #[inline]
    pub(super) fn positions(&self, segment: usize) -> Range<usize> {
        self.offset(segment)..self.offset(segment.saturating_add(1))
    }

    /// How many of the `count + 1` offsets are below `position`. So an item at `position` is in the segment
    /// `offsets_below(position + 1) - 1`, if there is one of that index.
    #[inline]
    pub(super) fn offsets_below(&self, position: usize) -> usize {
        let all = self.count.wrapping_add(1);
        if self.width != 0 {
            return position.div_ceil(self.width).min(all);
        }
        partition_point(0..all, |index| self.offset(index) < position)
    }

    /// The index of the first offset above `position`, or `count + 1`, given that it is `from` or later. It takes
    /// few steps if it is near that.
    #[inline]
    pub(super) fn first_above(&self, position: usize, from: usize) -> usize {
        let all = self.count.wrapping_add(1);
        let is_below = |index| index < all && self.offset(index) <= position;
        if !is_below(from) {
            return from;
        }
        if let Some(rows) = position.checked_div(self.width) {
            return rows.wrapping_add(1).min(all);
        }
        let (mut low, mut step) = (from, 1);
        while is_below(low.wrapping_add(step)) {
            (low, step) = (low.wrapping_add(step), step << 1);
        }
        partition_point(low.wrapping_add(1)..low.wrapping_add(step), is_below)
    }

    /// How many segments have ended after so many steps, where each item and then each segment's end is one.
    #[inline]
    pub(super) fn ended_within(&self, steps: usize) -> usize {
        if self.width != 0 {
            return steps / self.width.saturating_add(1);
        }
        let steps_of =
            |ended: usize| self.offset(ended).wrapping_sub(self.offset(0)).wrapping_add(ended);
        partition_point(0..self.count, |segment| steps_of(segment.wrapping_add(1)) <= steps)
    }

    /// The positions that are in some segment.
    #[inline]
    pub(super) fn all_positions(&self) -> Range<usize> {
        self.offset(0)..self.offset(self.count)
    }

    #[inline]
    pub(super) fn are_rows(&self) -> bool {
        self.width != 0
    }
}

/// The first of `indices` of which `is_before` is false, or their end.
#[inline]
fn partition_point(indices: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    let Range { start: mut low, end: mut high } = indices;
    while low < high {
        let middle = low.wrapping_add(high) / 2;
        if is_before(middle) {
            low = middle.wrapping_add(1);
        } else {
            high = middle;
        }
    }
    low
}
