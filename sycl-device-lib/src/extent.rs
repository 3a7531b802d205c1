//! Extents and ids in one to three dimensions.

/// The shape of a buffer or a launch, and an id within one: `usize`, `[usize; 2]` or `[usize; 3]`.
///
/// Order is row-major: the last index is the fastest, the one that neighbouring GPU threads differ
/// in. Zero is a legal extent.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extent or an id",
    label = "expected `usize`, `[usize; 2]` or `[usize; 3]`",
    note = "convert another integer with `as usize`, and write `[rows, columns]` for a pair"
)]
pub trait Extent: Axes + Copy + Eq + core::fmt::Debug + Send + Sync + 'static {}

impl Extent for usize {}
impl Extent for [usize; 2] {}
impl Extent for [usize; 3] {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for usize {}
    impl Sealed for [usize; 2] {}
    impl Sealed for [usize; 3] {}
}

/// The library's arithmetic on an [`Extent`]. An *axis* is a hardware dimension: axis 0 is the last
/// index. All of it wraps, as the runtime has checked the extents and a check would cost every item.
#[doc(hidden)]
pub trait Axes: sealed::Sealed + Copy {
    /// How many indices there are.
    const DIMENSIONS: usize;
    /// The value along each axis, and `absent` along those that `Self` lacks.
    fn to_axes(self, absent: usize) -> [usize; 3];
    /// The reverse of [`to_axes`](Self::to_axes).
    fn from_axes(axes: [usize; 3]) -> Self;
    /// Combines two values, index by index.
    fn zip_axes(self, other: Self, f: impl Fn(usize, usize) -> usize) -> Self;
    /// How many ids this extent has.
    fn id_count(self) -> usize;
    /// Whether `id` lies in this extent.
    fn has_id(self, id: Self) -> bool;
    /// Panics unless `id` lies in this extent.
    #[track_caller]
    fn check_id(self, id: Self);
    /// The row-major position of `id` in this extent.
    fn offset_of(self, id: Self) -> usize;
    /// The id at a row-major position in this extent.
    fn id_at(self, offset: usize) -> Self;

    /// The id of the item `local` of the group `self`, where groups have the extent `size`.
    #[inline]
    fn global_id(self, size: Self, local: Self) -> Self {
        self.zip_axes(size, usize::wrapping_mul).zip_axes(local, usize::wrapping_add)
    }
}

impl Axes for usize {
    const DIMENSIONS: usize = 1;

    #[inline(always)]
    fn to_axes(self, absent: usize) -> [usize; 3] {
        [self, absent, absent]
    }

    #[inline]
    fn from_axes([x, _, _]: [usize; 3]) -> Self {
        x
    }

    #[inline]
    fn zip_axes(self, other: Self, f: impl Fn(usize, usize) -> usize) -> Self {
        f(self, other)
    }

    #[inline]
    fn id_count(self) -> usize {
        self
    }

    #[inline]
    fn has_id(self, id: Self) -> bool {
        id < self
    }

    #[inline]
    fn check_id(self, id: Self) {
        if id >= self {
            out_of_bounds(id, self)
        }
    }

    #[inline]
    fn offset_of(self, id: Self) -> usize {
        id
    }

    #[inline]
    fn id_at(self, offset: usize) -> Self {
        offset
    }
}

impl Axes for [usize; 2] {
    const DIMENSIONS: usize = 2;

    #[inline(always)]
    fn to_axes(self, absent: usize) -> [usize; 3] {
        [self[1], self[0], absent]
    }

    #[inline]
    fn from_axes([x, y, _]: [usize; 3]) -> Self {
        [y, x]
    }

    #[inline]
    fn zip_axes(self, other: Self, f: impl Fn(usize, usize) -> usize) -> Self {
        [f(self[0], other[0]), f(self[1], other[1])]
    }

    #[inline]
    fn id_count(self) -> usize {
        self[0].wrapping_mul(self[1])
    }

    #[inline]
    fn has_id(self, id: Self) -> bool {
        id[0] < self[0] && id[1] < self[1]
    }

    #[inline]
    fn check_id(self, id: Self) {
        check_dimension(id[0], self[0], 0);
        check_dimension(id[1], self[1], 1);
    }

    #[inline]
    fn offset_of(self, id: Self) -> usize {
        id[0].wrapping_mul(self[1]).wrapping_add(id[1])
    }

    #[inline]
    fn id_at(self, offset: usize) -> Self {
        split(offset, self[1])
    }
}

impl Axes for [usize; 3] {
    const DIMENSIONS: usize = 3;

    #[inline(always)]
    fn to_axes(self, _absent: usize) -> [usize; 3] {
        [self[2], self[1], self[0]]
    }

    #[inline]
    fn from_axes([x, y, z]: [usize; 3]) -> Self {
        [z, y, x]
    }

    #[inline]
    fn zip_axes(self, other: Self, f: impl Fn(usize, usize) -> usize) -> Self {
        [f(self[0], other[0]), f(self[1], other[1]), f(self[2], other[2])]
    }

    #[inline]
    fn id_count(self) -> usize {
        self[0].wrapping_mul(self[1]).wrapping_mul(self[2])
    }

    #[inline]
    fn has_id(self, id: Self) -> bool {
        id[0] < self[0] && id[1] < self[1] && id[2] < self[2]
    }

    #[inline]
    fn check_id(self, id: Self) {
        check_dimension(id[0], self[0], 0);
        check_dimension(id[1], self[1], 1);
        check_dimension(id[2], self[2], 2);
    }

    #[inline]
    fn offset_of(self, id: Self) -> usize {
        id[0].wrapping_mul(self[1]).wrapping_add(id[1]).wrapping_mul(self[2]).wrapping_add(id[2])
    }

    #[inline]
    fn id_at(self, offset: usize) -> Self {
        let [row, x] = split(offset, self[2]);
        let [z, y] = split(row, self[1]);
        [z, y, x]
    }
}

/// The quotient and remainder. An empty extent has no offsets, so a width of zero need not panic.
#[inline]
fn split(offset: usize, width: usize) -> [usize; 2] {
    match core::num::NonZero::new(width) {
        Some(width) => [offset / width, offset % width],
        None => [0, 0],
    }
}

#[inline]
#[track_caller]
fn check_dimension(index: usize, extent: usize, dimension: usize) {
    if index >= extent {
        out_of_bounds_in(index, extent, dimension)
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index out of bounds: the len is {len} but the index is {index}")
}

#[cold]
#[track_caller]
fn out_of_bounds_in(index: usize, extent: usize, dimension: usize) -> ! {
    panic!(
        "index out of bounds: the extent is {extent} but the index is {index} in dimension {dimension}"
    )
}

/// Calls `f` with each id of `extent`, in row-major order. For the host.
#[inline]
pub(crate) fn for_each_id<E: Extent>(extent: E, mut f: impl FnMut(E)) {
    let [width, height, depth] = extent.to_axes(1);
    if width == 0 || height == 0 {
        return;
    }
    for z in 0..depth {
        for y in 0..height {
            for x in 0..width {
                f(E::from_axes([x, y, z]));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn ids_are_row_major_with_the_last_index_on_axis_zero() {
        let extent = [2, 3, 4];
        let mut ids = Vec::new();
        for_each_id(extent, |id| ids.push(id));
        assert_eq!((ids.len(), ids[1], ids[4], ids[12]), (24, [0, 0, 1], [0, 1, 0], [1, 0, 0]));
        for (offset, id) in ids.into_iter().enumerate() {
            assert_eq!((extent.offset_of(id), extent.id_at(offset)), (offset, id));
        }
        assert_eq!([2, 3].to_axes(1), [3, 2, 1]);
    }

    #[test]
    #[should_panic(expected = "the extent is 3 but the index is 3 in dimension 1")]
    fn each_dimension_is_checked_though_the_offset_would_fit() {
        [4, 3].check_id([0, 3]);
    }
}
