//! Binary searches for many needles in one sorted input.

mod runs;

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use sycl_device_lib::accessor::elements_at;

use super::operand::{self, Input};
use super::store;
use crate::iter::stage::{Arity, Stage};
use crate::iter::{Chain, Iter};
use crate::tiling::partition::prefers_tiles;
use crate::{AsView, Buffer, CopyToDevice, Element, Queue, Read, Result};

/// Sets `places[i]` to the number of elements of `sorted` that are less than `needles[i]`. That is the first place
/// where the needle could be inserted. The rest of `places` stays as it is.
///
/// The needles may come in any order, but are found faster if they ascend. If `sorted` does not ascend, a place is
/// some number up to its length. NaNs may end it, and a needle that is NaN gets the place 0.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let (sorted, places) = (Buffer::from_slice(&[10, 20, 20, 30]), Buffer::zeroed(3));
/// sycl::algorithms::lower_bound(&queue, &sorted, &[20, 5, 99], &places)?;
/// assert_eq!(places.to_vec()?, [1, 0, 4]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// A `sorted` that is a chain or has gaps is stored first, which waits if its length is on the device. If `places`
/// has gaps or overlaps an input, it takes a temporary buffer of its size.
///
/// # Errors
/// `InvalidAccess` if `places` is too short, or a failed launch if only the device knows the number of needles.
pub fn lower_bound<T: Element + PartialOrd>(
    queue: &Queue,
    sorted: impl Input<T>,
    needles: impl Input<T>,
    places: &impl AsView<Element = usize>,
) -> Result<()> {
    search("lower_bound", queue, sorted, queue.iter(needles), places, T::lt)
}

/// As [`lower_bound`], but counts the elements that equal a needle too. That is the last place where it could be
/// inserted.
///
/// # Errors
/// As for [`lower_bound`].
pub fn upper_bound<T: Element + PartialOrd>(
    queue: &Queue,
    sorted: impl Input<T>,
    needles: impl Input<T>,
    places: &impl AsView<Element = usize>,
) -> Result<()> {
    search("upper_bound", queue, sorted, queue.iter(needles), places, T::le)
}

/// As [`lower_bound`], in the order that `compare` gives to an element and a needle. Their types may differ.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let (events, places) = (Buffer::from_slice(&[(0.5f32, 'a'), (2.0, 'b')]), Buffer::zeroed(2));
/// sycl::algorithms::lower_bound_by(&queue, &events, &[1.0, 3.0], &places, |(at, _), time| at.total_cmp(time))?;
/// assert_eq!(places.to_vec()?, [1, 2]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`lower_bound`].
pub fn lower_bound_by<T: Element, N: Element>(
    queue: &Queue,
    sorted: impl Input<T>,
    needles: impl Input<N>,
    places: &impl AsView<Element = usize>,
    compare: impl Fn(&T, &N) -> Ordering + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let is_before = move |element: &T, needle: &N| compare(element, needle).is_lt();
    search("lower_bound_by", queue, sorted, queue.iter(needles), places, is_before)
}

/// As [`upper_bound`], with a comparison as for [`lower_bound_by`].
///
/// # Errors
/// As for [`lower_bound`].
pub fn upper_bound_by<T: Element, N: Element>(
    queue: &Queue,
    sorted: impl Input<T>,
    needles: impl Input<N>,
    places: &impl AsView<Element = usize>,
    compare: impl Fn(&T, &N) -> Ordering + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let is_before = move |element: &T, needle: &N| compare(element, needle).is_le();
    search("upper_bound_by", queue, sorted, queue.iter(needles), places, is_before)
}

/// Whether an element comes before a needle's place.
trait IsBefore<T, N>: Fn(&T, &N) -> bool + Copy + Send + Sync + 'static {}

impl<T, N, F: Fn(&T, &N) -> bool + Copy + Send + Sync + 'static> IsBefore<T, N> for F {}

fn search<C, T: Element, N: Element>(
    algorithm: &'static str,
    queue: &Queue,
    sorted: impl Input<T>,
    needles: Iter<'_, C>,
    places: &impl AsView<Element = usize>,
    is_before: impl IsBefore<T, N>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = N>,
{
    let sorted: Buffer<T> = operand::stored(queue, sorted)?;
    if const { <C::Stage as Stage>::Arity::IS_ONE && size_of::<N>() <= runs::MAX_NEEDLE_BYTES }
        && !prefers_tiles(queue.device())?
    {
        return runs::search(algorithm, &sorted, needles, places, is_before);
    }
    let found = needles.with(&sorted).map(move |(needle, sorted)| {
        // SAFETY: each place up to the length is a candidate.
        let [place] = unsafe { bisect(sorted, 0, sorted.len(), &[needle], is_before) };
        place
    });
    store::items(algorithm, found, places)
}

/// The places of `needles`, each of which is from `first` to `last`.
///
/// The steps do not depend on the data, so lanes do not diverge, no branch is mispredicted, and the loads for all
/// the needles overlap.
///
/// # Safety
/// `first <= last <= sorted.len()`, and this is the kernel of `sorted`'s command.
#[inline]
unsafe fn bisect<T: Element, N, const COUNT: usize>(
    sorted: Read<'_, T>,
    first: usize,
    last: usize,
    needles: &[N; COUNT],
    is_before: impl IsBefore<T, N>,
) -> [usize; COUNT] {
    // A needle's place is at most `rest` beyond that in `places`.
    let (mut places, mut rest) = ([first; COUNT], last.wrapping_sub(first));
    while rest > 0 {
        // Exact halves of a power of two would put the first steps' elements in one set of a cache.
        let skipped = (rest.wrapping_sub(1) / 2).wrapping_sub(rest / 128);
        for index in 0..COUNT {
            let middle = places[index].wrapping_add(skipped);
            // SAFETY: `skipped < rest`, and a place plus `rest` never grows beyond `last`.
            let element = unsafe { &*elements_at(&sorted, middle, 1) };
            let is_beyond = is_before(element, &needles[index]);
            places[index] = select_unpredictable(is_beyond, middle.wrapping_add(1), places[index]);
        }
        rest = rest.wrapping_sub(skipped).wrapping_sub(1);
    }
    places
}
