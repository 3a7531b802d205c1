//! Nd-range launches, whose work-items know their work-groups and can wait at barriers.

use core::cell::Cell;
use core::ops::Range;

use sycl_abi::entry::DeviceKernel;

use crate::host::observer::{LaunchKind, Observer};
use crate::host::{Grid, HostKernel, Runner};
use crate::{Extent, NdItem, ids};

/// Runs a closure for each item of each work-group.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NdRangeKernel<E, F> {
    /// The user's closure.
    pub body: F,
    /// How many groups there are.
    pub group_range: E,
}

impl<E: Extent, F: Fn(NdItem<'_, E>) + Copy> DeviceKernel for NdRangeKernel<E, F> {
    #[inline]
    unsafe fn run(&self) {
        // SAFETY: this is an image.
        let (local_id, local_range, group_id) =
            unsafe { (ids::local_id(), ids::group_size(), ids::group_id()) };
        let group_range = self.group_range;
        (self.body)(NdItem { local_id, local_range, group_id, group_range, host: None });
    }
}

impl<E: Extent, F: Fn(NdItem<'_, E>) + Send + Sync> HostKernel for NdRangeKernel<E, F> {
    unsafe fn run_groups(&self, groups: Range<usize>, grid: &Grid, runner: &dyn Runner) {
        let local_range = E::from_axes(grid.group_size);
        let (mut ids, group_id) = (grid.group_ids(groups, runner), Cell::new(local_range));
        let mut next_group = || {
            let Some(id) = ids.next() else { return false };
            group_id.set(id);
            Observer::begin_group::<E>(LaunchKind::NdRange);
            true
        };
        runner.run_fibers(local_range.id_count(), &mut next_group, &|fiber| {
            fiber.run(|position| {
                (self.body)(NdItem {
                    local_id: local_range.id_at(position),
                    local_range,
                    group_id: group_id.get(),
                    group_range: self.group_range,
                    host: Some(fiber),
                });
            });
        });
    }
}
