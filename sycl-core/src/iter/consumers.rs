//! The consumers that keep a chain's items, or only its effects.

use super::adaptors::{AsKey, Then};
use super::chain::{Chain, Length, prepared};
use super::in_place::Overlap;
use super::stage::{Arity, Stage};
use super::{Indexable, Iter, collect, kernels};
use crate::{AsView, Buffer, CopyToDevice, Element, Queue, Result};

impl<'q, C: Chain> Iter<'q, C> {
    /// Runs a consumer, with the steps that come before and after each.
    pub(crate) fn consume<R>(
        mut self,
        consumer: impl FnOnce(&Queue, &mut C, Length) -> Result<R>,
    ) -> Result<R> {
        if C::MUTATES_EARLY {
            self.queue.check_chain(|mut h| self.chain.visit_sources(&mut h))?;
        }
        self.chain.check(self.queue)?;
        let length = prepared(self.queue, &mut self.chain, false)?;
        let result = consumer(self.queue, &mut self.chain, length)?;
        self.chain.finish().map(|()| result)
    }

    /// Whether the host knows the number of items before anything runs.
    pub(crate) fn is_length_known(&self) -> Result<bool> {
        Ok(self.chain.check(self.queue)?.is_exact && <C::Stage as Stage>::Arity::IS_ONE)
    }

    /// Whether a source has a byte in common with `elements`.
    pub(crate) fn overlaps(&self, elements: &impl AsView) -> bool {
        Overlap::of(&self.chain, elements) != Overlap::None
    }

    /// The same items, one for each position. After a filter or a `flat_map` they are stored first.
    pub(crate) fn indexed(self) -> Iter<'q, C::Indexed>
    where
        C: Indexable,
    {
        self.wrap(C::indexed)
    }

    /// Pairs each item with `()`.
    pub(crate) fn keys_alone(self) -> Iter<'q, Then<C, AsKey>> {
        self.wrap(|chain| Then(chain, AsKey))
    }

    /// As [`collect`](Self::collect), but a contiguous source with no adaptor is not copied.
    pub(crate) fn into_buffer<T: Element>(self) -> Result<Buffer<T>>
    where
        C: for<'a> Chain<Item<'a> = T>,
    {
        let buffer = self.chain.as_buffer();
        if const { !C::IS_BUFFER } && buffer.is_none() {
            return self.collect();
        }
        let buffer = buffer.expect("the chain is a buffer");
        buffer.check().map(|()| buffer)
    }

    /// Calls `f` with each item, in any order. Like [`Queue::submit`], it does not wait.
    pub fn for_each<F>(self, f: F) -> Result<()>
    where
        F: for<'a> Fn(C::Item<'a>) + CopyToDevice + Send + Sync + 'static,
    {
        self.map(f).consume(kernels::for_each).map(drop)
    }

    /// A buffer with all the items, in their order. It waits only if the host does not know their number.
    pub fn collect<T: Element>(self) -> Result<Buffer<T>>
    where
        C: for<'a> Chain<Item<'a> = T>,
    {
        self.consume(collect::to_buffer)
    }

    /// All the items, in their order.
    pub fn to_vec<T: Element>(self) -> Result<Vec<T>>
    where
        C: for<'a> Chain<Item<'a> = T>,
    {
        self.queue.check_can_wait("`to_vec`", "use `collect_into`")?;
        self.consume(|queue, chain, length| collect::to_buffer(queue, chain, length)?.to_vec())
    }

    /// Puts the items at the start of `output`, and their number in the first element of `count`. The rest
    /// of `output` stays as it is. [`Buffer::up_to`] makes a source of the two.
    ///
    /// If `output` is too short, that is `InvalidAccess` where the host knows the number. Otherwise the
    /// launch fails, with the number in its error.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let (odd, count, sum) = (Buffer::zeroed(10), Buffer::zeroed(1), Buffer::zeroed(1));
    /// let steps = queue.record(|queue| {
    ///     queue.iter(0..10).filter(|n| n % 2 == 1).collect_into(&odd, &count)?;
    ///     queue.iter(odd.up_to(&count)).sum_into(&sum)
    /// })?;
    /// queue.submit(|h| h.replay(&steps))?;
    /// assert_eq!((count.get(0)?, sum.get(0)?), (5, 25));
    /// # sycl::Result::<()>::Ok(())
    /// ```
    pub fn collect_into<T: Element>(self, output: &Buffer<T>, count: &Buffer<usize>) -> Result<()>
    where
        C: for<'a> Chain<Item<'a> = T>,
    {
        self.consume(|queue, chain, length| collect::into(queue, chain, length, output, count))
    }
}
