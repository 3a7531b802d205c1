//! Temporary memory for items whose places in the output are not yet known.
//!
//! Each *producer*, a run or a tile, appends its items to blocks that it takes from the pool. A scan of the
//! producers' totals then gives each block its place, and a last launch copies the blocks there.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::Monoid;
use super::scan::scan_totals;
use crate::iter::output::{Output, Slots};
use crate::tiling::partition::GROUP;
use crate::{Aspect, Buffer, Device, Element, Handler, NdRange, Queue, Result, Write};

/// The most bytes in a block, on a GPU and on a CPU. Each producer leaves one partly empty.
const BLOCK_BYTES: [usize; 2] = [256, 16 << 10];

/// Whose items a block holds.
#[derive(Clone, Copy)]
struct Header {
    producer: usize,
    /// How many items that producer had before this block.
    first: usize,
}

pub(super) struct Pool<T> {
    items: Output<MaybeUninit<T>>,
    headers: Output<Header>,
    totals: Output<usize>,
    /// How many blocks have been taken. It exceeds their number if they ran out.
    taken: Buffer<u32>,
    block: usize,
}

impl<T: Element> Pool<T> {
    /// A pool in which `producers` can take blocks until they have `capacity` items in all.
    pub(super) fn shared(device: &Device, producers: usize, capacity: usize) -> Self {
        let largest = BLOCK_BYTES[usize::from(!device.has(Aspect::Gpu))] / size_of::<T>().max(1);
        let block = (capacity / producers).min(largest).max(capacity >> 30).max(1);
        Self::new(producers, capacity / block + producers, block, 0)
    }

    /// A pool in which each producer [has](Blocks::own) one block.
    pub(super) fn divided(producers: usize, block: usize) -> Self {
        Self::new(producers, producers, block, producers as u32)
    }

    fn new(producers: usize, blocks: usize, block: usize, taken: u32) -> Self {
        Self {
            items: Output::new(blocks.saturating_mul(block)),
            headers: Output::new(blocks),
            totals: Output::new(producers),
            taken: Buffer::filled(1, taken),
            block,
        }
    }

    pub(super) fn bind(&self, h: &Handler<'_>) -> Blocks<T> {
        let (headers, totals) = (self.headers.bind(h), self.totals.bind(h));
        Blocks { items: self.items.bind(h), headers, totals, block: self.block }
    }

    pub(super) fn counter<'h>(&self, h: &Handler<'h>) -> Write<'h, u32> {
        h.write(&self.taken)
    }

    /// Copies the items to `output` in their order, as far as it reaches, and sets `count` to their number.
    pub(super) fn gather(
        self,
        queue: &Queue,
        output: &Output<T>,
        count: &Output<usize>,
    ) -> Result<()> {
        let add = Monoid::new(0, usize::wrapping_add);
        let (ends, device, block) =
            (scan_totals(queue, &self.totals.buffer, add)?, queue.device(), self.block);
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
pub(super) struct Blocks<T: Copy> {
    pub(super) items: Slots<MaybeUninit<T>>,
    headers: Slots<Header>,
    totals: Slots<usize>,
    pub(super) block: usize,
}

impl<T: Element> Blocks<T> {
    /// For a kernel that writes straight to its output.
    pub(super) fn direct(output: Slots<T>) -> Self {
        Self { items: output.as_uninit(), headers: Slots::NONE, totals: Slots::NONE, block: 0 }
    }

    /// Records that the block of a producer in a divided pool has `total` items.
    ///
    /// # Safety
    /// It is called once for each producer, which has set those items.
    #[inline]
    pub(super) unsafe fn own(&self, producer: usize, total: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.headers.set_if_within(producer, Header { producer, first: 0 });
            self.totals.set_if_within(producer, total);
        }
    }
}

/// Appends the items of one producer to a shared pool. Those that find no room are only counted.
pub(super) struct Appender<'h, T: Copy> {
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
    pub(super) unsafe fn new(blocks: Blocks<T>, taken: Write<'h, u32>, producer: usize) -> Self {
        Self { blocks, taken, producer, bias: 0, at: 0, end: 0 }
    }

    /// Appends `item`, if there is one. It does not branch on that, which a CPU would mispredict.
    #[inline]
    pub(super) fn push(&mut self, item: Option<T>) {
        if self.at == self.end {
            self.take_block();
        }
        let (value, count) =
            item.map_or((MaybeUninit::uninit(), 0), |it| (MaybeUninit::new(it), 1));
        // SAFETY: the place is in this producer's block, or else beyond the pool.
        unsafe { self.blocks.items.set_if_within(self.at, value) };
        self.at = self.at.wrapping_add(count);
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
    pub(super) fn finish(self) {
        // SAFETY: this is the producer's one appender.
        unsafe { self.blocks.totals.set_if_within(self.producer, self.total()) };
    }
}
