//! A segmented scan of a tile in registers. A *head* is a position that starts a segment.
//!
//! It needs no identity. Slots without a value come after all that have one, and count as heads, so the operation
//! never sees them.

use std::mem::MaybeUninit;

use sycl_device_lib::for_each_span;

use super::lookback::{TilePrefix, is_last_lane};
use super::partition::CHUNK;
use crate::{Element, NdItem, unroll};

/// What consecutive positions pass on to those after them.
#[derive(Clone, Copy)]
pub(crate) struct Carry<T: Copy> {
    /// Zero for no positions, and otherwise one more than their heads.
    marks: u32,
    /// The total of the last segment so far.
    pub(crate) total: MaybeUninit<T>,
}

impl<T: Element> Carry<T> {
    pub(crate) const EMPTY: Self = Self { marks: 0, total: MaybeUninit::uninit() };

    /// That of some positions. `heads` is not zero if any of them is a head.
    #[inline]
    pub(crate) fn new(heads: u32, total: MaybeUninit<T>) -> Self {
        Self { marks: heads.wrapping_add(1), total }
    }

    #[inline]
    pub(crate) fn heads(&self) -> u32 {
        self.marks.saturating_sub(1)
    }

    /// # Safety
    /// If `later` has positions but no head, both have values, unless this has no positions.
    #[inline]
    pub(crate) unsafe fn then(self, later: Self, op: impl Fn(T, T) -> T) -> Self {
        match (self.marks, later.marks) {
            (_, 0) => self,
            (0, _) => later,
            // SAFETY: the caller's promise.
            (marks, 1) => Self { marks, total: unsafe { join(self.total, later.total, op) } },
            (marks, _) => Self { marks: marks.wrapping_add(later.heads()), total: later.total },
        }
    }
}

/// # Safety
/// Both are initialised.
#[inline]
unsafe fn join<T>(a: MaybeUninit<T>, b: MaybeUninit<T>, op: impl Fn(T, T) -> T) -> MaybeUninit<T> {
    // SAFETY: the caller's promise.
    MaybeUninit::new(unsafe { op(a.assume_init(), b.assume_init()) })
}

/// A work-item's slots of a warp-striped tile, once its sub-group has scanned them alone.
pub(crate) struct Scanned<T: Copy, const N: usize> {
    values: [MaybeUninit<T>; N],
    /// A bit for each slot that has no head at it or before it in the sub-group.
    open: u32,
    /// The value of the sub-group's last slot, and whether any is a head.
    pub(crate) total: MaybeUninit<T>,
    pub(crate) has_head: bool,
}

impl<T: Element, const N: usize> Scanned<T, N> {
    /// The inclusive scan of the sub-group's `values`, with a bit in `heads` for each head.
    ///
    /// # Safety
    /// The whole sub-group calls it. A slot without a value is a head, and so are all after it.
    #[inline]
    pub(crate) unsafe fn of(
        it: &NdItem<'_>,
        mut values: [MaybeUninit<T>; N],
        heads: u32,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Self {
        let (lanes, mut total, mut has_head, mut open) = (it.sub_group(), values[0], false, 0);
        if const { size_of::<T>() == 0 } {
            return Self { values, open, total, has_head: lanes.any(heads << (32 - N) != 0) };
        }
        // SAFETY: each use has a right operand that is no head. So that has a value, as have all before it.
        let join_if = |joins: bool, a, b| if joins { unsafe { join(a, b, op) } } else { b };
        unroll(N / CHUNK, |chunk| {
            let (values, heads) =
                (&mut values.as_chunks_mut::<CHUNK>().0[chunk], heads >> (CHUNK * chunk) & 0xf);
            unroll(CHUNK - 1, |index| {
                values[index + 1] =
                    join_if(heads & 2 << index == 0, values[index], values[index + 1]);
            });

            // A lane combines with those before it, back to the nearest that has a head.
            let (voters, lane) = (lanes.ballot(heads != 0), lanes.lane());
            let nearest = voters.below(lane).last();
            let reach = if heads != 0 { 0 } else { lane.wrapping_sub(nearest.unwrap_or(0)) };
            let mut own = values[CHUNK - 1];
            for_each_span(lanes.max_size() as u32, |span| {
                own = join_if(span as usize <= reach, lanes.shift_right(own, span as usize), own);
            });
            own = join_if(chunk > 0 && heads == 0 && nearest.is_none(), total, own);

            let earlier = lanes.shift_right(own, 1);
            let earlier = if lane == 0 { total } else { earlier };
            let leading = !heads & heads.wrapping_sub(1) & 0xf;
            unroll(CHUNK - 1, |index| {
                let joins = leading & 1 << index != 0 && (chunk > 0 || lane > 0);
                values[index] = join_if(joins, earlier, values[index]);
            });
            values[CHUNK - 1] = own;
            open |= if has_head || nearest.is_some() { 0 } else { leading << (CHUNK * chunk) };
            total = lanes.broadcast(own, lanes.size().wrapping_sub(1));
            has_head |= !voters.is_empty();
        });
        Self { values, open, total, has_head }
    }

    /// The inclusive scan of all positions, given the total of the last segment `before` the sub-group.
    ///
    /// # Safety
    /// That is initialised, unless the sub-group starts with a head.
    #[inline]
    pub(crate) unsafe fn after(
        self,
        before: MaybeUninit<T>,
        op: impl Fn(T, T) -> T + Copy,
    ) -> [MaybeUninit<T>; N] {
        let Self { mut values, open, .. } = self;
        unroll(N, |slot| {
            if open & 1 << slot != 0 {
                // SAFETY: the caller's promise, and a slot that is no head has a value.
                values[slot] = unsafe { join(before, values[slot], op) };
            }
        });
        values
    }
}

/// The inclusive or exclusive segmented scan of a launch's tiles, for a work-item's slots. For the second,
/// `exclusive` has the identity, which each head gets, and a bit for each head that keeps its own value instead.
/// If the launch has failed, it may give `None`.
///
/// # Safety
/// The whole group calls it, with the tile that it has taken. Slots are as for [`Scanned::of`], and the launch's
/// first is a head.
#[inline]
pub(crate) unsafe fn scan_tile<T: Element, const N: usize>(
    it: &NdItem<'_>,
    (prefix, tile): (&TilePrefix<'_, Carry<T>>, usize),
    values: [MaybeUninit<T>; N],
    heads: u32,
    op: impl Fn(T, T) -> T + Copy + Sync,
    exclusive: Option<(T, u32)>,
) -> Option<[MaybeUninit<T>; N]> {
    // SAFETY: the caller's promise, which gives each carry without a head a value, and one before it.
    unsafe {
        let scanned = Scanned::of(it, values, heads, op);
        let own = Carry::new(scanned.has_head.into(), scanned.total);
        let monoid = (Carry::EMPTY, move |a: Carry<T>, b| a.then(b, op));
        let before =
            prefix.before_with::<false>(it, tile, own, monoid, false, |it| it.heads() > 0)?;
        let mut values = scanned.after(before.total, op);
        if let Some((identity, kept)) = exclusive {
            let earlier = shifted(it, &values, before.total);
            unroll(N, |slot| {
                if heads & 1 << slot == 0 {
                    values[slot] = earlier[slot];
                } else if kept & 1 << slot == 0 {
                    values[slot] = MaybeUninit::new(identity);
                }
            });
        }
        Some(values)
    }
}

/// For each slot, the value of the position before it. The sub-group's first gets `first`.
#[inline]
pub(crate) fn shifted<T: Element, const N: usize>(
    it: &NdItem<'_>,
    values: &[T; N],
    first: T,
) -> [T; N] {
    let (lanes, mut shifted) = (it.sub_group(), *values);
    let previous_lane = lanes.lane().wrapping_sub(1) & lanes.size().wrapping_sub(1);
    unroll(N, |slot| {
        let earlier = if slot == 0 { first } else { values[slot - 1] };
        shifted[slot] = match slot % CHUNK {
            // The first lane follows the last one's previous chunk.
            0 => {
                let offer = if is_last_lane(it) { earlier } else { values[slot + CHUNK - 1] };
                lanes.shuffle(offer, previous_lane)
            }
            _ => earlier,
        };
    });
    shifted
}
