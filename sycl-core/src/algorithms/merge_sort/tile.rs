//! A tile in work-group memory, which its group sorts and merges.
//!
//! Each item has a few consecutive elements. It sorts those in its registers, and in each round of merges it finds
//! its place on the merge path and merges as many outputs. A round moves only the segment that spans the middle of
//! each merge, as in Baxter's segmented sort.

use super::serial::select;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::MAX_MOVED_BYTES;
use crate::algorithms::planes::Planes;
use crate::iter::kernels::Values;
use crate::iter::kernels::visit::unroll_if_short;
use crate::iter::memory::Source;
use crate::tiling::partition::{GROUP, takes_tiles};
use crate::tiling::words::words_of;
use crate::{Device, Element, Handler, Local, NdItem, Result, unroll};

/// The most elements that an item has.
pub(in crate::algorithms) const MAX_PER_ITEM: usize = 17;

/// It is odd, so that the lanes of a sub-group start in different banks. A tile fits 32 KiB.
pub(in crate::algorithms) const fn per_item<T>() -> usize {
    match words_of::<T>() {
        ..=1 => MAX_PER_ITEM,
        2 => 13,
        3 => 9,
        4 => 7,
        5 => 5,
        _ => 3,
    }
}

/// The elements of a full tile.
pub(in crate::algorithms) const fn capacity<T>() -> usize {
    GROUP * per_item::<T>()
}

pub(in crate::algorithms) fn suits<T>(device: &Device) -> Result<bool> {
    let words = capacity::<T>() * words_of::<T>() + 3 * GROUP;
    Ok(takes_tiles(device, 4 * words)? && size_of::<T>() <= MAX_MOVED_BYTES)
}

/// Calls `take` with each index below `len` that is this item's, and the item of `stage` at `start` plus that. An
/// item has every [`GROUP`]th, up to `count` of them. It issues all loads before a barrier, which keeps a driver from
/// spreading them out to save registers.
///
/// # Safety
/// All items call it. The positions are below the source's length, and the launch visits them only here.
#[inline]
pub(in crate::algorithms) unsafe fn visit<T: Element, S: Values<T>>(
    it: &NdItem<'_>,
    stage: &S,
    (start, len): (usize, u32),
    count: usize,
    mut take: impl FnMut(u32, T),
) {
    let (source, mut loaded) = (stage.source(), [MaybeUninit::uninit(); MAX_PER_ITEM]);
    let (id, first) = (it.local_id() as u32, start + it.local_id());
    let left = len.saturating_sub(id);
    let exists = |nth: usize| ((nth * GROUP) as u32) < left;
    // SAFETY: the caller's promise, and the first loop initialises all that the second reads.
    unsafe {
        if len as usize == count * GROUP {
            unroll(count, |nth| loaded[nth] = MaybeUninit::new(source.load(first + nth * GROUP)));
        } else {
            unroll(count, |nth| {
                if exists(nth) {
                    loaded[nth] = MaybeUninit::new(source.load(first + nth * GROUP));
                }
            });
        }
        it.barrier();
        unroll_if_short(count, |nth| {
            if exists(nth) {
                let position = first + nth * GROUP;
                let input = source.item(position, loaded[nth].assume_init());
                stage.items(position, input).for_each(|item| take((nth * GROUP) as u32 + id, item));
            }
        });
    }
}

/// For a group of [`GROUP`] items.
#[derive(Clone, Copy)]
pub(in crate::algorithms) struct Tile<'h, T> {
    words: Local<'h, u32>,
    /// Where each item starts in the left run of its merge.
    starts: Local<'h, u32>,
    /// For the first item of each merge, whether any two starts do not fit each other.
    crossed: Local<'h, u32>,
    element: PhantomData<T>,
}

impl<'h, T: Element> Tile<'h, T> {
    pub(in crate::algorithms) fn new(h: &Handler<'h>) -> Self {
        let words = h.local(capacity::<T>() * words_of::<T>());
        Self { words, starts: h.local(GROUP), crossed: h.local(GROUP), element: PhantomData }
    }

    #[inline]
    fn planes(&self) -> Planes<'h, T> {
        Planes::new(self.words, 0, const { capacity::<T>() })
    }

    /// # Safety
    /// The element was set, by this item or before a barrier.
    #[inline]
    pub(in crate::algorithms) unsafe fn get(&self, at: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.planes().get(at as usize) }
    }

    /// # Safety
    /// `at` is below the capacity, and no other item uses that element before a barrier.
    #[inline]
    pub(in crate::algorithms) unsafe fn set(&self, at: u32, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.planes().set(at as usize, value) }
    }

    /// Copies the first `len` elements to `to`.
    ///
    /// # Safety
    /// All items call it, after a barrier before which those were set. Only this group uses so many at `to`.
    #[inline]
    pub(super) unsafe fn store(&self, it: &NdItem<'_>, len: u32, to: *mut T) {
        let id = it.local_id();
        let (to, left) = (to.wrapping_add(id), len.saturating_sub(id as u32));
        unroll(const { per_item::<T>() }, |nth| {
            if ((nth * GROUP) as u32) < left {
                // SAFETY: the caller's promise.
                unsafe { to.add(nth * GROUP).write(self.get((nth * GROUP + id) as u32)) };
            }
        });
    }

    /// Where the elements of the item `id` start.
    #[inline]
    pub(super) fn first_of(id: usize) -> u32 {
        id.wrapping_mul(const { per_item::<T>() }) as u32
    }

    /// Sorts each segment of the first `len` elements, and ends with a barrier.
    ///
    /// Bit `n` of `heads` says that the item's `n`th element starts a segment. `segment_of` gives the one that has an
    /// item's first element.
    ///
    /// # Safety
    /// All items call it with one `len`, after a barrier before which those elements were set.
    #[inline]
    pub(in crate::algorithms) unsafe fn sort(
        &self,
        it: &NdItem<'_>,
        len: u32,
        heads: u32,
        segment_of: impl Fn(usize) -> Range<u32>,
        less: impl Fn(&T, &T) -> bool + Copy,
    ) {
        let id = it.local_id();
        // SAFETY: the caller's promise. All items of a merge find the same runs, which are below `len`.
        unsafe {
            self.sort_own(Self::first_of(id), len, heads, less);
            it.barrier();
            let mut items = 1;
            while Self::first_of(items) < len {
                let leader = id & !(2 * items - 1);
                let (middle, end) =
                    (Self::first_of(leader + items), Self::first_of(leader + 2 * items));
                let segment = segment_of(leader + items);
                let runs = segment.start.max(Self::first_of(leader))..segment.end.min(end).min(len);
                let is_needed = runs.start < middle && middle < runs.end;
                self.merge(it, if is_needed { runs } else { middle..middle }, middle, leader, less);
                items *= 2;
            }
        }
    }

    /// An odd-even transposition sort, which is stable.
    #[inline]
    unsafe fn sort_own(&self, first: u32, len: u32, heads: u32, less: impl Fn(&T, &T) -> bool) {
        let per_item = const { per_item::<T>() };
        let count = len.saturating_sub(first).min(per_item as u32);
        if count < 2 {
            return;
        }
        let joined = !heads & ((1 << count) - 1);
        // SAFETY: the elements are this item's own, and were set.
        unsafe {
            let mut own = [self.get(first); MAX_PER_ITEM];
            unroll(per_item, |nth| {
                if (nth as u32) < count {
                    own[nth] = self.get(first + nth as u32);
                }
            });
            for _ in 0..count.div_ceil(2) {
                unroll(per_item - 1, |step| {
                    let at = if step < per_item / 2 { 2 * step } else { 2 * step + 2 - per_item };
                    let (x, y) = (own[at], own[at + 1]);
                    let swaps = joined & 2 << at != 0 && less(&y, &x);
                    (own[at], own[at + 1]) = (select(swaps, y, x), select(swaps, x, y));
                });
            }
            unroll(per_item, |nth| {
                if (nth as u32) < count {
                    self.set(first + nth as u32, own[nth]);
                }
            });
        }
    }

    /// Merges the parts of `runs` before and from `middle`, and ends with a barrier. If the items' splits cross, it
    /// leaves them as they are.
    ///
    /// # Safety
    /// All items call it, after a barrier before which the runs were set. Those whose elements are among the runs
    /// give the same arguments, and no other merge has their `leader` or one of their elements.
    #[inline]
    pub(super) unsafe fn merge(
        &self,
        it: &NdItem<'_>,
        runs: Range<u32>,
        middle: u32,
        leader: usize,
        less: impl Fn(&T, &T) -> bool,
    ) {
        let (id, per_item) = (it.local_id(), const { per_item::<T>() });
        let clamp = |at: u32| at.max(runs.start).min(runs.end);
        let (first, end) = (clamp(Self::first_of(id)), clamp(Self::first_of(id + 1)));
        let count = end.wrapping_sub(first);
        // The place in the right run that goes with one in the left, at an output.
        let partner = |a: u32, output: u32| middle.wrapping_add(output).wrapping_sub(a);
        // SAFETY: the caller's promise. All reads are within the runs, and a barrier before any write.
        unsafe {
            let mut a = runs.start.max(first.saturating_sub(runs.end.wrapping_sub(middle)));
            let mut high = first.min(middle);
            while a < high {
                let probe = a.wrapping_add(high) / 2;
                if less(&self.get(partner(probe, first).wrapping_sub(1)), &self.get(probe)) {
                    high = probe;
                } else {
                    a = probe.wrapping_add(1);
                }
            }
            self.starts.set(id, a);
            self.crossed.set(id, 0);
            it.barrier();

            let a_end = if end == runs.end { middle } else { self.starts.get((id + 1) % GROUP) };
            let mut own = [MaybeUninit::uninit(); MAX_PER_ITEM];
            if count > 0 && a_end.wrapping_sub(a) > count {
                self.crossed.atomic(leader % GROUP).store(1, Relaxed);
            } else if count > 0 {
                let (mut b, b_end) = (partner(a, first), partner(a_end, end));
                let get = |at: u32| self.get(at.min(runs.end.wrapping_sub(1)));
                let (mut x, mut y) = (get(a), get(b));
                unroll(per_item, |nth| {
                    // Both are always elements of the runs, so they can be compared without a branch.
                    let takes_right = (b < b_end) & ((a >= a_end) | less(&y, &x));
                    own[nth] = MaybeUninit::new(select(takes_right, y, x));
                    let next = select(takes_right, b, a).wrapping_add(1);
                    let loaded = get(next);
                    (a, b) = (select(takes_right, a, next), select(takes_right, next, b));
                    (x, y) = (select(takes_right, x, loaded), select(takes_right, loaded, y));
                });
            }
            it.barrier();

            if self.crossed.get(leader % GROUP) == 0 {
                unroll(per_item, |nth| {
                    if (nth as u32) < count {
                        self.set(first.wrapping_add(nth as u32), own[nth].assume_init());
                    }
                });
            }
            it.barrier();
        }
    }
}
