//! Where the elements of a buffer or a view lie in memory.

use core::fmt::Debug;

use crate::Extent;

/// How an accessor's elements lie in memory: [`Dense`] or [`Strided`].
pub trait Layout: Offsets + Copy + Debug + Send + Sync + 'static {}

impl Layout for Dense {}
impl Layout for Strided {}

/// The layout of a buffer: row-major, with no gaps.
#[derive(Clone, Copy, Debug)]
pub struct Dense;

/// The layout of a view: each dimension has a stride of its own.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strided {
    /// In elements, along each [axis](crate::Axes).
    strides: [usize; 3],
    /// See [`Offsets::span`]. It is stored so that no work-item computes it.
    span: usize,
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Dense {}
    impl Sealed for super::Strided {}
}

/// The library's arithmetic on a [`Layout`]. An *offset* counts elements from the first. `extent` is
/// always the one that the layout was made for, so nothing overflows, and nothing checks for that.
#[doc(hidden)]
pub trait Offsets: sealed::Sealed + Copy {
    /// Whether this is [`Dense`].
    const IS_DENSE: bool;
    /// The offset of the element at `id`.
    fn offset_of<E: Extent>(self, extent: E, id: E) -> usize;
    /// The offset of the element at a row-major position.
    fn offset_at<E: Extent>(self, extent: E, position: usize) -> usize;
    /// One more than the greatest offset, or zero if there are no elements.
    fn span<E: Extent>(self, extent: E) -> usize;
    /// The difference between the offsets of neighbours along each axis.
    fn strides<E: Extent>(self, extent: E) -> [usize; 3];

    /// Whether each element's offset is its row-major position.
    #[inline]
    fn is_contiguous<E: Extent>(self, extent: E) -> bool {
        let (axes, own, dense) = (extent.to_axes(1), self.strides(extent), Dense.strides(extent));
        axes.contains(&0) || (0..3).all(|axis| axes[axis] == 1 || own[axis] == dense[axis])
    }
}

impl Offsets for Dense {
    const IS_DENSE: bool = true;

    #[inline(always)]
    fn offset_of<E: Extent>(self, extent: E, id: E) -> usize {
        extent.offset_of(id)
    }

    #[inline(always)]
    fn offset_at<E: Extent>(self, _: E, position: usize) -> usize {
        position
    }

    #[inline(always)]
    fn span<E: Extent>(self, extent: E) -> usize {
        extent.id_count()
    }

    #[inline]
    fn strides<E: Extent>(self, extent: E) -> [usize; 3] {
        let [width, height, _] = extent.to_axes(1);
        [1, width, width.wrapping_mul(height)]
    }
}

impl Strided {
    /// The layout with these strides along the axes of `extent`.
    #[doc(hidden)]
    #[inline]
    pub fn new<E: Extent>(extent: E, strides: [usize; 3]) -> Self {
        let mut layout = Self { strides, span: 0 };
        if !extent.to_axes(1).contains(&0) {
            let last = extent.zip_axes(extent, |n, _| n - 1);
            layout.span = layout.offset_of(extent, last).wrapping_add(1);
        }
        layout
    }
}

impl Offsets for Strided {
    const IS_DENSE: bool = false;

    #[inline]
    fn offset_of<E: Extent>(self, _: E, id: E) -> usize {
        let ([x, y, z], [dx, dy, dz]) = (id.to_axes(0), self.strides);
        z.wrapping_mul(dz).wrapping_add(y.wrapping_mul(dy)).wrapping_add(x.wrapping_mul(dx))
    }

    #[inline]
    fn offset_at<E: Extent>(self, extent: E, position: usize) -> usize {
        self.offset_of(extent, extent.id_at(position))
    }

    #[inline]
    fn span<E: Extent>(self, _: E) -> usize {
        self.span
    }

    #[inline]
    fn strides<E: Extent>(self, _: E) -> [usize; 3] {
        self.strides
    }
}
