//! A stream's markers, each of which is the end of a batch.

use std::sync::Arc;
use std::time::Duration;

use sycl_hal::{Error, Marker, Result, downcast};

use super::submit_thread::SubmitThread;
use super::timeline::{Timeline, Timestamp};

pub(super) enum BatchEnd {
    Submitted {
        timeline: Arc<Timeline>,
        batch: u64,
        timestamp: Option<Timestamp>,
    },
    /// The batch may still be taking operations. The first use of the marker ends it.
    Open {
        submitter: Arc<SubmitThread>,
        batch: u64,
    },
}

impl BatchEnd {
    /// Ends the batch if it is open, and returns the semaphore value that it signals.
    pub(super) fn signal(&self) -> Result<(&Arc<Timeline>, u64)> {
        match *self {
            Self::Submitted { ref timeline, batch, .. } => Ok((timeline, batch)),
            Self::Open { ref submitter, batch } => {
                submitter.submit_up_to(batch).map(|()| (&submitter.timeline, batch))
            }
        }
    }
}

impl Marker for BatchEnd {
    fn is_reached(&self) -> Result<bool> {
        self.signal().and_then(|(timeline, batch)| timeline.has_reached(batch))
    }

    fn wait(&self) -> Result<()> {
        self.signal().and_then(|(timeline, batch)| timeline.wait(batch))
    }

    fn elapsed_since(&self, start: &dyn Marker) -> Result<Duration> {
        let (
            Self::Submitted { timestamp: Some(start), .. },
            Self::Submitted { timestamp: Some(end), timeline, .. },
        ) = (downcast(start), self)
        else {
            return Err(Error::Unavailable("the device has no clock for timing its work".into()));
        };
        let time = timeline.family.nanoseconds_between(start.ticks()?, end.ticks()?);
        Ok(Duration::from_nanos(time))
    }
}
