//! The `Handler` actions that reduce, and their launches.
//!
//! Over an extent, one launch leaves a partial result for each work-group and a second combines those.
//! Over an nd-range, the user's work-groups leave one result each, which are then reduced in the same way.

use std::any::type_name;

use sycl_device_lib::kernel::{
    Combine, Exclusive, NdReduceKernel, Partials, ReduceKernel, ReductionInput, ReductionOutput,
};

use super::{Command, CopyToDevice, Handler, IndexSpace, Reductions};
use crate::error::error;
use crate::runtime::{AccessMode, LaunchShape};
use crate::{Accessible, Element, Extent, NdItem, Result};

/// All of a reduction but its terms.
#[derive(Clone, Copy, Debug)]
pub struct Reducer<T, C, O> {
    pub(super) identity: T,
    pub(super) combine: C,
    /// Of this command, with one element that no accessor overlaps.
    pub(super) totals: O,
}

impl<'h> Handler<'h> {
    /// Combines `term(id)` for each id of an [`Extent`], or `term(item)` for each item of an
    /// [`NdRange`](crate::NdRange), and leaves the result in the first element of `total`, which must not be
    /// empty.
    ///
    /// `term` runs once for each id, and may write. `identity` must change nothing that it is combined
    /// with, as it is used many times. The order of combination is unspecified, but the same from run to
    /// run on one device.
    ///
    /// Over an `NdRange`, `term` may use barriers, collectives and work-group memory. The device then needs
    /// [`Aspect::SubGroups`](crate::Aspect::SubGroups), and memory for one `T` for each work-group.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let (x, total) = (Buffer::from_slice(&[3.0f32, 4.0]), Buffer::zeroed(1));
    /// queue.submit(|h| {
    ///     let x = h.read(&x);
    ///     h.parallel_reduce(x.len(), &total, 0.0, move |i| x[i] * x[i], |a, b| a + b)
    /// })?;
    /// assert_eq!(total.get(0)?, 25.0);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    #[inline(always)]
    pub fn parallel_reduce<S: IndexSpace, T: Element, F, C>(
        self,
        space: S,
        total: &impl Accessible<Element = T>,
        identity: T,
        term: F,
        combine: C,
    ) -> Command<'h>
    where
        F: for<'k> Fn(S::Item<'k>) -> T + CopyToDevice + Send + Sync + 'h,
        C: Fn(T, T) -> T + CopyToDevice + Send + Sync + 'h,
    {
        let totals = self.bind_total(total);
        // SAFETY: this handler bound the total.
        unsafe { space.reduce(self, term, Reducer { identity, combine, totals }) }
    }

    /// As [`parallel_reduce`](Self::parallel_reduce), for a [`Reduction`](crate::Reduction), which may add
    /// to its total, or for a tuple of up to six. `term` then returns a tuple, with a term for each.
    ///
    /// Totals that overlap are `InvalidAccess`.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Buffer::from_slice(&[3.0f32, -4.0, 2.0]);
    /// let (sum, negatives) = (Buffer::filled(1, 100.0), Buffer::<u32>::zeroed(1));
    /// queue.submit(|h| {
    ///     let x = h.read(&x);
    ///     let sum = Reduction::new(&sum, 0.0, |a, b| a + b).accumulate();
    ///     let negatives = Reduction::new(&negatives, 0, |a, b| a + b);
    ///     h.parallel_reduce_into(x.len(), (sum, negatives), move |i| (x[i], u32::from(x[i] < 0.0)))
    /// })?;
    /// assert_eq!((sum.get(0)?, negatives.get(0)?), (101.0, 1));
    /// # sycl::Result::<()>::Ok(())
    /// ```
    #[inline(always)]
    pub fn parallel_reduce_into<S: IndexSpace, R: Reductions<'h>, F>(
        self,
        space: S,
        reductions: R,
        term: F,
    ) -> Command<'h>
    where
        F: for<'k> Fn(S::Item<'k>) -> R::Term + CopyToDevice + Send + Sync + 'h,
    {
        let Reducer { identity, combine, totals } = reductions.bind(&self);
        let combine = as_closure(combine);
        // SAFETY: this handler bound the totals.
        unsafe { space.reduce(self, term, Reducer { identity, combine, totals }) }
    }

    pub(super) fn bind_total<B: Accessible>(&self, total: &B) -> Exclusive<B::Element> {
        let total = total.buffer();
        let handle = self.builder.bind(total.on_device(AccessMode::Exclusive));
        if total.is_empty() {
            self.builder
                .fail(error!(InvalidAccess, "the buffer for a reduction's result is empty"));
        }
        // SAFETY: the command runs only if the buffer has an element and nothing overlaps it.
        unsafe { Exclusive::new(handle) }
    }

    pub(super) fn reduce_range<E: Extent, T: Element, F, C, O>(
        self,
        extent: E,
        term: F,
        reducer: Reducer<T, C, O>,
    ) -> Command<'h>
    where
        F: Fn(E) -> T + Copy + Send + Sync + 'h,
        C: Fn(T, T) -> T + Copy + Send + Sync + 'h,
        O: ReductionOutput<T> + 'h,
    {
        self.builder.forbid_local();
        match LaunchShape::for_reduction::<T, E>(self.builder.device(), extent) {
            // SAFETY: the shape is a reduction's, and a closure takes any id.
            Ok(shape) => unsafe { self.reduce(type_name::<F>(), shape, extent, term, reducer) },
            Err(error) => self.builder.fail(error),
        }
        self.done()
    }

    #[inline(always)]
    pub(super) fn reduce_groups<E: Extent, T: Element, F, C, O>(
        self,
        group_range: E,
        group_size: E,
        shape: Result<LaunchShape>,
        term: F,
        reducer: Reducer<T, C, O>,
    ) -> Command<'h>
    where
        F: Fn(NdItem<'_, E>) -> T + Copy + Send + Sync + 'h,
        C: Fn(T, T) -> T + Copy + Send + Sync + 'h,
        O: ReductionOutput<T> + 'h,
    {
        let count = shape.as_ref().map_or(0, |shape| shape.groups.iter().product());
        let results = self.scratch(count.max(1));
        let kernel = NdReduceKernel { term, combine: reducer.combine, results, group_range };
        let command = Self::new(self.builder).launch_groups::<F>(group_size, shape, kernel);
        let (name, partials) = (type_name::<C>(), Partials(results));
        match LaunchShape::for_reduction::<T, _>(self.builder.device(), count) {
            // SAFETY: the shape is a reduction's, and the first launch leaves a result for each id.
            Ok(shape) if shape.results() == 1 => unsafe {
                self.launch_reduction(name, shape, count, partials, reducer)
            },
            // SAFETY: as above.
            Ok(shape) => unsafe { self.reduce(name, shape, count, partials, reducer) },
            Err(error) => self.builder.fail(error),
        }
        command
    }

    /// A buffer of `count` elements that only this command's reduction uses.
    fn scratch<T>(&self, count: usize) -> Exclusive<T> {
        // SAFETY: no accessor has the buffer, and each caller asks for an element for each result.
        unsafe { Exclusive::new(self.builder.bind_scratch::<T>(count)) }
    }

    /// Launches the work-groups of `shape`, and then one that combines their results.
    ///
    /// # Safety
    /// `shape` is a reduction's for `T`, and `terms` has a term for each id of `extent`.
    unsafe fn reduce<E: Extent, T: Element, C, O>(
        &self,
        name: &'static str,
        shape: LaunchShape,
        extent: E,
        terms: impl ReductionInput<E, T> + 'h,
        reducer: Reducer<T, C, O>,
    ) where
        C: Fn(T, T) -> T + Copy + Send + Sync + 'h,
        O: ReductionOutput<T> + 'h,
    {
        let (Reducer { identity, combine, totals }, count) = (reducer, shape.results());
        let direct = totals.as_buffer().filter(|_| count == 1);
        let results = direct.unwrap_or_else(|| self.scratch(count));
        let first = Reducer { identity, combine, totals: results };
        // SAFETY: the caller's promise. `results` has an element for each result, and the second kernel has
        // one group, and an id for each result of the first.
        unsafe {
            self.launch_reduction(name, shape, extent, terms, first);
            if direct.is_none() {
                let last = LaunchShape { groups: [1; 3], max_part_groups: None, ..shape };
                self.launch_reduction(type_name::<C>(), last, count, Partials(results), reducer);
            }
        }
    }

    /// # Safety
    /// As for [`reduce`](Self::reduce), and the totals have an element for each result of `shape`.
    unsafe fn launch_reduction<E: Extent, T: Element>(
        &self,
        name: &'static str,
        shape: LaunchShape,
        extent: E,
        terms: impl ReductionInput<E, T> + 'h,
        reducer: Reducer<
            T,
            impl Fn(T, T) -> T + Copy + Send + Sync + 'h,
            impl ReductionOutput<T> + 'h,
        >,
    ) {
        let Reducer { identity, combine, totals: results } = reducer;
        let partition = shape.partition(self.builder.device(), extent.id_count());
        let mask = shape.results().next_power_of_two() - 1;
        let kernel = ReduceKernel { extent, partition, results, mask, terms, combine, identity };
        // SAFETY: the caller's promise, and a kernel that is `'h` borrows nothing.
        unsafe { self.builder.launch(name, shape, kernel) }
    }
}

fn as_closure<T>(combine: impl Combine<T>) -> impl Fn(T, T) -> T + Copy + Send + Sync {
    move |left, right| combine.combine(left, right)
}
