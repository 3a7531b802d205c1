//! Submitted commands.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sycl_hal::Marker;

use crate::Result;
use crate::error::error;
use crate::runtime::{Outcome, Ticket};

/// A command that has been submitted. Dropping it changes nothing.
#[derive(Clone)]
pub struct Event {
    pub(crate) ticket: Ticket,
    /// `None` if the command cannot fail.
    pub(crate) outcome: Option<Arc<Outcome>>,
    /// The markers before and after the command, on a queue made for profiling.
    pub(crate) span: Option<[Arc<dyn Marker>; 2]>,
}

impl Event {
    /// Waits for the command.
    ///
    /// # Errors
    /// If it failed, or a command whose output it reads did.
    pub fn wait(&self) -> Result<()> {
        self.ticket.wait()?;
        self.outcome.as_deref().map_or(Ok(()), Outcome::check)
    }

    /// Waits for the command, and gives the time that the device spent on it. That leaves out moving
    /// its buffers there and compiling its kernel.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait), and `Unsupported` unless the queue is from
    /// [`Queue::profiling`](crate::Queue::profiling).
    pub fn elapsed(&self) -> Result<Duration> {
        let Some([start, end]) = &self.span else {
            return Err(error!(Unsupported, "only a queue from `Queue::profiling` times commands"));
        };
        self.wait()?;
        end.since(&**start).map_err(self.ticket.context.failed("timing a command"))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("device", &self.ticket.context.device).finish_non_exhaustive()
    }
}
