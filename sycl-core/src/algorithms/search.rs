//! Binary searches for many needles in one sorted input.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

use sycl_device_lib::accessor::elements_at;

use super::batches::{self, BATCH, Work};
use super::operand::{self, Input};
use super::store;
use crate::iter::memory::Table;
use crate::iter::{Chain, Iter};
use crate::tiling::partition::prefers_tiles;
use crate::{AsView, Buffer, CopyToDevice, Dense, Element, Queue, Read, Result};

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
    if const { batches::suit::<C>() }
        && !prefers_tiles(queue.device())?
        && let Ok(len) = sorted.len().try_into()
    {
        let search = Search { is_before, len, guess: (0, len) };
        return batches::store(algorithm, needles, &sorted, places, search);
    }
    let found = needles.with(&sorted).map(move |(needle, sorted)| {
        // SAFETY: it is called only below the length, and in the kernel of that accessor.
        let is_beyond = |at| is_before(unsafe { &*elements_at(&sorted, at, 1) }, &needle);
        // A GPU takes the other steps faster, in 32 bits.
        let (mut first, mut rest) = (0usize, sorted.len());
        while rest > u32::MAX as usize {
            let skipped = rest / 2;
            rest -= skipped;
            first += if is_beyond(first + skipped - 1) { skipped } else { 0 };
        }
        let [place] = bisect(0, rest as u32, |_, at| is_beyond(first.wrapping_add(at as usize)));
        first.wrapping_add(place as usize)
    });
    store::items(algorithm, found, places)
}

/// The places of `COUNT` needles, each from `first` to `last`. `is_beyond` is given the index of a needle and a
/// place below `last`, and says whether the needle's is greater.
///
/// The steps do not depend on the data, so lanes do not diverge, no branch is mispredicted, and the loads for all
/// the needles overlap.
#[inline]
fn bisect<const COUNT: usize>(
    first: u32,
    last: u32,
    is_beyond: impl Fn(usize, u32) -> bool,
) -> [u32; COUNT] {
    // A needle's place is at most `rest` beyond that in `places`, and the sum never grows.
    let (mut places, mut rest) = ([first; COUNT], last.saturating_sub(first));
    while rest > 0 {
        // Exact halves of a power of two would put the first steps' elements in one set of a cache.
        let skipped = (rest.wrapping_sub(1) / 2).wrapping_sub(rest / 128);
        for (index, place) in places.iter_mut().enumerate() {
            let middle = place.wrapping_add(skipped);
            *place = select_unpredictable(is_beyond(index, middle), middle.wrapping_add(1), *place);
        }
        rest = rest.wrapping_sub(skipped).wrapping_sub(1);
    }
    places
}

/// The search for a CPU. If the needles ascend, it looks only at the elements that follow the last batch's.
#[derive(Clone, Copy)]
struct Search<F> {
    is_before: F,
    /// The number of elements.
    len: u32,
    /// The first and the last place that the next batch is likely to have, which are at most `len`.
    guess: (u32, u32),
}

// SAFETY: the batches partition the positions.
unsafe impl<T: Element, N: Copy, F: IsBefore<T, N>> Work<N, Table<T, usize, Dense>> for Search<F> {
    type Output = usize;

    #[inline]
    fn run(
        mut self,
        sorted: Read<'_, T>,
        Range { mut start, end }: Range<usize>,
        needle: impl Fn(usize) -> N,
        put: impl Fn(usize, usize),
    ) {
        while start < end {
            let (count, mut batch) = (BATCH.min(end - start), [needle(start); BATCH]);
            (1..count).for_each(|index| batch[index] = needle(start + index));
            // A short batch repeats its last needle.
            (count..BATCH).for_each(|index| batch[index] = batch[count - 1]);
            let places = self.places(sorted, &batch);
            (0..count).for_each(|index| put(start + index, places[index] as usize));
            start += count;
        }
    }
}

impl<F> Search<F> {
    #[inline]
    fn places<T: Element, N>(&mut self, sorted: Read<'_, T>, needles: &[N; BATCH]) -> [u32; BATCH]
    where
        F: IsBefore<T, N>,
    {
        let Self { is_before, len, guess: (mut first, mut last) } = *self;
        let is_beyond = |index: usize, at: u32| {
            // SAFETY: it is called only below `len`, and in the kernel of that accessor.
            is_before(unsafe { &*elements_at(&sorted, at as usize, 1) }, &needles[index])
        };
        let count_beyond =
            |at| (0..BATCH).map(|index| u32::from(is_beyond(index, at))).sum::<u32>();
        if first > 0 && count_beyond(first - 1) < BATCH as u32 {
            first = 0;
        }
        if last < len && count_beyond(last) > 0 {
            last = len;
        }
        let places: [u32; BATCH] = bisect(first, last, is_beyond);
        // A guess that is half right would move the first steps off the elements that are in the cache, so only
        // a narrow batch is expected to have one that follows it, at most twice as wide.
        let (low, high) = (places[0], places[BATCH - 1]);
        self.guess = match high.checked_sub(low).filter(|&width| width <= len / BATCH as u32) {
            Some(width) => (high, len.min(high.saturating_add(2 * width + BATCH as u32))),
            None => (0, len),
        };
        places
    }
}
