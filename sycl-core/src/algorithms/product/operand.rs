//! A product's extents, and where the elements of its matrices lie.

use std::array;

use bytemuck::Pod;
use sycl_abi::{intrinsics, on_device};
use sycl_device_lib::{Axes, Offsets, accessor};

use super::aligned::{self, WIDEST};
use crate::error::error;
use crate::runtime::AccessMode;
use crate::{AsView, Dense, Element, Extent, Handler, Read, Result, View};

/// The extent of a matrix, `[rows, columns]`, or of a batch of them, `[batch, rows, columns]`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the extent of a matrix or of a batch of matrices",
    note = "give the buffer two or three dimensions, with `reshape([rows, columns])`"
)]
pub trait MatrixExtent: Extent {}

impl MatrixExtent for [usize; 2] {}
impl MatrixExtent for [usize; 3] {}

/// A batch of matrices. One matrix is a batch of one.
pub(super) type Matrices<T> = View<T, [usize; 3]>;

/// `batch` products of `m × k` and `k × n` matrices. A factor that is a batch of one is shared by all.
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct Product<T> {
    pub(super) a: Matrices<T>,
    pub(super) b: Matrices<T>,
    pub(super) batch: usize,
    pub(super) m: usize,
    pub(super) k: usize,
    pub(super) n: usize,
}

impl<T: Element> Product<T> {
    /// Checks that the product of `a` and `b` has the extent of `c`.
    pub(super) fn new<A: Extent, B: Extent, C: Extent>(
        a: &View<T, A>,
        b: &View<T, B>,
        c: &View<impl Element, C>,
    ) -> Result<Self> {
        // An invalid view has no extent, and its own error says more.
        [a.parts().storage, b.parts().storage, c.parts().storage]
            .into_iter()
            .try_for_each(|storage| storage.check())?;
        let extents @ (of_a, of_b, of_c) = (a.extent(), b.extent(), c.extent());
        let [n, m, batch] = of_c.to_axes(1);
        let (left, right) = (of_a.to_axes(batch), of_b.to_axes(batch));
        let k = left[0];
        if left[..2] != [k, m] || right[..2] != [n, k] {
            return Err(mismatch("takes the extents [m, k], [k, n] and [m, n]", extents));
        }
        if left[2] != batch || right[2] != batch {
            let rule = "takes as many matrices of each factor as of the output, or a factor of two dimensions";
            return Err(mismatch(rule, extents));
        }
        Ok(Self { a: a.in_three_dimensions(), b: b.in_three_dimensions(), batch, m, k, n })
    }

    pub(super) fn overlaps(&self, other: &impl AsView) -> bool {
        [&self.a, &self.b].into_iter().any(|factor| factor.parts().overlaps(&other.parts()))
    }

    /// A product and an output that store the same sums in the same places, and suit the kernels better.
    pub(super) fn simplified<U: Element>(mut self, mut c: Matrices<U>) -> (Self, Matrices<U>) {
        // Kernels store neighbouring columns together.
        if Layout::of(&c).is_column_major() {
            let [a, b] = [self.b, self.a].map(|factor| factor.permute([0, 2, 1]));
            (self, c) = (Self { a, b, m: self.n, n: self.m, ..self }, c.permute([0, 2, 1]));
        }
        // One tall matrix fills its tiles, where many short ones may not.
        let (m, is_shared) = (self.batch * self.m, self.b.extent()[0] == 1);
        if self.batch > 1
            && is_shared
            && let Some(a) = self.a.reshaped([1, m, self.k])
            && let Some(tall) = c.reshaped([1, m, self.n])
        {
            return (Self { a, batch: 1, m, ..self }, tall);
        }
        (self, c)
    }
}

fn mismatch(rule: &str, (a, b, c): (impl Extent, impl Extent, impl Extent)) -> crate::Error {
    error!(InvalidAccess, "a matrix product {rule}, but is given {a:?}, {b:?} and {c:?}")
}

/// Where the elements of [`Matrices`] lie. Each triple is of the batch, the row and the column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) extent: [usize; 3],
    /// In elements. It is zero in a dimension of one element, so a batch of one serves for any.
    pub(super) strides: [usize; 3],
}

impl Layout {
    pub(super) fn of<T: Element>(matrices: &Matrices<T>) -> Self {
        let extent = matrices.extent();
        let strides = <[usize; 3]>::from_axes(matrices.parts().layout.strides(extent));
        Self { extent, strides: strides.zip_axes(extent, |by, len| if len > 1 { by } else { 0 }) }
    }

    /// Whether the elements of a column are closer together than those of a row.
    pub(super) fn is_column_major(&self) -> bool {
        let [_, down, across] = self.strides;
        down != 0 && (across == 0 || down < across)
    }

    /// The same elements with rows and columns exchanged.
    pub(super) fn transposed(self) -> Self {
        let exchange = |[batch, row, column]: [usize; 3]| [batch, column, row];
        Self { extent: exchange(self.extent), strides: exchange(self.strides) }
    }

    /// The bytes, up to [`WIDEST`], to which each row is aligned if the first element is at `address`. It is zero
    /// unless the elements of a row are adjacent.
    pub(super) fn row_alignment<T>(&self, address: u64) -> usize {
        let [batch, down, across] = self.strides;
        let starts = address as usize | (batch * size_of::<T>()) | (down * size_of::<T>());
        if across > 1 { 0 } else { 1 << (starts | WIDEST).trailing_zeros() }
    }

    /// The distance of an element from the first. `id` may be out of bounds.
    #[inline]
    pub(super) fn offset_of(&self, id: [usize; 3]) -> usize {
        let [batch, row, column] = id.zip_axes(self.strides, usize::wrapping_mul);
        batch.wrapping_add(row).wrapping_add(column)
    }
}

/// A factor, as a kernel reads it.
#[derive(Clone, Copy)]
pub(super) struct Operand<'h, T> {
    /// From the first element to the last. Those that the view skips must not be read.
    pub(super) elements: Read<'h, T>,
    pub(super) layout: Layout,
    /// That of the first element. On `host` it is a handle, and nothing relies on its alignment.
    pub(super) address: u64,
}

impl<'h, T: Element> Operand<'h, T> {
    pub(super) fn bind(h: &Handler<'h>, matrices: &Matrices<T>) -> Self {
        let (address, layout) = (h.bind(matrices, AccessMode::Read), Layout::of(matrices));
        let span = matrices.parts().layout.span(layout.extent);
        // SAFETY: the command runs only if nothing in it writes the view's elements, and no others are read.
        Self { elements: unsafe { accessor::read(address, span, Dense) }, layout, address }
    }

    pub(super) fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// Whether each row is a whole number of chunks of `N` elements, which [`read`](Self::read) can read.
    pub(super) fn has_chunks<const N: usize>(&self) -> bool {
        self.layout.extent[2].is_multiple_of(N)
            && self.layout.row_alignment::<T>(self.address) >= aligned::piece::<[T; N]>()
    }

    /// # Safety
    /// `offset` is that of an element.
    #[inline]
    pub(super) unsafe fn get(&self, offset: usize) -> T {
        if on_device() {
            // SAFETY: the caller's promise.
            unsafe { self.elements.get_unchecked(offset) }
        } else {
            self.elements.get(offset)
        }
    }

    /// The bytes from the first element to the one at `id`, which may be out of bounds.
    #[inline]
    pub(super) fn bytes_to(&self, id: [usize; 3]) -> u64 {
        self.layout.offset_of(id).wrapping_mul(size_of::<T>()) as u64
    }

    /// The bytes of `N` adjacent elements. Unlike an offset, an address can move on without a multiplication.
    ///
    /// # Safety
    /// They are at `address`. Unless `N` is 1, they are a chunk, and it or its transposition [has chunks](Self::has_chunks).
    #[inline]
    pub(super) unsafe fn read<const N: usize, C: Pod>(&self, address: u64) -> C
    where
        T: Pod,
    {
        const { assert!(size_of::<C>() == size_of::<[T; N]>()) };
        if on_device() {
            // SAFETY: the caller's promise, and any bytes are a `C`.
            return unsafe {
                aligned::load(intrinsics::read_only_address(address, size_of::<C>()).cast())
            };
        }
        let offset = address.wrapping_sub(self.address) as usize / size_of::<T>();
        bytemuck::cast::<[T; N], C>(array::from_fn(|index| self.elements.get(offset + index)))
    }
}
