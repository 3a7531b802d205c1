//! The search for a CPU. A work-item takes its run of needles in batches, whose cache misses overlap. If the
//! needles ascend, it searches only the elements that follow the last batch's.

use sycl_device_lib::accessor::elements_at;

use super::{IsBefore, bisect};
use crate::algorithms::store::with_room;
use crate::iter::kernels::visit::{expect_runs, items_at};
use crate::iter::memory::Source;
use crate::iter::output::Slots;
use crate::iter::stage::Stage;
use crate::iter::{Chain, Iter};
use crate::tiling::partition::Runs;
use crate::{AsView, Buffer, Element, Read, Result};

/// More than the cache misses that a core has in flight.
const BATCH: usize = 32;

/// The largest needles of which a work-item holds a batch.
pub(super) const MAX_NEEDLE_BYTES: usize = 64;

/// `needles` has one item for each position.
pub(super) fn search<C, T: Element, N: Element>(
    algorithm: &'static str,
    sorted: &Buffer<T>,
    needles: Iter<'_, C>,
    places: &impl AsView<Element = usize>,
    is_before: impl IsBefore<T, N>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = N>,
{
    let is_input = needles.overlaps(places) || sorted.parts().overlaps(&places.parts());
    needles.consume(|queue, chain, length| {
        let runs = Runs::filling(queue.device(), length.most, BATCH);
        with_room::<C::Stage, _>(algorithm, queue, length, places, is_input, |places, count| {
            let submitted = queue.submit_chain(C::Stage::name().or(Some(algorithm)), |h| {
                let (stage, sorted, places) =
                    (chain.bind(queue, &h)?, h.read(sorted), places.bind(&h));
                let count = count.map_or(Slots::NONE, |count| count.bind(&h));
                Ok(h.parallel_for(runs.launch(), move |it| {
                    expect_runs();
                    let (run, len) = (runs.positions(it.global_id()), stage.source().len());
                    // SAFETY: each item has its own run, and one sets the count.
                    unsafe {
                        if it.global_id() == 0 {
                            count.set_if_within(0, len);
                        }
                        search_run(&stage, run.start, run.end.min(len), sorted, places, is_before);
                    }
                }))
            });
            submitted.map(drop)
        })
    })
}

/// # Safety
/// The stage has the positions from `start` to `end`, and no other work-item has any of them. This is the kernel
/// of `sorted`'s command.
#[inline]
unsafe fn search_run<S: for<'a> Stage<Item<'a> = N>, T: Element, N: Element>(
    stage: &S,
    mut start: usize,
    end: usize,
    sorted: Read<'_, T>,
    output: Slots<usize>,
    is_before: impl IsBefore<T, N>,
) {
    // SAFETY: the caller's promise, and each position is asked for once.
    let needle = |at| unsafe { items_at(stage, at) }.next().expect("a position has one item");
    let (len, mut first, mut last) = (sorted.len(), 0, sorted.len());
    while start < end {
        // A short batch repeats its first needle.
        let (count, mut needles) = (BATCH.min(end - start), [needle(start); BATCH]);
        (1..count).for_each(|index| needles[index] = needle(start + index));

        let count_beyond = |at| {
            // SAFETY: it is called below only for an element.
            let element = unsafe { &*elements_at(&sorted, at, 1) };
            needles.iter().map(|needle| u32::from(is_before(element, needle))).sum::<u32>() as usize
        };
        if first > 0 && count_beyond(first - 1) < BATCH {
            first = 0;
        }
        if last < len && count_beyond(last) > 0 {
            last = len;
        }
        // SAFETY: `first <= last <= len`, and the caller's promise.
        let places = unsafe { bisect(sorted, first, last, &needles, is_before) };
        // SAFETY: the caller's promise.
        (0..count).for_each(|index| unsafe { output.set_if_within(start + index, places[index]) });

        // Guess that the next batch follows this one, and is at most twice as wide. A guess that is wrong by
        // chance would move the first steps off the elements that are in the cache.
        let (low, high) = (places[0], places[count - 1]);
        (first, last) = match high.checked_sub(low).filter(|&width| width <= len / BATCH) {
            Some(width) => (high, len.min(high.saturating_add(2 * width + BATCH))),
            None => (0, len),
        };
        start += count;
    }
}
