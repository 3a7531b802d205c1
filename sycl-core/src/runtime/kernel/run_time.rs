//! Predicts a launch's run time from the last launches of its kernel that were timed, for a device that has a
//! [time limit](crate::runtime::driver::time_limit).

use std::time::Duration;

use parking_lot::Mutex;
use sycl_abi::launch::read_argument;
use sycl_abi::table::Image;
use sycl_hal::DeviceInfo;

use super::history::Values;
use super::specialiser::specialisable_arguments;

/// A compute unit runs about so many work-groups at once, so fewer need not be quicker.
const USUAL_RESIDENT_GROUPS: usize = 16;

/// A launch is *sizeable* if so many like it would use up the budget. Timing one costs little beside running it.
const SIZEABLE_SHARE: u32 = 16;

/// A kernel is timed again after so many sizeable launches, since its cost may depend on its buffers.
const TIMING_INTERVAL: u32 = 32;

/// A kernel keeps the times of so many sets of arguments.
const MAX_MEASUREMENTS: usize = 8;

/// The time that some work-groups took.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) groups: usize,
    pub(crate) time: Duration,
}

impl Sample {
    /// How many such work-groups fit the `budget`.
    pub(crate) fn groups_within(self, budget: Duration) -> usize {
        let fitting = self.groups as u128 * budget.as_nanos() / self.time.as_nanos().max(1);
        fitting.try_into().unwrap_or(usize::MAX)
    }
}

/// What is known of the run time of an executable and its specialisations.
pub(crate) struct RunTime {
    /// The offset and the mask of each argument that may give a trip count or decide a branch.
    arguments: Vec<(u32, u64)>,
    measured: Mutex<Measured>,
}

#[derive(Default)]
struct Measured {
    /// Oldest first. No two have the same values.
    launches: Vec<Measurement>,
    /// How many sizeable launches there have been since the last.
    age: u32,
}

struct Measurement {
    whole: Sample,
    first_part: Sample,
    values: Values,
}

impl RunTime {
    pub(super) fn new(image: &Image) -> Self {
        Self { arguments: specialisable_arguments(image).collect(), measured: Mutex::default() }
    }

    /// The time of a launch of so many `groups`; `None` until one has been timed.
    pub(crate) fn predict(
        &self,
        groups: usize,
        arguments: &[u8],
        info: &DeviceInfo,
    ) -> Option<Duration> {
        let values = self.values(arguments);
        Some(self.measured.lock().closest(groups, &values, info)?.predict(groups, &values, info))
    }

    /// The size of an earlier launch's first part, and the time that it would take in this launch.
    pub(crate) fn first_part(
        &self,
        groups: usize,
        arguments: &[u8],
        info: &DeviceInfo,
    ) -> Option<Sample> {
        let (values, measured) = (self.values(arguments), self.measured.lock());
        let closest = measured.closest(groups, &values, info)?;
        Some(Sample {
            time: scale(closest.first_part.time, closest.growth(&values)),
            ..closest.first_part
        })
    }

    /// Counts a launch that is expected to take this `time`.
    pub(crate) fn count(&self, time: Duration, budget: Duration) {
        if time >= budget / SIZEABLE_SHARE {
            let mut measured = self.measured.lock();
            measured.age = measured.age.saturating_add(1);
        }
    }

    /// Whether the next launch should be timed, however short it is expected to be.
    pub(crate) fn is_outdated(&self) -> bool {
        let measured = self.measured.lock();
        measured.launches.is_empty() || measured.age >= TIMING_INTERVAL
    }

    /// Notes the times of a launch, and forgets the measurements that predicted less than half.
    pub(crate) fn measure(
        &self,
        whole: Sample,
        first_part: Sample,
        arguments: &[u8],
        info: &DeviceInfo,
    ) {
        let values = self.values(arguments);
        let Measured { launches, age } = &mut *self.measured.lock();
        launches.retain(|it| {
            it.values != values && it.predict(whole.groups, &values, info) >= whole.time / 2
        });
        if launches.len() == MAX_MEASUREMENTS {
            launches.remove(0);
        }
        launches.push(Measurement { whole, first_part, values });
        *age = 0;
    }

    fn values(&self, arguments: &[u8]) -> Values {
        let mut values = Values::default();
        for (value, &(offset, mask)) in values.iter_mut().zip(&self.arguments) {
            *value =
                (read_argument(arguments, offset, 8) & mask).wrapping_shr(mask.trailing_zeros());
        }
        values
    }
}

impl Measured {
    /// The measurement with these `values`. Otherwise the one that predicts least, since each errs on the long side.
    fn closest(&self, groups: usize, values: &Values, info: &DeviceInfo) -> Option<&Measurement> {
        let same = self.launches.iter().find(|it| it.values == *values);
        same.or_else(|| self.launches.iter().min_by_key(|it| it.predict(groups, values, info)))
    }
}

impl Measurement {
    fn predict(&self, groups: usize, values: &Values, info: &DeviceInfo) -> Duration {
        let concurrent = self.whole.groups.min(USUAL_RESIDENT_GROUPS * info.compute_units as usize);
        let share = groups.max(concurrent) as f64 / self.whole.groups as f64;
        scale(self.whole.time, share * self.growth(values))
    }

    /// How many times as long a work-group takes, if each argument that has grown is the trip count of a loop.
    fn growth(&self, values: &Values) -> f64 {
        let growth = |(&new, &old): (&u64, &u64)| (new as f64 + 1.0) / (old as f64 + 1.0);
        values.iter().zip(&self.values).filter(|(new, old)| new > old).map(growth).product()
    }
}

fn scale(time: Duration, factor: f64) -> Duration {
    Duration::try_from_secs_f64(time.as_secs_f64() * factor).unwrap_or(Duration::MAX)
}
