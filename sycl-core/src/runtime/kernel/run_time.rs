//! Predicts a launch's run time from the last launch of its kernel that was timed, for a device that has a
//! [time limit](crate::runtime::driver::time_limit).

use std::time::Duration;

use parking_lot::Mutex;
use sycl_abi::launch::read_argument;
use sycl_abi::table::Image;
use sycl_hal::DeviceInfo;

use super::history::Values;
use super::specialiser::specialisable_arguments;

/// A compute unit runs about so many work-groups at once, so fewer need not be quicker.
const RESIDENT_GROUPS: usize = 16;

/// A launch is *sizeable* if so many like it would use up the budget. Timing one costs little beside running it.
const SIZEABLE_SHARE: u32 = 16;

/// A kernel is timed again after so many sizeable launches, since its cost may depend on its buffers.
const TIMING_INTERVAL: u32 = 32;

/// What is known of the run time of an executable and its specialisations.
pub(crate) struct RunTime {
    /// The offset and the mask of each argument that may give a trip count or decide a branch.
    arguments: Vec<(u32, u64)>,
    measured: Mutex<Option<Measurement>>,
}

struct Measurement {
    groups: usize,
    time: Duration,
    values: Values,
    /// How many sizeable launches there have been since.
    age: u32,
}

impl RunTime {
    pub(super) fn new(image: &Image) -> Self {
        Self { arguments: specialisable_arguments(image).collect(), measured: Mutex::default() }
    }

    /// The time of a launch of so many `groups`; `None` until one has been timed. Each argument that has grown
    /// since then is taken for the trip count of a loop.
    pub(crate) fn predict(
        &self,
        groups: usize,
        arguments: &[u8],
        info: &DeviceInfo,
    ) -> Option<Duration> {
        let measured = self.measured.lock();
        let measured = measured.as_ref()?;
        let growth = |(new, old): (u64, u64)| ((new as f64 + 1.0) / (old as f64 + 1.0)).max(1.0);
        let growth: f64 = self.values(arguments).zip(measured.values).map(growth).product();
        let concurrent = measured.groups.min(RESIDENT_GROUPS * info.compute_units as usize);
        let share = groups.max(concurrent) as f64 / measured.groups as f64;
        let seconds = measured.time.as_secs_f64() * share * growth;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    /// Counts a launch that is expected to take this `time`.
    pub(crate) fn count(&self, time: Duration, budget: Duration) {
        if time >= budget / SIZEABLE_SHARE
            && let Some(measured) = &mut *self.measured.lock()
        {
            measured.age = measured.age.saturating_add(1);
        }
    }

    /// Whether the next launch should be timed, however short it is expected to be.
    pub(crate) fn is_outdated(&self) -> bool {
        self.measured.lock().as_ref().is_none_or(|measured| measured.age >= TIMING_INTERVAL)
    }

    /// Notes the `time` of a whole launch, which had some `groups`.
    pub(crate) fn measure(&self, groups: usize, arguments: &[u8], time: Duration) {
        let mut values = Values::default();
        values.iter_mut().zip(self.values(arguments)).for_each(|(kept, value)| *kept = value);
        *self.measured.lock() = Some(Measurement { groups, time, values, age: 0 });
    }

    fn values(&self, arguments: &[u8]) -> impl Iterator<Item = u64> {
        self.arguments.iter().map(|&(offset, mask)| {
            (read_argument(arguments, offset, 8) & mask).wrapping_shr(mask.trailing_zeros())
        })
    }
}
