//! The sorts of each segment of an input.

use std::cmp::Ordering;

use super::merge_sort::MAX_MOVED_BYTES;
use super::operand::{Input, check_apart};
use super::permutation::{self, Size};
use super::segments::Segments;
use super::sort::{self, RadixKey};
use super::sort_by::{by_value, less_by, sort_segments, sorted};
use crate::iter::Output;
use crate::{AsView, CopyToDevice, Element, Queue, Result};

/// Sorts the keys of each segment of `input` into the same places of `output`, in the order of [`sort`](super::sort).
/// The two may be the same buffer.
///
/// It is a merge sort that shares the work evenly, however long or short the segments are. It takes the temporary
/// memory of [`sort_by`](super::sort_by), and with offsets one more copy of keys that are sorted in place.
///
/// ```
/// # use sycl::prelude::*;
/// use sycl::algorithms::{Rows, segmented_sort};
///
/// # let queue = Queue::new()?;
/// let (keys, sorted) = (Buffer::from_slice(&[6, 5, 4, 3, 2, 1]), Buffer::zeroed(6));
/// segmented_sort(&queue, &keys, &[0u32, 4, 4, 6], &sorted)?;
/// assert_eq!(sorted.to_vec()?, [3, 4, 5, 6, 1, 2]);
/// segmented_sort(&queue, &keys, Rows(2), &sorted)?;
/// assert_eq!(sorted.to_vec()?, [5, 6, 3, 4, 1, 2]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// Those of [`Segments`] and of [`sort`](super::sort).
pub fn segmented_sort<K: RadixKey>(
    queue: &Queue,
    input: impl Input<K>,
    segments: impl Segments,
    output: &impl AsView<Element = K>,
) -> Result<()> {
    sort_segments::<_, true>(
        queue,
        "segmented_sort",
        input,
        Some(segments),
        output,
        less_by(sort::compare),
    )
}

/// As [`segmented_sort`], in the order of `compare`. Equal items keep their order.
///
/// A segment on whose items `compare` is no total order is still a permutation of them, and the others are sorted.
///
/// # Errors
/// As for [`segmented_sort`].
pub fn segmented_sort_by<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    segments: impl Segments,
    output: &impl AsView<Element = T>,
    compare: impl Fn(&T, &T) -> Ordering + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    sort_segments::<_, true>(
        queue,
        "segmented_sort_by",
        input,
        Some(segments),
        output,
        less_by(compare),
    )
}

/// As [`segmented_sort`], with a value for each key that moves with it. Equal keys keep their order.
///
/// It takes temporary memory for two copies of the pairs, and on a CPU for up to a third.
///
/// # Errors
/// As for [`segmented_sort`], and `InvalidAccess` if the two outputs overlap.
pub fn segmented_sort_pairs<K: RadixKey, V: Element>(
    queue: &Queue,
    input: (impl Input<K>, impl Input<V>),
    segments: impl Segments,
    output: (&impl AsView<Element = K>, &impl AsView<Element = V>),
) -> Result<()> {
    const NAME: &str = "segmented_sort_pairs";
    check_apart(NAME, output.0, output.1)?;
    let (pairs, less) = (queue.iter(input.0).zip(input.1), less_by(sort::compare::<K>));
    let check = |size: Size| size.check(output.0).and(size.check(output.1)).map(|()| size.len);
    let sorted = if const { size_of::<(K, V)>() > MAX_MOVED_BYTES } {
        let (pairs, size) = permutation::stored(queue, NAME, pairs)?;
        let sorted = Output::new(check(size)?).buffer;
        let less = move |a: &(K, V), b: &(K, V)| less(&a.0, &b.0);
        sort_segments::<_, true>(queue, NAME, &pairs, Some(segments), &sorted, less)?;
        sorted
    } else {
        sorted::<_, true>(queue, pairs, NAME, Some(segments), by_value(less), check)?
    };
    permutation::store(queue, queue.iter(&sorted).map(|(key, _)| key), sorted.len(), output.0)?;
    permutation::store(queue, queue.iter(&sorted).map(|(_, value)| value), sorted.len(), output.1)
}
