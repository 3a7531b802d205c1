//! The index spaces of `parallel_for` and of reductions: a plain extent, or an `NdRange` with work-groups.

use sycl_device_lib::kernel::{NdRangeKernel, Plain, ReductionOutput};

use super::reduce::Reducer;
use super::{Command, Handler};
use crate::error::error;
use crate::runtime::LaunchShape;
use crate::{Element, Extent, NdItem, Result};

/// A launch's extent, cut into work-groups whose items share memory and barriers.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let data = Buffer::from_slice(&[1, 2, 3, 4, 5, 6]);
/// queue.submit(|h| {
///     let (data, tile) = (h.write(&data), h.local::<i32, _>(3));
///     h.parallel_for(NdRange::new(6, 3), move |it| {
///         tile.set(it.local_id(), data.get(it.global_id()));
///         it.barrier();
///         data.set(it.global_id(), tile.get(2 - it.local_id()));
///     })
/// })?;
/// assert_eq!(data.to_vec()?, [3, 2, 1, 6, 5, 4]);
/// # sycl::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NdRange<E = usize> {
    global: E,
    local: E,
}

impl<E: Extent> NdRange<E> {
    /// `global` items in groups of `local`. A `global` that `local` does not divide, or a group that is
    /// empty or too large for the device, is `InvalidLaunch` from `submit`.
    #[inline(always)]
    pub fn new(global: E, local: E) -> Self {
        Self { global, local }
    }

    /// The extent of the whole launch, in items.
    pub fn global_range(&self) -> E {
        self.global
    }

    /// The extent of a work-group.
    pub fn local_range(&self) -> E {
        self.local
    }

    /// The number of groups, and their shape on the handler's device.
    fn divide(self, handler: &Handler<'_>) -> (E, Result<LaunchShape>) {
        let (Self { global, local }, builder) = (self, handler.builder);
        let groups = global.zip_axes(local, |all, each| all.checked_div(each).unwrap_or(0));
        let shape = LaunchShape::for_groups(builder.device(), groups, local, builder.local_bytes());
        (groups, shape.and_then(|shape| self.check_division(groups).map(|()| shape)))
    }

    fn check_division(self, groups: E) -> Result<()> {
        let Self { global, local } = self;
        if groups.zip_axes(local, usize::wrapping_mul) == global {
            return Ok(());
        }
        Err(error!(
            InvalidLaunch,
            "the work-group extent {local:?} does not divide the global extent {global:?}: \
             round the global extent up, and have the kernel skip the extra ids"
        ))
    }
}

/// What [`Handler::parallel_for`] and a reduction run over: an [`Extent`], whose kernel takes an id, or an
/// [`NdRange`], whose kernel takes an [`NdItem`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extent or an `NdRange`",
    label = "expected `usize`, `[usize; 2]`, `[usize; 3]` or an `NdRange`",
    note = "convert another integer with `as usize`, and write `n` for `0..n`"
)]
pub trait IndexSpace: sealed::Sealed {
    /// What the kernel takes.
    type Item<'k>;

    #[doc(hidden)]
    fn launch<'h, F>(self, handler: Handler<'h>, kernel: F) -> Command<'h>
    where
        F: for<'k> Fn(Self::Item<'k>) + Copy + Send + Sync + 'h;

    /// # Safety
    /// `reducer` was bound by `handler`.
    #[doc(hidden)]
    unsafe fn reduce<'h, T, F, C, O>(
        self,
        handler: Handler<'h>,
        term: F,
        reducer: Reducer<T, C, O>,
    ) -> Command<'h>
    where
        T: Element,
        F: for<'k> Fn(Self::Item<'k>) -> T + Copy + Send + Sync + 'h,
        C: Fn(T, T) -> T + Copy + Send + Sync + 'h,
        O: ReductionOutput<T> + 'h;
}

mod sealed {
    pub trait Sealed {}
    impl<E: super::Extent> Sealed for E {}
    impl<E> Sealed for super::NdRange<E> {}
}

impl<E: Extent> IndexSpace for E {
    type Item<'k> = E;

    fn launch<'h, F>(self, handler: Handler<'h>, kernel: F) -> Command<'h>
    where
        F: for<'k> Fn(Self::Item<'k>) + Copy + Send + Sync + 'h,
    {
        handler.launch_range::<F, E>(self, Plain(kernel))
    }

    unsafe fn reduce<'h, T, F, C, O>(
        self,
        handler: Handler<'h>,
        term: F,
        reducer: Reducer<T, C, O>,
    ) -> Command<'h>
    where
        T: Element,
        F: for<'k> Fn(Self::Item<'k>) -> T + Copy + Send + Sync + 'h,
        C: Fn(T, T) -> T + Copy + Send + Sync + 'h,
        O: ReductionOutput<T> + 'h,
    {
        handler.reduce_range(self, term, reducer)
    }
}

impl<E: Extent> IndexSpace for NdRange<E> {
    type Item<'k> = NdItem<'k, E>;

    #[inline(always)]
    fn launch<'h, F>(self, handler: Handler<'h>, kernel: F) -> Command<'h>
    where
        F: for<'k> Fn(Self::Item<'k>) + Copy + Send + Sync + 'h,
    {
        let (local, (groups, shape)) = (self.local, self.divide(&handler));
        handler.launch_groups::<F>(
            local,
            shape,
            NdRangeKernel { body: kernel, group_range: groups },
        )
    }

    #[inline(always)]
    unsafe fn reduce<'h, T, F, C, O>(
        self,
        handler: Handler<'h>,
        term: F,
        reducer: Reducer<T, C, O>,
    ) -> Command<'h>
    where
        T: Element,
        F: for<'k> Fn(Self::Item<'k>) -> T + Copy + Send + Sync + 'h,
        C: Fn(T, T) -> T + Copy + Send + Sync + 'h,
        O: ReductionOutput<T> + 'h,
    {
        let (local, (groups, shape)) = (self.local, self.divide(&handler));
        handler.reduce_groups(groups, local, shape, term, reducer)
    }
}
