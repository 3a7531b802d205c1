//! The `Handler` actions that run user code on the host: host tasks, and native calls of the
//! driver.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{fmt, mem, ptr};

use sycl_device_lib::accessor::Brand;

use super::{Command, Handler};
use crate::buffer::Invariant;
use crate::error::error;
use crate::runtime::{AccessMode, Action, NativeWork};
use crate::{Accessible, DevicePtr, NativeStream, TaskResult};

/// A host task's view of a buffer's elements, in row-major order, from [`Handler::host_read`]. Using it
/// outside the task panics.
pub struct TaskRead<'h, T>(View<'h, T>);

/// As [`TaskRead`], but the task may change the elements; from [`Handler::host_write`].
pub struct TaskWrite<'h, T>(View<'h, T>);

struct View<'h, T> {
    /// Null until the task starts. From then on only the task can hold a `'h`.
    start: Arc<AtomicPtr<u8>>,
    len: usize,
    marker: PhantomData<(Brand<'h>, Invariant<T>)>,
}

impl<'h> Handler<'h> {
    /// Lets a [`host_task`](Self::host_task) read `buffer`.
    pub fn host_read<B: Accessible>(&self, buffer: &B) -> TaskRead<'h, B::Element> {
        TaskRead(self.view(buffer, AccessMode::Read))
    }

    /// Lets a [`host_task`](Self::host_task) read and write `buffer`, which no other accessor of the
    /// command may overlap.
    pub fn host_write<B: Accessible>(&self, buffer: &B) -> TaskWrite<'h, B::Element> {
        TaskWrite(self.view(buffer, AccessMode::Exclusive))
    }

    fn view<B: Accessible>(&self, buffer: &B, mode: AccessMode) -> View<'h, B::Element> {
        let buffer = buffer.buffer();
        View {
            start: self.builder.bind_on_host(buffer.on_host(mode)),
            len: buffer.len(),
            marker: PhantomData,
        }
    }

    /// Runs `task` on a thread of the runtime's, in order with the other commands. It may block. If it
    /// returns an error or panics, the command fails with `HostTask`.
    ///
    /// Its accessors are those from [`host_read`](Self::host_read) and [`host_write`](Self::host_write);
    /// any other is `InvalidAccess`.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let (text, number) = (Buffer::from_slice(b"42"), Buffer::<u32>::zeroed(1));
    /// queue.submit(|h| {
    ///     let (text, mut number) = (h.host_read(&text), h.host_write(&number));
    ///     h.host_task(move || {
    ///         number[0] = str::from_utf8(&text)?.parse()?;
    ///         Ok(())
    ///     })
    /// })?;
    /// assert_eq!(number.get(0)?, 42);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    pub fn host_task(self, task: impl FnOnce() -> TaskResult + Send + 'h) -> Command<'h> {
        type Task<'a> = Box<dyn FnOnce() -> TaskResult + Send + 'a>;
        // SAFETY: a closure that is `'h` borrows nothing, as that lifetime is only a brand.
        let task = unsafe { mem::transmute::<Task<'h>, Task<'static>>(Box::new(task)) };
        self.builder.host_task(task);
        self.done()
    }

    /// Orders the command as one that reads `buffer`, and gives the elements' address on the device, for
    /// [`native`](Self::native) or for a kernel's `unsafe` code.
    pub fn read_ptr<B: Accessible>(&self, buffer: &B) -> DevicePtr<B::Element> {
        DevicePtr::from_address(
            self.builder.bind_address(buffer.buffer().on_device(AccessMode::Read)),
        )
    }

    /// As [`read_ptr`](Self::read_ptr), for a command that reads and writes `buffer`.
    pub fn write_ptr<B: Accessible>(&self, buffer: &B) -> DevicePtr<B::Element> {
        DevicePtr::from_address(
            self.builder.bind_address(buffer.buffer().on_device(AccessMode::Write)),
        )
    }

    /// Has `enqueue` put work on the driver's own stream, in this command's place. That is how to call a
    /// library such as cuBLAS. It is called once, during `submit` or later on another thread, and need not
    /// wait for its work. If it returns an error or panics, the command fails with `HostTask`.
    ///
    /// It is `Unsupported` on a device without [native handles](crate::Device::native).
    ///
    /// # Safety
    /// The work uses buffers only as [`read_ptr`](Self::read_ptr) and [`write_ptr`](Self::write_ptr) have
    /// declared, and leaves valid elements. It is harmless whatever bytes they hold, since it may run
    /// before an input is known to have failed. `enqueue` uses no queue, buffer or event of this crate.
    pub unsafe fn native(
        self,
        enqueue: impl FnOnce(NativeStream) -> TaskResult + Send + 'static,
    ) -> Command<'h> {
        if !self.builder.has_native_handles() {
            let (device, advice) = (self.builder.device(), "use `host_task` there");
            self.builder.fail(error!(Unsupported, "{device} has no native handles: {advice}"));
        }
        self.builder.set_action(Action::Native(Cell::new(Some(Box::new(enqueue) as NativeWork))));
        self.done()
    }
}

impl<T> View<'_, T> {
    #[track_caller]
    fn elements(&self) -> *mut [T] {
        let start = self.start.load(Ordering::Acquire);
        assert!(!start.is_null(), "a host task's accessor is used outside the task");
        ptr::slice_from_raw_parts_mut(start.cast(), self.len)
    }
}

impl<T> Deref for TaskRead<'_, T> {
    type Target = [T];

    #[track_caller]
    fn deref(&self) -> &[T] {
        // SAFETY: the task is running, so the elements are current and nothing writes them.
        unsafe { &*self.0.elements() }
    }
}

impl<T> Deref for TaskWrite<'_, T> {
    type Target = [T];

    #[track_caller]
    fn deref(&self) -> &[T] {
        // SAFETY: the task is running, so the elements are current and nothing else uses them.
        unsafe { &*self.0.elements() }
    }
}

impl<T> DerefMut for TaskWrite<'_, T> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.0.elements() }
    }
}

impl<T> fmt::Debug for TaskRead<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskRead").field("len", &self.0.len).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for TaskWrite<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskWrite").field("len", &self.0.len).finish_non_exhaustive()
    }
}
