//! The first launch of a reduction over an nd-range, which leaves one result for each work-group.

use core::ops::Range;

use sycl_abi::entry::DeviceKernel;

use super::{Exclusive, NdRangeKernel, ReductionOutput};
use crate::host::{Grid, HostKernel, Runner};
use crate::{Element, Extent, NdItem};

/// Runs a closure for each item of each work-group, and combines what a group's items return.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NdReduceKernel<E, T, F, C> {
    /// The user's closure.
    pub term: F,
    /// Combines two values.
    pub combine: C,
    /// An element for each group, in row-major order.
    pub results: Exclusive<T>,
    /// How many groups there are.
    pub group_range: E,
}

impl<E, T, F, C> NdReduceKernel<E, T, F, C>
where
    E: Extent,
    T: Element,
    F: Fn(NdItem<'_, E>) -> T + Sync,
    C: Fn(T, T) -> T + Copy + Sync,
{
    #[inline]
    fn items(&self) -> NdRangeKernel<E, impl Fn(NdItem<'_, E>) + Copy + Send + Sync> {
        let body = move |it: NdItem<'_, E>| {
            let total = it.group().reduce((self.term)(it), self.combine);
            if it.local_linear_id() == 0 {
                // SAFETY: there is an element for each group, and this one runs once.
                unsafe { self.results.store(it.group_linear_id(), total) }
            }
        };
        NdRangeKernel { body, group_range: self.group_range }
    }
}

impl<E, T, F, C> DeviceKernel for NdReduceKernel<E, T, F, C>
where
    E: Extent,
    T: Element,
    F: Fn(NdItem<'_, E>) -> T + Copy + Sync,
    C: Fn(T, T) -> T + Copy + Sync,
{
    #[inline]
    unsafe fn run(&self) {
        // SAFETY: the caller's promise, and both kernels have the same shape.
        unsafe { self.items().run() }
    }
}

impl<E, T, F, C> HostKernel for NdReduceKernel<E, T, F, C>
where
    E: Extent,
    T: Element,
    F: Fn(NdItem<'_, E>) -> T + Send + Sync,
    C: Fn(T, T) -> T + Copy + Send + Sync,
{
    unsafe fn run_groups(&self, groups: Range<usize>, grid: &Grid, runner: &dyn Runner) {
        // SAFETY: the caller's promise, and both kernels have the same shape.
        unsafe { self.items().run_groups(groups, grid, runner) }
    }
}
