//! Temporary memory for the items of a `flat_map`, whose places in the output are not yet known.
//!
//! Each *producer*, a run of positions, appends its items to blocks that it takes from the pool. A scan of the
//! producers' totals then gives each block its place, and a last launch copies the blocks there.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::scan::running_sums;
use super::visit::{expect_runs, items_at};
use crate::iter::chain::Chain;
use crate::iter::memory::Source;
use crate::iter::output::{Output, Slots};
use crate::iter::stage::Stage;
use crate::tiling::partition::{GROUP, Runs};
use crate::{Aspect, Buffer, Device, Element, Handler, NdRange, Queue, Result, Write};

/// The most bytes in a block, on a GPU and on a CPU. Each producer leaves one partly empty.
const BLOCK_BYTES: [usize; 2] = [256, 16 << 10];

/// As [`compact`](super::compact), for a chain with any number of items at a position.
pub(super) fn expand<C: for<'a> Chain<Item<'a> = T>, T: Element>(
    queue: &Queue,
    chain: &mut C,
    positions: Range<usize>,
    capacity: usize,
    output: &Output<T>,
    count: &Output<usize>,
) -> Result<()> {
    let (start, runs) = (positions.start, Runs::filling(queue.device(), positions.len(), 1));
    let pool = Pool::new(queue.device(), runs.count, capacity);
    queue.submit_chain(C::Stage::name(), |h| {
        let stage = chain.bind(queue, &h)?;
        output.check_apart(&h);
        count.check_apart(&h);
        let (blocks, taken) = (pool.bind(&h), h.write(&pool.taken));
        Ok(h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            let own = runs.positions(it.global_id());
            let mut at = start.saturating_add(own.start);
            let end = start.saturating_add(own.end).min(stage.source().len());
            // SAFETY: each item is one producer.
            let mut appender = unsafe { Appender::new(blocks, taken, it.global_id()) };
            while at < end {
                // SAFETY: the position is in bounds, and in this item's own run.
                unsafe { items_at(&stage, at) }.for_each(|item| appender.push(item));
                at = at.wrapping_add(1);
            }
            appender.finish();
        }))
    })?;
    pool.gather(queue, output, count)
}

/// Whose items a block holds.
#[derive(Clone, Copy)]
struct Header {
    producer: usize,
    /// How many items that producer had before this block.
    first: usize,
}

struct Pool<T> {
    items: Output<MaybeUninit<T>>,
    headers: Output<Header>,
    totals: Output<usize>,
    /// How many blocks have been taken. It exceeds their number if they ran out.
    taken: Buffer<u32>,
    block: usize,
}

impl<T: Element> Pool<T> {
    /// A pool in which `producers` can take blocks until they have `capacity` items in all.
    fn new(device: &Device, producers: usize, capacity: usize) -> Self {
        let largest = BLOCK_BYTES[usize::from(!device.has(Aspect::Gpu))] / size_of::<T>().max(1);
        let block = (capacity / producers).min(largest).max(capacity >> 30).max(1);
        let blocks = capacity / block + producers;
        Self {
            items: Output::new(blocks.saturating_mul(block)),
            headers: Output::new(blocks),
            totals: Output::new(producers),
            taken: Buffer::zeroed(1),
            block,
        }
    }

    fn bind(&self, h: &Handler<'_>) -> Blocks<T> {
        let (headers, totals) = (self.headers.bind(h), self.totals.bind(h));
        Blocks { items: self.items.bind(h), headers, totals, block: self.block }
    }

    /// Copies the items to `output` in their order, as far as it reaches, and sets `count` to their number.
    fn gather(self, queue: &Queue, output: &Output<T>, count: &Output<usize>) -> Result<()> {
        let (ends, device, block) =
            (running_sums(queue, &self.totals.buffer)?, queue.device(), self.block);
        let lanes = match device.info().simd_width {
            Some(width) => width as usize,
            None if device.has(Aspect::Gpu) => {
                if block > GROUP {
                    GROUP
                } else {
                    32
                }
            }
            None => 1,
        };
        let lanes = lanes.min(device.max_work_group_size());
        queue.submit(|h| {
            let (items, headers) = (h.read(&self.items.buffer), h.read(&self.headers.buffer));
            let (ends, taken) = (h.read(&ends), h.read(&self.taken));
            let (output, count) = (output.bind(&h), count.bind(&h));
            h.parallel_for(NdRange::new(headers.len() * lanes, lanes), move |it| {
                // SAFETY: a block that was taken has its header, and as many of its producer's items as fit.
                // No two blocks have the same place. One item sets the count.
                unsafe {
                    count.set_if_within(it.global_id(), ends[ends.len() - 1]);
                    if it.group_id() >= taken[0] as usize {
                        return;
                    }
                    let Header { producer, first } = headers.get_unchecked(it.group_id());
                    let before = producer.checked_sub(1).map_or(0, |last| ends.get_unchecked(last));
                    let (from, to) =
                        (it.group_id().wrapping_mul(block), before.wrapping_add(first));
                    let len = ends
                        .get_unchecked(producer)
                        .min(output.len())
                        .saturating_sub(to)
                        .min(block);
                    let mut done = 0;
                    while done < len {
                        let index = done.wrapping_add(it.local_id());
                        if index < len {
                            let item = items.get_unchecked(from.wrapping_add(index));
                            output.set(to.wrapping_add(index), item.assume_init());
                        }
                        done = done.wrapping_add(it.local_range());
                    }
                }
            })
        })?;
        Ok(())
    }
}

/// A kernel's view of a [`Pool`].
#[derive(Clone, Copy)]
struct Blocks<T: Copy> {
    items: Slots<MaybeUninit<T>>,
    headers: Slots<Header>,
    totals: Slots<usize>,
    block: usize,
}

/// Appends the items of one producer to a pool. Those that find no room are only counted.
struct Appender<'h, T: Copy> {
    blocks: Blocks<T>,
    taken: Write<'h, u32>,
    producer: usize,
    /// The items in the blocks before this one, less this block's start.
    bias: usize,
    /// The next free place in the pool, and the end of its block.
    at: usize,
    end: usize,
}

impl<'h, T: Element> Appender<'h, T> {
    /// # Safety
    /// Each producer of the pool has one, and ends with [`finish`](Self::finish).
    #[inline]
    unsafe fn new(blocks: Blocks<T>, taken: Write<'h, u32>, producer: usize) -> Self {
        Self { blocks, taken, producer, bias: 0, at: 0, end: 0 }
    }

    #[inline]
    fn push(&mut self, item: T) {
        if self.at == self.end {
            self.take_block();
        }
        // SAFETY: the place is in this producer's block, or else beyond the pool.
        unsafe { self.blocks.items.set_if_within(self.at, MaybeUninit::new(item)) };
        self.at = self.at.wrapping_add(1);
    }

    #[inline]
    fn take_block(&mut self) {
        let (Blocks { items, headers, block, .. }, first) = (self.blocks, self.total());
        let index = self.taken.atomic(0).fetch_add(1, Relaxed) as usize;
        // SAFETY: the counter gives each index once. It cannot wrap, as a producer asks once too often at most.
        unsafe { headers.set_if_within(index, Header { producer: self.producer, first }) };
        let start = index.wrapping_mul(block);
        (self.at, self.end) = if index < headers.len() {
            (start, start.wrapping_add(block))
        } else {
            (items.len(), usize::MAX)
        };
        self.bias = first.wrapping_sub(self.at);
    }

    #[inline]
    fn total(&self) -> usize {
        self.bias.wrapping_add(self.at)
    }

    #[inline]
    fn finish(self) {
        // SAFETY: this is the producer's one appender.
        unsafe { self.blocks.totals.set_if_within(self.producer, self.total()) };
    }
}
