//! Decides when a stream's batch is submitted, and has a thread that submits those that are held back.
//!
//! While the queue has one batch running and another waiting, nothing is gained by submitting a third,
//! so operations gather in the open batch. The thread submits it as soon as the queue starts on its
//! last. So the queue never waits for a batch to fill, and a busy one gets few, long batches, but none
//! that is estimated to take longer than [`estimate::BUDGET`].

use std::sync::{Arc, Once};
use std::thread::{self, JoinHandle};

use ash::vk;
use parking_lot::{Condvar, Mutex};
use sycl_hal::Result;
use sycl_hal::exit::{self, Drain};

use super::batches::Batches;
use super::timeline::Timeline;
use crate::device::QueueIndex;
use crate::estimate;

pub(super) struct SubmitThread {
    pub(super) timeline: Arc<Timeline>,
    state: Mutex<State>,
    /// Wakes the thread when a batch is held back, or the stream finishes.
    wake: Condvar,
}

struct State {
    batches: Batches,
    /// Without the thread, no batch is held back.
    thread: Option<JoinHandle<()>>,
}

impl SubmitThread {
    pub(super) fn start(timeline: &Arc<Timeline>, queue: QueueIndex) -> Result<Arc<Self>> {
        let state = Mutex::new(State { batches: Batches::new(timeline, queue)?, thread: None });
        let this = Arc::new(Self { timeline: timeline.clone(), state, wake: Condvar::new() });
        let (mut state, shared) = (this.state.lock(), this.clone());
        let builder = thread::Builder::new().name("sycl-vulkan".into());
        state.thread = builder.spawn(move || shared.submit_held_batches()).ok();
        drop(state);
        Ok(this)
    }

    /// Adds an operation that is expected to take this `time`, and returns the number of its batch. It
    /// starts without a further call.
    pub(super) fn record(
        &self,
        time: u64,
        operation: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<u64> {
        let State { batches, thread } = &mut *self.state.lock();
        if !batches.has_room(time) {
            batches.submit()?;
        }
        let batch = batches.record(time, operation)?;
        let hold = match batches.open_operations() {
            _ if thread.is_none() || !batches.has_room(estimate::MIN_TIME) => false,
            // If the device cannot be asked, submitting reports why.
            1 => matches!(self.timeline.has_reached(submit_after(batch)), Ok(false)),
            _ => true,
        };
        if !hold {
            batches.submit()?;
        } else if batches.open_operations() == 1 {
            // Drivers and layers register exit handlers on their first submission.
            static REREGISTER: Once = Once::new();
            REREGISTER.call_once(exit::reregister_handler);
            self.wake.notify_one();
        }
        Ok(batch)
    }

    /// Has later operations wait for a batch that another stream has submitted.
    pub(super) fn wait_for(&self, other: &Arc<Timeline>, batch: u64) -> Result<()> {
        self.state.lock().batches.wait_for(other, batch)
    }

    /// Submits what is held back, and returns the number of the last batch.
    pub(super) fn submit(&self) -> Result<u64> {
        self.state.lock().batches.submit()
    }

    /// Blocks until `batch`, which may be held back, is done.
    pub(super) fn wait(&self, batch: u64) -> Result<()> {
        let mut state = self.state.lock();
        if state.batches.submitted() < batch {
            state.batches.submit()?;
        }
        drop(state);
        self.timeline.wait(batch)
    }

    /// Ends the thread and waits for all work. After an error there is no work left to wait for.
    pub(super) fn finish(&self) {
        let _ = self.submit();
        self.stop();
        let _ = self.timeline.wait(self.state.lock().batches.submitted());
    }

    /// Ends the thread, which first waits for the batches that have been submitted. The calling thread
    /// does not enter the driver.
    pub(super) fn stop(&self) {
        let thread = self.state.lock().thread.take();
        self.wake.notify_one();
        if let Some(thread) = thread {
            let _ = thread.join();
        }
    }

    fn submit_held_batches(&self) {
        let idle =
            |state: &mut State| state.thread.is_some() && state.batches.open_operations() == 0;
        loop {
            let mut state = self.state.lock();
            self.wake.wait_while(&mut state, idle);
            if state.thread.is_none() {
                let _ = self.timeline.wait(state.batches.submitted());
                return;
            }
            let held = state.batches.submitted() + 1;
            drop(state);
            // A lost device fails the submission too, and the stream's next call reports that.
            let _ = self.timeline.wait(submit_after(held));
            let State { batches, thread } = &mut *self.state.lock();
            if thread.is_some() && batches.submitted() < held {
                let _ = batches.submit();
            }
        }
    }
}

/// The batch at whose end `batch` must be submitted.
fn submit_after(batch: u64) -> u64 {
    batch.saturating_sub(2)
}

impl Drain for SubmitThread {
    fn drain(&self) {
        self.stop();
    }
}
