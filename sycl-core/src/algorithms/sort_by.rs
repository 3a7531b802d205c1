//! The sorts that take a comparison.

use std::cmp::Ordering;

use super::merge_sort::{Less, MAX_MOVED_BYTES, Order, Sort};
use super::operand::Input;
use super::permutation::{self, Items, Size};
use super::segments::{Division, Rows, Segments};
use crate::iter::memory::Table;
use crate::iter::{Iter, Output};
use crate::{AsView, Buffer, CopyToDevice, Element, Handler, Queue, Result};

/// Puts the items of `input` in `output`, in the order of `compare`. Equal items keep their order, and the two may be
/// the same buffer.
///
/// If `compare` is no total order, the output is still a permutation of the input. For integers and floats,
/// [`sort`](super::sort) is faster.
///
/// It is a merge sort, with temporary memory for one more copy of the items, and on a CPU for up to another. Items of
/// more than 32 bytes are moved once, after their places have been sorted. They take 12 bytes each instead, and
/// their copy only if they are sorted in place or come from a chain.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let hits = Buffer::from_slice(&[(0.5f32, 'a'), (2.0, 'b'), (0.5, 'c')]);
/// sycl::algorithms::sort_by(&queue, &hits, &hits, |a, b| b.0.total_cmp(&a.0))?;
/// assert_eq!(hits.to_vec()?, [(2.0, 'b'), (0.5, 'a'), (0.5, 'c')]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`sort`](super::sort).
pub fn sort_by<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    compare: impl Fn(&T, &T) -> Ordering + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    sort_segments::<_, false>(queue, "sort_by", input, None::<Rows>, output, less_by(compare))
}

/// As [`sort_by`], in the order of each item's `key`, which is called for each comparison.
///
/// # Errors
/// As for [`sort_by`].
pub fn sort_by_key<T: Element, K: Ord>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    key: impl Fn(&T) -> K + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    sort_segments::<_, false>(queue, "sort_by_key", input, None::<Rows>, output, less_by_key(key))
}

/// Puts in `places` the place of the item that [`sort_by`] would put first, then that of the next, and so on.
///
/// It takes temporary memory for two copies of the items, each with 4 bytes more, and on a CPU for up to a third.
/// Items of more than 28 bytes take 12 bytes each instead.
///
/// # Errors
/// As for [`sort_by`].
pub fn argsort_by<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    places: &impl AsView<Element = usize>,
    compare: impl Fn(&T, &T) -> Ordering + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    const NAME: &str = "argsort_by";
    let less = less_by(compare);
    if const { size_of::<(T, u32)>() > MAX_MOVED_BYTES } {
        let (values, size) = permutation::stored(queue, NAME, input)?;
        size.check(places)?;
        let entries = permutation::identity(queue, size.len);
        let sorted = sorted::<_, false>(
            queue,
            entries,
            NAME,
            None::<Rows>,
            by_place(&values, less),
            |_| Ok(size.len),
        )?;
        permutation::widen(queue, &sorted, places)
    } else {
        let entries = permutation::with_places(queue, input);
        let check = |size: Size| size.check(places).map(|()| size.len);
        let sorted = sorted::<_, false>(queue, entries, NAME, None::<Rows>, by_value(less), check)?;
        permutation::store(
            queue,
            queue.iter(&sorted).map(|(_, place)| place as usize),
            sorted.len(),
            places,
        )
    }
}

pub(super) fn less_by<T>(
    compare: impl Fn(&T, &T) -> Ordering + Copy + Send + Sync + 'static,
) -> impl Less<T> {
    move |a: &T, b: &T| compare(a, b).is_lt()
}

fn less_by_key<T, K: Ord>(key: impl Fn(&T) -> K + Copy + Send + Sync + 'static) -> impl Less<T> {
    move |a: &T, b: &T| key(a).lt(&key(b))
}

/// The order of the values themselves. As with the others here, calls with the same comparison then share their kernels.
pub(super) fn by_itself<T>(less: impl Less<T>) -> impl Order<T> {
    move |_: &Handler<'_>| less
}

/// The order of values that come with something else.
pub(super) fn by_value<T, U>(less: impl Less<T>) -> impl Order<(T, U)> {
    move |_: &Handler<'_>| move |a: &(T, U), b: &(T, U)| less(&a.0, &b.0)
}

/// The order of places in `values`.
pub(super) fn by_place<T: Element>(values: &Buffer<T>, less: impl Less<T>) -> impl Order<u32> {
    move |h: &Handler<'_>| {
        let values = Table::bind(h, values);
        move |&a: &u32, &b: &u32| less(&values.lend()[a as usize], &values.lend()[b as usize])
    }
}

/// The `segments` of `len` items, or else one with all.
pub(super) fn division(
    queue: &Queue,
    algorithm: &'static str,
    segments: Option<impl Segments>,
    len: usize,
) -> Result<Division> {
    match segments {
        Some(segments) => Division::of(queue, algorithm, segments, len),
        None => Division::of(queue, algorithm, Rows(len.max(1)), len),
    }
}

/// Sorts `entries` into a new buffer. `wanted` checks their number, and says how many of each segment are needed.
pub(super) fn sorted<E: Element, const SEGMENTED: bool>(
    queue: &Queue,
    entries: Iter<'_, impl Items<E>>,
    algorithm: &'static str,
    segments: Option<impl Segments>,
    order: impl Order<E>,
    wanted: impl FnOnce(Size) -> Result<usize>,
) -> Result<Buffer<E>> {
    permutation::consume(queue, algorithm, entries, |chain, size| {
        let (len, wanted, output) = (size.len, wanted(size)?, Output::new(size.len).buffer);
        let segments = &division(queue, algorithm, segments, len)?;
        if len == 0 {
            return Ok(Buffer::from_slice(&[]));
        }
        Sort { len, segments, wanted, output: &output, is_in_place: false }
            .run::<SEGMENTED>(queue, chain, order)?;
        Ok(output)
    })
}

/// Sorts each of the `segments`, which are there if it is `SEGMENTED`.
pub(super) fn sort_segments<T: Element, const SEGMENTED: bool>(
    queue: &Queue,
    algorithm: &'static str,
    input: impl Input<T>,
    segments: Option<impl Segments>,
    output: &impl AsView<Element = T>,
    less: impl Less<T>,
) -> Result<()> {
    if const { size_of::<T>() > MAX_MOVED_BYTES } {
        let (values, size) = permutation::stored(queue, algorithm, input)?;
        size.check(output)?;
        let (places, order) = (permutation::identity(queue, size.len), by_place(&values, less));
        let places =
            sorted::<_, SEGMENTED>(queue, places, algorithm, segments, order, |_| Ok(size.len))?;
        permutation::gather(queue, &places, &values, output)
    } else {
        let items = queue.iter(input).indexed();
        let is_in_place = items.overlaps(output);
        permutation::consume(queue, algorithm, items, |chain, size| {
            size.check(output)?;
            let (len, segments) = (size.len, &division(queue, algorithm, segments, size.len)?);
            permutation::output(queue, output, len, false, |output| {
                let sort = Sort { len, segments, wanted: len, output, is_in_place };
                sort.run::<SEGMENTED>(queue, chain, by_itself(less))
            })
        })
    }
}
