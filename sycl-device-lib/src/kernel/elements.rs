//! Buffers of which each work-item owns one element.

use core::marker::PhantomData;

use sycl_abi::{intrinsics, on_device};

use crate::accessor::memory;
use crate::{Element, host};

/// A buffer that no accessor of the launch overlaps.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Exclusive<T> {
    handle: u64,
    element: PhantomData<T>,
}

impl<T> Exclusive<T> {
    /// # Safety
    /// In the kernel that holds the result, `handle` names a buffer with an element for each position
    /// that the kernel's kind uses, and nothing else in the launch reaches that buffer.
    pub unsafe fn new(handle: u64) -> Self {
        Self { handle, element: PhantomData }
    }

    /// # Safety
    /// The buffer has an element at `position`.
    #[inline]
    pub(super) unsafe fn element(&self, position: usize) -> *mut T {
        // SAFETY: the caller's promise, and that of `new`.
        unsafe {
            let start = if on_device() {
                intrinsics::element_memory(memory::global(self.handle))
            } else {
                host::resolve_own(self.handle)
            };
            start.cast::<T>().add(position)
        }
    }
}

/// One [`Exclusive`] buffer or a tuple of them.
pub trait Elements: Copy + Send + Sync + 'static {
    /// A mutable reference to an element of each.
    type Mut<'e>;

    /// # Safety
    /// Each buffer has a valid element at `position`, which nothing else uses for `'e`.
    unsafe fn at<'e>(&self, position: usize) -> Self::Mut<'e>;
}

impl<T: Element> Elements for Exclusive<T> {
    type Mut<'e> = &'e mut T;

    #[inline]
    unsafe fn at<'e>(&self, position: usize) -> &'e mut T {
        // SAFETY: the caller's promise.
        unsafe { self.element(position).as_mut_unchecked() }
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: Elements),*> Elements for ($($member,)*) {
            type Mut<'e> = ($($member::Mut<'e>,)*);

            #[inline]
            unsafe fn at<'e>(&self, position: usize) -> Self::Mut<'e> {
                // SAFETY: the caller's promise covers each member.
                unsafe { ($(self.$index.at(position),)*) }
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
