//! Buffers over borrowed slices.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, mem};

use parking_lot::Mutex;
use sycl_device_lib::accessor::Brand;

use crate::fork::{self, LeakedInChild};
use crate::runtime::{Access, AccessMode, BorrowedSlice, InitialContents};
use crate::{Buffer, Element, Result};

/// Lets `body` make buffers over slices, and leaves their results in the slices before it returns.
///
/// Elements move straight between a slice and the device, when a command needs them and when the scope
/// ends. Only those that a command could write move back.
///
/// ```
/// # use sycl::prelude::*;
/// fn axpy(queue: &Queue, a: f32, x: &[f32], y: &mut [f32]) -> sycl::Result<()> {
///     sycl::scope(|s| {
///         let (x, y) = (s.buffer(x), s.buffer_mut(y));
///         queue.submit(|h| {
///             let x = h.read(&x);
///             h.parallel_for_each(&y, move |i, y| *y += a * x[i])
///         })?;
///         Ok(())
///     })
/// }
///
/// let mut y = [1.0, 1.0];
/// axpy(&Queue::new()?, 2.0, &[3.0, 4.0], &mut y)?;
/// assert_eq!(y, [7.0, 9.0]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// A buffer that outlives the scope, through a handle, a view or a recording, keeps its contents and has
/// no more to do with the slice. If `body` panics, no slice is changed.
///
/// # Errors
/// That of `body`, or else the first from reading a [mutable](Scope::buffer_mut) slice's buffer, as for
/// [`Buffer::to_vec`]. A slice of which any part is spoiled stays as it was. The others get their results
/// all the same.
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let scope = Scope { borrows: Mutex::default(), lifetime: PhantomData };
    let result = body(&scope);
    let borrows = mem::take(&mut *scope.borrows.lock());
    let written = borrows.iter().map(Borrow::write_back).fold(Ok(()), Result::and);
    result.and_then(|result| written.map(|()| result))
}

/// Makes buffers over slices that outlive a call of [`scope`].
pub struct Scope<'env> {
    borrows: Mutex<Vec<Borrow>>,
    lifetime: Brand<'env>,
}

/// Ends a buffer's use of its slice when it is dropped. The program never owns one, so cannot forget it.
struct Borrow {
    /// A read of all the buffer.
    whole: LeakedInChild<Access>,
    is_mutable: bool,
}

impl<'env> Scope<'env> {
    /// A buffer that starts with `elements`. Commands may write it, but that does not change the slice.
    pub fn buffer<T: Element>(&self, elements: &'env [T]) -> Buffer<T> {
        // SAFETY: the slice is borrowed for `'env`.
        unsafe { self.borrow(elements.as_ptr().cast_mut(), elements.len(), false) }
    }

    /// A buffer that starts with `elements`, which get its contents when the scope ends.
    pub fn buffer_mut<T: Element>(&self, elements: &'env mut [T]) -> Buffer<T> {
        // SAFETY: the slice is borrowed mutably for `'env`.
        unsafe { self.borrow(elements.as_mut_ptr(), elements.len(), true) }
    }

    /// # Safety
    /// `start` and `len` are those of a slice that is borrowed for `'env`, and mutably if `is_mutable`.
    unsafe fn borrow<T: Element>(&self, start: *mut T, len: usize, is_mutable: bool) -> Buffer<T> {
        // SAFETY: `scope` drops the `Borrow` before it returns or unwinds, and `'env` outlives that call.
        let slice = unsafe { BorrowedSlice::new(start.cast()) };
        let buffer = Buffer::new(len, InitialContents::Borrowed(slice));
        let whole = buffer.on_device(AccessMode::Read).into();
        self.borrows.lock().push(Borrow { whole, is_mutable });
        buffer
    }
}

impl Borrow {
    fn write_back(&self) -> Result<()> {
        if !self.is_mutable {
            return Ok(());
        }
        fork::check()?;
        // SAFETY: the slice is borrowed mutably until this is dropped.
        unsafe { self.whole.write_back() }
    }
}

impl Drop for Borrow {
    fn drop(&mut self) {
        // A forked child can neither take the lock nor use the buffer.
        if fork::check().is_ok() {
            let storage = &self.whole.storage;
            storage.lock().end_borrow(Arc::strong_count(storage) > 1);
        }
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
