//! Decides which launches are so long that they are issued in parts: by their size on any device, and by their
//! expected time on one with a [time limit](crate::runtime::driver::time_limit).

use std::time::Duration;

use sycl_hal::DeviceInfo;

use super::group::{KernelCode, Launch, Operation};
use crate::runtime::buffer::Access;
use crate::runtime::device::Context;
use crate::runtime::driver::{capture, time_limit};
use crate::runtime::kernel::RunTime;
use crate::runtime::memory::UsmKind;

/// Work-items for each compute unit in the first part. A GPU runs this many empty ones in about 1
/// ms.
const PART_ITEMS: usize = 1 << 21;

/// The size of each successive part, as a multiple of the first. The last entry repeats.
pub(crate) const PART_GROWTH: [usize; 3] = [1, 4, 16];

/// A launch that can fail is not split unless it is more than this many times the first part.
const MIN_PARTS: usize = 4;

/// The same for a launch that cannot fail. Giving a longer one to the driver whole would block
/// `submit`.
const MIN_INFALLIBLE_PARTS: usize = 1024;

/// The most work-groups in the first part of `launch`, or `None` if it is not split.
#[inline]
pub(crate) fn part_size(launch: &Launch, info: &DeviceInfo) -> Option<usize> {
    let Launch { shape, code: KernelCode::Image { executable: Some(executable), .. }, .. } = launch
    else {
        return None;
    };
    if let Some(max_part_groups) = shape.max_part_groups {
        return Some((max_part_groups.get() as usize).div_ceil(PART_GROWTH[PART_GROWTH.len() - 1]));
    }
    let groups = shape.group_count();
    let items = shape.group_size.iter().product::<u32>() as usize;
    if groups * items <= PART_ITEMS {
        return None;
    }
    let size = match info.stops_failed_launches {
        // Such a device needs parts only where the launch exceeds its limit on groups.
        true => info.max_groups[0] as usize / PART_GROWTH[PART_GROWTH.len() - 1],
        false => info.compute_units.max(1) as usize * (PART_ITEMS / items),
    };
    let fewest = if executable.can_fail { MIN_PARTS } else { MIN_INFALLIBLE_PARTS };
    (groups > fewest * size).then_some(size)
}

impl Launch {
    /// What predicts its time, and its arguments, if it runs an image.
    pub(crate) fn run_time(&self) -> Option<(&RunTime, &[u8])> {
        match &self.code {
            KernelCode::Image { executable: Some(executable), arguments, .. }
                if !self.shape.is_empty() =>
            {
                Some((&executable.run_time, arguments))
            }
            _ => None,
        }
    }

    /// Whether it must be issued in parts that are timed, since it may exceed the device's budget.
    #[inline]
    pub(crate) fn needs_timing(&self, info: &DeviceInfo) -> bool {
        let Some(budget) = time_limit::budget(info) else { return false };
        // A reproducer bundle needs the whole launch.
        !capture::is_requested()
            && self.run_time().is_some_and(|(run_time, _)| {
                run_time.is_outdated() || self.expected_time(info).is_none_or(|time| time > budget)
            })
    }

    /// `None` if its kernel has not been timed.
    pub(crate) fn expected_time(&self, info: &DeviceInfo) -> Option<Duration> {
        let Some((run_time, arguments)) = self.run_time() else { return Some(Duration::ZERO) };
        run_time.predict(self.shape.group_count(), arguments, info)
    }
}

impl Operation {
    /// How much of a device's `budget` it is expected to take.
    pub(crate) fn expected_time(&self, context: &Context, budget: Duration) -> Duration {
        let on_device = |access: &Access| {
            !access.range.is_empty() && access.storage.replica_on(context).1.kind == UsmKind::Device
        };
        match self {
            Self::Launch(launch) => launch.expected_time(context.info()).unwrap_or(budget),
            Self::Fill { to, .. } | Self::Prefetch(to) => {
                time_limit::of_transfer(to.range.len(), on_device(to))
            }
            Self::Copy { from, to } => {
                time_limit::of_transfer(to.range.len(), on_device(from) && on_device(to))
            }
        }
    }
}
