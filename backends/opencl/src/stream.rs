//! A stream: an in-order command queue.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::Arc;

use sycl_hal::exit::{self, Drain};
use sycl_hal::usm::pointer;
use sycl_hal::{Allocation, Kernel, Marker, NativeStream, Result, Stream, downcast};

use crate::api::{CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, Handle, call, create, kind};
use crate::device::Context;
use crate::event::{Event, Launches};
use crate::kernel::OpenClKernel;

/// The most bytes in staging copies. Beyond this, an upload waits for earlier work.
const STAGING_BYTES: usize = 64 << 20;

pub(crate) struct OpenClStream {
    queue: Arc<Queue>,
    /// Copies of the host's data that the driver may still read, oldest first.
    staged: VecDeque<(Event, Box<[MaybeUninit<u8>]>)>,
    staged_bytes: usize,
    /// `None` unless the driver needs them checked.
    launches: Option<Arc<Launches>>,
}

impl OpenClStream {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let &Context { api, handle, device, .. } = &**context;
        let properties = [CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0];
        // SAFETY: the context holds the device, and the properties end with zero.
        let handle = unsafe {
            create!(api, clCreateCommandQueueWithProperties(handle, device, properties.as_ptr()))
        }?;
        let queue = Arc::new(Queue { context: context.clone(), handle });
        exit::drain_at_exit(&queue);
        let launches = context.workarounds.check_launches.then(Arc::default);
        Ok(Self { queue, staged: VecDeque::new(), staged_bytes: 0, launches })
    }

    /// Frees the copies that have been read, and waits for more of them until `bytes` fit.
    fn make_room(&mut self, bytes: usize) -> Result<()> {
        while let Some((event, copy)) = self.staged.front() {
            if self.staged_bytes + bytes > STAGING_BYTES {
                event.wait()?;
            } else if !event.is_reached()? {
                break;
            }
            self.staged_bytes -= copy.len();
            self.staged.pop_front();
        }
        Ok(())
    }
}

impl Stream for OpenClStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        let to = pointer(to, offset);
        if bytes > STAGING_BYTES {
            // SAFETY: the caller vouches for both ranges, and the copy ends before this returns.
            return unsafe { self.queue.copy(from, to, bytes, Blocking::Yes) }.map(drop);
        }
        self.make_room(bytes)?;
        // SAFETY: the caller vouches for both ranges, and the copy is kept until the event is reached.
        unsafe {
            let copy: Box<[MaybeUninit<u8>]> = slice::from_raw_parts(from.cast(), bytes).into();
            let event = self.queue.copy(copy.as_ptr().cast(), to, bytes, Blocking::No)?;
            self.staged.push_back((event, copy));
        }
        self.staged_bytes += bytes;
        self.queue.flush()
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for both ranges, and the copy ends before this returns.
        let copy = unsafe { self.queue.copy(pointer(from, offset), to, bytes, Blocking::Yes) }?;
        // Only the event says whether the copy failed.
        copy.wait()?;
        self.launches.as_deref().map_or(Ok(()), Launches::check)?;
        self.make_room(0)
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()> {
        let (from, to) = (pointer(from.0, from.1), pointer(to.0, to.1));
        // SAFETY: the caller vouches for both ranges.
        unsafe { self.queue.copy(from, to, bytes as usize, Blocking::No) }?;
        self.queue.flush()
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        let (api, queue) = (&self.queue.context.memory, self.queue.handle);
        let (to, bytes, pattern) =
            (pointer(to, offset).cast(), bytes as usize, (&raw const word).cast());
        // SAFETY: the caller vouches for the range and its alignment; the driver copies the pattern.
        unsafe {
            call!(api, clEnqueueMemFillINTEL(queue, to, pattern, 4, bytes, 0, null(), null_mut()))
        }?;
        self.queue.flush()
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        let (kernel, mut handle) = (downcast::<OpenClKernel>(kernel), Handle::NULL);
        let event = self.launches.is_some().then_some(&mut handle);
        // SAFETY: the caller's promise.
        unsafe { kernel.enqueue(self.queue.handle, groups, parameters, event) }?;
        if let Some(launches) = &self.launches {
            launches.0.lock().push_back(Event::new(self.queue.context.api, handle));
        }
        self.queue.flush()
    }

    fn with_native(&mut self, user: &mut dyn FnMut(NativeStream)) -> Result<()> {
        user(NativeStream::OpenCl(self.queue.handle.as_ptr()));
        self.queue.flush()
    }

    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        let (api, event) = (self.queue.context.api, downcast::<Event>(&**marker).handle);
        // SAFETY: the event is live, flushed and of this context. In an in-order queue a marker holds
        // later commands back.
        unsafe { call!(api, clEnqueueMarkerWithWaitList(self.queue.handle, 1, &event, null_mut())) }
    }

    fn mark(&mut self, _timed: bool) -> Result<Arc<dyn Marker>> {
        self.make_room(0)?;
        let (api, mut handle) = (self.queue.context.api, Handle::NULL);
        // SAFETY: the queue is live, and the pointer is to a local.
        unsafe {
            call!(api, clEnqueueMarkerWithWaitList(self.queue.handle, 0, null(), &mut handle))
        }?;
        let event = Event { api, handle, launches: self.launches.clone() };
        self.queue.flush().map(|()| Arc::new(event) as _)
    }
}

impl Drop for OpenClStream {
    fn drop(&mut self) {
        // The driver may be reading the staged copies.
        self.queue.finish();
    }
}

/// The `blocking` argument of an enqueue call.
#[derive(Clone, Copy)]
enum Blocking {
    No = 0,
    Yes = 1,
}

struct Queue {
    context: Arc<Context>,
    handle: Handle<kind::Queue>,
}

impl Queue {
    /// # Safety
    /// The ranges do not overlap, and are valid until the event is reached.
    unsafe fn copy(
        &self,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
        blocking: Blocking,
    ) -> Result<Event> {
        let (Context { api, memory, .. }, mut handle) = (&*self.context, Handle::NULL);
        let (queue, blocking, from, to) = (self.handle, blocking as u32, from.cast(), to.cast());
        // SAFETY: the caller's promise.
        unsafe {
            call!(
                memory,
                clEnqueueMemcpyINTEL(queue, blocking, to, from, bytes, 0, null(), &mut handle)
            )
        }?;
        Ok(Event::new(api, handle))
    }

    /// A driver may hold work back until this is called.
    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(self.context.api, clFlush(self.handle)) }
    }

    /// Waits for all work. That fails only if the device is lost, and then none is left.
    fn finish(&self) {
        // SAFETY: the queue is live.
        unsafe { (self.context.api.clFinish)(self.handle) };
    }
}

impl Drain for Queue {
    fn drain(&self) {
        self.finish();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the queue is ours.
        unsafe { (self.context.api.clReleaseCommandQueue)(self.handle) };
    }
}
