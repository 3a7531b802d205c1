//! Data that follows the commands that use it.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, ptr};

use bytemuck::Zeroable;

use crate::error::error;
use crate::runtime::{Origin, Storage, checked_count, frozen_bytes, no_host_memory};
use crate::{Element, Extent, Result};

/// Elements of any [`Element`] type, in one to three dimensions, on whichever devices need them.
///
/// A buffer takes a device's memory when a command first uses it there, so that is where one that is
/// too large gives `OutOfMemory`. Reads on the host wait for the commands that write it. Dropping it
/// with work in flight is safe and does not block.
///
/// After a command that could write it fails, every read gives that error, on the host and in later
/// commands, until the buffer is wholly overwritten by `Handler::fill`, `Handler::copy` or
/// [`copy_from_slice`](Self::copy_from_slice).
pub struct Buffer<T, E = usize> {
    pub(crate) storage: Arc<Storage>,
    extent: E,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// A buffer that holds a copy of `elements`.
    pub fn from_slice(elements: &[T]) -> Self {
        Self::from_vec(elements.to_vec())
    }

    /// A buffer that holds `elements`.
    pub fn from_vec(elements: Vec<T>) -> Self {
        Self::new(elements.len(), Origin::Host(Box::new(elements)))
    }
}

impl<T: Element, E: Extent> Buffer<T, E> {
    pub(crate) fn new(extent: E, origin: Origin) -> Self {
        let bytes = checked_count(extent).and_then(|count| count.checked_mul(size_of::<T>()));
        let storage = Storage::new(bytes.unwrap_or(usize::MAX), align_of::<T>(), origin);
        Self { storage: Arc::new(storage), extent, element: PhantomData }
    }

    /// A buffer with `value` in every element.
    pub fn filled(extent: E, value: T) -> Self {
        Self::new(extent, Origin::Pattern(frozen_bytes(&value).into_boxed_slice()))
    }

    /// A buffer of zeros.
    pub fn zeroed(extent: E) -> Self
    where
        T: Zeroable,
    {
        Self::new(extent, Origin::Pattern(Box::new([0])))
    }

    /// The same elements, in row-major order, under another extent. Nothing is copied.
    ///
    /// # Errors
    /// `InvalidAccess` unless `extent` has as many elements.
    pub fn reshape<F: Extent>(self, extent: F) -> Result<Buffer<T, F>> {
        if checked_count(extent) != checked_count(self.extent) {
            let (old, len) = (self.extent, self.len());
            return Err(error!(
                InvalidAccess,
                "cannot reshape a buffer of extent {old:?} to {extent:?}: \
                 the number of elements must stay {len}"
            ));
        }
        Ok(Buffer { storage: self.storage, extent, element: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        checked_count(self.extent).unwrap_or(usize::MAX)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The buffer's extent.
    pub fn extent(&self) -> E {
        self.extent
    }

    /// All the elements, in row-major order.
    ///
    /// # Errors
    /// If a command that could write the buffer failed, as for every read.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (mut elements, len) = (Vec::new(), self.len());
        elements.try_reserve_exact(len).map_err(|_| no_host_memory(self.storage.bytes))?;
        // SAFETY: the vector has room for `len` elements, which a read that succeeds initialises.
        unsafe {
            self.read(0, ptr::slice_from_raw_parts_mut(elements.as_mut_ptr(), len))?;
            elements.set_len(len);
        }
        Ok(elements)
    }

    /// The element at `id`. Each call may wait for a transfer, so read many with
    /// [`copy_to_slice`](Self::copy_to_slice).
    ///
    /// # Errors
    /// `InvalidAccess` if `id` is out of bounds.
    pub fn get(&self, id: E) -> Result<T> {
        let extent = self.extent;
        if !extent.has_id(id) {
            return Err(error!(InvalidAccess, "{id:?} is out of a buffer of extent {extent:?}"));
        }
        let mut value = MaybeUninit::uninit();
        // SAFETY: there is room for one element, which a read that succeeds initialises.
        unsafe {
            self.read(extent.offset_of(id), ptr::slice_from_raw_parts_mut(value.as_mut_ptr(), 1))?;
            Ok(value.assume_init())
        }
    }

    /// Fills `elements` with those that start at the row-major position `offset`.
    ///
    /// # Errors
    /// `InvalidAccess` if they run past the end.
    pub fn copy_to_slice(&self, offset: usize, elements: &mut [T]) -> Result<()> {
        // SAFETY: the slice is writable, and receives only valid elements.
        unsafe { self.read(offset, elements) }
    }

    /// Replaces the elements that start at the row-major position `offset`. Commands that were
    /// submitted earlier see the old ones.
    ///
    /// # Errors
    /// `InvalidAccess` if they run past the end.
    pub fn copy_from_slice(&self, offset: usize, elements: &[T]) -> Result<()> {
        let start = self.byte_offset(offset, elements.len())?;
        // SAFETY: the range is whole elements within the buffer, and the slice holds valid ones.
        unsafe { self.storage.write(start, elements.as_ptr().cast(), size_of_val(elements)) }
    }

    /// # Safety
    /// `elements` is writable.
    unsafe fn read(&self, offset: usize, elements: *mut [T]) -> Result<()> {
        let start = self.byte_offset(offset, elements.len())?;
        // SAFETY: the range is within the buffer, and as long as `elements`.
        unsafe { self.storage.read(start, elements.cast(), elements.len() * size_of::<T>()) }
    }

    fn byte_offset(&self, offset: usize, count: usize) -> Result<usize> {
        let len = self.len();
        if self.storage.bytes == usize::MAX {
            Err(error!(OutOfMemory, "no memory can hold a buffer of extent {:?}", self.extent))
        } else if offset.checked_add(count).is_some_and(|end| end <= len) {
            Ok(offset * size_of::<T>())
        } else {
            Err(error!(InvalidAccess, "{count} elements from {offset} overrun a buffer of {len}"))
        }
    }
}

impl<T, E: Extent> fmt::Debug for Buffer<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("extent", &self.extent).finish_non_exhaustive()
    }
}

/// What a command can use: a [`Buffer`], or a reference or smart pointer to one.
#[diagnostic::on_unimplemented(
    message = "a command cannot use `{Self}`, which is not a buffer",
    note = "put the data in one with `Buffer::from_slice` or `Buffer::from_vec`"
)]
pub trait Accessible: sealed::Sealed {
    /// The type of its elements.
    type Element: Element;
    /// The type of its extent.
    type Extent: Extent;

    #[doc(hidden)]
    fn buffer(&self) -> &Buffer<Self::Element, Self::Extent>;
}

mod sealed {
    pub trait Sealed {}
    impl<T, E> Sealed for super::Buffer<T, E> {}
    impl<P: super::Deref<Target: Sealed>> Sealed for P {}
}

impl<T: Element, E: Extent> Accessible for Buffer<T, E> {
    type Element = T;
    type Extent = E;

    fn buffer(&self) -> &Self {
        self
    }
}

impl<P: Deref<Target: Accessible>> Accessible for P {
    type Element = <P::Target as Accessible>::Element;
    type Extent = <P::Target as Accessible>::Extent;

    fn buffer(&self) -> &Buffer<Self::Element, Self::Extent> {
        (**self).buffer()
    }
}
