//! Decides when a stream's operations are submitted, and has a thread that submits those held back.
//!
//! A submission costs the host more than several small kernels cost the device. So operations gather in
//! the open command buffer, up to [`estimate::BUDGET`], in two cases:
//!
//! - The queue has one batch running and another waiting, so that nothing is gained by a third.
//! - The stream has only just submitted, and the operations are short.
//!
//! A wait submits them, and so does the first operation after which neither holds. The thread steps in
//! only when the program makes no further call. It looks at the stream at intervals while that is in
//! use, so that a launch neither wakes it nor contends with it for the lock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ash::vk;
use parking_lot::{Condvar, Mutex, MutexGuard};
use sycl_hal::Result;
use sycl_hal::exit::{self, Drain};

use super::batches::Batches;
use super::timeline::Timeline;
use crate::device::QueueIndex;
use crate::estimate;

/// For so long after a submission, short operations are held back.
const GATHERING_TIME: Duration = Duration::from_micros(100);

/// Operations are short while they are expected to take less than this together, in nanoseconds.
const SHORT: u64 = 50_000;

/// A batch of short operations ends when it is expected to take this long, in nanoseconds.
const BATCH_TIME: u64 = 250_000;

/// The thread acts when no operation has been held back for this long.
const QUIET_TIME: Duration = Duration::from_micros(50);

pub(super) struct SubmitThread {
    pub(super) timeline: Arc<Timeline>,
    state: Mutex<State>,
    /// How many operations have been held back. It changes only under the lock.
    held: AtomicU64,
    /// Wakes the thread when an operation is held back, or the stream finishes.
    wake: Condvar,
}

struct State {
    batches: Batches,
    /// Without the thread, no operation is held back.
    thread: Option<JoinHandle<()>>,
    /// The last batch that got a marker while it was open. No long operation or wait may join it.
    marked: u64,
}

impl SubmitThread {
    pub(super) fn start(timeline: &Arc<Timeline>, queue: QueueIndex) -> Result<Arc<Self>> {
        let batches = Batches::new(timeline, queue)?;
        let state = Mutex::new(State { batches, thread: None, marked: 0 });
        let this = Arc::new(Self {
            timeline: timeline.clone(),
            state,
            held: 0.into(),
            wake: Condvar::new(),
        });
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
        let State { batches, thread, marked } = &mut *self.state.lock();
        if !batches.has_room(time) || time >= BATCH_TIME && *marked > batches.submitted() {
            batches.submit()?;
        }
        let batch = batches.record(time, operation)?;
        if thread.is_none() || !batches.has_room(0) {
            return batches.submit();
        }
        let (open_time, batch_time) = batches.expected_times();
        let is_recent = batches.last_submission().is_some_and(|it| it.elapsed() < GATHERING_TIME);
        // If the device cannot be asked, submitting reports why.
        if is_recent && open_time < SHORT
            || matches!(self.timeline.has_reached(submit_after(batch)), Ok(false))
        {
            // Drivers and layers register exit handlers on their first submission.
            static REREGISTER: Once = Once::new();
            REREGISTER.call_once(exit::reregister_handler);
            self.held.store(self.held.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
            self.wake.notify_one();
        } else if is_recent && time < SHORT && batch_time < BATCH_TIME {
            batches.flush()?;
        } else {
            batches.submit()?;
        }
        Ok(batch)
    }

    /// Adds a trivial operation and submits it at once, but does not end its batch, which it returns.
    pub(super) fn record_and_flush(
        &self,
        operation: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<u64> {
        let State { batches, thread, marked } = &mut *self.state.lock();
        let batch = batches.record(estimate::TRIVIAL, operation)?;
        *marked = batch;
        if thread.is_none() {
            return batches.submit();
        }
        batches.flush()?;
        // The caller is about to wait, so this costs nothing now. The next operation reports a failure.
        let _ = batches.begin_ahead();
        Ok(batch)
    }

    /// Has later operations wait for a batch that another stream has submitted.
    pub(super) fn wait_for(&self, other: &Arc<Timeline>, batch: u64) -> Result<()> {
        let State { batches, marked, .. } = &mut *self.state.lock();
        if *marked > batches.submitted() {
            batches.submit()?;
        }
        batches.wait_for(other, batch)
    }

    /// Submits what is held back, and returns the number of the last batch.
    pub(super) fn submit(&self) -> Result<u64> {
        self.state.lock().batches.submit()
    }

    /// Blocks until `batch`, which may be held back, is done.
    pub(super) fn wait(&self, batch: u64) -> Result<()> {
        self.submit_up_to(batch).and_then(|()| self.timeline.wait(batch))
    }

    /// As [`wait`](Self::wait), without polling.
    pub(super) fn sleep_until(&self, batch: u64) -> Result<()> {
        self.submit_up_to(batch).and_then(|()| self.timeline.sleep_until(batch))
    }

    /// Ends `batch`, unless it has been submitted.
    pub(super) fn submit_up_to(&self, batch: u64) -> Result<()> {
        let batches = &mut self.state.lock().batches;
        if batches.submitted() < batch { batches.submit().map(drop) } else { Ok(()) }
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
        let mut seen = 0;
        loop {
            while seen != self.held.load(Ordering::Relaxed) {
                seen = self.held.load(Ordering::Relaxed);
                thread::sleep(QUIET_TIME);
            }
            let mut state = self.state.lock();
            // A lost device fails the submissions here too, and the stream's next call reports that.
            if state.thread.is_none() {
                if state.batches.lacks_signal() {
                    let _ = state.batches.submit();
                }
                let _ = self.timeline.sleep_until(state.batches.submitted());
                return;
            }
            if !state.batches.is_open() {
                self.wake.wait(&mut state);
                continue;
            }
            let batch = state.batches.submitted() + 1;
            let sleep = || self.timeline.sleep_until(submit_after(batch));
            let _ = MutexGuard::unlocked(&mut state, sleep);
            if state.thread.is_some() && state.batches.submitted() < batch {
                let _ = state.batches.submit();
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
