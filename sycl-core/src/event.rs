//! `Event`: a handle to a submitted command, to wait for or to `await`.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::Result;
use crate::fork::{self, LeakedInChild};
use crate::runtime::{EventState, WakerSlot};

/// A command that has been submitted. Dropping it changes nothing.
///
/// It is a [`Future`] too, under any executor: `event.await` is [`wait`](Self::wait) without blocking.
pub struct Event {
    pub(crate) state: LeakedInChild<EventState>,
    waker_slot: WakerSlot,
}

impl Event {
    #[inline]
    pub(crate) fn new(state: EventState) -> Self {
        Self { state: state.into(), waker_slot: WakerSlot::default() }
    }

    /// Waits for the command.
    ///
    /// # Errors
    /// If it failed, or a command that it depends on did. `Deadlock` if a host accessor or host task
    /// of this thread blocks it.
    pub fn wait(&self) -> Result<()> {
        fork::check()?;
        self.state.wait()
    }

    /// Whether the command has finished or failed, so that [`wait`](Self::wait) would return at once.
    pub fn is_complete(&self) -> bool {
        fork::check().is_err() || self.state.is_over()
    }

    /// Waits for the command, and gives the time that the device spent on it. That leaves out moving
    /// its buffers there and compiling its kernel.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait), and `Unsupported` unless the queue is from
    /// [`Queue::profiling`](crate::Queue::profiling).
    pub fn elapsed(&self) -> Result<Duration> {
        fork::check()?;
        self.state.elapsed()
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        fork::check()?;
        let Self { state, waker_slot } = self.get_mut();
        state.poll(task.waker(), waker_slot)
    }
}

impl Clone for Event {
    fn clone(&self) -> Self {
        Self::new(EventState::clone(&self.state))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
