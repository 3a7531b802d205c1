//! Decides which launches are so long that they are issued in parts.

use sycl_hal::DeviceInfo;

use super::group::{Code, Launch};

/// In the first part, for each compute unit. A GPU takes about a millisecond over so many that do nothing.
const PART_ITEMS: usize = 1 << 21;

/// The length of each part, in first parts. The last is repeated.
pub(crate) const GROWTH: [usize; 3] = [1, 4, 16];

/// A launch that can fail is left whole up to the length of so many first parts.
const FEWEST_PARTS: usize = 4;

/// Likewise for one that cannot. Beyond this, giving it all to the driver would hold up `submit`.
const FEWEST_INFALLIBLE_PARTS: usize = 1024;

/// How many work-groups the first part of `launch` has at most, unless it is left whole.
#[inline]
pub(crate) fn part_size(launch: &Launch, info: &DeviceInfo) -> Option<usize> {
    let Launch { shape, code: Code::Image { executable: Some(executable), .. }, .. } = launch
    else {
        return None;
    };
    if let Some(round) = shape.round {
        return Some((round.get() as usize).div_ceil(GROWTH[GROWTH.len() - 1]));
    }
    let groups: usize = shape.groups.iter().product();
    let items = shape.group_size.iter().product::<u32>() as usize;
    if groups * items <= PART_ITEMS {
        return None;
    }
    let size = match info.stops_failed_launches {
        // Such a device needs parts only where the launch exceeds its limit on groups.
        true => info.max_groups[0] as usize / GROWTH[GROWTH.len() - 1],
        false => info.compute_units.max(1) as usize * (PART_ITEMS / items),
    };
    let fewest = if executable.can_fail { FEWEST_PARTS } else { FEWEST_INFALLIBLE_PARTS };
    (groups > fewest * size).then_some(size)
}
