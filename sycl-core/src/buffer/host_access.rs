//! Host accessors, which give a buffer's elements as a slice.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{fmt, ptr};

use crate::fork::LeakedInChild;
use crate::runtime::{AccessMode, HostAccessGuard};
use crate::{Buffer, Element, Extent, Result};

/// A buffer's elements in row-major order, from [`Buffer::host_read`]. Commands that write them are held
/// back until it is dropped.
pub struct HostRead<'a, T> {
    elements: *const [T],
    _guard: LeakedInChild<HostAccessGuard>,
    buffer: PhantomData<&'a [T]>,
}

/// A buffer's elements in row-major order, from [`Buffer::host_write`]. Commands that use them are held
/// back until it is dropped.
pub struct HostWrite<'a, T> {
    elements: *mut [T],
    _guard: LeakedInChild<HostAccessGuard>,
    buffer: PhantomData<&'a mut [T]>,
}

impl<T: Element, E: Extent> Buffer<T, E> {
    /// Waits for the commands that write the buffer, and lends its elements. Only those that a device
    /// with memory of its own has changed are moved; none are copied otherwise.
    ///
    /// The accessor stays on its thread. If that thread waits for something that it blocks, the wait
    /// gives `Deadlock` instead of hanging.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let values = Buffer::from_slice(&[1, 2, 3]);
    /// let seen = values.host_read()?;
    /// let fill = queue.submit(|h| h.fill(&values, 0))?;
    /// assert_eq!(fill.wait().unwrap_err().kind(), ErrorKind::Deadlock);
    /// assert_eq!(*seen, [1, 2, 3]);
    /// drop(seen);
    /// fill.wait()?;
    /// # sycl::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If a command that could write the buffer failed. `InvalidAccess` for [`Usm::device`](crate::Usm::device)
    /// memory that the host cannot reach. `Deadlock` if another accessor of this thread is in the way.
    pub fn host_read(&self) -> Result<HostRead<'_, T>> {
        let (start, guard) = self.on_host(AccessMode::Read)?.map()?;
        let elements = ptr::slice_from_raw_parts(start.cast_const().cast(), self.len());
        Ok(HostRead { elements, _guard: guard.into(), buffer: PhantomData })
    }

    /// As [`host_read`](Self::host_read), but waits for the commands that read the buffer too, and lets
    /// the host change it.
    ///
    /// # Errors
    /// As for [`host_read`](Self::host_read).
    pub fn host_write(&self) -> Result<HostWrite<'_, T>> {
        let (start, guard) = self.on_host(AccessMode::Exclusive)?.map()?;
        let elements = ptr::slice_from_raw_parts_mut(start.cast(), self.len());
        Ok(HostWrite { elements, _guard: guard.into(), buffer: PhantomData })
    }
}

impl<T> Deref for HostRead<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are current, and the guard keeps them alive and all writers away.
        unsafe { &*self.elements }
    }
}

impl<T> Deref for HostWrite<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are current, and the guard keeps them alive and all other users away.
        unsafe { &*self.elements }
    }
}

impl<T> DerefMut for HostWrite<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.elements }
    }
}

impl<T: fmt::Debug> fmt::Debug for HostRead<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for HostWrite<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
