//! The unsafe primitive to which a kernel stores a chain's items, which may be of any type.

use std::mem::MaybeUninit;

use sycl_device_lib::kernel::Exclusive;

use super::memory::Source;
use crate::runtime::{AccessMode, InitialContents};
use crate::{Buffer, Element, Handler};

/// A buffer that a consumer writes.
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct Output<T> {
    pub(crate) buffer: Buffer<T>,
    mode: AccessMode,
    is_in_place: bool,
}

impl<T: Element> Output<T> {
    /// A new buffer. Elements that no kernel sets are uninitialised, and must be cut off before a user sees it.
    pub(crate) fn new(len: usize) -> Self {
        Self::replacing(&Buffer::new(len, InitialContents::Nothing))
    }

    /// A buffer of which the consumer sets every element.
    pub(crate) fn replacing(buffer: &Buffer<T>) -> Self {
        Self { buffer: buffer.share(), mode: AccessMode::Replace, is_in_place: false }
    }

    /// A buffer whose other elements stay as they are.
    pub(crate) fn keeping(buffer: &Buffer<T>) -> Self {
        Self { buffer: buffer.share(), mode: AccessMode::Exclusive, is_in_place: false }
    }

    /// A buffer that is also a source of the chain.
    ///
    /// # Safety
    /// The two overlap [in place](super::in_place::Overlap::InPlace). The consumer binds the chain first,
    /// reads it as [`Aliased`](super::in_place::Aliased), and stores to a place only once that position is loaded.
    pub(crate) unsafe fn in_place(buffer: &Buffer<T>) -> Self {
        Self { is_in_place: true, ..Self::keeping(buffer) }
    }

    pub(crate) fn is_in_place(&self) -> bool {
        self.is_in_place
    }

    /// For a command that leaves it to a later one, so that an overlap with a source is refused however many
    /// commands a device needs.
    pub(crate) fn check_apart(&self, h: &Handler<'_>) {
        h.check_apart(&self.buffer);
    }

    pub(crate) fn bind(&self, h: &Handler<'_>) -> Slots<T> {
        if self.is_in_place {
            // SAFETY: the promise of `in_place`.
            unsafe { h.alias(&self.buffer) };
        }
        let (elements, len) = h.exclusive(&self.buffer, self.mode);
        Slots { elements, len }
    }
}

/// A kernel's access to an [`Output`].
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Slots<T> {
    elements: Exclusive<T>,
    len: usize,
}

impl<T: Element> Slots<T> {
    // SAFETY: it names no element.
    pub(crate) const NONE: Self = Self { elements: unsafe { Exclusive::new(0) }, len: 0 };

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The first element, for a work-item that goes through many of its own.
    #[inline]
    pub(crate) fn as_mut_ptr(&self) -> *mut T {
        // SAFETY: no offset is added.
        unsafe { self.elements.element_at(self.len, 0) }
    }

    /// The same memory, for a kernel that still stores only valid elements.
    pub(crate) fn as_uninit(self) -> Slots<MaybeUninit<T>> {
        Slots { elements: self.elements.cast_uninit(), len: self.len }
    }

    /// # Safety
    /// `at` is in bounds, and no other work-item uses that element.
    #[inline]
    pub(crate) unsafe fn set(&self, at: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.elements.element_at(self.len, at).write(value) }
    }

    /// # Safety
    /// As for [`set`](Self::set), with the `N` elements from `N * chunk`.
    #[inline]
    pub(crate) unsafe fn set_chunk<const N: usize>(&self, chunk: usize, values: [T; N]) {
        // SAFETY: the caller's promise.
        unsafe { self.elements.set_chunk(chunk, values) }
    }

    /// # Safety
    /// No other work-item uses the element `at`, if there is one.
    #[inline]
    pub(crate) unsafe fn set_if_within(&self, at: usize, value: T) {
        if at < self.len {
            // SAFETY: the caller's promise.
            unsafe { self.set(at, value) }
        }
    }

    /// # Safety
    /// `at` is in bounds, the element has been set, and no other work-item is setting it.
    #[inline]
    pub(crate) unsafe fn get(&self, at: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.elements.element_at(self.len, at).read() }
    }
}

/// What an earlier launch of the command has stored, as the source of a later one.
#[derive(Clone, Copy)]
pub(crate) struct Written<T>(Slots<T>);

impl<T> Written<T> {
    /// # Safety
    /// By the time of that launch every element is set, and it writes none.
    pub(crate) unsafe fn new(slots: Slots<T>) -> Self {
        Self(slots)
    }
}

impl<T: Element> Source for Written<T> {
    type Loaded = T;
    type Item<'a> = T;

    #[inline]
    fn len(&self) -> usize {
        self.0.len
    }

    #[inline]
    unsafe fn load(&self, position: usize) -> T {
        // SAFETY: the caller's promise, and that of `new`.
        unsafe { self.0.get(position) }
    }

    #[inline]
    unsafe fn item<'a>(&self, _: usize, loaded: T) -> Self::Item<'a> {
        loaded
    }
}
