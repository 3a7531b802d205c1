//! `Handler`: describes one command group, by its accessors and then one action.

mod builder;
mod for_each_targets;
mod host_tasks;
mod index_space;
mod launches;
mod reduce;
mod reduction;

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, ptr};

use sycl_device_lib::accessor::{self, Brand};

pub(crate) use self::builder::CommandBuilder;
pub use self::for_each_targets::Targets;
pub use self::host_tasks::{TaskRead, TaskWrite};
pub use self::index_space::{IndexSpace, NdRange};
pub use self::reduction::{Reduction, Reductions};
use crate::error::error;
use crate::runtime::{Access, AccessMode, Action, Operation, frozen_bytes};
use crate::{Accessible, Buffer, Event, Extent, Local, PodElement, Read, Recording, Write};

/// Describes one command, in the closure of [`Queue::submit`](crate::Queue::submit).
///
/// First ask it for the accessors that the kernel needs. Then one action consumes it. A mistake
/// on the way comes out of `submit`.
///
/// In one command two `write`s may overlap. A `read` that overlaps a `write`, or any accessor that
/// overlaps the target of `parallel_for_each` or `parallel_reduce`, is `InvalidAccess`.
pub struct Handler<'h> {
    builder: &'h CommandBuilder,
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
    pub(crate) fn new(builder: &'h CommandBuilder) -> Self {
        Self { builder, brand: PhantomData }
    }

    /// Lets the kernel read `buffer`.
    pub fn read<B: Accessible>(&self, buffer: &B) -> Read<'h, B::Element, B::Extent> {
        let buffer = buffer.buffer();
        let handle = self.builder.bind(buffer.on_device(AccessMode::Read));
        // SAFETY: the command runs only if the handle is the buffer's and nothing in it writes there.
        unsafe { accessor::read(handle, buffer.extent()) }
    }

    /// Lets the kernel read and write `buffer`.
    pub fn write<B: Accessible>(&self, buffer: &B) -> Write<'h, B::Element, B::Extent>
    where
        B::Element: PodElement,
    {
        let buffer = buffer.buffer();
        self.writer(buffer.on_device(AccessMode::Write), buffer.extent())
    }

    /// As [`write`](Self::write), for a kernel that sets every element. The old contents are not moved
    /// to the device, and a failure that spoiled them is forgotten. What lies outside a
    /// [`slice`](Buffer::slice) is kept.
    ///
    /// An element that the kernel does not set, or reads first, is zero or a value that it has had before.
    /// Which one depends on the device, so `SYCL_CHECK` reports a read of it.
    pub fn write_only<B: Accessible>(&self, buffer: &B) -> Write<'h, B::Element, B::Extent>
    where
        B::Element: PodElement,
    {
        let buffer = buffer.buffer();
        let mut access = buffer.on_device(AccessMode::Discard);
        if access.storage.is_scratch {
            access.mode = AccessMode::Replace;
        }
        self.writer(access, buffer.extent())
    }

    #[inline]
    fn writer<T: PodElement, E: Extent>(&self, access: Access, extent: E) -> Write<'h, T, E> {
        let handle = self.builder.bind(access);
        // SAFETY: the command runs only if the handle is the buffer's and only `Write`s overlap it.
        unsafe { accessor::write(handle, extent) }
    }

    /// Gives each work-group memory of its own, with unspecified contents.
    ///
    /// In a launch without groups this is `InvalidLaunch`, as is a `T` aligned to more than 128 bytes.
    /// The driver compiles the kernel once for each extent that it sees.
    pub fn local<T: PodElement, E: Extent>(&self, extent: E) -> Local<'h, T, E> {
        let handle = self.builder.bind_local::<T, E>(extent);
        // SAFETY: the command runs only if the memory was reserved and its numbers are small enough.
        unsafe { accessor::local(handle, extent) }
    }

    /// Has the command start after that of `event` has ended, on whichever device, and fail if it did.
    pub fn depends_on(&self, event: &Event) {
        self.builder.depend_on(&event.state);
    }

    /// Sets every element of `buffer` to `value`. This needs no image.
    pub fn fill<B: Accessible>(self, buffer: &B, value: B::Element) -> Command<'h> {
        let to = buffer.buffer().on_device(AccessMode::Replace);
        self.builder.transfer([to.clone()], Operation::Fill { to, pattern: frozen_bytes(&value) });
        self.done()
    }

    /// Copies the elements of `from` to `to`, in row-major order. This needs no image.
    ///
    /// It is `InvalidAccess` unless they have the same number of elements, and none in common.
    pub fn copy<A, B>(self, from: &A, to: &B) -> Command<'h>
    where
        A: Accessible,
        B: Accessible<Element = A::Element>,
    {
        let (from, to) = (from.buffer(), to.buffer());
        let (given, room) = (from.len(), to.len());
        let (from, to) = (from.on_device(AccessMode::Read), to.on_device(AccessMode::Replace));
        // A slice that is out of bounds has no length, and its own error says more.
        let is_valid = from.storage.check().is_ok() && to.storage.check().is_ok();
        if given != room && is_valid {
            let mismatch =
                error!(InvalidAccess, "cannot copy {given} elements to a buffer of {room}");
            self.builder.fail(mismatch);
        }
        self.builder.transfer([from.clone(), to.clone()], Operation::Copy { from, to });
        self.done()
    }

    /// Moves `buffer` to the device ahead of the commands that will read it there. That works for
    /// [shared memory](crate::Usm::shared) too, under CUDA.
    pub fn prefetch<B: Accessible>(self, buffer: &B) -> Command<'h> {
        let access = buffer.buffer().on_device(AccessMode::Read);
        self.builder.transfer([access.clone()], Operation::Prefetch(access));
        self.done()
    }

    /// Runs the commands of `recording` in their order, as one command that uses all their buffers. If one
    /// of them fails, later kernels do not run, and all that any of them could write is spoiled.
    ///
    /// It is `Unsupported` on a device other than the one that it was recorded on.
    pub fn replay(self, recording: &Recording) -> Command<'h> {
        let (here, there) = (self.builder.device(), recording.0.context.device());
        if !ptr::eq(here, there) {
            self.builder.fail(error!(Unsupported, "a recording for {there} cannot run on {here}"));
        }
        self.builder.set_action(Action::Replay(Arc::clone(&recording.0)));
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
