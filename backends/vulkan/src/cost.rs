//! How long operations are expected to take, so that no submission runs into a driver's time limit.
//!
//! Linux gives a submission 2 s under `amdgpu` and 5 s under `xe`, and then resets the device. Times here
//! are in nanoseconds.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// What the operations of one batch may add up to. The rest of the limit is for wrong estimates.
pub(crate) const BUDGET: u64 = 256 * LEAST;

/// What the shortest operation is counted as, which bounds the size of a command buffer too.
pub(crate) const LEAST: u64 = 400_000;

/// That of an operation of which nothing is known, so that it gets a batch of its own.
pub(crate) const UNKNOWN: u64 = BUDGET;

/// A copy or a fill over a slow bus.
pub(crate) fn of_transfer(bytes: u64) -> u64 {
    const BYTES_PER_NANOSECOND: u64 = 4;
    (bytes / BYTES_PER_NANOSECOND).clamp(LEAST, BUDGET)
}

/// Launches whose numbers of work-groups have the same top bit are taken to be alike.
const SIZE_CLASSES: usize = 32;

/// What is known of the time of a kernel, or of a part of a recording. Streams that race to update it
/// lose at most a measurement.
#[derive(Default)]
pub(crate) struct Cost {
    /// For each class of sizes; zero until one of that class is measured.
    times: [AtomicU64; SIZE_CLASSES],
    /// The estimated time that may pass before it is measured again.
    credit: AtomicU64,
}

impl Cost {
    /// The time for so many work-groups, between [`LEAST`] and [`BUDGET`].
    pub(crate) fn estimate(&self, size: u32) -> u64 {
        self.measured(size).map_or(UNKNOWN, |time| time.max(LEAST))
    }

    pub(crate) fn measured(&self, size: u32) -> Option<u64> {
        Some(self.class(size).load(Relaxed)).filter(|&time| time != 0)
    }

    fn class(&self, size: u32) -> &AtomicU64 {
        &self.times[size.max(1).ilog2() as usize]
    }

    /// Counts a run of this `estimate`, and says whether to measure it.
    pub(crate) fn is_due(&self, estimate: u64) -> bool {
        let credit = self.credit.load(Relaxed).saturating_sub(estimate);
        self.credit.store(if credit == 0 { BUDGET } else { credit }, Relaxed);
        credit == 0
    }

    /// A kernel's time depends on its arguments too, so one short run only halves the estimate.
    pub(crate) fn note(&self, size: u32, time: u64) {
        let class = self.class(size);
        class.store(time.max(class.load(Relaxed) / 2).clamp(1, BUDGET), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_rises_at_once_and_falls_by_halves() {
        let cost = Cost::default();
        cost.note(8, 0);
        let estimates = [7, 8, 15, 16, u32::MAX].map(|size| cost.estimate(size));
        assert_eq!(estimates, [UNKNOWN, LEAST, LEAST, UNKNOWN, UNKNOWN]);
        cost.note(8, u64::MAX);
        assert_eq!(cost.estimate(8), BUDGET);
        cost.note(8, 0);
        assert_eq!(cost.estimate(8), BUDGET / 2);
    }

    #[test]
    fn one_run_in_each_budget_is_measured() {
        let measured = |estimate| {
            let cost = Cost::default();
            (0..1024).filter(|_| cost.is_due(estimate)).count()
        };
        assert_eq!([LEAST, BUDGET / 2, BUDGET].map(measured), [4, 512, 1024]);
    }
}
