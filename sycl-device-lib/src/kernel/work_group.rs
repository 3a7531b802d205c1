//! Hierarchical launches.

use core::ops::Range;

use sycl_abi::entry::DeviceKernel;
use sycl_abi::intrinsics;

use crate::host::observer::{LaunchKind, Observer};
use crate::host::{Grid, HostKernel, Runner};
use crate::{Extent, Group, ids};

/// Runs a closure as if once for each work-group.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct WorkGroupKernel<E, F> {
    /// The user's closure.
    pub body: F,
    /// How many groups there are.
    pub group_range: E,
}

impl<E: Extent, F: Fn(&Group<'_, E>) + Copy> DeviceKernel for WorkGroupKernel<E, F> {
    #[inline]
    unsafe fn run(&self) {
        // SAFETY: this is an image, and group scope asks for no local id.
        let group = unsafe {
            intrinsics::enter_group_scope();
            Group::new(ids::group_id(), ids::group_size(), self.group_range)
        };
        (self.body)(&group);
    }
}

impl<E: Extent, F: Fn(&Group<'_, E>) + Send + Sync> HostKernel for WorkGroupKernel<E, F> {
    unsafe fn run_groups(&self, groups: Range<usize>, grid: &Grid, runner: &dyn Runner) {
        for id in grid.group_ids(groups, runner) {
            Observer::begin_group::<E>(LaunchKind::Hierarchy);
            (self.body)(&Group::new(id, E::from_axes(grid.group_size), self.group_range));
        }
    }
}
