//! A work-item of an nd-range launch.

use core::fmt;
use core::panic::Location;

use sycl_abi::{intrinsics, on_device};

use crate::host::{ConvergencePoint, ExecutionScope, Fiber};
use crate::{Extent, SubGroup, WorkGroup};

/// A work-item of a launch over an `NdRange`: its ids, its barrier and its groups.
///
/// It cannot leave its kernel, and is neither `Send` nor `Sync`.
#[derive(Clone, Copy)]
pub struct NdItem<'k, E = usize> {
    pub(crate) local_id: E,
    pub(crate) local_range: E,
    pub(crate) group_id: E,
    pub(crate) group_range: E,
    /// `None` in an image.
    pub(crate) host: Option<&'k Fiber<'k>>,
}

impl<'k, E: Extent> NdItem<'k, E> {
    /// The item's id in the whole launch.
    #[inline]
    pub fn global_id(&self) -> E {
        self.group_id.global_id(self.local_range, self.local_id)
    }

    /// The item's id in its work-group.
    #[inline]
    pub fn local_id(&self) -> E {
        self.local_id
    }

    /// The work-group's id.
    #[inline]
    pub fn group_id(&self) -> E {
        self.group_id
    }

    /// The extent of the whole launch, in items.
    #[inline]
    pub fn global_range(&self) -> E {
        self.group_range.zip_axes(self.local_range, usize::wrapping_mul)
    }

    /// The extent of a work-group.
    #[inline]
    pub fn local_range(&self) -> E {
        self.local_range
    }

    /// The extent of the whole launch, in work-groups.
    #[inline]
    pub fn group_range(&self) -> E {
        self.group_range
    }

    /// The row-major position of [`global_id`](Self::global_id).
    #[inline]
    pub fn global_linear_id(&self) -> usize {
        self.global_range().offset_of(self.global_id())
    }

    /// The row-major position of [`local_id`](Self::local_id).
    #[inline]
    pub fn local_linear_id(&self) -> usize {
        self.local_range.offset_of(self.local_id)
    }

    /// The row-major position of [`group_id`](Self::group_id).
    #[inline]
    pub fn group_linear_id(&self) -> usize {
        self.group_range.offset_of(self.group_id)
    }

    /// The item's work-group, for collectives.
    #[inline]
    pub fn group(&self) -> WorkGroup<'k, E> {
        WorkGroup(*self)
    }

    /// The item's sub-group, for collectives.
    #[inline]
    pub fn sub_group(&self) -> SubGroup<'k> {
        SubGroup::new(self.local_linear_id(), self.local_range.id_count(), self.host)
    }

    /// Waits for every item of the work-group. Each then sees all that the others wrote before it.
    ///
    /// Every item of the group must reach the same barrier. If not, the launch is a `KernelPanic`.
    #[inline]
    #[track_caller]
    pub fn barrier(&self) {
        if on_device() {
            // SAFETY: this is an image, and items exist only in nd-range kernels.
            unsafe { intrinsics::barrier(Location::caller()) }
        } else {
            wait_on_host(self.host, Location::caller());
        }
    }
}

#[inline]
fn wait_on_host(fiber: Option<&Fiber<'_>>, location: &'static Location<'static>) {
    let barrier =
        ConvergencePoint { location, execution_scope: ExecutionScope::WorkGroup, value_type: None };
    fiber.expect("an item on the host runs in a fiber").converge(barrier);
}

impl<E: Extent> fmt::Debug for NdItem<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NdItem")
            .field("group_id", &self.group_id)
            .field("local_id", &self.local_id)
            .finish_non_exhaustive()
    }
}
