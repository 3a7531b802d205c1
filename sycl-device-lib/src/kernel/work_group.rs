//! Hierarchical launches.

use sycl_abi::entry::DeviceKernel;
use sycl_abi::intrinsics;

use crate::host::observer::{LaunchKind, Observer};
use crate::host::{Fibers, GroupPosition, HostKernel};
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
    unsafe fn run_group(&self, place: &GroupPosition, _: &dyn Fibers) {
        let (id, size) = (E::from_axes(place.group_id), E::from_axes(place.group_size));
        Observer::begin_group::<E>(LaunchKind::Hierarchy);
        (self.body)(&Group::new(id, size, self.group_range));
    }
}
