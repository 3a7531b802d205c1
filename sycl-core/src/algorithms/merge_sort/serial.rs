//! The merge sort of one work-item. It has no branch on a comparison, no recursion and no heap.
//!
//! Each step of a merge waits for the one before. So a merge works from both of its ends, and two merges take
//! their steps in turn, which keeps a CPU's core busy.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use crate::tiling::words::{self, words_of};
use crate::unroll;

/// The runs that a sort starts with.
const LEAF: usize = 4;

/// A merge of so many is worth the search that splits it in two.
const MIN_SPLIT: usize = 256;

/// `first` if the `condition` holds, and else `second`. It has no branch, and keeps a small struct in registers.
#[inline]
pub(super) fn select<T: Copy>(condition: bool, first: T, second: T) -> T {
    const MAX_WORDS: usize = super::MAX_MOVED_BYTES / 4;
    if const { matches!(size_of::<T>(), 1 | 2 | 4 | 8) || words_of::<T>() > MAX_WORDS } {
        return select_unpredictable(condition, first, second);
    }
    let mut bits = [0; MAX_WORDS];
    words::split(MaybeUninit::new(first), |index, word| bits[index] = word);
    words::split(MaybeUninit::new(second), |index, word| {
        bits[index] = select_unpredictable(condition, bits[index], word)
    });
    // SAFETY: all the words are those of one of the two.
    unsafe { words::join(|index| bits[index]).assume_init() }
}

/// How many of the first `outputs` of a merge come from the left run, given the `lens` of both. It is a number
/// that the runs allow, whatever `right_is_less` says of a place in the left run and one in the right. Each step
/// has so many `PROBES`, whose loads overlap.
#[inline]
pub(super) fn split<const PROBES: usize>(
    lens: [usize; 2],
    outputs: usize,
    right_is_less: impl Fn(usize, usize) -> bool,
) -> usize {
    let (mut low, mut high) = (outputs.saturating_sub(lens[1]), outputs.min(lens[0]));
    while low < high {
        let (first, len, mut answers) = (low, high - low, [false; PROBES]);
        let probe = |index: usize| first + len * (index + 1) / (PROBES + 1);
        unroll(PROBES, |index| {
            answers[index] = right_is_less(probe(index), outputs - 1 - probe(index))
        });
        let mut is_found = false;
        unroll(PROBES, |index| {
            high = select(answers[index] & !is_found, probe(index), high);
            is_found |= answers[index];
            low = select(is_found, low, probe(index) + 1);
        });
        // Two probes of one place may disagree.
        low = low.min(high);
    }
    low
}

/// Copies the elements from `start` up to `end` to the same places of other memory.
///
/// # Safety
/// They are initialised, and `to` has those places.
#[inline]
pub(super) unsafe fn copy<T: Copy>(from: *const T, to: *mut T, start: usize, end: usize) {
    // SAFETY: the caller's promise.
    (start..end).for_each(|at| unsafe { to.wrapping_add(at).write(from.add(at).read()) });
}

/// What is left of a merge: the places `a..a_end` of `left`, and `b..b_end` of `right`. They go to the places
/// `a + b..a_end + b_end` of `to`.
#[derive(Clone, Copy)]
struct Merge<T> {
    left: *const T,
    right: *const T,
    to: *mut T,
    a: usize,
    a_end: usize,
    b: usize,
    b_end: usize,
}

impl<T: Copy> Merge<T> {
    /// How many steps stay within both runs. It is negative if the two ends have taken the same element, which
    /// only a comparison that is no order makes them do.
    #[inline]
    fn steps(&self) -> isize {
        let length = |start: usize, end: usize| end.wrapping_sub(start).cast_signed();
        length(self.a, self.a_end).min(length(self.b, self.b_end))
    }

    #[inline]
    fn is_done(&self) -> bool {
        self.a == self.a_end && self.b == self.b_end
    }

    /// Takes the least element and the greatest.
    #[inline]
    unsafe fn step(&mut self, less: impl Fn(&T, &T) -> bool) {
        // A small element is in a register already.
        let pick = |takes_first, first: &T, second: &T| match const { size_of::<T>() <= 8 } {
            true => select_unpredictable(takes_first, *first, *second),
            false => *select_unpredictable(takes_first, first, second),
        };
        // SAFETY: the caller takes no more than `steps`, in which neither end leaves a run, and no output is
        // written twice.
        unsafe {
            let (x, y) = (&*self.left.add(self.a), &*self.right.add(self.b));
            let takes_right = less(y, x);
            self.to.wrapping_add(self.a.wrapping_add(self.b)).write(pick(takes_right, y, x));
            self.a = self.a.wrapping_add(usize::from(!takes_right));
            self.b = self.b.wrapping_add(usize::from(takes_right));

            let (x, y) = (&*self.left.add(self.a_end).sub(1), &*self.right.add(self.b_end).sub(1));
            let takes_left = less(y, x);
            self.to
                .wrapping_add(self.a_end.wrapping_add(self.b_end))
                .wrapping_sub(1)
                .write(pick(takes_left, x, y));
            self.a_end = self.a_end.wrapping_sub(usize::from(takes_left));
            self.b_end = self.b_end.wrapping_sub(usize::from(!takes_left));
        }
    }

    /// Runs the rest of the merge that began as `whole`.
    #[inline]
    unsafe fn finish(mut self, whole: &Self, less: impl Fn(&T, &T) -> bool + Copy) {
        // SAFETY: the promise of `merge_both`.
        unsafe {
            while self.steps() > 0 {
                (0..self.steps()).for_each(|_| self.step(less));
            }
            if self.steps() < 0 {
                self = *whole;
            }
            let mut run = (self.left, self.to.wrapping_add(self.b), self.a, self.a_end);
            for _ in 0..2 {
                copy(run.0, run.1, run.2, run.3);
                run = (self.right, self.to.wrapping_add(self.a_end), self.b, self.b_end);
            }
        }
    }
}

/// # Safety
/// The runs of each are initialised, and its output overlaps no run and no other output.
#[inline]
unsafe fn merge_both<T: Copy>(
    first: Merge<T>,
    second: Merge<T>,
    less: impl Fn(&T, &T) -> bool + Copy,
) {
    let (mut one, mut other) = (first, second);
    // SAFETY: the caller's promise.
    unsafe {
        while let steps @ 1.. = one.steps().min(other.steps()) {
            for _ in 0..steps {
                one.step(less);
                other.step(less);
            }
        }
        if !one.is_done() {
            one.finish(&first, less);
        }
        if !other.is_done() {
            other.finish(&second, less);
        }
    }
}

/// Merges two runs of these `lens` into `to`.
///
/// # Safety
/// The runs are initialised, and `to` has room for both and overlaps neither.
#[inline]
pub(super) unsafe fn merge<T: Copy>(
    [left, right]: [*const T; 2],
    lens: [usize; 2],
    to: *mut T,
    less: impl Fn(&T, &T) -> bool + Copy,
) {
    let half = if lens[0] + lens[1] < MIN_SPLIT { 0 } else { (lens[0] + lens[1]) / 2 };
    // SAFETY: the caller's promise, and the halves divide the runs and the output.
    unsafe {
        let a = split::<1>(lens, half, |a, b| less(&*right.add(b), &*left.add(a)));
        let first = Merge { left, right, to, a: 0, a_end: a, b: 0, b_end: half - a };
        merge_both(first, Merge { a, a_end: lens[0], b: half - a, b_end: lens[1], ..first }, less);
    }
}

/// Sorts the `len` elements of `data` into `spare`, and leaves `data` with any of them.
///
/// # Safety
/// `data` is initialised, `spare` has as much room, and the two do not overlap.
#[inline]
pub(in crate::algorithms) unsafe fn sort<T: Copy>(
    data: *mut T,
    spare: *mut T,
    len: usize,
    less: impl Fn(&T, &T) -> bool + Copy,
) {
    // SAFETY: the caller's promise. Each level of merges reads all of one memory, and writes all of the other.
    unsafe {
        if len > MIN_SPLIT && (1..len).all(|at| !less(&*data.add(at), &*data.add(at - 1))) {
            return copy(data, spare, 0, len);
        }
        let levels = usize::BITS - (len.saturating_sub(1) / LEAF).leading_zeros();
        let (mut from, mut to) =
            if levels.is_multiple_of(2) { (spare, data) } else { (data, spare) };
        sort_leaves(data, from, len, less);
        let mut run = LEAF;
        while run < len {
            let pair = |start: usize| {
                let [start, middle, end] =
                    [len.min(start), len.min(start + run), len.min(start + 2 * run)];
                let to = to.wrapping_sub(middle);
                Merge {
                    left: from,
                    right: from,
                    to,
                    a: start,
                    a_end: middle,
                    b: middle,
                    b_end: end,
                }
            };
            let mut start = 0;
            while start < len {
                merge_both(pair(start), pair(start + 2 * run), less);
                start += 4 * run;
            }
            (from, to, run) = (to, from, 2 * run);
        }
    }
}

/// Sorts each [`LEAF`] of `from` into `to`, which may be the same, by exchanges of neighbours.
#[inline]
unsafe fn sort_leaves<T: Copy>(
    from: *const T,
    to: *mut T,
    len: usize,
    less: impl Fn(&T, &T) -> bool + Copy,
) {
    let ordered = |x: T, y: T| {
        let is_reversed = less(&y, &x);
        (select(is_reversed, y, x), select(is_reversed, x, y))
    };
    let whole = len - len % LEAF;
    // SAFETY: the promise of `sort`.
    unsafe {
        for leaf in 0..len / LEAF {
            let mut own = from.cast::<[T; LEAF]>().add(leaf).read();
            unroll(2, |_| {
                (own[0], own[1]) = ordered(own[0], own[1]);
                (own[2], own[3]) = ordered(own[2], own[3]);
                (own[1], own[2]) = ordered(own[1], own[2]);
            });
            to.cast::<[T; LEAF]>().add(leaf).write(own);
        }
        for end in whole..len {
            let mut held = from.add(end).read();
            for at in (whole..end).rev() {
                let (first, second) = ordered(to.add(at).read(), held);
                to.add(at + 1).write(second);
                held = first;
            }
            to.add(whole).write(held);
        }
    }
}
