//! Estimates the run times of operations, so that short ones share a submission, and no submission
//! exceeds a driver's time limit.
//!
//! The runtime splits any one operation that may exceed a [known limit](sycl_hal::DeviceInfo::time_limit).
//! Times here are in nanoseconds.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The most estimated time in one batch. The rest of the driver's limit is a margin for wrong
/// estimates.
pub(crate) const BUDGET: u64 = 256 * MIN_TIME;

/// The least that an operation counts against the budget. It also bounds the size of a command buffer.
pub(crate) const MIN_TIME: u64 = 400_000;

/// The estimate for an operation that does next to nothing.
pub(crate) const TRIVIAL: u64 = 2_000;

/// The estimate for an operation that has not been measured, which gives it a batch of its own.
pub(crate) const UNKNOWN: u64 = BUDGET;

/// The estimate for a copy or a fill, assuming a slow bus.
pub(crate) fn of_transfer(bytes: u64) -> u64 {
    const BYTES_PER_NANOSECOND: u64 = 4;
    (bytes / BYTES_PER_NANOSECOND).clamp(TRIVIAL, BUDGET)
}

/// Launches are classed by the binary logarithm of their number of work-groups.
const SIZE_CLASSES: usize = 32;

/// The measured run times of a kernel, or of a part of a recording. Streams that race to update it lose
/// at most a measurement.
#[derive(Default)]
pub(crate) struct TimeEstimator {
    /// For each class of sizes; zero until one of that class is measured.
    times: [AtomicU64; SIZE_CLASSES],
    /// The estimated run time that may pass before it is measured again.
    until_next_measurement: AtomicU64,
}

impl TimeEstimator {
    /// The time for so many work-groups, between [`TRIVIAL`] and [`BUDGET`].
    pub(crate) fn estimate(&self, size: u32) -> u64 {
        self.measured(size).map_or(UNKNOWN, |time| time.max(TRIVIAL))
    }

    pub(crate) fn measured(&self, size: u32) -> Option<u64> {
        Some(self.class(size).load(Relaxed)).filter(|&time| time != 0)
    }

    fn class(&self, size: u32) -> &AtomicU64 {
        &self.times[size.max(1).ilog2() as usize]
    }

    /// Counts a run of this `estimate`, and says whether to measure it.
    pub(crate) fn should_measure(&self, estimate: u64) -> bool {
        let until_next_measurement =
            self.until_next_measurement.load(Relaxed).saturating_sub(estimate.max(MIN_TIME));
        self.until_next_measurement.store(
            if until_next_measurement == 0 { BUDGET } else { until_next_measurement },
            Relaxed,
        );
        until_next_measurement == 0
    }

    /// A kernel's time depends on its arguments too, so one short run only halves the estimate.
    pub(crate) fn add_measurement(&self, size: u32, time: u64) {
        let class = self.class(size);
        class.store(time.max(class.load(Relaxed) / 2).clamp(1, BUDGET), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_rises_at_once_and_falls_by_halves() {
        let estimator = TimeEstimator::default();
        estimator.add_measurement(8, 0);
        let estimates = [7, 8, 15, 16, u32::MAX].map(|size| estimator.estimate(size));
        assert_eq!(estimates, [UNKNOWN, TRIVIAL, TRIVIAL, UNKNOWN, UNKNOWN]);
        estimator.add_measurement(8, u64::MAX);
        assert_eq!(estimator.estimate(8), BUDGET);
        estimator.add_measurement(8, 0);
        assert_eq!(estimator.estimate(8), BUDGET / 2);
    }

    #[test]
    fn one_run_in_each_budget_is_measured() {
        let measured = |estimate| {
            let estimator = TimeEstimator::default();
            (0..1024).filter(|_| estimator.should_measure(estimate)).count()
        };
        assert_eq!([TRIVIAL, BUDGET / 2, BUDGET].map(measured), [4, 512, 1024]);
    }
}
