//! The types of factors and of their sums.

use std::ops::Add;

use sycl_abi::{intrinsics, on_device};

use super::epilogue::Epilogue;
use super::hopper;
use super::operand::Product;
use crate::{PodElement, Queue, Result};

/// What a [matrix product](super::matrix_product) multiplies, with sums of the type `S`. It is sealed.
///
/// `f32` has sums of `f32`, as do `f16` and `bf16` with the feature `half`. `f64` is a `MatrixElement<f64>`.
#[diagnostic::on_unimplemented(
    message = "a matrix product cannot multiply `{Self}` into sums of `{S}`",
    note = "`f32`, `f16` and `bf16` have sums of `f32`, and `f64` has sums of `f64`",
    note = "to store the sums as another type, use `matrix_product_with`"
)]
pub trait MatrixElement<S = f32>: PodElement + Factor<Sum = S> {}

/// The type of a factor's elements.
pub trait Factor: PodElement {
    /// The type in which they are multiplied and added.
    type Sum: Sum;

    /// The bytes of four, in whole registers.
    type Chunk: PodElement;

    /// The same number.
    fn widen(self) -> Self::Sum;

    /// Multiplies on tensor cores, or returns false if none of this type's kernels suits the device and the product.
    #[inline]
    fn multiply_on_matrix_units(
        _: &Queue,
        _: &Product<Self>,
        _: &impl Epilogue<Self::Sum>,
    ) -> Result<bool> {
        Ok(false)
    }
}

/// The type of a sum.
pub trait Sum: PodElement + Add<Output = Self> {
    /// The sum of no products.
    const ZERO: Self;

    /// `self + a * b`, fused if that is faster. `math::relax` would do that to the user's closure too.
    fn plus_product(self, a: Self, b: Self) -> Self;

    /// `self + a * b`, rounded once.
    fn plus_fused_product(self, a: Self, b: Self) -> Self;
}

macro_rules! sums {
    ($($float:ty: $multiply_add:ident),*) => {$(
        impl Sum for $float {
            const ZERO: Self = 0.0;

            #[inline(always)]
            fn plus_product(self, a: Self, b: Self) -> Self {
                // SAFETY: this is an image.
                if on_device() { unsafe { intrinsics::$multiply_add(a, b, self) } } else { self + a * b }
            }

            #[inline(always)]
            fn plus_fused_product(self, a: Self, b: Self) -> Self {
                a.mul_add(b, self)
            }
        }
    )*};
}

sums!(f32: multiply_add_f32, f64: multiply_add_f64);

impl MatrixElement for f32 {}

impl Factor for f32 {
    type Sum = f32;
    type Chunk = [f32; 4];

    #[inline]
    fn widen(self) -> f32 {
        self
    }
}

impl MatrixElement<f64> for f64 {}

impl Factor for f64 {
    type Sum = f64;
    type Chunk = [f64; 4];

    #[inline]
    fn widen(self) -> f64 {
        self
    }

    #[inline]
    fn multiply_on_matrix_units(
        queue: &Queue,
        product: &Product<Self>,
        epilogue: &impl Epilogue<Self::Sum>,
    ) -> Result<bool> {
        hopper::multiply(queue, product, epilogue)
    }
}

#[cfg(feature = "half")]
mod halves {
    use super::{Epilogue, Factor, MatrixElement, Product, hopper};
    use crate::algorithms::product::joint;
    use crate::{Queue, Result, bf16, f16};

    impl MatrixElement for f16 {}

    impl Factor for f16 {
        type Sum = f32;
        type Chunk = [u32; 2];

        #[inline]
        fn widen(self) -> f32 {
            self.to_f32()
        }

        #[inline]
        fn multiply_on_matrix_units(
            queue: &Queue,
            product: &Product<Self>,
            epilogue: &impl Epilogue<Self::Sum>,
        ) -> Result<bool> {
            Ok(hopper::multiply(queue, product, epilogue)?
                || joint::multiply(queue, product, epilogue)?)
        }
    }

    impl MatrixElement for bf16 {}

    impl Factor for bf16 {
        type Sum = f32;
        type Chunk = [u32; 2];

        /// `to_f32` also quiets a NaN, which the multiplication does anyway.
        #[inline]
        fn widen(self) -> f32 {
            f32::from_bits(u32::from(self.to_bits()) << 16)
        }

        #[inline]
        fn multiply_on_matrix_units(
            queue: &Queue,
            product: &Product<Self>,
            epilogue: &impl Epilogue<Self::Sum>,
        ) -> Result<bool> {
            Ok(hopper::multiply(queue, product, epilogue)?
                || joint::multiply(queue, product, epilogue)?)
        }
    }
}
