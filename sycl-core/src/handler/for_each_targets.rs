//! The buffer, or tuple of buffers, whose elements `parallel_for_each` passes to its kernel.

use sycl_device_lib::kernel::{Elements, Exclusive};

use super::Handler;
use crate::error::error;
use crate::runtime::AccessMode;
use crate::{AsView, Extent};

/// What [`Handler::parallel_for_each`] changes: `&buffer` or `&view`, whose kernel takes
/// `&mut element`, or a tuple of up to six, whose kernel takes a tuple of those.
#[diagnostic::on_unimplemented(
    message = "`parallel_for_each` cannot run over `{Self}`",
    label = "expected `&buffer`, or a tuple of up to six with one type of extent",
    note = "pass the buffer itself, not an accessor"
)]
pub trait Targets: sealed::Sealed {
    /// The type of the buffers' extent.
    type Extent: Extent;

    /// What the kernel takes after the id.
    type Item<'e>;

    #[doc(hidden)]
    type Elements: for<'e> Elements<Mut<'e> = Self::Item<'e>>;

    #[doc(hidden)]
    fn bind(self, handler: &Handler<'_>) -> (Self::Elements, Self::Extent);
}

mod sealed {
    pub trait Sealed {}
}

impl<B: AsView> sealed::Sealed for &B {}

impl<B: AsView> Targets for &B {
    type Extent = B::Extent;
    type Item<'e> = &'e mut B::Element;
    type Elements = Exclusive<B::Element, B::Layout>;

    fn bind(self, handler: &Handler<'_>) -> (Self::Elements, Self::Extent) {
        handler.exclusive::<B>(self, AccessMode::Exclusive)
    }
}

fn check_same<E: Extent>(handler: &Handler<'_>, first: E, other: E) {
    if first != other {
        handler.builder.fail(error!(
            InvalidLaunch,
            "the buffers of `parallel_for_each` must have one extent, but have {first:?} and {other:?}"
        ));
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<A: Targets, $($member: Targets),*> sealed::Sealed for (A, $($member),*) {}

        impl<A: Targets, $($member: Targets<Extent = A::Extent>),*> Targets for (A, $($member),*) {
            type Extent = A::Extent;
            type Item<'e> = (A::Item<'e>, $($member::Item<'e>),*);
            type Elements = (A::Elements, $($member::Elements),*);

            fn bind(self, handler: &Handler<'_>) -> (Self::Elements, Self::Extent) {
                let bound = (self.0.bind(handler), $(self.$index.bind(handler)),*);
                $(check_same(handler, bound.0.1, bound.$index.1);)*
                ((bound.0.0, $(bound.$index.0),*), bound.0.1)
            }
        }
    )*};
}

tuples! {
    (B 1)
    (B 1, C 2)
    (B 1, C 2, D 3)
    (B 1, C 2, D 3, E 4)
    (B 1, C 2, D 3, E 4, F 5)
}
