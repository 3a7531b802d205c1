//! The greatest items of an input.
//!
//! Each part of the input [selects](select) its own greatest in one read, and those candidates are sorted. Where too
//! many are wanted for that, the input is sorted, but each merge stops once it has enough.

mod select;

use std::cmp::Ordering;

use self::select::Entry;
use super::merge_sort::{Less, MAX_MOVED_BYTES, Order};
use super::operand::{Input, check_apart};
use super::permutation::{self, Items, Size};
use super::segments::Rows;
use super::sort::{self, RadixKey, RadixOrder};
use super::sort_by::{by_place, by_value, sorted};
use crate::error::error;
use crate::iter::len_of;
use crate::iter::{Iter, Output};
use crate::tiling::partition::prefers_tiles;
use crate::{AsView, Buffer, CopyToDevice, Element, Queue, Result};

/// Fills `output` with the greatest keys of `input`, the greatest first. Floats are in the order of `total_cmp`.
///
/// It reads the input once. Its candidates are as many as `output` has for each core of a CPU, and twice that for each
/// compute unit of a GPU. If more than a quarter of the keys are wanted, or on a GPU more than 1,536 (1,024 of 64 bits), all
/// keys are sorted. It takes temporary memory for at most five copies of the candidates, with 4 bytes more for each.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let best = Buffer::zeroed(2);
/// sycl::algorithms::top_k(&queue, &[0.5f32, 3.0, -1.0, 2.0], &best)?;
/// assert_eq!(best.to_vec()?, [3.0, 2.0]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// `InvalidAccess` if `output` is longer than `input`, and `InvalidLaunch` for more than 2³² − 2¹⁶ keys. It waits for a
/// length that is on the device, which is `Unsupported` in a recording.
pub fn top_k<K: RadixKey>(
    queue: &Queue,
    input: impl Input<K>,
    output: &impl AsView<Element = K>,
) -> Result<()> {
    let k = len_of(output)?;
    if !takes_radix_sort::<K>(queue, k)? {
        return top_k_by(queue, input, output, sort::compare);
    }
    let (keys, size) = permutation::stored(queue, "top_k", input)?;
    check_enough(k, size.len)?;
    let sorted = Output::new(size.len).buffer;
    sort::sort_with(queue, &keys, &sorted, RadixOrder::DESCENDING)?;
    permutation::store(queue, queue.iter(&sorted.slice(..k)), k, output)
}

/// As [`top_k`], in the order of `compare`. Of equal items the earlier wins, and comes first.
///
/// If `compare` is no total order, the output still has items from different places of the input.
///
/// # Errors
/// As for [`top_k`].
pub fn top_k_by<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    compare: impl Fn(&T, &T) -> Ordering + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let (k, greater) = (len_of(output)?, greater_by(compare));
    if const { size_of::<(T, u32)>() > MAX_MOVED_BYTES } {
        let (values, size) = permutation::stored(queue, "top_k", input)?;
        let places =
            first(queue, permutation::identity(queue, size.len), k, by_place(&values, greater))?;
        permutation::gather(queue, &places, &values, output)
    } else {
        let best = first(queue, permutation::with_places(queue, input), k, by_value(greater))?;
        permutation::store(queue, queue.iter(&best).map(|(value, _)| value), k, output)
    }
}

/// As [`top_k`], and puts the place of each key in `places`. Of equal keys the earlier wins, and comes first.
///
/// # Errors
/// As for [`top_k`], and `InvalidAccess` if the two outputs overlap or their lengths differ.
pub fn top_k_with_places<K: RadixKey>(
    queue: &Queue,
    input: impl Input<K>,
    output: &impl AsView<Element = K>,
    places: &impl AsView<Element = usize>,
) -> Result<()> {
    let k = check_outputs("top_k_with_places", output, places)?;
    if takes_radix_sort::<K>(queue, k)? {
        let (keys, size) = permutation::stored(queue, "top_k", input)?;
        check_enough(k, size.len)?;
        let (sorted, order) =
            (Output::new(size.len).buffer, permutation::identity(queue, size.len).collect()?);
        sort::sort_pairs_with(queue, (&keys, &order), (&sorted, &order), RadixOrder::DESCENDING)?;
        permutation::store(queue, queue.iter(&sorted.slice(..k)), k, output)?;
        return permutation::widen(queue, &order.slice(..k), places);
    }
    let best = first(
        queue,
        permutation::with_places(queue, input),
        k,
        by_value(greater_by(sort::compare)),
    )?;
    permutation::store(queue, queue.iter(&best).map(|(key, _)| key), k, output)?;
    permutation::store(queue, queue.iter(&best).map(|(_, place)| place as usize), k, places)
}

/// As [`top_k_with_places`], for each row of `input`. The outputs have a shorter row for each, and a place is a column.
///
/// It sorts each row, with temporary memory for two copies of the input, each with 4 bytes more for each key, and on
/// a CPU for up to a third.
///
/// ```
/// # use sycl::prelude::*;
/// use sycl::algorithms::{Rows, top_k_of_rows};
///
/// # let queue = Queue::new()?;
/// let (best, columns) = (Buffer::zeroed([2, 2]), Buffer::zeroed([2, 2]));
/// top_k_of_rows(&queue, &[1, 9, 5, 7, 7, 8], Rows(3), &best, &columns)?;
/// assert_eq!((best.to_vec()?, columns.to_vec()?), (vec![9, 5, 8, 7], vec![1, 2, 2, 0]));
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`top_k_with_places`], and `InvalidAccess` if the input or the outputs are not whole rows.
pub fn top_k_of_rows<K: RadixKey>(
    queue: &Queue,
    input: impl Input<K>,
    rows: Rows,
    output: &impl AsView<Element = K>,
    places: &impl AsView<Element = usize>,
) -> Result<()> {
    const NAME: &str = "top_k_of_rows";
    let (len, Rows(width), mut k) = (check_outputs(NAME, output, places)?, rows, 0);
    let wanted = |size: Size| {
        let count = size.len / width.max(1);
        k = len / count.max(1);
        // The rows' own check has the better message for those that do not divide the input.
        if count * width == size.len && (k * count != len || k > width) {
            return Err(error!(
                InvalidAccess,
                "`{NAME}` has {count} rows of {width}, which cannot fill outputs of {len} elements evenly"
            ));
        }
        Ok(k)
    };
    let sorted = sorted::<_, true>(
        queue,
        permutation::with_places(queue, input),
        NAME,
        Some(rows),
        by_value(greater_by(sort::compare)),
        wanted,
    )?;
    let best = || {
        queue.iter(0..len).with(&sorted).map(move |(at, sorted)| sorted[at / k * width + at % k])
    };
    permutation::store(queue, best().map(|(key, _)| key), len, output)?;
    permutation::store(queue, best().map(move |(_, place)| place as usize % width), len, places)
}

fn greater_by<T>(
    compare: impl Fn(&T, &T) -> Ordering + Copy + Send + Sync + 'static,
) -> impl Less<T> {
    move |a: &T, b: &T| compare(a, b).is_gt()
}

/// Where a GPU cannot select so many keys, its radix sort of all is faster than merges that stop early.
fn takes_radix_sort<K>(queue: &Queue, k: usize) -> Result<bool> {
    Ok(prefers_tiles(queue.device())? && k > select::most_in_tile::<(K, u32)>())
}

fn check_enough(k: usize, len: usize) -> Result<()> {
    if k <= len {
        return Ok(());
    }
    Err(error!(InvalidAccess, "the output of `top_k` has {k} elements, but its input only {len}"))
}

/// Returns their length.
fn check_outputs(algorithm: &str, output: &impl AsView, places: &impl AsView) -> Result<usize> {
    check_apart(algorithm, output, places)?;
    match (len_of(output)?, len_of(places)?) {
        (keys, places) if keys == places => Ok(keys),
        (keys, places) => Err(error!(
            InvalidAccess,
            "the outputs of `{algorithm}` must be of one length, but have {keys} and {places} elements"
        )),
    }
}

/// The `k` entries that a stable sort would put first.
fn first<E: Entry>(
    queue: &Queue,
    entries: Iter<'_, impl Items<E>>,
    k: usize,
    order: impl Order<E>,
) -> Result<Buffer<E>> {
    let candidates = permutation::consume(queue, "top_k", entries, |chain, size| {
        check_enough(k, size.len)?;
        select::candidates(queue, chain, size.len, k, order)
    })?;
    Ok(sorted::<_, false>(queue, queue.iter(&candidates), "top_k", None::<Rows>, order, |_| Ok(k))?
        .slice(..k))
}
