//! `Buffer`: typed data that moves between the host and devices as commands need it.

mod cast;
mod host_access;

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Bound, Deref, Range, RangeBounds};
use std::sync::Arc;
use std::{fmt, ptr};

use bytemuck::Zeroable;

pub use self::host_access::{HostRead, HostWrite};
use crate::error::error;
use crate::fork::{self, LeakedInChild};
use crate::runtime::{
    Access, AccessMode, HostMemory, InitialContents, Storage, checked_count, frozen_bytes,
    no_host_memory,
};
use crate::view::Parts;
use crate::{AsView, Element, Error, Extent, Queue, Result};

/// Elements of any [`Element`] type, in one to three dimensions, on whichever devices need them.
///
/// A buffer takes a device's memory when a command first uses it there, so that is where one that is
/// too large gives `OutOfMemory`. Reads on the host wait for the commands that write it. Dropping it
/// with work in flight is safe and does not block.
///
/// After a command that could write it fails, every read gives that error, on the host and in later
/// commands, until one `Handler::fill`, `Handler::copy`, `Handler::write_only` or
/// [`copy_from_slice`](Self::copy_from_slice) overwrites all that the command could write.
pub struct Buffer<T, E = usize> {
    storage: LeakedInChild<Arc<Storage>>,
    /// The range of the storage that this buffer, which may be a slice, covers.
    bytes: Range<usize>,
    extent: E,
    element: PhantomData<Invariant<T>>,
}

/// Elements are written through shared references, so no subtype may stand in for theirs.
pub(crate) type Invariant<T> = fn(T) -> T;

impl<T: Element> Buffer<T> {
    /// A buffer that holds a copy of `elements`.
    pub fn from_slice(elements: &[T]) -> Self {
        Self::new(elements.len(), InitialContents::Host(HostMemory::from_slice(elements)))
    }

    /// A buffer that holds `elements`.
    pub fn from_vec(elements: Vec<T>) -> Self {
        Self::new(elements.len(), InitialContents::Host(HostMemory::from_vec(elements)))
    }
}

impl<T: Element, E: Extent> Buffer<T, E> {
    pub(crate) fn new(extent: E, contents: InitialContents) -> Self {
        let bytes = checked_count(extent).and_then(|count| count.checked_mul(size_of::<T>()));
        Self::over(Storage::new(bytes.unwrap_or(usize::MAX), align_of::<T>(), contents), extent)
    }

    /// `storage` has the size and alignment of `extent` elements, or cannot be used.
    pub(crate) fn over(storage: Storage, extent: E) -> Self {
        Self {
            bytes: 0..storage.bytes,
            storage: Arc::new(storage).into(),
            extent,
            element: PhantomData,
        }
    }

    /// An empty buffer, each use of which gives `error`.
    pub(crate) fn invalid(error: Error) -> Self {
        Self::over(Storage::invalid(error), E::from_axes([0; 3]))
    }

    /// A temporary buffer that is never cleared. No kernel may read an element of it that none has set.
    pub(crate) fn scratch(extent: E) -> Self {
        Self::new(extent, InitialContents::Scratch)
    }

    /// A buffer with `value` in every element.
    pub fn filled(extent: E, value: T) -> Self {
        Self::new(extent, InitialContents::Pattern(frozen_bytes(&value).into_boxed_slice()))
    }

    /// A buffer of zeros.
    pub fn zeroed(extent: E) -> Self
    where
        T: Zeroable,
    {
        Self::new(extent, InitialContents::Pattern(Box::new([0])))
    }

    /// Another handle to the same elements, as `Arc::clone` gives. Nothing is copied, and each sees what
    /// is written through the other.
    #[must_use]
    pub fn share(&self) -> Self {
        self.with_extent(self.extent)
    }

    /// Another handle to the same bytes, which are as many as `extent` elements of `U` have.
    fn with_extent<U, F>(&self, extent: F) -> Buffer<U, F> {
        Buffer {
            storage: self.storage.clone(),
            bytes: self.bytes.clone(),
            extent,
            element: PhantomData,
        }
    }

    /// A new buffer with a copy of the elements, which `queue` makes. This does not wait.
    ///
    /// # Errors
    /// As for [`Queue::submit`].
    pub fn to_buffer(&self, queue: &Queue) -> Result<Self> {
        Self::copy_of(queue, self)
    }

    pub(crate) fn copy_of(
        queue: &Queue,
        from: &impl AsView<Element = T, Extent = E>,
    ) -> Result<Self> {
        let copy = Self::new(from.parts().extent, InitialContents::Nothing);
        queue.submit(|h| h.copy(from, &copy))?;
        Ok(copy)
    }

    /// The same elements in one dimension.
    pub(crate) fn flat(&self) -> Buffer<T> {
        self.with_extent(self.len())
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
        Ok(Buffer { storage: self.storage, bytes: self.bytes, extent, element: PhantomData })
    }

    /// A part of this buffer, as a buffer: a range of its elements, or of its rows or planes if it has
    /// more dimensions. Nothing is copied, and ids in the part start at zero.
    ///
    /// A command that uses the part depends only on those that use some of the same elements, and moves
    /// or spoils no others. If `range` is out of bounds, each use of the part is `InvalidAccess`.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let values = Buffer::from_slice(&[1, 2, 3, 4, 5]);
    /// queue.submit(|h| {
    ///     let (from, to) = (h.read(&values.slice(..2)), h.write_only(&values.slice(3..)));
    ///     h.parallel_for(2, move |i| to.set(i, 10 * from[i]))
    /// })?;
    /// assert_eq!(values.to_vec()?, [1, 2, 3, 10, 20]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let mut axes = self.extent.to_axes(1);
        let rows = axes[E::DIMENSIONS - 1];
        let Range { start, end } = resolve_bounds(&range, rows);
        let check = self.check().and_then(|()| match start <= end && end <= rows as u128 {
            true => Ok(()),
            false => Err(error!(
                InvalidAccess,
                "{start}..{end} is out of a buffer of extent {:?}", self.extent
            )),
        });
        if let Err(error) = check {
            return Self::invalid(error);
        }
        let (start, end, row) = (start as usize, end as usize, self.bytes.len() / rows.max(1));
        axes[E::DIMENSIONS - 1] = end - start;
        if size_of::<T>() == 0 && start == end {
            // All ranges of such elements are the same, and writing none must not count as writing all.
            return Self::new(E::from_axes(axes), InitialContents::Pattern(Box::new([0])));
        }
        let bytes = self.bytes.start + start * row..self.bytes.start + end * row;
        Self {
            storage: self.storage.clone(),
            bytes,
            extent: E::from_axes(axes),
            element: PhantomData,
        }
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
        elements.try_reserve_exact(len).map_err(|_| no_host_memory(self.bytes.len()))?;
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
        let extent = self.check().map(|()| self.extent)?;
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
    /// submitted earlier see the old ones, and it may wait for them.
    ///
    /// # Errors
    /// `InvalidAccess` if they run past the end.
    pub fn copy_from_slice(&self, offset: usize, elements: &[T]) -> Result<()> {
        let part = self.part(offset, elements.len(), AccessMode::Replace)?;
        if elements.is_empty() && !self.is_empty() {
            return Ok(());
        }
        // SAFETY: the slice holds valid elements for the range.
        unsafe { part.write(elements.as_ptr().cast()) }
    }

    /// # Safety
    /// `elements` is writable.
    pub(crate) unsafe fn read(&self, offset: usize, elements: *mut [T]) -> Result<()> {
        // SAFETY: the range is as long as `elements`.
        unsafe { self.part(offset, elements.len(), AccessMode::Read)?.read(elements.cast()) }
    }

    /// An access to all the elements, for a device. If they are too large, the device refuses it
    /// and names its limit.
    #[inline]
    pub(crate) fn on_device(&self, mode: AccessMode) -> Access {
        self.parts().bounds(mode)
    }

    /// An access to all the elements, for the host.
    pub(crate) fn on_host(&self, mode: AccessMode) -> Result<Access> {
        fork::check()?;
        self.check().map(|()| self.on_device(mode))
    }

    fn part(&self, offset: usize, count: usize, mode: AccessMode) -> Result<Access> {
        let (whole, len) = (self.on_host(mode)?, self.len());
        if offset.checked_add(count).is_none_or(|end| end > len) {
            return Err(error!(
                InvalidAccess,
                "{count} elements from {offset} overrun a buffer of {len}"
            ));
        }
        let start = whole.range.start + offset * size_of::<T>();
        Ok(Access { range: start..start + count * size_of::<T>(), ..whole })
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.storage.bytes == usize::MAX {
            return Err(error!(
                OutOfMemory,
                "no memory can hold a buffer of extent {:?}", self.extent
            ));
        }
        self.storage.check()
    }

    /// This buffer's bytes, as elements of another extent and layout. A row has `row` elements.
    #[inline]
    pub(crate) fn parts_as<F, L>(&self, extent: F, layout: L, row: usize) -> Parts<'_, T, F, L> {
        Parts {
            storage: &self.storage,
            bytes: &self.bytes,
            extent,
            layout,
            row,
            element: PhantomData,
        }
    }
}

/// The indices that `range` names among `len`. They may be out of bounds, or reversed.
pub(crate) fn resolve_bounds(range: &impl RangeBounds<usize>, len: usize) -> Range<u128> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&before) => before as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    start..end
}

impl<T, E: Extent> fmt::Debug for Buffer<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("extent", &self.extent).finish_non_exhaustive()
    }
}

/// A [`Buffer`], a [`Usm`](crate::Usm), or a reference or smart pointer to one: the [`AsView`] whose
/// elements are dense.
#[diagnostic::on_unimplemented(
    message = "a command cannot use `{Self}`",
    label = "expected a buffer whose element type has the trait `sycl::Element`",
    note = "in generic code, add the bound `T: sycl::Element`, or `T: sycl::PodElement` for `h.write`",
    note = "for a `Vec` or a slice, put the data in a buffer with `Buffer::from_vec` or `Buffer::from_slice`"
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

#[diagnostic::do_not_recommend]
impl<P: Deref<Target: Accessible>> Accessible for P {
    type Element = <P::Target as Accessible>::Element;
    type Extent = <P::Target as Accessible>::Extent;

    fn buffer(&self) -> &Buffer<Self::Element, Self::Extent> {
        (**self).buffer()
    }
}
