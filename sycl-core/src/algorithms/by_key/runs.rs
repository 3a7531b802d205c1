//! Scans and reductions by key in [blocks](crate::iter::kernels::blocks).
//!
//! A block starts as if its first item began a group. Linking it to the block before says whether that is so.

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::{Pairs, ReduceByKey, Same, ScanByKey};
use crate::iter::kernels::blocks::{Block, Blocks, Finish};
use crate::iter::kernels::visit::{items_at, serially};
use crate::iter::kernels::{MAX_SPECULATED_BYTES, Monoid, Op, Scan};
use crate::iter::memory::Source;
use crate::iter::output::Slots;
use crate::{Device, Element, Handler, Result};

/// A reduction judges by so many positions whether the next have short groups, and the mean length below which
/// they are.
const SAMPLE: usize = 256;
const SHORT_GROUP: usize = 32;

/// Consecutive positions.
#[derive(Clone, Copy)]
struct Summary<K, V> {
    first: K,
    last: K,
    /// One if the first item belongs to an earlier group. A `bool` would need a device that stores single bytes.
    continued: usize,
    /// How many items begin a group. A scan counts at most two in a block.
    heads: usize,
    /// That of the last group's values among these.
    total: V,
    /// How many items the first group has in a block, for a scan.
    leading: usize,
}

impl<K: Copy, V: Copy> Summary<K, V> {
    #[inline]
    fn linked_to(self, previous: &Self, same: impl Same<K>) -> Self {
        let continued = same(&previous.last, &self.first).into();
        Self { continued, heads: self.heads.wrapping_sub(continued), ..self }
    }

    #[inline]
    fn then(self, later: Self, op: impl Op<V>) -> Self {
        let total = if later.heads == 0 { op(self.total, later.total) } else { later.total };
        Self { last: later.last, heads: self.heads.wrapping_add(later.heads), total, ..self }
    }
}

/// # Safety
/// As for [`items_at`].
#[inline]
unsafe fn pair_at<K, V>(stage: &impl Pairs<K, V>, position: usize) -> (K, V) {
    // SAFETY: the caller's promise, and a chain that is zipped or indexed has an item at each position.
    unsafe { items_at(stage, position).next().unwrap_unchecked() }
}

pub(super) fn scan<K: Element, V: Element>(
    h: &Handler<'_>,
    device: &Device,
    stage: impl Pairs<K, V>,
    kernel: ScanByKey<V, impl Same<K>, impl Scan<V>>,
) -> Result<()> {
    let ScanByKey { same, scan, output, .. } = kernel;
    // SAFETY: each block is started once, and is within the output.
    let start = move |block: Block| unsafe {
        let Monoid { identity, op, .. } = scan.monoid();
        let (first, mut total) = pair_at(&stage, block.start);
        output.set(block.start, if scan.is_inclusive() { total } else { identity });
        let (mut last, mut at, mut leading) = (first, block.start.wrapping_add(1), 1);
        let mut step = |at: usize| {
            let (key, value) = pair_at(&stage, at);
            let is_same = same(&last, &key);
            let before = select_unpredictable(is_same, total, identity);
            (last, total) = (key, op(before, value));
            output.set(at, if scan.is_inclusive() { total } else { before });
            is_same
        };
        while at < block.end {
            let is_same = step(at);
            at = at.wrapping_add(1);
            if !is_same {
                break;
            }
            leading = at.wrapping_sub(block.start);
        }
        serially(at..block.end, |at| _ = step(at));
        let heads = 1 + usize::from(leading < block.len());
        Summary { first, last, continued: 0, heads, total, leading }
    };
    let blocks = Blocks::of_runs(device, 0..output.len(), size_of::<V>())?;
    blocks.run(h, move || stage.source().len(), start, Prefixes { kernel, keys: PhantomData });
    Ok(())
}

/// Puts the total of an earlier group before each result that continues it.
#[derive(Clone, Copy)]
struct Prefixes<K, V, E, F> {
    kernel: ScanByKey<V, E, F>,
    keys: PhantomData<K>,
}

impl<K: Element, V: Element, E: Same<K>, F: Scan<V>> Finish for Prefixes<K, V, E, F> {
    type Summary = Summary<K, V>;

    #[inline]
    fn link(&self, previous: &Self::Summary, own: Self::Summary) -> Self::Summary {
        own.linked_to(previous, self.kernel.same)
    }

    #[inline]
    fn combine(&self, earlier: Self::Summary, later: Self::Summary) -> Self::Summary {
        earlier.then(later, self.kernel.scan.monoid().op)
    }

    #[inline]
    unsafe fn finish(&self, block: Block, before: Option<Self::Summary>, own: Self::Summary) {
        let Some(before) = before.filter(|_| own.continued != 0) else { return };
        let (output, op) = (self.kernel.output, self.kernel.scan.monoid().op);
        block.for_each(block.start..block.start.wrapping_add(own.leading), |at| {
            // SAFETY: each lane has its own elements, which the block's start has set.
            unsafe { output.set(at, op(before.total, output.get(at))) }
        });
    }

    #[inline]
    unsafe fn end(&self, _: Option<Self::Summary>, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.kernel.count.set_if_within(0, len) }
    }
}

pub(super) fn reduce<K: Element, V: Element>(
    h: &Handler<'_>,
    device: &Device,
    stage: impl Pairs<K, V>,
    len: usize,
    kernel: ReduceByKey<K, V, impl Same<K>, impl Op<V>>,
) -> Result<()> {
    let blocks = Blocks::of_runs(device, 0..len, size_of::<(K, V)>())?;
    let groups = Groups { kernel, keys: blocks.scratch(h), totals: blocks.scratch(h) };
    // SAFETY: each block is started once.
    let start = move |block| unsafe { groups.start(&stage, block) };
    blocks.run(h, move || stage.source().len(), start, groups);
    Ok(())
}

/// Copies groups from scratch memory, which has the key of each in a block, and the total of each but the last.
#[derive(Clone, Copy)]
struct Groups<K: Copy, V: Copy, E, F> {
    kernel: ReduceByKey<K, V, E, F>,
    keys: Slots<MaybeUninit<K>>,
    totals: Slots<MaybeUninit<V>>,
}

impl<K: Element, V: Element, E: Same<K>, F: Op<V>> Groups<K, V, E, F> {
    /// Where groups are short, it stores small items whether or not a group ends, since a CPU would mispredict that.
    ///
    /// # Safety
    /// It is called once for the block.
    #[inline]
    unsafe fn start(&self, stage: &impl Pairs<K, V>, block: Block) -> Summary<K, V> {
        let ReduceByKey { same, op, .. } = self.kernel;
        // SAFETY: the positions are the block's, which has a place in scratch memory for each so far.
        unsafe {
            let (first, mut total) = pair_at(stage, block.start);
            self.keys.set(block.scratch, MaybeUninit::new(first));
            let (mut last, mut group, mut at) = (first, block.scratch, block.start.wrapping_add(1));
            let store = |group: usize, total, next_key| {
                self.totals.set(group, MaybeUninit::new(total));
                self.keys.set(group.wrapping_add(1), MaybeUninit::new(next_key));
            };
            let mut are_short = false;
            while at < block.end {
                let (end, first_group) = (at.saturating_add(SAMPLE).min(block.end), group);
                if const { size_of::<(K, V)>() <= MAX_SPECULATED_BYTES } && are_short {
                    serially(at..end, |at| {
                        let (key, value) = pair_at(stage, at);
                        let is_head = !same(&last, &key);
                        store(group, total, key);
                        (last, total) = (key, if is_head { value } else { op(total, value) });
                        group = group.wrapping_add(is_head.into());
                    });
                } else {
                    serially(at..end, |at| {
                        let (key, value) = pair_at(stage, at);
                        if same(&last, &key) {
                            total = op(total, value);
                        } else {
                            store(group, total, key);
                            (group, total) = (group.wrapping_add(1), value);
                        }
                        last = key;
                    });
                }
                at = end;
                are_short = group.wrapping_sub(first_group) > SAMPLE / SHORT_GROUP;
            }
            let heads = group.wrapping_sub(block.scratch).wrapping_add(1);
            Summary { first, last, continued: 0, heads, total, leading: 0 }
        }
    }
}

impl<K: Element, V: Element, E: Same<K>, F: Op<V>> Finish for Groups<K, V, E, F> {
    type Summary = Summary<K, V>;

    #[inline]
    fn link(&self, previous: &Self::Summary, own: Self::Summary) -> Self::Summary {
        own.linked_to(previous, self.kernel.same)
    }

    #[inline]
    fn combine(&self, earlier: Self::Summary, later: Self::Summary) -> Self::Summary {
        earlier.then(later, self.kernel.op)
    }

    /// Each head stores its key, and the total of the group before it.
    #[inline]
    unsafe fn finish(&self, block: Block, before: Option<Self::Summary>, own: Self::Summary) {
        let ReduceByKey { op, keys, values, .. } = self.kernel;
        let place = before.map_or(0, |before| before.heads);
        let first = block.scratch.wrapping_add(own.continued);
        let fitting = |heads: usize, room: usize| 0..heads.min(room.saturating_sub(place));
        // SAFETY: the block's start has set what is read, and the scan gives each head its own place. An output in
        // place has been loaded up to the block's end.
        unsafe {
            block.for_each(fitting(own.heads, keys.len()), |index| {
                keys.set(
                    place.wrapping_add(index),
                    self.keys.get(first.wrapping_add(index)).assume_init(),
                );
            });
            let total = |at: usize| self.totals.get(at).assume_init();
            block.for_each(fitting(own.heads.saturating_sub(1), values.len()), |index| {
                values.set(place.wrapping_add(index), total(first.wrapping_add(index)));
            });
            if let Some(before) = before.filter(|_| own.heads > 0 && block.leads()) {
                let total = if own.continued != 0 {
                    op(before.total, total(block.scratch))
                } else {
                    before.total
                };
                values.set_if_within(place.wrapping_sub(1), total);
            }
        }
    }

    #[inline]
    unsafe fn end(&self, all: Option<Self::Summary>, _: usize) {
        // SAFETY: the caller's promise, and no head comes after the last group.
        unsafe {
            self.kernel.count.set_if_within(0, all.map_or(0, |all| all.heads));
            if let Some(all) = all {
                self.kernel.values.set_if_within(all.heads.wrapping_sub(1), all.total);
            }
        }
    }
}
