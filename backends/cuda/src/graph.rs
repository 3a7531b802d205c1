//! Recordings, as CUDA graphs.

use std::ptr::null_mut;
use std::sync::Arc;

use parking_lot::Mutex;
use sycl_hal::{Recording, Result, Step, Stream};

use crate::api::{CU_STREAM_CAPTURE_MODE_RELAXED, Handle, call, kind};
use crate::device::Context;
use crate::stream::CudaStream;

pub(crate) struct Graph {
    context: Arc<Context>,
    /// An executable graph is not thread-safe.
    exec: Mutex<Handle<kind::GraphExec>>,
}

impl Graph {
    /// Captures the steps on a new stream. The relaxed capture mode restricts no other code's calls.
    ///
    /// # Safety
    /// As for [`Device::record`](sycl_hal::Device::record).
    pub(crate) unsafe fn capture(context: &Arc<Context>, steps: &[Step<'_>]) -> Result<Self> {
        let mut stream = CudaStream::new(context)?;
        let (handle, mut graph, mut exec) = (stream.handle, Handle::NULL, Handle::NULL);
        // SAFETY: the caller vouches for the steps, the pointers are to locals, and the graph is not
        // needed once it is instantiated.
        context.with_current(|api| unsafe {
            call!(api, cuStreamBeginCapture_v2(handle, CU_STREAM_CAPTURE_MODE_RELAXED))?;
            let captured = steps.iter().try_for_each(|step| match *step {
                Step::Launch { kernel, groups, ref parameters } => {
                    stream.launch(kernel, groups, parameters)
                }
                Step::Copy { from, to, bytes } => stream.copy(from, to, bytes),
                Step::Fill { to, offset, bytes, word } => stream.fill(to, offset, bytes, word),
            });
            let ended = call!(api, cuStreamEndCapture(handle, &mut graph));
            let made = captured.and(ended).and_then(|()| {
                call!(api, cuGraphInstantiate_v2(&mut exec, graph, null_mut(), null_mut(), 0))
            });
            if graph != Handle::NULL {
                (api.cuGraphDestroy)(graph);
            }
            made
        })?;
        Ok(Self { context: context.clone(), exec: Mutex::new(exec) })
    }

    /// # Safety
    /// As for [`Stream::replay`].
    pub(crate) unsafe fn launch(&self, stream: Handle<kind::Stream>) -> Result<()> {
        let exec = self.exec.lock();
        // SAFETY: the caller's promise.
        self.context.with_current(|api| unsafe { call!(api, cuGraphLaunch(*exec, stream)) })
    }
}

impl Recording for Graph {}

impl Drop for Graph {
    fn drop(&mut self) {
        let exec = *self.exec.get_mut();
        // SAFETY: the graph is ours, and the runtime drops it only when no work uses it.
        self.context.release(|api| unsafe { call!(api, cuGraphExecDestroy(exec)) });
    }
}
