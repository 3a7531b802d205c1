//! Command groups: accessors, then one action.

mod launches;
mod recorder;
mod space;
mod targets;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use sycl_device_lib::accessor::{self, Brand};

pub(crate) use self::recorder::Recorder;
pub use self::space::{IndexSpace, NdRange};
pub use self::targets::Targets;
use crate::error::error;
use crate::runtime::{Mode, Operation, frozen_bytes};
use crate::{Accessible, Buffer, Extent, Local, PodElement, Read, Write};

/// Describes one command, in the closure of [`Queue::submit`](crate::Queue::submit).
///
/// First ask it for the accessors that the kernel needs. Then one action consumes it. A mistake
/// on the way comes out of `submit`.
///
/// In one command two `write`s may overlap. A `read` that overlaps a `write`, or any accessor that
/// overlaps the target of `parallel_for_each` or `parallel_reduce`, is `InvalidAccess`.
pub struct Handler<'h> {
    recorder: &'h Recorder,
    brand: Brand<'h>,
}

/// Proof that a [`Handler`] took its action. Return it from the closure.
#[derive(Debug)]
#[must_use = "return this from the closure that was given to `submit`"]
pub struct Command<'h>(Brand<'h>);

/// A [`parallel_map`](Handler::parallel_map). Return it from the closure of
/// [`Queue::collect`](crate::Queue::collect).
#[must_use = "return this from the closure that was given to `collect`"]
pub struct Mapped<'h, T, E = usize> {
    pub(crate) buffer: Buffer<T, E>,
    brand: Brand<'h>,
}

impl<'h> Handler<'h> {
    /// `'h` must be a lifetime that the user's closure knows nothing about. Then a kernel that is `'h`
    /// borrows nothing from the host, and holds only this command's accessors.
    pub(crate) fn new(recorder: &'h Recorder) -> Self {
        Self { recorder, brand: PhantomData }
    }

    /// Lets the kernel read `buffer`.
    pub fn read<B: Accessible>(&self, buffer: &B) -> Read<'h, B::Element, B::Extent> {
        let buffer = buffer.buffer();
        let handle = self.recorder.bind(&buffer.storage, Mode::Read);
        // SAFETY: the command runs only if the handle is the buffer's and nothing in it writes there.
        unsafe { accessor::read(handle, buffer.extent()) }
    }

    /// Lets the kernel read and write `buffer`.
    pub fn write<B: Accessible>(&self, buffer: &B) -> Write<'h, B::Element, B::Extent>
    where
        B::Element: PodElement,
    {
        let buffer = buffer.buffer();
        let handle = self.recorder.bind(&buffer.storage, Mode::Write);
        // SAFETY: the command runs only if the handle is the buffer's and only `Write`s overlap it.
        unsafe { accessor::write(handle, buffer.extent()) }
    }

    /// Gives each work-group memory of its own, with unspecified contents.
    ///
    /// In a launch without groups this is `InvalidLaunch`, as is a `T` aligned to more than 128 bytes.
    /// The driver compiles the kernel once for each extent that it sees.
    pub fn local<T: PodElement, E: Extent>(&self, extent: E) -> Local<'h, T, E> {
        let handle = self.recorder.bind_local::<T, E>(extent);
        // SAFETY: the command runs only if the memory was reserved and its numbers are small enough.
        unsafe { accessor::local(handle, extent) }
    }

    /// Sets every element of `buffer` to `value`. This needs no image.
    pub fn fill<B: Accessible>(self, buffer: &B, value: B::Element) -> Command<'h> {
        let to = &buffer.buffer().storage;
        let fill = Operation::Fill { to: Arc::clone(to), pattern: frozen_bytes(&value) };
        self.recorder.transfer(&[(to, Mode::Replace)], fill);
        self.done()
    }

    /// Copies the elements of `from` to `to`, in row-major order. This needs no image.
    ///
    /// It is `InvalidAccess` unless they are two buffers with the same number of elements.
    pub fn copy<A, B>(self, from: &A, to: &B) -> Command<'h>
    where
        A: Accessible,
        B: Accessible<Element = A::Element>,
    {
        let (from, to) = (from.buffer(), to.buffer());
        let (given, room) = (from.len(), to.len());
        if given != room {
            let mismatch =
                error!(InvalidAccess, "cannot copy {given} elements to a buffer of {room}");
            self.recorder.fail(mismatch);
        }
        let (from, to) = (&from.storage, &to.storage);
        let copy = Operation::Copy { from: Arc::clone(from), to: Arc::clone(to) };
        self.recorder.transfer(&[(from, Mode::Read), (to, Mode::Replace)], copy);
        self.done()
    }

    fn done(self) -> Command<'h> {
        Command(self.brand)
    }
}

impl fmt::Debug for Handler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler").finish_non_exhaustive()
    }
}

impl<T, E: Extent> fmt::Debug for Mapped<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mapped").field(&self.buffer).finish()
    }
}
