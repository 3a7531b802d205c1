//! Events, which implement [`Marker`].

use std::ptr::null_mut;
use std::time::Duration;

use sycl_hal::{Marker, Result, downcast};

use crate::api::{
    Api, CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END, Handle, Status,
    call, kind,
};
use crate::error;

/// The event of a command that has been flushed.
pub(crate) struct Event {
    pub(crate) api: &'static Api,
    pub(crate) handle: Handle<kind::Event>,
}

impl Event {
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
        // A negative state is the error with which the command ended.
        error::check("clGetEventInfo", state.min(0)).map(|()| state == CL_COMPLETE)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: there is one event, which is live.
        unsafe { call!(self.api, clWaitForEvents(1, &self.handle)) }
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
