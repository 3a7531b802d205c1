//! A histogram, with counters privatised in work-group memory where the bins fit.

use std::sync::atomic::Ordering::Relaxed;

use super::operand::{self, Input, Old};
use crate::tiling::partition::{check_countable, prefers_tiles};
use crate::{AsView, Buffer, CopyToDevice, Element, NdRange, Queue, Result, unroll};

const GROUP: usize = 1024;
const GROUPS_PER_UNIT: usize = 2;

/// The most copies of its counters that a work-group keeps: one for each bank of its memory.
const MAX_COPIES: usize = 32;

/// The counters of a work-group: 256 bins, and one for what falls in none, in every copy.
const MAX_COUNTERS: usize = 257 * MAX_COPIES;

/// Sets each element of `counts` to the number of elements of `input` for which `bin` gives its index.
///
/// An element whose bin is past the end of `counts` is not counted.
///
/// # Errors
/// `InvalidLaunch` for more than 2³² − 2¹⁶ elements.
pub fn histogram<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    counts: &impl AsView<Element = u32>,
    bin: impl Fn(T) -> usize + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let input = operand::stored(queue, input)?;
    let is_input = input.parts().overlaps(&counts.parts());
    operand::output(queue, counts, Old::Replaced, is_input, |counts| {
        count(queue, &input, counts, bin)
    })
}

fn count<T: Element>(
    queue: &Queue,
    input: &Buffer<T>,
    counts: &Buffer<u32>,
    bin: impl Fn(T) -> usize + Copy + Send + Sync + 'static,
) -> Result<()> {
    check_countable("histogram", input.len())?;
    queue.submit(|h| h.fill(counts, 0))?;
    if counts.len() < local_counters(queue) {
        return count_in_groups(queue, input, counts, counts.len(), bin);
    }
    queue.submit(|h| {
        let (input, counts) = (h.read(input), h.write(counts));
        h.parallel_for(input.len(), move |at| {
            let bin = bin(input[at]);
            if bin < counts.len() {
                counts.atomic(bin).fetch_add(1, Relaxed);
            }
        })
    })?;
    Ok(())
}

/// Puts each element in a fixed number of bins.
pub(super) trait Binning<T>: Copy + Send + Sync + 'static {
    const BINS_EACH: usize;

    fn bin(self, value: T, index: usize) -> usize;
}

impl<T, F: Fn(T) -> usize + Copy + Send + Sync + 'static> Binning<T> for F {
    const BINS_EACH: usize = 1;

    fn bin(self, value: T, _: usize) -> usize {
        self(value)
    }
}

/// The number of counters in work-group memory. It is constant for a device, since the driver
/// compiles a kernel for each size.
fn local_counters(queue: &Queue) -> usize {
    MAX_COUNTERS.min(queue.device().local_mem_size() / size_of::<u32>())
}

/// Adds to the first `bins` of `counts`, which are fewer than a work-group has counters.
pub(super) fn count_in_groups<T: Element>(
    queue: &Queue,
    input: &Buffer<T>,
    counts: &Buffer<u32>,
    bins: usize,
    binning: impl Binning<T>,
) -> Result<()> {
    if const { size_of::<T>() <= 2 } {
        count_by_chunks::<T, _, 32>(queue, input, counts, bins, binning)
    } else {
        count_by_chunks::<T, _, 8>(queue, input, counts, bins, binning)
    }
}

/// Each work-group counts a span of the input in work-group memory. Its items use different copies
/// of the counters, which avoids most bank conflicts.
fn count_by_chunks<T: Element, B: Binning<T>, const CHUNK: usize>(
    queue: &Queue,
    input: &Buffer<T>,
    counts: &Buffer<u32>,
    bins: usize,
    binning: B,
) -> Result<()> {
    let (device, chunks) = (queue.device(), input.len() / CHUNK);
    let items = if prefers_tiles(device)? { device.max_work_group_size().min(GROUP) } else { 1 };
    let max_groups = GROUPS_PER_UNIT * device.max_compute_units();
    let groups = chunks.div_ceil(GROUP).clamp(1, max_groups);
    let span = chunks.div_ceil(groups).next_multiple_of(items);
    // Copies cost time to clear and to sum, which only a long span repays.
    let affordable = local_counters(queue).min(span) / (bins + 1);
    let copies: usize = 1 << affordable.min(items).clamp(1, MAX_COPIES).ilog2();
    queue.submit(|h| {
        let (input, counts) = (h.read(input), h.write(counts));
        let counters = h.local::<u32, _>(local_counters(queue));
        h.parallel_for(NdRange::new(groups * items, items), move |it| {
            let (id, items) = (it.local_id(), it.local_range());
            let mut index = id;
            while index < (bins + 1) * copies {
                counters.set(index, 0);
                index += items;
            }
            it.barrier();

            let count = |value| {
                unroll(B::BINS_EACH, |index| {
                    let counter =
                        binning.bin(value, index).min(bins) * copies + (id & (copies - 1));
                    counters.atomic(counter).fetch_add(1, Relaxed);
                });
            };
            let mut chunk = it.group_id() * span + id;
            while chunk < chunks.min((it.group_id() + 1) * span) {
                let values = input.get_chunk::<CHUNK>(chunk);
                unroll(CHUNK, |index| count(values[index]));
                chunk += items;
            }
            if it.global_id() == 0 {
                (CHUNK * chunks..input.len()).for_each(|at| count(input[at]));
            }
            it.barrier();

            let mut bin = id;
            while bin < bins {
                // Each item starts at another copy, and so in another bank.
                let copy = |step| counters.get(bin * copies + ((step + bin) & (copies - 1)));
                let sum = (0..copies).map(copy).fold(0, u32::wrapping_add);
                if sum != 0 {
                    counts.atomic(bin).fetch_add(sum, Relaxed);
                }
                bin += items;
            }
        })
    })?;
    Ok(())
}
