//! Sizes the parts of a launch by the time that earlier ones took, on a device with a
//! [time limit](crate::runtime::driver::time_limit).
//!
//! A kernel that has never been timed starts with one work-group for each compute unit. Work-groups may differ in
//! cost, so the parts grow only gradually, and shrink at once.
//!
//! The work-groups that a device runs at once are a *wave*. A smaller part takes nearly as long as a whole wave,
//! so up to that size a part has the [extended](time_limit::extended) budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sycl_hal::DeviceInfo;

use crate::runtime::command::{Launch, Timing};
use crate::runtime::driver::time_limit;
use crate::runtime::kernel::Sample;

/// A part is at most so many times as large as the one before.
const MAX_GROWTH: usize = 4;

/// The most work-items, and the most work-groups, that a compute unit of any GPU runs at once.
const MAX_RESIDENT_ITEMS: usize = 2048;
const MAX_RESIDENT_GROUPS: usize = 32;

/// The timing of one launch that is issued in parts.
pub(super) struct TimedParts {
    launch: Launch,
    budget: Duration,
    fewest_groups: usize,
    /// The most work-groups in a wave.
    wave: usize,
    /// The most work-groups in the next part.
    pub(super) groups: usize,
    /// The time of the parts that have ended.
    total: Duration,
    first: Option<Sample>,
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
        let items = launch.shape.group_size.iter().product::<u32>().max(1) as usize;
        let wave = fewest_groups * (MAX_RESIDENT_ITEMS / items).clamp(1, MAX_RESIDENT_GROUPS);
        let (run_time, arguments) = launch.run_time()?;
        let groups = launch.shape.group_count();
        let by_whole = launch
            .expected_time(info)
            .map_or(0, |time| Sample { groups, time }.groups_within(budget));
        let by_first = run_time
            .first_part(groups, arguments, info)
            .map_or(0, |first| size_after(first, budget, wave).min(wave));
        Some(Self {
            launch: launch.clone(),
            budget,
            fewest_groups,
            wave,
            groups: by_whole.max(by_first).max(fewest_groups),
            total: Duration::ZERO,
            first: None,
            running: None,
        })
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
        let part = Sample { groups, time };
        self.first.get_or_insert(part);
        // The rest of a row may be far smaller than was asked for, and its time is then mostly overhead.
        if groups >= self.groups / 2 || time > self.budget {
            self.groups = size_after(part, self.budget, self.wave).max(self.fewest_groups);
        }
        true
    }

    /// Keeps the time of all parts for the kernel's later launches.
    pub(super) fn finish(self, info: &DeviceInfo) {
        if let Some((run_time, arguments)) = self.launch.run_time()
            && let Some(first) = self.first
        {
            let whole = Sample { groups: self.launch.shape.group_count(), time: self.total };
            run_time.measure(whole, first, arguments, info);
        }
    }
}

/// The most work-groups in a part whose groups cost as much as those of this `part`.
fn size_after(part: Sample, budget: Duration, wave: usize) -> usize {
    let within_wave = part.groups_within(time_limit::extended(budget)).min(wave);
    part.groups_within(budget).max(within_wave).min(part.groups.saturating_mul(MAX_GROWTH))
}
