//! `Reduction`: a total, an identity and an operation, of which one launch may have several.

use std::fmt;

use sycl_device_lib::kernel::{Combine, ReductionOutput, Total};

use super::reduce::Reducer;
use super::{CopyToDevice, Handler};
use crate::{Accessible, Element};

/// One reduction of [`Handler::parallel_reduce_into`].
#[must_use = "pass this to `parallel_reduce_into`"]
pub struct Reduction<'a, B: Accessible, C> {
    total: &'a B,
    identity: B::Element,
    combine: C,
    accumulates: bool,
}

impl<'a, B: Accessible, C> Reduction<'a, B, C> {
    /// Combines terms with `combine`, and replaces the first element of `total` with the result.
    ///
    /// `identity` must change nothing that it is combined with, as it is used many times.
    pub fn new(total: &'a B, identity: B::Element, combine: C) -> Self
    where
        C: Fn(B::Element, B::Element) -> B::Element + CopyToDevice + Send + Sync,
    {
        Self { total, identity, combine, accumulates: false }
    }

    /// Combines the result with what the total holds, so that several launches add up.
    pub fn accumulate(self) -> Self {
        Self { accumulates: true, ..self }
    }
}

impl<B: Accessible, C> fmt::Debug for Reduction<'_, B, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reduction").field("accumulates", &self.accumulates).finish_non_exhaustive()
    }
}

/// What [`Handler::parallel_reduce_into`] computes: a [`Reduction`], whose kernel returns a term, or a
/// tuple of up to six, whose kernel returns a tuple of terms.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Reduction` or a tuple of them",
    label = "expected `Reduction::new(&total, identity, combine)`, or a tuple of up to six"
)]
pub trait Reductions<'h>: sealed::Sealed {
    /// What the kernel returns.
    type Term: Element;

    #[doc(hidden)]
    type Combine: Combine<Self::Term> + 'h;

    #[doc(hidden)]
    type Totals: ReductionOutput<Self::Term> + 'h;

    #[doc(hidden)]
    fn bind(self, handler: &Handler<'h>) -> Reducer<Self::Term, Self::Combine, Self::Totals>;
}

mod sealed {
    pub trait Sealed {}
}

impl<B: Accessible, C> sealed::Sealed for Reduction<'_, B, C> {}

impl<'h, B: Accessible, C: Combine<B::Element> + 'h> Reductions<'h> for Reduction<'_, B, C> {
    type Term = B::Element;
    type Combine = C;
    type Totals = Total<B::Element, C>;

    fn bind(self, handler: &Handler<'h>) -> Reducer<Self::Term, C, Self::Totals> {
        let Self { total, identity, combine, accumulates } = self;
        let totals = Total { buffer: handler.bind_total(total), accumulates, combine };
        Reducer { identity, combine, totals }
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: sealed::Sealed),*> sealed::Sealed for ($($member,)*) {}

        impl<'h, $($member: Reductions<'h>),*> Reductions<'h> for ($($member,)*) {
            type Term = ($($member::Term,)*);
            type Combine = ($($member::Combine,)*);
            type Totals = ($($member::Totals,)*);

            fn bind(self, handler: &Handler<'h>) -> Reducer<Self::Term, Self::Combine, Self::Totals> {
                let bound = ($(self.$index.bind(handler),)*);
                Reducer {
                    identity: ($(bound.$index.identity,)*),
                    combine: ($(bound.$index.combine,)*),
                    totals: ($(bound.$index.totals,)*),
                }
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
