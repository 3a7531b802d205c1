//! Matrix multiplication.
//!
//! The tiled kernels take only whole tiles. Any other operand is first copied and padded with
//! zeros, which costs little beside the product.

mod direct;
#[cfg(feature = "half")]
mod joint;
mod tiled;

use self::sealed::Factor;
use super::operand::{self, Old};
use crate::error::error;
use crate::tiling::partition::prefers_tiles;
use crate::{
    AsView, Buffer, Extent, NdItem, NdRange, PendingCopy, PodElement, Queue, Result, unroll,
};

type Matrix<T> = Buffer<T, [usize; 2]>;

/// What [`matrix_product`] can multiply: `f32`, and with the feature `half`, `f16`.
pub trait MatrixElement: PodElement + Factor {}

mod sealed {
    use super::{Matrix, Queue, Result};

    pub trait Factor: Sized {
        fn widen(self) -> f32;

        /// Multiplies with a tiled kernel, or returns false if the device has none for this type.
        fn multiply_tiles(
            queue: &Queue,
            a: &Matrix<Self>,
            b: &Matrix<Self>,
            c: &Matrix<f32>,
        ) -> Result<bool>;
    }
}

/// Sets `c` to the product of `a` and `b`. Extents are `[rows, columns]`.
///
/// Products are summed as `f32`, and may be fused with their additions. The result is the same from run to
/// run on one device. `f16` runs on tensor cores where the device has
/// [`JointMatrices`](crate::Aspect::JointMatrices). It may take device memory for a copy of each matrix.
///
/// # Errors
/// `InvalidAccess` unless the extents are `[m, k]`, `[k, n]` and `[m, n]`.
pub fn matrix_product<T: MatrixElement>(
    queue: &Queue,
    a: &impl AsView<Element = T, Extent = [usize; 2]>,
    b: &impl AsView<Element = T, Extent = [usize; 2]>,
    c: &impl AsView<Element = f32, Extent = [usize; 2]>,
) -> Result<()> {
    let is_input = c.parts().overlaps(&a.parts()) || c.parts().overlaps(&b.parts());
    let a = operand::stored(queue, a.as_view())?.reshape(a.parts().extent)?;
    let b = operand::stored(queue, b.as_view())?.reshape(b.parts().extent)?;
    operand::output(queue, c, Old::Replaced, is_input, |flat| {
        multiply(queue, &a, &b, &flat.share().reshape(c.parts().extent)?)
    })
}

fn multiply<T: MatrixElement>(
    queue: &Queue,
    a: &Matrix<T>,
    b: &Matrix<T>,
    c: &Matrix<f32>,
) -> Result<()> {
    let ([m, k], [depth, n]) = (a.extent(), b.extent());
    if k != depth || c.extent() != [m, n] {
        let (a, b, c) = (a.extent(), b.extent(), c.extent());
        return Err(error!(
            InvalidAccess,
            "a matrix product takes the extents [m, k], [k, n] and [m, n], but is given {a:?}, {b:?} and {c:?}"
        ));
    }
    // Padding would be most of a narrow matrix.
    let is_wide = m.min(n) >= 64 && k >= 16;
    if is_wide && prefers_tiles(queue.device())? && T::multiply_tiles(queue, a, b, c)? {
        return Ok(());
    }
    direct::multiply(queue, a, b, c)
}

impl MatrixElement for f32 {}

impl Factor for f32 {
    #[inline]
    fn widen(self) -> f32 {
        self
    }

    #[inline]
    fn multiply_tiles(
        queue: &Queue,
        a: &Matrix<f32>,
        b: &Matrix<f32>,
        c: &Matrix<f32>,
    ) -> Result<bool> {
        tiled::multiply(queue, a, b, Some(b), c)
    }
}

#[cfg(feature = "half")]
impl MatrixElement for crate::f16 {}

#[cfg(feature = "half")]
impl Factor for crate::f16 {
    #[inline]
    fn widen(self) -> f32 {
        self.to_f32()
    }

    #[inline]
    fn multiply_tiles(
        queue: &Queue,
        a: &Matrix<Self>,
        b: &Matrix<Self>,
        c: &Matrix<f32>,
    ) -> Result<bool> {
        Ok(joint::multiply(queue, a, b, c)? || tiled::multiply(queue, a, b, None, c)?)
    }
}

/// A copy of `matrix`, padded with zeros to `extent`.
fn padded<T: PodElement, U: PodElement>(
    queue: &Queue,
    matrix: &Matrix<T>,
    extent: [usize; 2],
    convert: impl Fn(T) -> U + Copy + Send + Sync + 'static,
) -> Result<Matrix<U>> {
    queue.collect(|h| {
        let matrix = h.read(matrix);
        let [rows, columns] = matrix.extent();
        h.parallel_map(extent, move |[r, c]| {
            if r < rows && c < columns { convert(matrix[[r, c]]) } else { U::zeroed() }
        })
    })
}

/// Has `multiply` fill a matrix of `extent`, and leaves in `c` the part of it that `c` covers.
fn cropped(
    queue: &Queue,
    c: &Matrix<f32>,
    extent: [usize; 2],
    multiply: impl FnOnce(&Matrix<f32>) -> Result<()>,
) -> Result<()> {
    if c.extent() == extent {
        return multiply(c);
    }
    let whole = Buffer::scratch(extent);
    multiply(&whole)?;
    copy_corner(queue, &whole, c)
}

// Inlined, like every function with a kernel that is not generic, so that only programs that use it have it.
#[inline]
fn copy_corner(queue: &Queue, whole: &Matrix<f32>, c: &Matrix<f32>) -> Result<()> {
    queue.submit(|h| {
        let (whole, c) = (h.read(whole), h.write_only(c));
        h.parallel_for(c.extent(), move |id| c.set(id, whole[id]))
    })?;
    Ok(())
}

/// A work-group for each tile, in swizzled order. The groups go down a band of a few rows before
/// they go across, so that those that run together share operands in the cache.
#[inline(always)]
fn swizzled_tiles([rows, columns]: [usize; 2], items: usize) -> NdRange<[usize; 3]> {
    let band = 1 << rows.trailing_zeros().min(3);
    NdRange::new([rows / band, columns, band * items], [1, 1, items])
}

/// The row and the column of the tile of a group of [`swizzled_tiles`].
#[inline]
fn tile_of(it: &NdItem<'_, [usize; 3]>) -> [usize; 2] {
    let [band, column, row] = it.group_id();
    [band * it.group_range()[2] + row, column]
}

/// The most chunks that an item copies in a step.
const MAX_COPIES: usize = 16;

/// An item's asynchronous copies of the next tiles of both operands.
struct Copies<'h, T, E, const N: usize>([Option<PendingCopy<'h, T, E, N>>; MAX_COPIES]);

impl<'h, T: PodElement, E: Extent, const N: usize> Copies<'h, T, E, N> {
    fn start(
        [left, right]: [usize; 2],
        start_left: impl Fn(usize) -> PendingCopy<'h, T, E, N>,
        start_right: impl Fn(usize) -> PendingCopy<'h, T, E, N>,
    ) -> Self {
        let mut copies = [None; MAX_COPIES];
        unroll(left, |index| copies[index] = Some(start_left(index)));
        unroll(right, |index| copies[left + index] = Some(start_right(index)));
        Self(copies)
    }

    fn finish(&self) {
        unroll(MAX_COPIES, |index| {
            if let Some(copy) = self.0[index] {
                copy.finish();
            }
        });
    }
}
