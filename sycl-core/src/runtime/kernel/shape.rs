//! Chooses and validates a launch's work-group size and number of work-groups.

use std::iter;
use std::num::NonZeroU32;

use sycl_abi::launch::{Coarsening, LOCAL_ALIGNMENT};
use sycl_abi::table::Image;
use sycl_device_lib::Extent;
use sycl_device_lib::kernel::{Partition, UNROLL};
use sycl_hal::{DeviceInfo, PreferredGroups};

use super::requirements::check_local_memory;
use crate::error::{Error, Result, error};
use crate::runtime::driver::DeviceDescriptor;

/// The grid of a launch, within its device's limits on a work-group. Axis 0 varies fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaunchShape {
    /// All zero if there are no items.
    pub(crate) groups: [usize; 3],
    /// Zero, unless this is one part of a long launch.
    pub(crate) first_group: [usize; 3],
    pub(crate) group_size: [u32; 3],
    /// The work-group memory that the launch asks for.
    pub(crate) local_bytes: u32,
    /// For a very long reduction, the number of partial results, which its groups share. So no part
    /// of the launch may have more groups.
    pub(crate) max_part_groups: Option<NonZeroU32>,
}

/// The candidate work-group sizes for a range launch, best first. They are few because the driver
/// compiles a kernel again for each. Rows of 32 coalesce a sub-group's accesses, and several rows
/// let a stencil reuse its cache lines.
const RANGE_GROUPS: [[u32; 3]; 11] = [
    [32, 8, 1],
    [256, 1, 1],
    [32, 1, 8],
    [16, 16, 1],
    [8, 8, 4],
    [4, 64, 1],
    [4, 4, 16],
    [4, 1, 64],
    [1, 256, 1],
    [1, 8, 32],
    [1, 1, 256],
];

/// The default work-group size of a one-dimensional range launch or a reduction.
const GROUP_ITEMS: u32 = 256;

/// A launch is coarsened only if that leaves so many threads for each compute unit, which fill it twice.
const COARSENED_UNIT_THREADS: u64 = 4096;

/// It must also leave so many groups on its axis, since the last may be partly idle.
const COARSENED_AXIS_GROUPS: u32 = 4;

/// The most terms that one work-group sums on a CPU, which limits the rounding error of floats.
const CPU_REDUCTION_TERMS: usize = 1 << 16;

/// The terms that each item of a very long reduction takes, except on a CPU.
const LONG_REDUCTION_ITEM_TERMS: usize = 1 << 11;

/// The terms for each compute unit in one part of a very long reduction. They take far longer than
/// the wait between two parts.
const LONG_REDUCTION_UNIT_TERMS: usize = 1 << 26;

/// Enough that the cores finish at nearly the same time.
const CPU_GROUPS_PER_CORE: usize = 16;

/// A whole number of waves whether 2, 3, 4, 6 or 8 groups fit a compute unit at once.
const REDUCTION_GROUPS_PER_UNIT: usize = 24;

/// The most work-group memory that a reduction takes, so that several groups fit a compute unit.
const REDUCTION_LOCAL_BYTES: u64 = 16 << 10;

/// The most memory that a reduction's partial results take.
const REDUCTION_SCRATCH_BYTES: usize = 16 << 20;

/// How many ids `extent` has, unless that overflows.
pub(crate) fn checked_count<E: Extent>(extent: E) -> Option<usize> {
    match extent.to_axes(1) {
        axes if axes.contains(&0) => Some(0),
        [x, y, z] => x.checked_mul(y)?.checked_mul(z),
    }
}

/// The limit leaves room for ids to be rounded up to whole groups.
fn item_count<E: Extent>(extent: E) -> Result<usize> {
    checked_count(extent).filter(|&count| count <= isize::MAX as usize).ok_or_else(|| {
        error!(InvalidLaunch, "a launch of extent {extent:?} has more than {} items", isize::MAX)
    })
}

impl LaunchShape {
    pub(crate) fn is_empty(&self) -> bool {
        self.groups[0] == 0
    }

    pub(crate) fn group_count(&self) -> usize {
        self.groups.iter().product()
    }

    /// Chooses a work-group size, and enough groups to cover `extent`.
    pub(crate) fn for_range<E: Extent>(device: &DeviceDescriptor, extent: E) -> Result<Self> {
        let (count, axes, info) = (item_count(extent)?, extent.to_axes(1), &device.info);
        let group_size = if let Some(simd_width @ 2..) = info.simd_width {
            shrink_to_fit(simd_group_size(axes, count, simd_width, info), info)
        } else if E::DIMENSIONS == 1 || count == 0 {
            shrink_to_fit([linear_group_size(count, info), 1, 1], info)
        } else {
            best_group_size(axes, E::DIMENSIONS, info)
        };
        let groups = if count == 0 { [0; 3] } else { groups_over(axes, group_size) };
        Ok(Self { groups, first_group: [0; 3], group_size, local_bytes: 0, max_part_groups: None })
    }

    /// Validates a work-group size that the user chose. `local_bytes` is below 2^32.
    pub(crate) fn for_groups<E: Extent>(
        device: &DeviceDescriptor,
        groups: E,
        group_size: E,
        local_bytes: usize,
    ) -> Result<Self> {
        if checked_count(group_size) == Some(0) {
            return Err(error!(
                InvalidLaunch,
                "a work-group of extent {group_size:?} has no items"
            ));
        }
        if !group_fits(group_size, &device.info) {
            return Err(group_too_large(device, group_size));
        }
        check_local_memory(device, "the launch", local_bytes as u64, 0)?;
        let count = item_count(groups.zip_axes(group_size, usize::saturating_mul))?;
        Ok(Self {
            groups: if count == 0 { [0; 3] } else { groups.to_axes(1) },
            first_group: [0; 3],
            group_size: group_size.to_axes(1).map(|n| n as u32),
            // An atomic operation on a byte may access the whole word that holds it.
            local_bytes: local_bytes.next_multiple_of(size_of::<u32>()) as u32,
            max_part_groups: None,
        })
    }

    /// The shape for a `ReduceKernel` of `T`, with at least one group.
    pub(crate) fn for_reduction<T, E: Extent>(
        device: &DeviceDescriptor,
        extent: E,
    ) -> Result<Self> {
        let (info, size) = (&device.info, size_of::<T>().max(1));
        let room = REDUCTION_LOCAL_BYTES.min(info.local_memory / 2) / size as u64;
        let room = if align_of::<T>() > LOCAL_ALIGNMENT { 1 } else { room.max(1) as u32 };
        let simd_width = info.simd_width;
        let most = simd_width.unwrap_or(GROUP_ITEMS).min(1 << room.ilog2());
        let (group_size, count) = (shrink_to_fit([most, 1, 1], info), item_count(extent)?);
        let items = group_size[0] as usize;
        let waves = info.compute_units as usize * REDUCTION_GROUPS_PER_UNIT;
        let groups = count
            .div_ceil(items * UNROLL)
            .min(simd_width.map_or(waves, |_| waves.max(count / CPU_REDUCTION_TERMS)))
            .min(REDUCTION_SCRATCH_BYTES / size)
            .max(1);
        let local_bytes = if items == 1 { 0 } else { (items * size) as u32 };
        // A group cannot be stopped, so the terms of a very long reduction go to many short ones.
        let share = simd_width.map_or(items * LONG_REDUCTION_ITEM_TERMS, |_| CPU_REDUCTION_TERMS);
        let max_part_groups =
            (info.compute_units as usize * LONG_REDUCTION_UNIT_TERMS / share).next_power_of_two();
        let (groups, max_part_groups) =
            if info.image_format.is_some() && count > max_part_groups * share {
                let room = (REDUCTION_SCRATCH_BYTES / size).max(1);
                (count.div_ceil(share), NonZeroU32::new(1 << max_part_groups.min(room).ilog2()))
            } else {
                (groups, None)
            };
        Ok(Self {
            groups: [groups, 1, 1],
            first_group: [0; 3],
            group_size,
            local_bytes,
            max_part_groups,
        })
    }

    /// How many partial results a reduction of this shape leaves.
    pub(crate) fn results(&self) -> usize {
        self.max_part_groups.map_or(self.groups[0], |most| most.get() as usize)
    }

    /// How a reduction of this shape distributes `count` terms among its work-items.
    pub(crate) fn partition(&self, device: &DeviceDescriptor, count: usize) -> Partition {
        let is_cpu = device.info.simd_width.is_some();
        let distribute = if is_cpu || self.max_part_groups.is_some() {
            Partition::separate
        } else {
            Partition::interleaved
        };
        distribute(count, self.groups[0], self.group_size[0] as usize)
    }
}

/// Calls `launch` with the group offset and the hardware's grid for each piece of a launch of `image`.
#[inline]
pub(crate) fn for_each_grid(
    shape: &LaunchShape,
    image: &Image,
    info: &DeviceInfo,
    mut launch: impl FnMut([u64; 3], [u32; 3]) -> Result<()>,
) -> Result<()> {
    split_to_fit(shape, info.max_groups, |mut offset, mut groups| {
        let is_large = |&Coarsening { axis, factor }: &Coarsening| {
            let items = groups
                .iter()
                .chain(&shape.group_size)
                .fold(1u64, |all, &n| all.saturating_mul(n.into()));
            items / u64::from(factor) >= COARSENED_UNIT_THREADS * u64::from(info.compute_units)
                && groups
                    .get(usize::from(axis))
                    .is_some_and(|&n| n >= COARSENED_AXIS_GROUPS * u32::from(factor))
        };
        if let Some(coarsening) = image.coarsening.filter(is_large) {
            coarsening.apply(&mut offset, &mut groups);
        }
        launch(offset, groups)
    })
}

/// Splits a grid that exceeds the device's `limit`, and calls `launch` with the first group and the
/// extent of each piece.
#[inline]
fn split_to_fit(
    shape: &LaunchShape,
    limit: [u32; 3],
    mut launch: impl FnMut([u64; 3], [u32; 3]) -> Result<()>,
) -> Result<()> {
    let first = shape.first_group.map(|n| n as u64);
    if (0..3).all(|axis| shape.groups[axis] <= limit[axis] as usize) {
        return launch(first, shape.groups.map(|n| n as u32));
    }
    let pieces = |axis: usize| {
        let (all, most) = (shape.groups[axis] as u64, u64::from(limit[axis]));
        let next = move |start: &u64| Some(start + most).filter(|&next| next < all);
        iter::successors(Some(0), next)
            .map(move |start| (first[axis] + start, most.min(all - start) as u32))
    };
    for (z, depth) in pieces(2) {
        for (y, height) in pieces(1) {
            for (x, width) in pieces(0) {
                launch([x, y, z], [width, height, depth])?;
            }
        }
    }
    Ok(())
}

/// The first candidate size that leaves at most an eighth of the items idle, or else the one that
/// leaves fewest.
fn best_group_size(axes: [usize; 3], dimensions: usize, info: &DeviceInfo) -> [u32; 3] {
    let volume = |[x, y, z]: [usize; 3]| x as u128 * y as u128 * z as u128;
    let mut best = (u128::MAX, [1; 3]);
    // A kernel does not bounds-check an axis that it lacks, so items along it would repeat an id.
    for size in RANGE_GROUPS.into_iter().filter(|size| size[dimensions..].iter().all(|&n| n == 1)) {
        let size = shrink_to_fit(size, info);
        let launched = volume(groups_over(axes, size)) * volume(size.map(|n| n as usize));
        if 7 * launched <= 8 * volume(axes) {
            return size;
        }
        if launched < best.0 {
            best = (launched, size);
        }
    }
    best.1
}

/// The work-group size of a one-dimensional launch.
fn linear_group_size(count: usize, info: &DeviceInfo) -> u32 {
    let suits_largest = info.preferred_groups == PreferredGroups::Largest
        && count / info.max_group_items as usize
            >= info.compute_units as usize * CPU_GROUPS_PER_CORE;
    if suits_largest { 1 << info.max_group_items.ilog2() } else { GROUP_ITEMS }
}

/// The work-group size on a SIMD CPU. Long rows read memory best, and a small launch must still
/// have groups for every core.
fn simd_group_size(axes: [usize; 3], count: usize, simd_width: u32, info: &DeviceInfo) -> [u32; 3] {
    let share = count / (info.compute_units as usize * CPU_GROUPS_PER_CORE);
    let mut room = 1 << share.clamp(simd_width as usize, GROUP_ITEMS as usize).ilog2();
    axes.map(|items| {
        let side = items.min(room).next_power_of_two();
        room /= side;
        side as u32
    })
}

/// Each of `group_size` is a power of two.
fn groups_over(axes: [usize; 3], group_size: [u32; 3]) -> [usize; 3] {
    let along =
        |axis: usize| (axes[axis] + (group_size[axis] as usize - 1)) >> group_size[axis].ilog2();
    [along(0), along(1), along(2)]
}

/// Halves a group whose sides are powers of two until it suits the device.
fn shrink_to_fit(mut size: [u32; 3], info: &DeviceInfo) -> [u32; 3] {
    let most = match info.preferred_groups {
        PreferredGroups::AtMost(items) => items.min(info.max_group_items),
        _ => info.max_group_items,
    };
    for axis in (0..3).rev() {
        while size[axis] > 1
            && (size[axis] > info.max_group_size[axis] || size[0] * size[1] * size[2] > most)
        {
            size[axis] /= 2;
        }
    }
    size
}

fn group_fits<E: Extent>(size: E, info: &DeviceInfo) -> bool {
    checked_count(size).is_some_and(|items| items <= info.max_group_items as usize)
        && size.to_axes(1).iter().zip(info.max_group_size).all(|(&n, limit)| n <= limit as usize)
}

#[cold]
fn group_too_large<E: Extent>(device: &DeviceDescriptor, size: E) -> Error {
    let info = &device.info;
    let sides = E::from_axes(info.max_group_size.map(|n| n as usize));
    error!(
        InvalidLaunch,
        "a work-group of extent {size:?} is too large for {device}, which takes {} items and an \
         extent of {sides:?} at most. {}",
        info.max_group_items,
        (device.alternatives)(&|other| group_fits(size, other))
    )
}
