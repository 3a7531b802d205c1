//! Scratch memory: a device buffer that holds the large private variables of kernels, as
//! [`SCRATCH_CONSTANT`] describes.
//!
//! Each stream has its own. A launch whose work-groups do not all fit is split into sub-grids, which
//! run one after another.

use std::sync::Arc;

use sycl_hal::abi::table::spirv::{self, SCRATCH_CONSTANT, SCRATCH_LANES};
use sycl_hal::{Allocation, DeviceInfo, DeviceType, Error, KernelSource, Result};

use crate::adapter::ShaderProperties;
use crate::device::Context;
use crate::memory::{Buffer, Placement};

/// The most bytes of private arrays that are left to the driver. None states its limit, and NVIDIA's
/// takes seconds to refuse 16 KiB.
const MAX_ARRAY_BYTES: u64 = 12 << 10;

/// The largest scratch buffer, unless one work-group needs more. It holds 65,536 items with 16 KiB
/// each.
const MAX_BUFFER_BYTES: u64 = 1 << 30;

/// A scratch buffer also takes at most one in so many bytes of the device's memory.
const MEMORY_SHARE: u64 = 64;

/// A device's limits on scratch memory.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// For the work-groups of one sub-grid.
    max_buffer_bytes: u64,
    /// For a single work-group, within which a driver may compute offsets in 32 bits.
    max_group_bytes: u64,
}

impl Limits {
    pub(crate) fn of(info: &DeviceInfo) -> Self {
        let wanted = match info.device_type {
            // A core runs one group at a time, so more would only leave its caches.
            DeviceType::Cpu => u64::from(info.compute_units) << 25,
            _ => u64::MAX,
        };
        let share = info.global_memory / MEMORY_SHARE;
        let max_buffer_bytes = wanted.min(MAX_BUFFER_BYTES).min(share).min(info.max_allocation);
        Self { max_buffer_bytes, max_group_bytes: info.max_allocation.min(1 << 31) }
    }

    pub(crate) fn bytes_per_item(self, group_size: [u32; 3]) -> u64 {
        self.max_group_bytes / slots(group_size)
    }
}

fn slots(group_size: [u32; 3]) -> u64 {
    group_size.into_iter().map(u64::from).product::<u64>().next_multiple_of(SCRATCH_LANES.into())
}

/// The specialisation of an image that uses scratch memory.
#[derive(Clone, Copy)]
pub(crate) struct Specialisation {
    pub(crate) group_bytes: u64,
    /// Whether the specialisation with ordinary private arrays is missing or not worth trying.
    pub(crate) is_preferred: bool,
}

impl Specialisation {
    pub(crate) fn of(source: &KernelSource<'_>, properties: &ShaderProperties) -> Option<Self> {
        let is_required = spirv::default_of(&source.image.code, SCRATCH_CONSTANT)? != 0;
        let bytes = source.image.private_bytes().max(4);
        let is_preferred =
            is_required || properties.workarounds.prefer_scratch_memory || bytes > MAX_ARRAY_BYTES;
        Some(Self { group_bytes: bytes * slots(source.group_size), is_preferred })
    }
}

/// A box of a launch's work-groups, which runs as one `vkCmdDispatchBase`.
pub(crate) struct SubGrid {
    pub(crate) first: [u32; 3],
    pub(crate) groups: [u32; 3],
    /// Where the memory of a group with id 0 would be, so that the first one's is at the buffer's start.
    pub(crate) address: u64,
}

pub(crate) struct Scratch {
    context: Arc<Context>,
    /// With its size.
    buffer: Option<(Buffer, u64)>,
    /// It is lowered if memory runs out, so that each launch does not ask again.
    max_buffer_bytes: u64,
}

impl Scratch {
    pub(crate) fn new(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            buffer: None,
            max_buffer_bytes: context.scratch.max_buffer_bytes,
        }
    }

    /// Grows the buffer for a launch, and splits the launch into sub-grids that fit. `finish` waits for
    /// the stream's work.
    pub(crate) fn split_launch(
        &mut self,
        groups: [u32; 3],
        group_bytes: u64,
        finish: &dyn Fn() -> Result<()>,
    ) -> Result<impl Iterator<Item = SubGrid> + use<>> {
        let all = groups.into_iter().map(u64::from).fold(group_bytes, u64::saturating_mul);
        // Sizes double, so that a stream seldom waits for a larger buffer.
        let rounded = all.checked_next_power_of_two().unwrap_or(all);
        let wanted = rounded.min(self.max_buffer_bytes).max(group_bytes);
        if self.buffer.as_ref().is_some_and(|&(_, bytes)| bytes < wanted) {
            finish()?;
            self.buffer = None;
        }
        let (buffer, bytes) = match &mut self.buffer {
            Some(known) => known,
            none => {
                let new = |bytes| Buffer::new(&self.context, bytes, Placement::Device);
                let (buffer, bytes) = allocate_largest(wanted, group_bytes, new)?;
                if bytes < wanted {
                    self.max_buffer_bytes = bytes;
                }
                none.insert((buffer, bytes))
            }
        };
        Ok(sub_grids(groups, *bytes / group_bytes, buffer.address(), group_bytes))
    }
}

/// Halves `bytes`, down to `least`, until `allocate` finds room. Also gives the size that did.
fn allocate_largest<T>(
    mut bytes: u64,
    least: u64,
    allocate: impl Fn(u64) -> Result<T>,
) -> Result<(T, u64)> {
    loop {
        match allocate(bytes) {
            Err(Error::OutOfMemory { .. }) if bytes > least => bytes = least.max(bytes / 2),
            result => return Ok((result?, bytes)),
        }
    }
}

/// Splits `all` into sub-grids of at most `room` groups, in the order of their ids.
fn sub_grids(
    all: [u32; 3],
    room: u64,
    start: u64,
    group_bytes: u64,
) -> impl Iterator<Item = SubGrid> {
    let mut left = room;
    let most = all.map(|count| {
        let taken = left.clamp(1, count.into());
        left /= u64::from(count);
        taken as u32
    });
    let starts = move |axis: usize| (0..all[axis]).step_by(most[axis] as usize);
    let rows = starts(2).flat_map(move |z| starts(1).map(move |y| (y, z)));
    rows.flat_map(move |(y, z)| starts(0).map(move |x| [x, y, z])).map(move |first| {
        let groups = [0, 1, 2].map(|axis| most[axis].min(all[axis] - first[axis]));
        let ([x, y, z], [width, height, _]) = (first.map(u64::from), groups.map(u64::from));
        let skipped = ((z * height + y) * width + x).wrapping_mul(group_bytes);
        SubGrid { first, groups, address: start.wrapping_sub(skipped) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_buffer_shrinks_to_one_group_before_memory_runs_out() {
        let with_room = |room| {
            let full = || Error::OutOfMemory { call: "vkAllocateMemory", code: "full".into() };
            let found =
                allocate_largest(64, 5, |bytes| (bytes <= room).then_some(()).ok_or_else(full));
            found.ok().map(|((), bytes)| bytes)
        };
        assert_eq!([64, 63, 8, 7, 4].map(with_room), [Some(64), Some(32), Some(8), Some(5), None]);
    }

    #[test]
    fn each_group_runs_once_and_in_order_within_the_buffer() {
        for room in 1..=61 {
            let mut seen = Vec::new();
            for SubGrid { first, groups: [width, height, depth], address } in
                sub_grids([5, 4, 3], room, 0, 1)
            {
                for place in 0..width * height * depth {
                    let x = first[0] + place % width;
                    let y = first[1] + place / width % height;
                    let z = first[2] + place / width / height;
                    let own = address.wrapping_add(((z * height + y) * width + x).into());
                    assert!(own == place.into() && own < room);
                    seen.push((z * 4 + y) * 5 + x);
                }
            }
            assert!(seen.into_iter().eq(0..60), "{room}");
        }
    }
}
