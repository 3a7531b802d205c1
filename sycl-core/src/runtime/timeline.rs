//! A device's stream, and what is known of its progress.
//!
//! Work is numbered as it is enqueued. A marker costs about as much as a launch, so one is placed only
//! when somebody waits, and now and then so that finished work is retired.

use std::collections::VecDeque;
use std::sync::Arc;

use sycl_hal::{Marker, Result, Stream};

use super::failure::Slots;
use super::memory::Memory;
use super::printing::Printer;
use crate::Device;

/// The most tickets between two markers.
const MARK_INTERVAL: u64 = 64;

/// The most tickets that are not retired. Beyond this, `submit` waits for the oldest.
pub(super) const MAX_IN_FLIGHT: u64 = 1024;

pub(super) struct Timeline {
    pub(super) stream: Box<dyn Stream>,
    pub(super) slots: Slots,
    /// Holds the arguments of a launch that spills. The stream is in order, so one is enough.
    pub(super) spill: Option<Memory>,
    pub(super) printer: Printer,
    /// Each with the last ticket before it, oldest first.
    markers: VecDeque<(u64, Arc<dyn Marker>)>,
    submitted: u64,
    marked: u64,
    retired: u64,
}

impl Timeline {
    pub(super) fn new(driver: &dyn sycl_hal::Device) -> Result<Self> {
        let mut stream = driver.stream()?;
        let slots = Slots::new(driver, &mut *stream)?;
        let (printer, markers) = (Printer::default(), VecDeque::new());
        Ok(Self {
            stream,
            slots,
            spill: None,
            printer,
            markers,
            submitted: 0,
            marked: 0,
            retired: 0,
        })
    }

    /// The last ticket that is known to be done.
    pub(super) fn retired(&self) -> u64 {
        self.retired
    }

    /// Makes room for more work, and numbers it.
    pub(super) fn begin(&mut self, device: &Device) -> Result<u64> {
        let is_full = |this: &Self| this.submitted - this.retired >= MAX_IN_FLIGHT;
        if self.submitted - self.marked >= MARK_INTERVAL || is_full(self) {
            self.mark()?;
            while let Some(&(number, ref marker)) = self.markers.front() {
                if is_full(self) {
                    marker.wait()?;
                } else if !marker.is_reached()? {
                    break;
                }
                self.retire(number, device);
            }
        }
        self.submitted += 1;
        Ok(self.submitted)
    }

    /// The first marker after the ticket `number` and the last ticket before it, unless that ticket
    /// is retired.
    pub(super) fn marker_after(&mut self, number: u64) -> Result<Option<(u64, Arc<dyn Marker>)>> {
        if number > self.marked {
            self.mark()?;
        }
        let first = self.markers.iter().find(|&&(last, _)| last >= number);
        Ok(first.filter(|_| number > self.retired).cloned())
    }

    /// Takes note that the work up to the ticket `number` is done.
    pub(super) fn retire(&mut self, number: u64, device: &Device) {
        while self.markers.pop_front_if(|&mut (last, _)| last <= number).is_some() {}
        self.printer.retire(number);
        self.slots.retire(number, device);
        self.retired = self.retired.max(number);
    }

    fn mark(&mut self) -> Result<()> {
        if self.marked < self.submitted {
            self.markers.push_back((self.submitted, self.stream.mark(false)?));
            self.marked = self.submitted;
        }
        Ok(())
    }
}
