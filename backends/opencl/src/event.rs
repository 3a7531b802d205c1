//! Events, which implement [`Marker`].

use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sycl_hal::{Error, Marker, Result, downcast};

use crate::api::{
    Api, CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END, Handle, Status,
    call, kind,
};
use crate::error;

/// The event of a command that has been flushed.
pub(crate) struct Event {
    pub(crate) api: &'static Api,
    pub(crate) handle: Handle<kind::Event>,
    /// Those of its queue, if it is a marker that must fail when one of them has.
    pub(crate) launches: Option<Arc<Launches>>,
}

/// The launches of a queue that are not known to have run, oldest first, for
/// [`check_launches`](crate::workarounds::Workarounds::check_launches).
#[derive(Default)]
pub(crate) struct Launches(pub(crate) Mutex<VecDeque<Event>>);

impl Launches {
    /// Fails from the first launch that has failed on.
    pub(crate) fn check(&self) -> Result<()> {
        let mut launches = self.0.lock();
        while launches.front().map_or(Ok(false), Event::is_reached).map_err(not_run)? {
            launches.pop_front();
        }
        Ok(())
    }
}

fn not_run(cause: Error) -> Error {
    let Error::Driver { code, .. } = cause else { return cause };
    let advice = "the driver could not finish compiling a kernel, and the device is lost until the \
                  process ends; PoCL needs the linker `ld` on PATH, and a writable POCL_CACHE_DIR";
    Error::Driver { call: "clEnqueueNDRangeKernel", code, advice }
}

impl Event {
    pub(crate) fn new(api: &'static Api, handle: Handle<kind::Event>) -> Self {
        Self { api, handle, launches: None }
    }

    fn check_launches(&self) -> Result<()> {
        self.launches.as_deref().map_or(Ok(()), Launches::check)
    }

    /// The device's clock in nanoseconds, when the command ended.
    fn time(&self) -> Result<u64> {
        let (mut time, end) = (0u64, CL_PROFILING_COMMAND_END);
        let (size, value) = (size_of_val(&time), (&raw mut time).cast());
        // SAFETY: the property is a `cl_ulong`.
        unsafe {
            call!(self.api, clGetEventProfilingInfo(self.handle, end, size, value, null_mut()))
        }?;
        Ok(time)
    }
}

impl Marker for Event {
    fn is_reached(&self) -> Result<bool> {
        let (mut state, property): (Status, _) = (0, CL_EVENT_COMMAND_EXECUTION_STATUS);
        let (size, value) = (size_of_val(&state), (&raw mut state).cast());
        // SAFETY: the property is a `cl_int`.
        unsafe { call!(self.api, clGetEventInfo(self.handle, property, size, value, null_mut())) }?;
        self.check_launches()?;
        // A negative state is the error with which the command ended.
        error::check("clGetEventInfo", state.min(0)).map(|()| state == CL_COMPLETE)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: there is one event, which is live.
        let waited = unsafe { call!(self.api, clWaitForEvents(1, &self.handle)) };
        self.check_launches().and(waited)
    }

    fn elapsed_since(&self, start: &dyn Marker) -> Result<Duration> {
        Ok(Duration::from_nanos(self.time()?.saturating_sub(downcast::<Self>(start).time()?)))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours; the driver keeps one that is not yet reached until it is.
        unsafe { (self.api.clReleaseEvent)(self.handle) };
    }
}
