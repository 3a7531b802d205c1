//! `Queue`: submits commands to a device, or records them.

use std::fmt;
use std::sync::Arc;

use crate::error::error;
use crate::fork::{self, LeakedInChild};
use crate::handler::CommandBuilder;
use crate::runtime::{self, QueueState, RecordingBuilder};
use crate::{
    Buffer, Command, Device, Element, Event, Extent, Handler, Mapped, Recording, Result, device,
};

/// Sends commands to one device. Clones are the same queue.
///
/// Commands that touch the same data run in the order of their submission, across queues and threads.
/// Others may overlap, or run in any order.
#[derive(Clone)]
pub struct Queue {
    device: Device,
    state: LeakedInChild<Arc<QueueState>>,
    /// Collects the commands instead of the scheduler, in a queue that [`record`](Self::record)
    /// passes to its closure.
    recording: Option<Arc<RecordingBuilder>>,
}

impl Queue {
    /// A queue on the best device that this binary can run on: a discrete GPU, an integrated GPU,
    /// `cpu`, or `host`. If a GPU is passed over, one line on stderr says why, once.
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
        Ok(Self {
            device: device.clone(),
            state: Arc::new(device.new_queue()?).into(),
            recording: None,
        })
    }

    /// Another queue, like this one but in order: each of its commands starts after the one before has
    /// ended, and does not fail because that did.
    #[must_use = "this makes another queue, and changes nothing of this one"]
    pub fn in_order(&self) -> Self {
        self.another(true, self.state.is_timed)
    }

    /// Another queue, like this one but with events that know their [`elapsed`](Event::elapsed) time.
    /// Each command costs a little more.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// let queue = Queue::new()?.in_order().profiling();
    /// let event = queue.submit(|h| h.parallel_for(1, |_| {}))?;
    /// println!("{:?}", event.elapsed()?);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    #[must_use = "this makes another queue, and changes nothing of this one"]
    pub fn profiling(&self) -> Self {
        self.another(self.state.is_in_order(), true)
    }

    fn another(&self, is_in_order: bool, is_timed: bool) -> Self {
        Self { state: self.state.sibling(is_in_order, is_timed).into(), ..self.clone() }
    }

    /// The device that runs the commands.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Enqueues the command that `group` describes, once it returns, and does not wait for it.
    ///
    /// # Errors
    /// If the command is invalid, does not fit the device or is refused by the driver. A failure while
    /// it runs comes out later: from the event, the next [`wait`](Self::wait), and any read of a
    /// buffer that it could write.
    pub fn submit(&self, group: impl for<'h> FnOnce(Handler<'h>) -> Command<'h>) -> Result<Event> {
        fork::check()?;
        let mut builder = CommandBuilder::new(self.state.context);
        let Command { .. } = group(Handler::new(&builder));
        self.enqueue(&mut builder)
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
        fork::check()?;
        let mut builder = CommandBuilder::new(self.state.context);
        let buffer = group(Handler::new(&builder)).buffer;
        self.enqueue(&mut builder)?;
        Ok(buffer)
    }

    /// As [`submit`](Self::submit), for a command of an iterator chain, whose first closure has this `name`.
    pub(crate) fn submit_chain(
        &self,
        name: Option<&'static str>,
        group: impl for<'h> FnOnce(Handler<'h>) -> Result<Command<'h>>,
    ) -> Result<Event> {
        fork::check()?;
        let mut builder = CommandBuilder::new(self.state.context);
        builder.belongs_to_chain(name.unwrap_or("Queue::iter"));
        let Command { .. } = group(Handler::new(&builder))?;
        self.enqueue(&mut builder)
    }

    /// The error that a chain's command would give, which has these accessors.
    pub(crate) fn check_chain(&self, declare: impl FnOnce(&Handler<'_>)) -> Result<()> {
        fork::check()?;
        let mut builder = CommandBuilder::new(self.state.context);
        builder.belongs_to_chain("");
        declare(&Handler::new(&builder));
        builder.finish().map(drop)
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Fails if this queue records, since `what` must wait for its commands.
    pub(crate) fn check_can_wait(&self, what: &str, advice: &str) -> Result<()> {
        match self.recording {
            None => Ok(()),
            Some(_) => Err(error!(Unsupported, "{what} waits, so it cannot be recorded: {advice}")),
        }
    }

    fn enqueue(&self, builder: &mut CommandBuilder) -> Result<Event> {
        let group = builder.finish()?;
        let state = match &self.recording {
            None => runtime::submit(group, &self.state)?,
            Some(recording) => recording.add(group)?,
        };
        Ok(Event::new(state))
    }

    /// Lends `commands` a queue on this device that records what is submitted to it, and runs nothing.
    /// A replay costs about as much as one `submit`, however many commands it has, where the back end
    /// is CUDA or Vulkan.
    ///
    /// A buffer that is made while `commands` runs belongs to the recording: each replay starts from what
    /// it held before the first recorded command. Make a buffer beforehand if it is to carry state or
    /// input from one replay to the next.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let value = Buffer::from_slice(&[1]);
    /// let step = queue.record(|queue| {
    ///     queue.submit(|h| h.parallel_for_each(&value, |_, value| *value *= 2))?;
    ///     queue.submit(|h| h.parallel_for_each(&value, |_, value| *value += 1))?;
    ///     Ok(())
    /// })?;
    /// for _ in 0..3 {
    ///     queue.submit(|h| h.replay(&step))?;
    /// }
    /// assert_eq!(value.get(0)?, 15);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// Those of `commands`. On the lent queue, host tasks, native commands, waits and dependences on
    /// events from outside are `Unsupported`. It is `InvalidAccess` for `commands` to read, on the host or
    /// another queue, what a recorded command writes, or to write there what one uses.
    pub fn record(&self, commands: impl FnOnce(&Self) -> Result<()>) -> Result<Recording> {
        fork::check()?;
        let recording = RecordingBuilder::begin(&self.state);
        let (result, mut recorded) = (commands(&self.recording_into(&recording)), recording.end());
        result?;
        recording.make_replayable(&mut recorded)?;
        Ok(Recording(Arc::new(recorded).into()))
    }

    /// Submits as one command all that `commands` submits, so that no other thread's can come between.
    pub(crate) fn submit_as_one<R>(&self, commands: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        fork::check()?;
        let recording = RecordingBuilder::begin(&self.state);
        let (result, recorded) = (commands(&self.recording_into(&recording))?, recording.end());
        self.submit(|h| h.replay(&Recording(Arc::new(recorded).into())))?;
        Ok(result)
    }

    fn recording_into(&self, recording: &Arc<RecordingBuilder>) -> Self {
        Self { recording: Some(Arc::clone(recording)), ..self.clone() }
    }

    /// Waits for every command submitted to this queue so far.
    ///
    /// # Errors
    /// The first failure among them since the last wait. The queue goes on working. `Deadlock` if a
    /// host accessor or host task of this thread blocks one.
    pub fn wait(&self) -> Result<()> {
        fork::check()?;
        if self.recording.is_some() {
            return Err(error!(
                Unsupported,
                "a recording runs nothing, so it cannot be waited for"
            ));
        }
        self.state.wait()
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", self.device()).finish_non_exhaustive()
    }
}
