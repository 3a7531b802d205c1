//! Buffers of which each work-item owns one element.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use sycl_abi::{intrinsics, on_device};

use crate::accessor::memory;
use crate::{Dense, Element, Extent, Layout, host};

/// A buffer or a view that no accessor of the launch overlaps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Exclusive<T, L = Dense> {
    handle: u64,
    layout: L,
    element: PhantomData<T>,
}

impl<T> Exclusive<T> {
    /// # Safety
    /// In the kernel that holds the result, `handle` names a buffer with an element for each position
    /// that the kernel's kind uses, and nothing else in the launch reaches that buffer.
    pub const unsafe fn new(handle: u64) -> Self {
        Self { handle, layout: Dense, element: PhantomData }
    }

    /// Replaces the `N` elements from `N * chunk`, in wide stores where it can.
    ///
    /// # Safety
    /// They are in bounds, and no other work-item uses them.
    #[inline]
    pub unsafe fn set_chunk<const N: usize>(&self, chunk: usize, values: [T; N]) {
        // SAFETY: the caller's promise.
        unsafe {
            let to = self.element(0).cast::<[T; N]>().add(chunk);
            if on_device() {
                crate::chunk::store(crate::chunk::is_aligned(self.handle), to, values);
            } else {
                to.write(values);
            }
        }
    }

    /// The same memory, as elements that need not be valid.
    pub fn cast_uninit(self) -> Exclusive<MaybeUninit<T>> {
        Exclusive { handle: self.handle, layout: Dense, element: PhantomData }
    }
}

impl<T, L: Layout> Exclusive<T, L> {
    /// # Safety
    /// As for [`new`](Exclusive::new), of elements that lie in `layout`.
    pub unsafe fn with_layout(handle: u64, layout: L) -> Self {
        Self { handle, layout, element: PhantomData }
    }

    /// The element at a row-major position.
    ///
    /// # Safety
    /// `extent` is that of the elements, and has so many.
    #[inline]
    pub unsafe fn element_at<E: Extent>(&self, extent: E, position: usize) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.element(self.layout.offset_at(extent, position)) }
    }

    /// # Safety
    /// `extent` is that of the elements, and has `id`.
    #[inline]
    pub(crate) unsafe fn element_of<E: Extent>(&self, extent: E, id: E) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.element(self.layout.offset_of(extent, id)) }
    }

    /// # Safety
    /// There is an element at `offset`, which in a buffer is its row-major position.
    #[inline]
    pub(crate) unsafe fn element(&self, offset: usize) -> *mut T {
        // SAFETY: the caller's promise, and that of `new`.
        unsafe {
            let start = if on_device() {
                intrinsics::element_memory(memory::global(self.handle))
            } else {
                host::resolve_own(self.handle)
            };
            start.cast::<T>().add(offset)
        }
    }
}

/// One [`Exclusive`] buffer or a tuple of them.
pub trait Elements: Copy + Send + Sync + 'static {
    /// A mutable reference to an element of each.
    type Mut<'e>;

    /// # Safety
    /// Each has this `extent`, and a valid element at `id` that nothing else uses for `'e`.
    unsafe fn at<'e, X: Extent>(&self, extent: X, id: X) -> Self::Mut<'e>;
}

impl<T: Element, L: Layout> Elements for Exclusive<T, L> {
    type Mut<'e> = &'e mut T;

    #[inline]
    unsafe fn at<'e, X: Extent>(&self, extent: X, id: X) -> &'e mut T {
        // SAFETY: the caller's promise.
        unsafe { self.element_of(extent, id).as_mut_unchecked() }
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: Elements),*> Elements for ($($member,)*) {
            type Mut<'e> = ($($member::Mut<'e>,)*);

            #[inline]
            unsafe fn at<'e, X: Extent>(&self, extent: X, id: X) -> Self::Mut<'e> {
                // SAFETY: the caller's promise covers each member.
                unsafe { ($(self.$index.at(extent, id),)*) }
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
