//! The [`Marker`] of the back ends whose streams run on host threads.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::{Marker, Result, downcast};

/// Holds the time at which it was reached. A wait for it cannot fail.
#[derive(Debug, Default)]
pub struct ThreadMarker(OnceLock<Instant>);

impl ThreadMarker {
    /// Signals that the work before it is done, and wakes the waiting threads.
    #[inline]
    pub fn reach(&self) {
        self.0.get_or_init(Instant::now);
    }
}

impl Marker for ThreadMarker {
    fn is_reached(&self) -> Result<bool> {
        Ok(self.0.get().is_some())
    }

    fn wait(&self) -> Result<()> {
        self.0.wait();
        Ok(())
    }

    fn elapsed_since(&self, start: &dyn Marker) -> Result<Duration> {
        let start: &Self = downcast(start);
        Ok(self.0.wait().duration_since(*start.0.wait()))
    }
}
