//! The `Handler` actions that launch a kernel: the `parallel_*` methods, but for reductions.

use std::any::type_name;

use sycl_abi::entry::expect_group_size;
use sycl_device_lib::kernel::{
    Body, Exclusive, ForEach, Kernel, Map, RangeKernel, WorkGroupKernel,
};

use super::{Command, CopyToDevice, Handler, IndexSpace, Mapped, Targets};
use crate::runtime::{AccessMode, InitialContents, LaunchShape};
use crate::{Buffer, Element, Extent, Group, Result};

impl<'h> Handler<'h> {
    /// Runs `kernel` once for each id of an [`Extent`], or each item of an [`NdRange`](crate::NdRange).
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let table = Buffer::<usize, _>::zeroed([2, 3]);
    /// queue.submit(|h| {
    ///     let table = h.write(&table);
    ///     h.parallel_for([2, 3], move |[r, c]| table.set([r, c], 10 * r + c))
    /// })?;
    /// assert_eq!(table.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    #[inline(always)]
    pub fn parallel_for<S: IndexSpace, F>(self, space: S, kernel: F) -> Command<'h>
    where
        F: for<'k> Fn(S::Item<'k>) + CopyToDevice + Send + Sync + 'h,
    {
        space.launch(self, kernel)
    }

    /// Runs `kernel` with each id of a buffer and the element there, or of a tuple of up to six
    /// buffers and their elements. Each item owns its element, so any element type will do.
    ///
    /// Buffers of different extents are `InvalidLaunch`.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let (count, odd) = (Buffer::from_slice(&[1u8, 2]), Buffer::filled(2, false));
    /// queue.submit(|h| {
    ///     h.parallel_for_each((&count, &odd), move |_, (count, odd)| {
    ///         *count += 1;
    ///         *odd = *count % 2 == 1;
    ///     })
    /// })?;
    /// assert_eq!(odd.to_vec()?, [false, true]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    pub fn parallel_for_each<T: Targets, F>(self, targets: T, kernel: F) -> Command<'h>
    where
        F: for<'e> Fn(T::Extent, T::Item<'e>) + CopyToDevice + Send + Sync + 'h,
    {
        let (elements, extent) = targets.bind(&self);
        self.launch_range::<F, _>(extent, ForEach(elements, kernel))
    }

    /// Makes a buffer with `kernel(id)` at each id; see [`Queue::collect`](crate::Queue::collect).
    pub fn parallel_map<E: Extent, T: Element, F>(self, extent: E, kernel: F) -> Mapped<'h, T, E>
    where
        F: Fn(E) -> T + CopyToDevice + Send + Sync + 'h,
    {
        let buffer = Buffer::new(extent, InitialContents::Nothing);
        // SAFETY: the buffer has the launch's extent, and nobody else has it yet.
        let target =
            unsafe { Exclusive::new(self.builder.bind(buffer.on_device(AccessMode::Replace))) };
        let Command(brand) = self.launch_range::<F, _>(extent, Map(target, kernel));
        Mapped { buffer, brand }
    }

    /// Runs `kernel` as if once for each of `groups` work-groups of `group_size` items; see [`Group`].
    ///
    /// A group that is empty or too large for the device is `InvalidLaunch`.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let sums = Buffer::<usize>::zeroed(2);
    /// queue.submit(|h| {
    ///     let sums = h.write(&sums);
    ///     h.parallel_for_work_group(2, 4, move |g| {
    ///         let mine = g.private(0);
    ///         g.parallel_for_work_item(|it| mine.set(&it, it.global_id()));
    ///         sums.set(g.group_id(), g.reduce(&mine, |a, b| a + b));
    ///     })
    /// })?;
    /// assert_eq!(sums.to_vec()?, [6, 22]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    #[inline(always)]
    pub fn parallel_for_work_group<E: Extent, F>(
        self,
        groups: E,
        group_size: E,
        kernel: F,
    ) -> Command<'h>
    where
        F: Fn(&Group<'_, E>) + CopyToDevice + Send + Sync + 'h,
    {
        let builder = self.builder;
        let shape =
            LaunchShape::for_groups(builder.device(), groups, group_size, builder.local_bytes());
        let kernel = WorkGroupKernel { body: kernel, group_range: groups };
        self.launch_groups::<F>(group_size, shape, kernel)
    }

    /// Inlined into the user's code, as are its callers, so that the compiler sees a constant group size.
    #[inline(always)]
    pub(super) fn launch_groups<F>(
        self,
        group_size: impl Extent,
        shape: Result<LaunchShape>,
        kernel: impl Kernel + 'h,
    ) -> Command<'h> {
        let [x, y, z] = group_size.to_axes(1);
        expect_group_size(&kernel, x, y, z);
        self.launch::<F>(shape, kernel)
    }

    pub(super) fn launch_range<F, E: Extent>(
        self,
        extent: E,
        body: impl Body<E> + 'h,
    ) -> Command<'h> {
        self.builder.forbid_local();
        let shape = LaunchShape::for_range(self.builder.device(), extent);
        self.launch::<F>(shape, RangeKernel { extent, body })
    }

    /// `F` is the user's closure, for messages.
    fn launch<F>(self, shape: Result<LaunchShape>, kernel: impl Kernel + 'h) -> Command<'h> {
        match shape {
            // SAFETY: a kernel that is `'h` borrows nothing, and each caller's shape is its kernel's.
            Ok(shape) => unsafe { self.builder.launch(type_name::<F>(), shape, kernel) },
            Err(error) => self.builder.fail(error),
        }
        self.done()
    }
}
