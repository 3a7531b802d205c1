//! Decides which launches are so long that they are issued in parts.

use sycl_hal::DeviceInfo;

use super::group::{KernelCode, Launch};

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
    let groups: usize = shape.groups.iter().product();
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
