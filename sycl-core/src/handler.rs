//! `Handler`: describes one command group, by its accessors and then one action.

mod builder;
mod captures;
mod for_each_targets;
mod host_tasks;
mod index_space;
mod launches;
mod reduce;
mod reduction;
mod transfers;

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, ptr};

use sycl_device_lib::accessor::{self, Brand};
use sycl_device_lib::kernel::Exclusive;

pub(crate) use self::builder::CommandBuilder;
pub use self::captures::CopyToDevice;
pub use self::for_each_targets::Targets;
pub use self::host_tasks::{TaskRead, TaskWrite};
pub use self::index_space::{IndexSpace, NdRange};
pub use self::reduction::{Reduction, Reductions};
use crate::error::error;
use crate::runtime::{AccessMode, Action};
use crate::view::Parts;
use crate::{AsView, Buffer, Event, Extent, Layout, Local, PodElement, Read, Recording, Write};

/// Describes one command, in the closure of [`Queue::submit`](crate::Queue::submit).
///
/// First ask it for the accessors that the kernel needs. Then one action consumes it. A mistake
/// on the way comes out of `submit`.
///
/// In one command two `write`s may overlap. A `read` that overlaps a `write`, or any accessor that
/// overlaps the target of `parallel_for_each` or `parallel_reduce`, is `InvalidAccess`. To overlap is to
/// have an element in common, so views may interleave.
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

    /// Lets the kernel read `buffer`, which may be a [`View`](crate::View), as for each accessor.
    pub fn read<B: AsView>(&self, buffer: &B) -> Read<'h, B::Element, B::Extent, B::Layout> {
        let parts = buffer.parts();
        let handle = self.builder.bind_parts(&parts, AccessMode::Read);
        // SAFETY: the command runs only if the handle is the buffer's and nothing in it writes there.
        unsafe { accessor::read(handle, parts.extent, parts.layout) }
    }

    /// Lets the kernel read and write `buffer`.
    pub fn write<B: AsView>(&self, buffer: &B) -> Write<'h, B::Element, B::Extent, B::Layout>
    where
        B::Element: PodElement,
    {
        self.writer(buffer.parts(), AccessMode::Write)
    }

    /// As [`write`](Self::write), for a kernel that sets every element. The old contents are not moved
    /// to the device, unless they lie among others that a view skips, and a failure that spoiled them is
    /// forgotten. What lies outside a [`slice`](Buffer::slice) or a view is kept.
    ///
    /// An element that the kernel does not set, or reads first, is zero or a value that it has had before.
    /// Which one depends on the device, so `SYCL_CHECK` reports a read of it.
    pub fn write_only<B: AsView>(&self, buffer: &B) -> Write<'h, B::Element, B::Extent, B::Layout>
    where
        B::Element: PodElement,
    {
        let parts = buffer.parts();
        let mode = if parts.storage.is_scratch { AccessMode::Replace } else { AccessMode::Discard };
        self.writer(parts, mode)
    }

    #[inline]
    fn writer<T, E: Extent, L: Layout>(
        &self,
        parts: Parts<'_, T, E, L>,
        mode: AccessMode,
    ) -> Write<'h, T, E, L> {
        let handle = self.builder.bind_parts(&parts, mode);
        // SAFETY: the command runs only if the handle is the buffer's and only `Write`s overlap it.
        unsafe { accessor::write(handle, parts.extent, parts.layout) }
    }

    /// Binds elements of any type that work-items will own, and gives their extent. `mode` is `Exclusive`,
    /// or `Replace` for a kernel that sets them all and reads none.
    pub(crate) fn exclusive<B: AsView>(
        &self,
        buffer: &B,
        mode: AccessMode,
    ) -> (Exclusive<B::Element, B::Layout>, B::Extent) {
        debug_assert!(matches!(mode, AccessMode::Exclusive | AccessMode::Replace));
        let parts = buffer.parts();
        let handle = self.builder.bind_parts(&parts, mode);
        // SAFETY: the command runs only if nothing else in it overlaps the elements.
        (unsafe { Exclusive::with_layout(handle, parts.layout) }, parts.extent)
    }

    /// Declares a use of `buffer`, for a kernel that computes its own offsets. Gives the first element's handle.
    pub(crate) fn bind(&self, buffer: &impl AsView, mode: AccessMode) -> u64 {
        self.builder.bind_parts(&buffer.parts(), mode)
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

    /// Fails the command if it already uses some of `buffer`, which a later command will write.
    pub(crate) fn check_apart<T: crate::Element>(&self, buffer: &Buffer<T>) {
        self.builder.check_apart(&buffer.on_device(AccessMode::Exclusive));
    }

    /// Another handler of this command, for a launch that runs before this one's action.
    pub(crate) fn earlier(&self) -> Self {
        Self::new(self.builder)
    }

    /// As [`earlier`](Self::earlier), for a launch that has none of the work-group memory of those before it.
    pub(crate) fn another(&self) -> Self {
        self.builder.forget_local();
        self.earlier()
    }

    /// Lets the command bind `buffer` as `Exclusive`, although it has a `read` of it.
    ///
    /// # Safety
    /// It does so next. Each such `read` is of just these bytes, and is read only as an aliased `chunk_at`.
    pub(crate) unsafe fn alias<T: crate::Element>(&self, buffer: &Buffer<T>) {
        self.builder.forget_reads(&buffer.on_device(AccessMode::Exclusive));
    }

    pub(crate) fn done(self) -> Command<'h> {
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
