//! The collections whose elements a chain can read or change.

use std::cell::{Ref, RefMut};
use std::rc::Rc;
use std::sync::{Arc, LazyLock, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use super::chain::{Chain, Seal};
use super::sources::InPlace;
use crate::{AsView, Buffer, Element, Extent, Usm, View};

/// A [`Buffer`], a [`View`], a [`Usm`], a slice, an array or a `Vec`, or one of `std`'s pointers or guards
/// to one. A chain works on a copy of what is on the host. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer, a view or a slice of elements",
    note = "elements must be `Copy + Send + Sync + 'static`, which generic code writes as `T: sycl::Element`",
    note = "for a type that is only known to be `AsView` or `Accessible`, pass `x.as_view()`"
)]
pub trait Elements {
    /// The buffer or view that a kernel reads.
    type View: AsView;

    #[doc(hidden)]
    type Place;

    #[doc(hidden)]
    fn handle(&self, seal: Seal) -> Self::View;

    /// The elements, if they are on the host.
    #[doc(hidden)]
    fn host_elements(&self, seal: Seal) -> Option<&[<Self::View as AsView>::Element]>;
}

/// The place of elements that commands can change through a shared reference.
#[derive(Debug)]
pub struct OnDevice;

/// The place of a slice's elements.
#[derive(Debug)]
pub struct OnHost;

macro_rules! elements {
    ($([$($generics:tt)*] $collection:ty => $view:ty, $place:ty, |$it:ident, $seal:pat_param| $handle:expr, $slice:expr;)*) => {$(
        impl<$($generics)*> Elements for $collection {
            type View = $view;
            type Place = $place;

            fn handle(&self, $seal: Seal) -> Self::View {
                let $it = self;
                $handle
            }

            fn host_elements(&self, $seal: Seal) -> Option<&[<Self::View as AsView>::Element]> {
                let $it = self;
                $slice
            }
        }
    )*};
}

elements! {
    [T: Element, E: Extent] Buffer<T, E> => Self, OnDevice, |_it, _| _it.share(), None;
    [T: Element, E: Extent] View<T, E> => Self, OnDevice, |_it, _| _it.clone(), None;
    [T: Element] Usm<T> => Buffer<T>, OnDevice, |_it, _| _it.share(), None;
    [T: Element] [T] => Buffer<T>, OnHost, |it, _| Buffer::from_slice(it), Some(it);
    [T: Element] Vec<T> => Buffer<T>, OnHost, |it, _| Buffer::from_slice(it), Some(it);
    [T: Element, const N: usize] [T; N] => Buffer<T>, OnHost, |it, _| Buffer::from_slice(it), Some(it);
    [S: Elements + ?Sized] &S => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] &mut S => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] Box<S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] Rc<S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] Arc<S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] Ref<'_, S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] RefMut<'_, S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] MutexGuard<'_, S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] RwLockReadGuard<'_, S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements + ?Sized] RwLockWriteGuard<'_, S> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
    [S: Elements, F: FnOnce() -> S] LazyLock<S, F> => S::View, S::Place, |it, seal| S::handle(it, seal), S::host_elements(it, seal);
}

/// What [`Queue::iter_mut`](crate::Queue::iter_mut) changes: `&buffer`, a view, `up_to` of either, `&mut` of a
/// slice, an array or a `Vec`, or a tuple of up to six of these. If there is one of those last three, the
/// consumer waits, and copies the changes back. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a chain cannot change the elements of `{Self}`",
    label = "expected `&buffer`, a view, `&mut slice`, or a tuple of up to six of them"
)]
pub trait ElementsMut<'s> {
    /// The chain of references to its elements.
    type Chain: Chain;

    #[doc(hidden)]
    fn into_chain_mut(self, seal: Seal) -> Self::Chain;
}

/// Holds of the place of elements that can be changed through a shared reference.
#[diagnostic::on_unimplemented(
    message = "a chain cannot change a slice through a shared reference",
    label = "borrow it with `&mut`"
)]
pub trait Shared {}

impl Shared for OnDevice {}

macro_rules! elements_mut {
    ($([$($generics:tt)*] $collection:ty => $view:ty, |$it:ident, $seal:pat_param| $chain:expr;)*) => {$(
        impl<'s, $($generics)*> ElementsMut<'s> for $collection {
            type Chain = InPlace<'s, $view>;

            fn into_chain_mut(self, $seal: Seal) -> Self::Chain {
                let $it = self;
                $chain
            }
        }
    )*};
}

elements_mut! {
    [S: Elements<Place: Shared> + ?Sized] &S => S::View, |it, seal| InPlace(it.handle(seal), None);
    [T: Element, E: Extent] Buffer<T, E> => Self, |it, _| InPlace(it, None);
    [T: Element, E: Extent] View<T, E> => Self, |it, _| InPlace(it, None);
    [T: Element, E: Extent] &mut Buffer<T, E> => Buffer<T, E>, |it, _| InPlace(it.share(), None);
    [T: Element, E: Extent] &mut View<T, E> => View<T, E>, |it, _| InPlace(it.clone(), None);
    [T: Element] &'s mut [T] => Buffer<T>, |it, _| InPlace(Buffer::from_slice(it), Some(it));
    [T: Element] &'s mut Vec<T> => Buffer<T>, |it, seal| it.as_mut_slice().into_chain_mut(seal);
    [T: Element, const N: usize] &'s mut [T; N] => Buffer<T>, |it, seal| it.as_mut_slice().into_chain_mut(seal);
}
