//! A histogram. Counters are privatised for each work-group or run, where that pays.

use std::sync::atomic::Ordering::Relaxed;

use super::operand::{self, Input, Old};
use crate::iter::in_place::Overlap;
use crate::iter::kernels::Values;
use crate::iter::kernels::visit::{
    bytes_of, expect_runs, fold_run, items_at, visit_batch, visit_chunks,
};
use crate::iter::memory::Source;
use crate::iter::output::Slots;
use crate::iter::stage::{Arity, Stage, has_inner_loops};
use crate::iter::{Chain, Copied, Output};
use crate::tiling::partition::{Runs, check_countable, prefers_tiles};
use crate::{
    AsView, Aspect, Buffer, Command, CopyToDevice, Device, Element, Handler, NdRange, Queue,
    Result, Write, unroll,
};

const GROUP: usize = 1024;
const GROUPS_PER_UNIT: usize = 2;

/// The most copies of its counters that a work-group keeps: one for each bank of its memory.
const MAX_COPIES: usize = 32;

/// The counters of a work-group: 256 bins, and one for what falls in none, in every copy.
const MAX_COUNTERS: usize = 257 * MAX_COPIES;

/// The copies of its counters that a run takes turns with, so that equal items do not wait for each other's
/// stores, and the most bins for which that pays.
const RUN_COPIES: (usize, usize) = (4, 1024);

/// The most runs for each core that have counters of their own.
const RUNS_PER_CORE: usize = 4;

/// The counters in a cache line.
const LINE: usize = 16;

/// Sets each element of `counts` to the number of items of `input` for which `bin` gives its index.
///
/// An item whose bin is past the end of `counts` is not counted. A GPU needs no temporary memory, and a CPU at most
/// four bytes for each item.
///
/// # Errors
/// `InvalidLaunch` for more than 2³² − 2¹⁶ positions. The launch fails if a `flat_map` gives a bin more items than
/// a `u32` holds.
pub fn histogram<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    counts: &impl AsView<Element = u32>,
    bin: impl Fn(T) -> usize + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    queue.iter(input).consume(|queue, chain, length| {
        check_countable("histogram", length.most)?;
        let is_input = Overlap::of(chain, counts) != Overlap::None;
        operand::output(queue, counts, Old::Replaced, is_input, |counts| {
            count(queue, chain, length.most, counts, bin)
        })
    })
}

fn count<C: for<'a> Chain<Item<'a> = T>, T: Element>(
    queue: &Queue,
    chain: &mut C,
    len: usize,
    counts: &Buffer<u32>,
    bin: impl Fn(T) -> usize + Copy + Send + Sync + 'static,
) -> Result<()> {
    let (device, bins) = (queue.device(), counts.len());
    let in_groups = const { !has_inner_loops::<C::Stage>() }
        && prefers_tiles(device)?
        && bins < local_counters(device);
    let tables = Tables::of(device, len, bins).filter(|_| !in_groups);
    if tables.is_none() {
        queue.submit(|h| h.fill(counts, 0))?;
    }
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = chain.bind(queue, &h)?;
        if const { !has_inner_loops::<C::Stage>() } && in_groups {
            let counts = h.write(counts);
            return Ok(launch_groups(h, device, (stage, len), (counts, bins), bin));
        }
        let Some(tables) = tables else {
            let runs = Runs::coalescing(device, len);
            let counts = h.write(counts);
            return Ok(on_runs(
                h,
                stage,
                Tables { runs, copies: 0, stride: 0 },
                Slots::NONE,
                counts,
                bin,
            ));
        };
        let counters = Output::new(tables.runs.count * tables.copies * tables.stride).bind(&h);
        let counts = h.write_only(counts);
        let _ = on_runs(h.earlier(), stage, tables, counters, counts, bin);
        Ok(match const { <C::Stage as Stage>::Arity::EXPANDS } {
            true => add_tables::<true>(h, counters, tables.copies * tables.stride, counts),
            false => add_tables::<false>(h, counters, tables.copies * tables.stride, counts),
        })
    })?;
    Ok(())
}

/// The counters of a CPU's runs. A table has one for each bin, and one for what falls in none.
#[derive(Clone, Copy)]
struct Tables {
    runs: Runs,
    /// The tables of a run, and the distance between two.
    copies: usize,
    stride: usize,
}

impl Tables {
    /// `None` if each core's items are too few to repay clearing and adding up its counters.
    fn of(device: &Device, len: usize, bins: usize) -> Option<Self> {
        let copies = if bins <= RUN_COPIES.1 { RUN_COPIES.0 } else { 1 };
        let (stride, cores) =
            ((spare_counter(bins) + 1).next_multiple_of(LINE), device.max_compute_units().max(1));
        let affordable = len / (copies * stride) / cores;
        let runs = cores * (affordable / 8).clamp(1, RUNS_PER_CORE);
        let runs = Runs::with_length(device, len, len.div_ceil(runs).max(1));
        (affordable > 0 && !device.has(Aspect::Gpu)).then_some(Self { runs, copies, stride })
    }
}

/// The counter of a table for the items that are past all others. The bin of a byte is never that far, so the compiler
/// drops its test.
#[inline]
fn spare_counter(bins: usize) -> usize {
    bins.max(u8::MAX.into())
}

/// Counts each run in its own tables, or if it has none straight in `counts`.
fn on_runs<'h, T: Element, S: Values<T>>(
    h: Handler<'h>,
    stage: S,
    Tables { runs, copies, stride }: Tables,
    counters: Slots<u32>,
    counts: Write<'h, u32>,
    bin: impl Fn(T) -> usize + Copy + Send + Sync + 'static,
) -> Command<'h> {
    const BATCH: usize = RUN_COPIES.0;
    h.parallel_for(runs.launch(), move |it| {
        expect_runs();
        let (own, bins) = (runs.positions(it.global_id()), counts.len());
        let first = it.global_id().wrapping_mul(copies).wrapping_mul(stride);
        let (mut at, end) = (own.start, own.end.min(stage.source().len()));
        // SAFETY: each item has its own run, and its own tables, which it clears first.
        unsafe {
            let mut counter = 0;
            while counter < copies.wrapping_mul(stride) {
                counters.set(first.wrapping_add(counter), 0);
                counter = counter.wrapping_add(1);
            }
            let count = |copy: usize, item| {
                let table =
                    first.wrapping_add((copy & copies.wrapping_sub(1)).wrapping_mul(stride));
                let counter = table.wrapping_add(bin(item).min(spare_counter(bins)));
                counters.set(counter, add(counters.get(counter), 1, S::Arity::EXPANDS));
            };
            while copies > 0 && at.wrapping_add(BATCH) <= end {
                visit_batch::<S, BATCH>(&stage, |index| at.wrapping_add(index), count);
                at = at.wrapping_add(BATCH);
            }
            fold_run(&stage, at..end, (), |(), item| {
                if copies > 0 {
                    return count(0, item);
                }
                let bin = bin(item);
                if bin < bins {
                    add(counts.atomic(bin).fetch_add(1, Relaxed), 1, S::Arity::EXPANDS);
                }
            });
            // The first table takes the others while they are in this core's cache.
            let mut bin = if copies == BATCH { 0 } else { bins };
            while bin < bins {
                let at = first.wrapping_add(bin);
                let mut sum = 0;
                unroll(BATCH, |copy| {
                    sum = add(
                        sum,
                        counters.get(at.wrapping_add(copy.wrapping_mul(stride))),
                        S::Arity::EXPANDS,
                    )
                });
                counters.set(at, sum);
                bin = bin.wrapping_add(1);
            }
        }
    })
}

/// Adds up the first table of each run, which are `stride` apart.
fn add_tables<'h, const MAY_OVERFLOW: bool>(
    h: Handler<'h>,
    counters: Slots<u32>,
    stride: usize,
    counts: Write<'h, u32>,
) -> Command<'h> {
    h.parallel_for(counts.len(), move |bin| {
        let (mut sum, mut table) = (0, 0);
        while table < counters.len() {
            // SAFETY: the launch before has set all tables, and each has this bin.
            sum = add(sum, unsafe { counters.get(table.wrapping_add(bin)) }, MAY_OVERFLOW);
            table = table.wrapping_add(stride);
        }
        counts.set(bin, sum);
    })
}

#[inline]
fn add(count: u32, more: u32, may_overflow: bool) -> u32 {
    let (sum, overflows) = count.overflowing_add(more);
    assert!(!(may_overflow && overflows), "a bin has more items than a `u32` holds");
    sum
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
fn local_counters(device: &Device) -> usize {
    MAX_COUNTERS.min(device.local_mem_size() / size_of::<u32>())
}

/// Adds to the first `bins` of `counts`, which are fewer than a work-group has counters.
pub(super) fn count_in_groups<T: Element>(
    queue: &Queue,
    input: &Buffer<T>,
    counts: &Buffer<u32>,
    bins: usize,
    binning: impl Binning<T>,
) -> Result<()> {
    queue.submit_chain(None, |h| {
        let (stage, counts) = (Copied::of(input).bind(queue, &h)?, h.write(counts));
        Ok(launch_groups(h, queue.device(), (stage, input.len()), (counts, bins), binning))
    })?;
    Ok(())
}

fn launch_groups<'h, T: Element, S: Values<T>>(
    h: Handler<'h>,
    device: &Device,
    input: (S, usize),
    counts: (Write<'h, u32>, usize),
    binning: impl Binning<T>,
) -> Command<'h> {
    /// The positions that a work-item loads together.
    const fn chunk_of(bytes: usize) -> usize {
        match bytes {
            1..=2 => 32,
            0..=16 => 8,
            _ => 1,
        }
    }
    match const { chunk_of(bytes_of::<S, ()>()) } {
        32 => count_by_chunks::<_, _, 32>(h, device, input, counts, binning),
        8 => count_by_chunks::<_, _, 8>(h, device, input, counts, binning),
        _ => count_by_chunks::<_, _, 1>(h, device, input, counts, binning),
    }
}

/// Each work-group counts a span of the input in work-group memory. Its items use different copies
/// of the counters, which avoids most bank conflicts.
fn count_by_chunks<'h, T: Element, B: Binning<T>, const CHUNK: usize>(
    h: Handler<'h>,
    device: &Device,
    (stage, len): (impl Values<T>, usize),
    (counts, bins): (Write<'h, u32>, usize),
    binning: B,
) -> Command<'h> {
    let (chunks, items) = (len / CHUNK, device.max_work_group_size().min(GROUP));
    let groups = chunks.div_ceil(GROUP).clamp(1, GROUPS_PER_UNIT * device.max_compute_units());
    let span = chunks.div_ceil(groups).next_multiple_of(items);
    // Copies cost time to clear and to sum, which only a long span repays.
    let affordable = local_counters(device).min(span) / (bins + 1);
    let copies: usize = 1 << affordable.min(items).clamp(1, MAX_COPIES).ilog2();
    let counters = h.local::<u32, _>(local_counters(device));
    h.parallel_for(NdRange::new(groups * items, items), move |it| {
        let (id, items, len) = (it.local_id(), it.local_range(), stage.source().len());
        let mut index = id;
        while index < (bins + 1) * copies {
            counters.set(index, 0);
            index += items;
        }
        it.barrier();

        let count = |value| {
            unroll(B::BINS_EACH, |index| {
                let counter = binning.bin(value, index).min(bins) * copies + (id & (copies - 1));
                counters.atomic(counter).fetch_add(1, Relaxed);
            });
        };
        let (mut chunk, chunks) = (it.group_id() * span + id, len / CHUNK);
        while chunk < chunks.min((it.group_id() + 1) * span) {
            // SAFETY: the chunk is within the source, and is this item's alone.
            unsafe { visit_chunks::<_, CHUNK, CHUNK>(&stage, |_| chunk, |_, item| count(item)) };
            chunk += items;
        }
        let mut at = CHUNK * chunks + it.global_id();
        while at < len {
            // SAFETY: as above.
            unsafe { items_at(&stage, at) }.for_each(count);
            at += it.global_range();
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
}
