//! Where commands are submitted.

use std::fmt;
use std::sync::Arc;

use crate::handler::Recorder;
use crate::runtime::{self, Context, Ledger};
use crate::{Buffer, Command, Device, Element, Event, Extent, Handler, Mapped, Result, device};

/// Sends commands to one device. Clones are the same queue.
///
/// Commands that touch the same data run in the order of their submission, across queues and threads.
#[derive(Clone)]
pub struct Queue {
    context: &'static Context,
    ledger: Arc<Ledger>,
    profiling: bool,
}

impl Queue {
    /// A queue on the best device that this binary can run on: a discrete GPU, an integrated GPU, or
    /// the host. If a GPU is passed over, one line on stderr says why, once.
    ///
    /// The environment variable `SYCL_DEVICE` overrides the choice, as for [`Device::select`].
    ///
    /// # Errors
    /// `NoDevice` if `SYCL_DEVICE` matches no device that works. There is no fall-back.
    pub fn new() -> Result<Self> {
        Self::on(&device::preferred()?)
    }

    /// A queue on `device`.
    ///
    /// # Errors
    /// If its driver cannot open it.
    pub fn on(device: &Device) -> Result<Self> {
        Ok(Self { context: device.context()?, ledger: Arc::default(), profiling: false })
    }

    /// A queue on `device` whose events know their [`elapsed`](Event::elapsed) time. Each command
    /// costs a little more.
    ///
    /// # Errors
    /// As for [`on`](Self::on).
    pub fn profiling(device: &Device) -> Result<Self> {
        Ok(Self { profiling: true, ..Self::on(device)? })
    }

    /// The device that runs the commands.
    pub fn device(&self) -> &Device {
        &self.context.device
    }

    /// Enqueues the command that `group` describes, once it returns, and does not wait for it.
    ///
    /// # Errors
    /// If the command is invalid, does not fit the device or is refused by the driver. A failure while
    /// it runs comes out later: from the event, the next [`wait`](Self::wait), and any read of a
    /// buffer that it could write.
    pub fn submit(&self, group: impl for<'h> FnOnce(Handler<'h>) -> Command<'h>) -> Result<Event> {
        let mut recorder = Recorder::new(self.context);
        let Command { .. } = group(Handler::new(&recorder));
        runtime::submit(recorder.finish()?, &self.ledger, self.profiling)
    }

    /// Submits a [`parallel_map`](Handler::parallel_map) and gives the buffer that it fills, without
    /// waiting.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let squares = queue.collect(|h| h.parallel_map(4, move |i| i * i))?;
    /// assert_eq!(squares.to_vec()?, [0, 1, 4, 9]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    pub fn collect<T: Element, E: Extent>(
        &self,
        group: impl for<'h> FnOnce(Handler<'h>) -> Mapped<'h, T, E>,
    ) -> Result<Buffer<T, E>> {
        let mut recorder = Recorder::new(self.context);
        let buffer = group(Handler::new(&recorder)).buffer;
        runtime::submit(recorder.finish()?, &self.ledger, false)?;
        Ok(buffer)
    }

    /// Waits for every command submitted to this queue so far.
    ///
    /// # Errors
    /// The first failure among them since the last wait. The queue goes on working.
    pub fn wait(&self) -> Result<()> {
        self.ledger.settle(self.context)
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", self.device()).finish_non_exhaustive()
    }
}
