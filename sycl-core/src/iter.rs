//! Parallel iterators over buffers, views, slices and ranges.
//!
//! ```
//! use sycl::prelude::*;
//!
//! let queue = Queue::new()?;
//! let (x, y) = (Buffer::from_slice(&[1.0f32, 2.0, 3.0]), Buffer::filled(3, 10.0f32));
//! queue.iter_mut(&y).zip(&x).for_each(|(y, x)| *y += 2.0 * x)?;
//! let dot: f32 = queue.iter((&x, &y)).map(|(x, y)| x * y).sum()?;
//! assert_eq!(dot, 88.0);
//! assert_eq!(queue.iter(0..20).filter(|n| n % 7 == 0).to_vec()?, [0, 7, 14]);
//! # sycl::Result::<()>::Ok(())
//! ```
//!
//! A chain starts at [`Queue::iter`], [`iter_mut`](Queue::iter_mut), [`chunks`](Queue::chunks) or
//! [`chunks_mut`](Queue::chunks_mut), and [`Iter`] has its adaptors and consumers. It is lazy: its consumer
//! runs all its closures in one kernel, where each is called at most once for an item. They are kernels, so
//! they capture with `move`, and only values that are `Copy`. [`with`](Iter::with) gives them a buffer.

mod adaptors;
pub(crate) mod chain;
mod collect;
mod consumers;
mod elements;
pub(crate) mod in_place;
pub(crate) mod kernels;
pub(crate) mod memory;
pub(crate) mod output;
mod reductions;
mod sources;
pub(crate) mod stage;
mod stored;
mod up_to;
pub(crate) mod with;
mod zip;

use std::fmt;

use self::adaptors::{Enumerate, Filter, FilterMap, FlatMap, Map, Then};
use self::chain::Seal;
pub use self::chain::{Chain, IntoChain};
pub use self::elements::{Elements, ElementsMut};
pub(crate) use self::output::Output;
use self::sources::{Chunks, InPlace};
pub(crate) use self::sources::{Copied, len_of};
pub use self::stored::Indexable;
use self::stored::Scanned;
pub use self::up_to::UpTo;
pub use self::with::Lend;
use self::with::With;
use self::zip::Zip;
use crate::{AsView, Buffer, CopyToDevice, Element, Queue};

/// A lazy parallel iterator, whose methods are those of `std`'s and rayon's.
///
/// A consumer gives what `std`'s would, in a [`Result`](crate::Result), and waits if the host needs a
/// value. Its `_into` form leaves that in a buffer instead, so it does not wait and can be
/// [recorded](Queue::record).
///
/// # Errors
/// A consumer gives `InvalidAccess` for sources of unequal lengths, a chunk of zero elements, a source that
/// overlaps a mutable one or the output, or an empty buffer for a result. A panic in a closure is a
/// `KernelPanic`, from the consumer if it waits, and else from a read of what the chain writes.
#[must_use = "a chain does nothing until it is consumed"]
pub struct Iter<'q, C> {
    queue: &'q Queue,
    chain: C,
}

impl Queue {
    /// A chain of the elements of `source` by value, in row-major order.
    ///
    /// That is `&buffer`, a view, [`up_to`](Buffer::up_to) of either, `&slice`, a `Range<usize>`, or a tuple
    /// of up to six of these, which must have one length.
    pub fn iter<S: IntoChain>(&self, source: S) -> Iter<'_, S::Chain> {
        Iter { queue: self, chain: source.into_chain(Seal) }
    }

    /// A chain of `&mut T` to each element, in row-major order.
    pub fn iter_mut<'s, S: ElementsMut<'s>>(&self, elements: S) -> Iter<'_, S::Chain> {
        Iter { queue: self, chain: elements.into_chain_mut(Seal) }
    }

    /// A chain of `&[T]` with `size` elements each, of which the last may have fewer. One work-item gets
    /// a whole chunk. That of a view must not span a gap, so its size divides the view's rows.
    pub fn chunks<S: Elements>(
        &self,
        elements: S,
        size: usize,
    ) -> Iter<'_, Chunks<Copied<S::View>>> {
        Iter { queue: self, chain: Chunks(Copied(elements.handle(Seal)), size) }
    }

    /// As [`chunks`](Self::chunks), of `&mut [T]`.
    pub fn chunks_mut<'s, V: AsView, S: ElementsMut<'s, Chain = InPlace<'s, V>>>(
        &self,
        elements: S,
        size: usize,
    ) -> Iter<'_, Chunks<InPlace<'s, V>>> {
        self.iter_mut(elements).wrap(|elements| Chunks(elements, size))
    }
}

impl<'q, C: Chain> Iter<'q, C> {
    fn wrap<D>(self, wrap: impl FnOnce(C) -> D) -> Iter<'q, D> {
        Iter { queue: self.queue, chain: wrap(self.chain) }
    }

    /// Replaces each item with `f` of it. The result cannot borrow the item.
    pub fn map<U, F>(self, f: F) -> Iter<'q, Then<C, Map<F>>>
    where
        F: for<'a> Fn(C::Item<'a>) -> U + CopyToDevice + Send + Sync + 'static,
    {
        self.wrap(|chain| Then(chain, Map(f)))
    }

    /// Keeps the items for which `keep` is true.
    pub fn filter<F>(self, keep: F) -> Iter<'q, Then<C, Filter<F>>>
    where
        F: for<'a> Fn(&C::Item<'a>) -> bool + CopyToDevice + Send + Sync + 'static,
    {
        self.wrap(|chain| Then(chain, Filter(keep)))
    }

    /// Replaces each item with what `f` gives for it, if anything.
    pub fn filter_map<U, F>(self, f: F) -> Iter<'q, Then<C, FilterMap<F>>>
    where
        F: for<'a> Fn(C::Item<'a>) -> Option<U> + CopyToDevice + Send + Sync + 'static,
    {
        self.wrap(|chain| Then(chain, FilterMap(f)))
    }

    /// Replaces each item with all that `f` gives for it. One work-item goes through those.
    ///
    /// To store them, [`collect`](Self::collect) allocates room for 16 for each position, and at least
    /// 128 MiB. If more come out, it runs the chain again with enough room, so a closure may print twice.
    /// A chain with a mutable source is `OutOfMemory` instead. [`collect_into`](Self::collect_into) always
    /// runs once.
    pub fn flat_map<I: IntoIterator, F>(self, f: F) -> Iter<'q, Then<C, FlatMap<F>>>
    where
        F: for<'a> Fn(C::Item<'a>) -> I + CopyToDevice + Send + Sync + 'static,
    {
        self.wrap(|chain| Then(chain, FlatMap(f)))
    }

    /// Pairs each item with a [`Read`](crate::Read) of all of `table`, a buffer, a view or a slice.
    /// `&map` of a [hash map](crate::collections::HashMap) gives a [`MapRead`](crate::collections::MapRead), and
    /// `&mut map` a [`MapWrite`](crate::collections::MapWrite).
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let (ids, prices) = ([2u32, 0, 2], Buffer::from_slice(&[5, 6, 7]));
    /// let paid = queue.iter(&ids).with(&prices).map(|(id, prices)| prices[id as usize]);
    /// assert_eq!(paid.to_vec()?, [7, 5, 7]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    pub fn with<S: Lend>(self, table: S) -> Iter<'q, With<C, S::Lender>> {
        self.wrap(|chain| With(chain, table.lender(Seal)))
    }

    /// Pairs each item with its index. After a filter or a `flat_map`, this and the other adaptors that need an
    /// [`Indexable`] chain store its items first.
    pub fn enumerate(self) -> Iter<'q, Then<C::Indexed, Enumerate>>
    where
        C: Indexable,
    {
        self.wrap(|chain| Then(chain.indexed(), Enumerate))
    }

    /// Pairs each item with that of `other`, which is a source as for [`Queue::iter`], or another chain.
    /// Unlike in `std`, the two must have one length.
    pub fn zip<S: IntoChain<Chain: Indexable>>(self, other: S) -> Iter<'q, Zipped<C, S::Chain>>
    where
        C: Indexable,
    {
        self.wrap(|chain| Zip((chain.indexed(), other.into_chain(Seal).indexed())))
    }

    /// Keeps only as many items as `count` says when the chain runs; see [`Buffer::up_to`].
    pub fn up_to(self, count: &Buffer<usize>) -> Iter<'q, UpTo<C::Indexed>>
    where
        C: Indexable,
    {
        self.wrap(|chain| UpTo { chain: chain.indexed(), count: Some(count.share()) })
    }

    /// Replaces each item with the combination of all up to and with it: an inclusive scan. That takes a
    /// kernel of its own. `identity` and `op` are as for [`reduce`](Self::reduce).
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// assert_eq!(queue.iter(1..5).scan_with(1, |a, b| a * b).to_vec()?, [1, 2, 6, 24]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    pub fn scan_with<T: Element, F>(self, identity: T, op: F) -> Iter<'q, Scanned<C::Indexed, T, F>>
    where
        C: for<'a> Indexable<Item<'a> = T>,
        F: Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static,
    {
        self.wrap(|chain| Scanned::new(chain.indexed(), identity, op))
    }
}

type Zipped<A, B> = Zip<(<A as Indexable>::Indexed, <B as Indexable>::Indexed)>;

/// A chain that is zipped with another runs on that one's queue.
impl<C: Chain> IntoChain for Iter<'_, C> {
    type Chain = C;

    fn into_chain(self, _: Seal) -> C {
        self.chain
    }
}

impl<C> fmt::Debug for Iter<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter").field("queue", self.queue).finish_non_exhaustive()
    }
}
