//! Sizes the parts of a launch by the time that earlier ones took, on a device with a
//! [time limit](crate::runtime::driver::time_limit).
//!
//! A kernel that has never been timed starts with one work-group for each compute unit. Work-groups may differ in
//! cost, so the parts grow only gradually, and shrink at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sycl_hal::DeviceInfo;

use crate::runtime::command::{Launch, Timing};
use crate::runtime::driver::time_limit;

/// A part is at most so many times as large as the one before.
const MAX_GROWTH: usize = 4;

/// The timing of one launch that is issued in parts.
pub(super) struct TimedParts {
    launch: Launch,
    budget: Duration,
    fewest_groups: usize,
    /// The most work-groups in the next part.
    pub(super) groups: usize,
    /// The time of the parts that have ended.
    total: Duration,
    running: Option<Part>,
}

struct Part {
    groups: usize,
    timing: Option<Arc<Timing>>,
    issued: Instant,
}

impl TimedParts {
    /// `None` if the launch need not be timed.
    pub(super) fn new(launch: &Launch, info: &DeviceInfo) -> Option<Self> {
        let budget = time_limit::budget(info).filter(|_| launch.needs_timing(info))?;
        let fewest_groups = info.compute_units.max(1) as usize;
        let fitting = |time| groups_within(budget, launch.shape.group_count(), time);
        let groups = launch.expected_time(info).map_or(0, fitting).max(fewest_groups);
        let (launch, total) = (launch.clone(), Duration::ZERO);
        Some(Self { launch, budget, fewest_groups, groups, total, running: None })
    }

    /// Notes that a part of so many `groups` has been issued.
    pub(super) fn start(&mut self, groups: usize, timing: Option<Arc<Timing>>) {
        self.running = Some(Part { groups, timing, issued: Instant::now() });
    }

    /// Sizes the next part by the one that was started, which has succeeded. Returns whether there was one.
    pub(super) fn end(&mut self) -> bool {
        let Some(Part { groups, timing, issued }) = self.running.take() else { return false };
        let on_device = match timing.as_deref() {
            Some(Timing::Device([start, end])) => end.elapsed_since(&**start).ok(),
            _ => None,
        };
        // Some drivers have no clock. The host's also counts any wait for earlier work, which errs on the safe side.
        let time = on_device.filter(|time| !time.is_zero()).unwrap_or_else(|| issued.elapsed());
        self.total = self.total.saturating_add(time);
        // The rest of a row may be far smaller than was asked for, and its time is then mostly overhead.
        if groups >= self.groups / 2 || time > self.budget {
            let fitting = groups_within(self.budget, groups, time);
            self.groups = fitting.min(groups.saturating_mul(MAX_GROWTH)).max(self.fewest_groups);
        }
        true
    }

    /// Keeps the time of all parts for the kernel's later launches.
    pub(super) fn finish(self) {
        if let Some((run_time, arguments)) = self.launch.run_time() {
            run_time.measure(self.launch.shape.group_count(), arguments, self.total);
        }
    }
}

/// How many work-groups fit the `budget`, if so many `groups` take this `time`.
fn groups_within(budget: Duration, groups: usize, time: Duration) -> usize {
    let fitting = groups as u128 * budget.as_nanos() / time.as_nanos().max(1);
    fitting.try_into().unwrap_or(usize::MAX)
}
