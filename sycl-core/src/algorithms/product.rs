//! Matrix multiplication.
//!
//! Each kernel reads its [operands](operand) where they lie, and gives each sum to an [epilogue], which applies the
//! user's closure and stores the result. So each closure has its own copy of every kernel that [`multiply`] may choose.

mod aligned;
mod element;
mod epilogue;
mod grid;
mod hopper;
#[cfg(feature = "half")]
mod joint;
mod loader;
mod operand;
mod packed;
mod split;
mod tables;
mod tiled;

use self::element::Factor;
pub use self::element::MatrixElement;
use self::epilogue::{Epilogue, Fused};
pub use self::operand::MatrixExtent;
use self::operand::{Matrices, Product};
pub use self::tables::Tables;
use super::operand::{Old, output};
use crate::{AsView, Element, Queue, Result};

/// Sets `c` to the product of `a` and `b`, whose extents are `[m, k]` and `[k, n]`.
///
/// - Each may be a [view](crate::View), such as a transposition, and is used where it lies.
/// - An extent of three dimensions is a batch of matrices, `[batch, rows, columns]`. A factor of two dimensions is
///   then shared by the whole batch.
/// - The sums, and so the elements of `c`, are `f32`, or `f64` for factors of `f64`. To store anything else, use
///   [`matrix_product_with`].
///
/// Products may be fused with their additions, whose order depends on the device and on the extents and layouts. On
/// one device the same call gives the same bits in every run.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let a = Buffer::from_slice(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0]).reshape([2, 3])?;
/// let gram = Buffer::zeroed([2, 2]);
/// sycl::algorithms::matrix_product(&queue, &a, &a.transpose(), &gram)?;
/// assert_eq!(gram.to_vec()?, [14.0, 32.0, 32.0, 77.0]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Temporary memory
/// A copy of `c`, if it overlaps a factor. Where tiles of `c` are too few to occupy a GPU, work-groups share out `k`, and
/// keep partial sums: about as many as `a` and `b` have elements at most, and under 400 KiB for each compute unit.
/// On NVIDIA's Hopper, also a copy of a factor whose rows or columns do not start at multiples of 16 bytes.
///
/// # Errors
/// `InvalidAccess` unless the extents are `[m, k]`, `[k, n]` and `[m, n]`, and each factor that is a batch has as many
/// matrices as `c`. `Unsupported` for `f64` on a device without [`Fp64`](crate::Aspect::Fp64).
pub fn matrix_product<T>(
    queue: &Queue,
    a: &impl AsView<Element = T, Extent: MatrixExtent>,
    b: &impl AsView<Element = T, Extent: MatrixExtent>,
    c: &impl MatrixSums<T>,
) -> Result<()> {
    c.set_to_product(queue, a, b)
}

/// The output of a [`matrix_product`] of `T`: a buffer or a view of a [`MatrixExtent`], whose elements are
/// [the sums of `T`](MatrixElement). It is sealed.
// With the sums' type left to this trait, `T` is the function's only parameter, and can still be inferred from `c`.
pub trait MatrixSums<T>: AsView + sealed::Sealed<T> {}

impl<T: MatrixElement<C::Element>, C: AsView<Extent: MatrixExtent>> MatrixSums<T> for C {}

mod sealed {
    use super::{AsView, Fused, MatrixElement, Queue, Result, epilogue, multiply, write_product};

    pub trait Sealed<T> {
        fn set_to_product(
            &self,
            queue: &Queue,
            a: &impl AsView<Element = T>,
            b: &impl AsView<Element = T>,
        ) -> Result<()>;
    }

    impl<T: MatrixElement<C::Element>, C: AsView> Sealed<T> for C {
        fn set_to_product(
            &self,
            queue: &Queue,
            a: &impl AsView<Element = T>,
            b: &impl AsView<Element = T>,
        ) -> Result<()> {
            write_product(queue, a, b, self, false, |product, c| {
                // No closure sees the ids, so any problem with the same sums will do.
                let (product, c) = product.simplified(c);
                multiply(queue, &product, &Fused::new(c, (), epilogue::unchanged))
            })
        }
    }
}

/// As [`matrix_product`], but stores what `finish` makes of each id of `c` and its sum. So scaling, an activation or a
/// conversion needs no second pass.
///
/// The id is `[row, column]`, or `[batch, row, column]` if `c` is a batch. `finish` is called once for each.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let a = Buffer::from_slice(&[1.0f32, 2.0, 3.0, 4.0]).reshape([2, 2])?;
/// let lower = Buffer::filled([2, 2], None);
/// sycl::algorithms::matrix_product_with(&queue, &a, &a, &lower, |[row, column], sum| {
///     (column <= row).then_some(0.5 * sum)
/// })?;
/// assert_eq!(lower.to_vec()?, [Some(3.5), None, Some(7.5), Some(11.0)]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`matrix_product`], which also gives the temporary memory.
pub fn matrix_product_with<T: MatrixElement<S>, S: Element, U: Element, E: MatrixExtent>(
    queue: &Queue,
    a: &impl AsView<Element = T, Extent: MatrixExtent>,
    b: &impl AsView<Element = T, Extent: MatrixExtent>,
    c: &impl AsView<Element = U, Extent = E>,
    finish: impl Fn(E, S) -> U + Copy + Send + Sync + 'static,
) -> Result<()> {
    matrix_product_reading(queue, a, b, c, (), epilogue::without_tables(finish))
}

/// As [`matrix_product_with`], and gives `finish` a [`Read`](crate::Read) of each of `tables`: a bias, a residual, or
/// `c` itself, as it was before the call.
///
/// ```
/// # use sycl::prelude::*;
/// use sycl::algorithms::matrix_product_reading;
/// # let queue = Queue::new()?;
/// let x = Buffer::from_slice(&[1.0f32, 2.0, 3.0, 4.0]).reshape([2, 2])?;
/// let (bias, y) = (Buffer::from_slice(&[-8.0f32, 1.0]), Buffer::zeroed([2, 2]));
///
/// // y = max(x x + bias, 0)
/// matrix_product_reading(&queue, &x, &x, &y, &bias, |[_, column], sum, bias| {
///     (sum + bias[column]).max(0.0)
/// })?;
/// assert_eq!(y.to_vec()?, [0.0, 11.0, 7.0, 23.0]);
///
/// // y = 2 x x - y + x
/// matrix_product_reading(&queue, &x, &x, &y, (&y, &x), |id, sum, (y, x)| 2.0 * sum - y[id] + x[id])?;
/// assert_eq!(y.to_vec()?, [15.0, 11.0, 26.0, 25.0]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Temporary memory
/// That of [`matrix_product`], and a copy of `c` if it overlaps a table.
///
/// # Errors
/// As for [`matrix_product`].
pub fn matrix_product_reading<T, S, U, E, W>(
    queue: &Queue,
    a: &impl AsView<Element = T, Extent: MatrixExtent>,
    b: &impl AsView<Element = T, Extent: MatrixExtent>,
    c: &impl AsView<Element = U, Extent = E>,
    tables: W,
    finish: impl for<'r> Fn(E, S, W::Reads<'r>) -> U + Copy + Send + Sync + 'static,
) -> Result<()>
where
    T: MatrixElement<S>,
    S: Element,
    U: Element,
    E: MatrixExtent,
    W: Tables,
{
    write_product(queue, a, b, c, tables.overlap(c), |product, c| {
        multiply(queue, &product, &Fused::new(c, tables, finish))
    })
}

/// Checks the extents, and lets `write` store the product in `c`, or in a buffer that is then copied there.
/// `is_table` says whether the closure reads `c`.
fn write_product<T: Factor, C: AsView>(
    queue: &Queue,
    a: &impl AsView<Element = T>,
    b: &impl AsView<Element = T>,
    c: &C,
    is_table: bool,
    write: impl FnOnce(Product<T>, Matrices<C::Element>) -> Result<()>,
) -> Result<()> {
    let view = c.as_view();
    let product = Product::new(&a.as_view(), &b.as_view(), &view)?;
    if view.is_empty() {
        return Ok(());
    }
    if !is_table && !product.overlaps(&view) {
        return write(product, view.in_three_dimensions());
    }
    output(queue, c, Old::Replaced, true, |copy| {
        let extent = [product.batch, product.m, product.n];
        write(product, copy.share().reshape(extent)?.as_view())
    })
}

/// Chooses the kernel. The product has at least one element.
fn multiply<T: Factor>(
    queue: &Queue,
    product: &Product<T>,
    epilogue: &impl Epilogue<T::Sum>,
) -> Result<()> {
    if T::multiply_on_matrix_units(queue, product, epilogue)?
        || packed::multiply(queue, product, epilogue)?
    {
        return Ok(());
    }
    tiled::multiply(queue, product, epilogue)
}
