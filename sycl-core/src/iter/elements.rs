//! The collections whose elements a chain can read or change.

use std::rc::Rc;
use std::sync::Arc;

use super::chain::Seal;
use crate::{AsView, Buffer, Element, Extent, Usm, View};

/// A [`Buffer`], a [`View`], a [`Usm`], a slice, an array or a `Vec`, or a pointer to one. A chain works on
/// a copy of what is on the host. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer, a view or a slice of elements",
    note = "elements must be `Copy + Send + Sync + 'static`, which generic code writes as `T: sycl::Element`"
)]
pub trait Elements {
    /// The buffer or view that a kernel reads.
    type View: AsView;

    #[doc(hidden)]
    type Place;

    #[doc(hidden)]
    fn handle(&self, seal: Seal) -> Self::View;
}

/// The place of elements that commands can change through a shared reference.
#[derive(Debug)]
pub struct OnDevice;

/// The place of a slice's elements.
#[derive(Debug)]
pub struct OnHost;

macro_rules! elements {
    ($([$($generics:tt)*] $collection:ty => $view:ty, $place:ty, |$it:ident, $seal:pat_param| $handle:expr;)*) => {$(
        impl<$($generics)*> Elements for $collection {
            type View = $view;
            type Place = $place;

            fn handle(&self, $seal: Seal) -> Self::View {
                let $it = self;
                $handle
            }
        }
    )*};
}

elements! {
    [T: Element, E: Extent] Buffer<T, E> => Self, OnDevice, |it, _| it.share();
    [T: Element, E: Extent] View<T, E> => Self, OnDevice, |it, _| it.clone();
    [T: Element] Usm<T> => Buffer<T>, OnDevice, |it, _| it.share();
    [T: Element] [T] => Buffer<T>, OnHost, |it, _| Buffer::from_slice(it);
    [T: Element] Vec<T> => Buffer<T>, OnHost, |it, _| Buffer::from_slice(it);
    [T: Element, const N: usize] [T; N] => Buffer<T>, OnHost, |it, _| Buffer::from_slice(it);
    [S: Elements + ?Sized] &S => S::View, S::Place, |it, seal| S::handle(it, seal);
    [S: Elements + ?Sized] &mut S => S::View, S::Place, |it, seal| S::handle(it, seal);
    [S: Elements + ?Sized] Box<S> => S::View, S::Place, |it, seal| S::handle(it, seal);
    [S: Elements + ?Sized] Rc<S> => S::View, S::Place, |it, seal| S::handle(it, seal);
    [S: Elements + ?Sized] Arc<S> => S::View, S::Place, |it, seal| S::handle(it, seal);
}

/// What [`Queue::iter_mut`](crate::Queue::iter_mut) changes: `&buffer`, a view, or `&mut` of a slice, an
/// array or a `Vec`. The consumer waits, and copies the changes back to those last three. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a chain cannot change the elements of `{Self}`",
    label = "expected `&buffer`, a view, or `&mut slice`",
    note = "to change several, write `queue.iter_mut(&a).zip(queue.iter_mut(&b))`"
)]
pub trait ElementsMut<'s> {
    /// The buffer or view that a kernel changes.
    type View: AsView;

    #[doc(hidden)]
    fn open(self, seal: Seal) -> (Self::View, Option<HostSlice<'s, Self::View>>);
}

/// The slice that the elements of `V` are a copy of.
pub(super) type HostSlice<'s, V> = &'s mut [<V as AsView>::Element];

/// Holds of the place of elements that can be changed through a shared reference.
#[diagnostic::on_unimplemented(
    message = "a chain cannot change a slice through a shared reference",
    label = "borrow it with `&mut`"
)]
pub trait Shared {}

impl Shared for OnDevice {}

macro_rules! elements_mut {
    ($([$($generics:tt)*] $collection:ty => $view:ty, |$it:ident, $seal:pat_param| $open:expr;)*) => {$(
        impl<'s, $($generics)*> ElementsMut<'s> for $collection {
            type View = $view;

            fn open(self, $seal: Seal) -> (Self::View, Option<HostSlice<'s, Self::View>>) {
                let $it = self;
                $open
            }
        }
    )*};
}

elements_mut! {
    [S: Elements<Place: Shared> + ?Sized] &S => S::View, |it, seal| (it.handle(seal), None);
    [T: Element, E: Extent] &mut Buffer<T, E> => Buffer<T, E>, |it, _| (it.share(), None);
    [T: Element, E: Extent] View<T, E> => Self, |it, _| (it, None);
    [T: Element] &'s mut [T] => Buffer<T>, |it, _| (Buffer::from_slice(it), Some(it));
    [T: Element] &'s mut Vec<T> => Buffer<T>, |it, seal| it.as_mut_slice().open(seal);
    [T: Element, const N: usize] &'s mut [T; N] => Buffer<T>, |it, seal| it.as_mut_slice().open(seal);
}
