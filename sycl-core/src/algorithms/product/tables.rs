//! The buffers that a product's closure reads.

use crate::iter::memory::Table;
use crate::{AsView, Handler, Read};

/// What [`matrix_product_reading`](super::matrix_product_reading) lends to its closure: `&buffer` or `&view`, as a
/// [`Read`], or a tuple of up to six, as a tuple of those. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a matrix product cannot lend `{Self}` to its closure",
    label = "expected `&buffer`, `&view`, or a tuple of up to six"
)]
pub trait Tables: Copy + sealed::Sealed {
    /// What the closure takes after the sum.
    type Reads<'r>;

    #[doc(hidden)]
    type Bound: Copy + Send + Sync + 'static;

    #[doc(hidden)]
    fn overlap(self, other: &impl AsView) -> bool;

    #[doc(hidden)]
    fn bind(self, h: &Handler<'_>) -> Self::Bound;

    #[doc(hidden)]
    fn lend<'r>(bound: Self::Bound) -> Self::Reads<'r>;
}

mod sealed {
    pub trait Sealed {}
}

impl<V: AsView> sealed::Sealed for &V {}

impl<V: AsView> Tables for &V {
    type Reads<'r> = Read<'r, V::Element, V::Extent, V::Layout>;
    type Bound = Table<V::Element, V::Extent, V::Layout>;

    fn overlap(self, other: &impl AsView) -> bool {
        V::parts(self).conflicts(&other.parts())
    }

    fn bind(self, h: &Handler<'_>) -> Self::Bound {
        Table::bind(h, self)
    }

    #[inline]
    fn lend<'r>(bound: Self::Bound) -> Self::Reads<'r> {
        bound.lend()
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: Tables),*> sealed::Sealed for ($($member,)*) {}

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($member: Tables),*> Tables for ($($member,)*) {
            type Reads<'r> = ($($member::Reads<'r>,)*);
            type Bound = ($($member::Bound,)*);

            fn overlap(self, other: &impl AsView) -> bool {
                [$(self.$index.overlap(other)),*].contains(&true)
            }

            fn bind(self, h: &Handler<'_>) -> Self::Bound {
                ($(self.$index.bind(h),)*)
            }

            #[inline]
            fn lend<'r>(bound: Self::Bound) -> Self::Reads<'r> {
                ($($member::lend(bound.$index),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
