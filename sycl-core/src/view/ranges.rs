//! The ranges that name a box.

use std::ops::{Range, RangeBounds};

use crate::buffer::resolve_bounds;

/// A range for each dimension of the extent `E`: one range, or an array or a tuple of two or three.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range of `usize` for each dimension of `{E}`",
    note = "write `a..b` for one dimension, and `(a..b, ..)` or `[a..b, c..d]` for two"
)]
pub trait Ranges<E>: sealed::Sealed<E> {}

#[diagnostic::do_not_recommend]
impl<E, R: sealed::Sealed<E>> Ranges<E> for R {}

mod sealed {
    pub trait Sealed<E> {
        /// The range along each axis, which is `0..1` if `extent` lacks it.
        fn to_axes(&self, extent: E) -> [super::Range<u128>; 3];
    }
}

impl<R: RangeBounds<usize>> sealed::Sealed<usize> for R {
    fn to_axes(&self, len: usize) -> [Range<u128>; 3] {
        [resolve_bounds(self, len), 0..1, 0..1]
    }
}

impl<R: RangeBounds<usize>> sealed::Sealed<[usize; 2]> for [R; 2] {
    fn to_axes(&self, [y, x]: [usize; 2]) -> [Range<u128>; 3] {
        [resolve_bounds(&self[1], x), resolve_bounds(&self[0], y), 0..1]
    }
}

impl<R: RangeBounds<usize>> sealed::Sealed<[usize; 3]> for [R; 3] {
    fn to_axes(&self, extent: [usize; 3]) -> [Range<u128>; 3] {
        [2, 1, 0].map(|dimension| resolve_bounds(&self[dimension], extent[dimension]))
    }
}

impl<Y: RangeBounds<usize>, X: RangeBounds<usize>> sealed::Sealed<[usize; 2]> for (Y, X) {
    fn to_axes(&self, [y, x]: [usize; 2]) -> [Range<u128>; 3] {
        [resolve_bounds(&self.1, x), resolve_bounds(&self.0, y), 0..1]
    }
}

impl<Z: RangeBounds<usize>, Y: RangeBounds<usize>, X: RangeBounds<usize>> sealed::Sealed<[usize; 3]>
    for (Z, Y, X)
{
    fn to_axes(&self, [z, y, x]: [usize; 3]) -> [Range<u128>; 3] {
        [resolve_bounds(&self.2, x), resolve_bounds(&self.1, y), resolve_bounds(&self.0, z)]
    }
}
