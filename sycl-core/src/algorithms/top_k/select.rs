//! Finds the first `k` entries of each part of an input, in one read.
//!
//! A part keeps those so far, and appends each entry that goes before the last of them. When its memory is full, it
//! sorts that and keeps `k` again. Unless the input is ordered, few entries pass after the first sort.

use std::sync::atomic::Ordering::Relaxed;

use crate::algorithms::merge_sort::tile::{self, Tile, capacity, per_item, visit};
use crate::algorithms::merge_sort::{Order, serial};
use crate::algorithms::permutation::{Items, check_unchanged};
use crate::iter::Output;
use crate::iter::kernels::visit::{expect_runs, items_at};
use crate::iter::stage::Stage;
use crate::tiling::partition::{GROUP, Runs, UNIT_THREADS};
use crate::{Aspect, Buffer, Element, NdRange, Queue, Result};

/// A part is at least so many times as long as its candidates, or selecting would not pay.
const MIN_RATIO: usize = 4;

const GROUPS_PER_UNIT: usize = 2;

/// The fewest entries that are worth a CPU's run, and that one appends between two sorts.
const MIN_RUN: usize = 1 << 14;
const MIN_APPENDED: usize = 32;

/// The entries from which a run estimates the last that it must keep, and how many later ones of those it keeps to
/// be safe. That is three standard deviations.
const SAMPLE: usize = 256;
const MARGIN: usize = 24;

/// An item with its place, or its place alone.
pub(super) trait Entry: Element {
    fn place(&self) -> u32;
}

impl Entry for u32 {
    #[inline]
    fn place(&self) -> u32 {
        *self
    }
}

impl<T: Element> Entry for (T, u32) {
    #[inline]
    fn place(&self) -> u32 {
        self.1
    }
}

/// At least `k` of the chain's `len` entries, and among them the first `k`. Equal ones are in the order of their places.
pub(super) fn candidates<E: Entry, C: Items<E>>(
    queue: &Queue,
    chain: &mut C,
    len: usize,
    k: usize,
    order: impl Order<E>,
) -> Result<Buffer<E>> {
    let device = queue.device();
    let (units, takes_tiles) = (device.max_compute_units().max(1), tile::suits::<E>(device)?);
    let affordable = len / (MIN_RATIO * k.max(1));
    if k == 0 {
        return Ok(Buffer::from_slice(&[]));
    }
    if takes_tiles && k <= most_in_tile::<E>() && affordable > 0 {
        let groups = affordable.min(len.div_ceil(capacity::<E>())).min(GROUPS_PER_UNIT * units);
        return in_tiles(queue, chain, Parts { len, count: groups, k }, order);
    }
    let count = match device.has(Aspect::Gpu) || takes_tiles {
        // A few work-items would take longer than a sort.
        true if takes_tiles || affordable < UNIT_THREADS => 0,
        true => affordable.min(UNIT_THREADS * units),
        false => affordable.min(len.div_ceil(MIN_RUN)).min(units),
    };
    in_runs(queue, chain, Parts { len, count, k }, order)
}

/// An even division of the input. With no parts, every entry is a candidate.
#[derive(Clone, Copy)]
struct Parts {
    len: usize,
    count: usize,
    k: usize,
}

impl Parts {
    /// Where a part starts. Each has at least `k` entries.
    #[inline]
    fn start(self, part: usize) -> usize {
        part * self.len / self.count.max(1)
    }
}

/// The entries that an item of a group loads between two barriers.
const fn batch<E>() -> usize {
    per_item::<E>().div_ceil(2)
}

/// The most entries that a group can keep, with room for a batch.
pub(super) const fn most_in_tile<E>() -> usize {
    capacity::<E>() - GROUP * batch::<E>()
}

fn in_tiles<E: Entry, C: Items<E>>(
    queue: &Queue,
    chain: &mut C,
    parts: Parts,
    order: impl Order<E>,
) -> Result<Buffer<E>> {
    let candidates = Output::new(parts.count * parts.k);
    queue.submit_chain(C::Stage::name(), |h| {
        let (stage, less, candidates) = (chain.bind(queue, &h)?, order(&h), candidates.bind(&h));
        let (tile, counter) = (Tile::<E>::new(&h), h.local::<u32, _>(1));
        Ok(h.parallel_for(NdRange::new(parts.count * GROUP, GROUP), move |it| {
            check_unchanged(&stage, parts.len);
            let (id, k, step) = (it.local_id(), parts.k as u32, const { GROUP * batch::<E>() });
            let (mut start, end) = (parts.start(it.group_id()), parts.start(it.group_id() + 1));
            // The items append in any order, so the places decide between equals.
            let goes_before = |a: &E, b: &E| {
                let is_earlier = a.place() < b.place();
                let (x, y) = if is_earlier { (*b, *a) } else { (*a, *b) };
                less(&x, &y) != is_earlier
            };
            if id == 0 {
                counter.set(0, 0);
            }
            it.barrier();
            let mut last = None;
            // SAFETY: each group has its own part and candidates. The tile has room for a step, and the counter gives
            // each entry its own place. All pass until the first sort, by which there are more than `k`.
            unsafe {
                while start < end {
                    let len = (end - start).min(step);
                    visit(&it, &stage, (start, len as u32), const { batch::<E>() }, |_, entry| {
                        if last.as_ref().is_none_or(|last| less(&entry, last)) {
                            tile.set(counter.atomic(0).fetch_add(1, Relaxed), entry);
                        }
                    });
                    start += len;
                    it.barrier();
                    let count = it.group().broadcast(counter.get(0), 0);
                    if count as usize + step > const { capacity::<E>() } || start == end {
                        if id == 0 {
                            counter.set(0, k);
                        }
                        tile.sort(&it, count, 0, |_| 0..count, goes_before);
                        last = Some(tile.get(k - 1));
                    }
                }
                let mut at = id;
                while at < parts.k {
                    candidates.set(it.group_id() * parts.k + at, tile.get(at as u32));
                    at += GROUP;
                }
            }
        }))
    })?;
    Ok(candidates.buffer)
}

fn in_runs<E: Entry, C: Items<E>>(
    queue: &Queue,
    chain: &mut C,
    parts: Parts,
    order: impl Order<E>,
) -> Result<Buffer<E>> {
    let (device, Parts { len, count, k }) = (queue.device(), parts);
    let runs = match count {
        0 if device.has(Aspect::Gpu) => Runs::with_length(device, len, 1),
        0 => Runs::filling(device, len, MIN_RUN),
        _ => Runs::with_length(device, count, 1),
    };
    let room = k + k.max(if device.has(Aspect::Gpu) { 0 } else { MIN_APPENDED });
    let (candidates, scratch) =
        (Output::new(if count == 0 { len } else { count * k }), Output::<E>::new(2 * count * room));
    queue.submit_chain(C::Stage::name(), |h| {
        let (stage, less) = (chain.bind(queue, &h)?, order(&h));
        let (candidates, scratch) = (candidates.bind(&h), scratch.bind(&h));
        Ok(h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            check_unchanged(&stage, len);
            let part = it.global_id();
            // SAFETY: each item has its own positions, scratch memory and candidates. It appends only while there is
            // room, and has at least `k` entries by its first sort.
            unsafe {
                let copy = |positions: std::ops::Range<usize>, to: *mut E| {
                    for at in positions {
                        items_at(&stage, at).for_each(|entry| to.wrapping_add(at).write(entry));
                    }
                };
                if count == 0 {
                    return copy(runs.positions(part), candidates.as_mut_ptr());
                } else if part >= count {
                    return;
                }
                let (kept, start, end) = (
                    scratch.as_mut_ptr().add(2 * part * room),
                    parts.start(part),
                    parts.start(part + 1),
                );
                let mut held = room.min(end - start);
                let mut at = start + held;
                copy(start..at, kept.wrapping_sub(start));
                let (mut kept, mut spare) = (kept, kept.add(room));
                while held > k {
                    let last;
                    (held, last) = shorten((kept, spare), held, k, at < end, less);
                    (kept, spare) = (spare, kept);
                    while at < end {
                        let entry = items_at(&stage, at).find(|entry| less(entry, &last));
                        at += 1;
                        if let Some(entry) = entry {
                            std::hint::cold_path();
                            kept.add(held).write(entry);
                            held += 1;
                            if held == room {
                                break;
                            }
                        }
                    }
                }
                (0..k).for_each(|index| candidates.set(part * k + index, kept.add(index).read()));
            }
        }))
    })?;
    Ok(candidates.buffer)
}

/// Copies at least the first `k` of `len` entries to other memory, with equal ones in their order. Returns how many
/// it has copied, and an entry that none of them goes after.
///
/// Where it `may_estimate`, it takes that entry from a sample, and sorts only if that leaves too many or too few.
///
/// # Safety
/// `from` has `len` entries, which are more than `k`, and `to` has room for them.
#[inline]
unsafe fn shorten<E: Entry>(
    (from, to): (*mut E, *mut E),
    len: usize,
    k: usize,
    may_estimate: bool,
    less: impl Fn(&E, &E) -> bool + Copy,
) -> (usize, E) {
    let mut is_sample = may_estimate && k >= 2 * SAMPLE && len >= 2 * k;
    // SAFETY: the caller's promise, and `to` has room for two samples.
    unsafe {
        loop {
            if is_sample {
                (0..SAMPLE)
                    .for_each(|at| to.add(SAMPLE + at).write(from.add(at * len / SAMPLE).read()));
            }
            let (data, count) = if is_sample { (to.add(SAMPLE), SAMPLE) } else { (from, len) };
            serial::sort(data, to, count, less);
            if !is_sample {
                return (k, to.add(k - 1).read());
            }
            let (last, mut kept) = (to.add(SAMPLE * k / len + MARGIN).read(), 0);
            for at in 0..len {
                let entry = from.add(at).read();
                to.add(kept).write(entry);
                kept += usize::from(!less(&last, &entry));
            }
            if (k..k + k / 2).contains(&kept) {
                return (kept, last);
            }
            is_sample = false;
        }
    }
}
