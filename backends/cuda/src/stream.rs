//! A CUDA stream, and the events that implement [`Marker`].

use std::any::Any;
use std::ffi::c_uint;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use sycl_hal::{Allocation, Kernel, Marker, NativeStream, Recording, Result, Stream, downcast};

use crate::api::{
    Api, CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING, CU_LAUNCH_PARAM_BUFFER_POINTER,
    CU_LAUNCH_PARAM_BUFFER_SIZE, CU_LAUNCH_PARAM_END, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
    CU_STREAM_NON_BLOCKING, Handle, call, kind,
};
use crate::device::Context;
use crate::error;
use crate::graph::Graph;
use crate::kernel::CudaKernel;
use crate::memory::ManagedMemory;

pub(crate) struct CudaStream {
    context: Arc<Context>,
    pub(crate) handle: Handle<kind::Stream>,
}

impl CudaStream {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let (mut handle, flags) = (Handle::NULL, CU_STREAM_NON_BLOCKING);
        // SAFETY: the pointer is to a local.
        context.with_current(|api| unsafe { call!(api, cuStreamCreate(&mut handle, flags)) })?;
        Ok(Self { context: context.clone(), handle })
    }
}

impl Stream for CudaStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        let to = to.address() + offset;
        // SAFETY: the caller vouches for both ranges. The driver takes its copy of pageable memory
        // before it returns; any other it reads in the stream's order, so that is waited for.
        self.context.with_current(|api| unsafe {
            let pageable = is_pageable(api, from);
            call!(api, cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, self.handle))?;
            if pageable { Ok(()) } else { call!(api, cuStreamSynchronize(self.handle)) }
        })
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        let from = from.address() + offset;
        // SAFETY: the caller vouches for both ranges, and the copy ends before this returns.
        self.context.with_current(|api| unsafe {
            call!(api, cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, self.handle))?;
            call!(api, cuStreamSynchronize(self.handle))
        })
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()> {
        let (from, to) = (from.0.address() + from.1, to.0.address() + to.1);
        // SAFETY: the caller vouches for both ranges.
        self.context.with_current(|api| unsafe {
            call!(api, cuMemcpyAsync(to, from, bytes as usize, self.handle))
        })
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        let (to, words) = (to.address() + offset, bytes as usize / size_of::<u32>());
        // SAFETY: the caller vouches for the range and its alignment.
        self.context.with_current(|api| unsafe {
            call!(api, cuMemsetD32Async(to, word, words, self.handle))
        })
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        let kernel: &CudaKernel = downcast(kernel);
        let &CudaKernel { function, group_size: size, local_bytes, ref tensor_maps, .. } = kernel;
        // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
        let launch = |api: &Api, pointers, extra| unsafe {
            call!(
                api,
                cuLaunchKernel(
                    function,
                    groups[0],
                    groups[1],
                    groups[2],
                    size[0],
                    size[1],
                    size[2],
                    local_bytes,
                    self.handle,
                    pointers,
                    extra,
                )
            )
            .map_err(|error| kernel.explain(error))
        };
        if !tensor_maps.is_empty() {
            return self.context.with_current(|api| {
                tensor_maps
                    .with_parameters(api, parameters, |all| launch(api, all, ptr::null_mut()))
            });
        }
        // Every parameter is a `u64`, so the slice is the driver's parameter buffer as it stands.
        let mut bytes = size_of_val(parameters);
        let mut buffer = [
            CU_LAUNCH_PARAM_BUFFER_POINTER,
            parameters.as_ptr().cast_mut().cast(),
            CU_LAUNCH_PARAM_BUFFER_SIZE,
            (&raw mut bytes).cast(),
            CU_LAUNCH_PARAM_END,
        ];
        let extra = if parameters.is_empty() { ptr::null_mut() } else { buffer.as_mut_ptr() };
        self.context.with_current(|api| launch(api, ptr::null_mut(), extra))
    }

    unsafe fn replay(&mut self, recording: &dyn Recording) -> Result<()> {
        // SAFETY: the caller vouches for all that the graph uses.
        unsafe { downcast::<Graph>(recording).launch(self.handle) }
    }

    unsafe fn prefetch(&mut self, of: &dyn Allocation, offset: u64, bytes: u64) -> Result<()> {
        if !(of as &dyn Any).is::<ManagedMemory>() {
            return Ok(());
        }
        let (start, device) = (of.address() + offset, self.context.gpu.id);
        // SAFETY: the caller vouches for the range, which is managed.
        self.context.with_current(|api| unsafe {
            call!(api, cuMemPrefetchAsync(start, bytes as usize, device, self.handle))
        })
    }

    fn with_native(&mut self, user: &mut dyn FnMut(NativeStream)) -> Result<()> {
        self.context.with_current(|_| {
            user(NativeStream::Cuda(self.handle.as_ptr()));
            Ok(())
        })
    }

    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        let event = downcast::<Event>(&**marker).handle;
        // SAFETY: both are live. The wait is for the event's current record, even if the event is
        // reused.
        self.context
            .with_current(|api| unsafe { call!(api, cuStreamWaitEvent(self.handle, event, 0)) })
    }

    fn flush(&mut self) -> Result<()> {
        // Windows' driver gathers launches into one submission, which a query ends.
        // SAFETY: the stream is live.
        self.context.with_current(|api| match unsafe { (api.cuStreamQuery)(self.handle) } {
            error::NOT_READY => Ok(()),
            status => error::check(api, "cuStreamQuery", status),
        })
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>> {
        let flags = if timed { CU_EVENT_DEFAULT } else { CU_EVENT_DISABLE_TIMING };
        self.context.with_current(|api| {
            let spare = if timed { None } else { self.context.free_events.lock().pop() };
            let mut handle = spare.unwrap_or(Handle::NULL);
            if spare.is_none() {
                // SAFETY: the pointer is to a local.
                unsafe { call!(api, cuEventCreate(&mut handle, flags)) }?;
            }
            let event = Event { context: self.context.clone(), handle, timed };
            // SAFETY: the event and the stream are live and of this context.
            unsafe { call!(api, cuEventRecord(handle, self.handle)) }?;
            Ok(Arc::new(event) as _)
        })
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        // SAFETY: the stream is ours; the driver lets its work finish.
        self.context.release(|api| unsafe { call!(api, cuStreamDestroy_v2(self.handle)) });
    }
}

/// Whether `pointer` is ordinary host memory, rather than memory that other code in the process has
/// pinned or had the driver allocate.
fn is_pageable(api: &Api, pointer: *const u8) -> bool {
    let mut attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    let mut memory_type: c_uint = 0;
    let mut value = (&raw mut memory_type).cast();
    // SAFETY: there is one attribute, whose value is an `unsigned int`. For an address that the driver
    // does not know, the value stays zero whatever the status.
    unsafe { (api.cuPointerGetAttributes)(1, &mut attribute, &mut value, pointer as u64) };
    memory_type == 0
}

struct Event {
    context: Arc<Context>,
    handle: Handle<kind::Event>,
    timed: bool,
}

impl Marker for Event {
    fn is_reached(&self) -> Result<bool> {
        // SAFETY: the event is live.
        self.context.with_current(|api| match unsafe { (api.cuEventQuery)(self.handle) } {
            error::NOT_READY => Ok(false),
            status => error::check(api, "cuEventQuery", status).map(|()| true),
        })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.context.with_current(|api| unsafe { call!(api, cuEventSynchronize(self.handle)) })
    }

    fn elapsed_since(&self, start: &dyn Marker) -> Result<Duration> {
        let start = downcast::<Self>(start).handle;
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and the pointer is to a local.
        self.context.with_current(|api| unsafe {
            call!(api, cuEventElapsedTime(&mut milliseconds, start, self.handle))
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if !self.timed {
            return self.context.free_events.lock().push(self.handle);
        }
        // SAFETY: the event is ours; the driver keeps one that is not yet reached until it is.
        self.context.release(|api| unsafe { call!(api, cuEventDestroy_v2(self.handle)) });
    }
}
