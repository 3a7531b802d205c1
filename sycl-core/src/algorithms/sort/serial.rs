//! The parts of a radix sort that one work-item runs alone, on consecutive keys.

use std::ops::Range;
use std::{ptr, slice};

use super::key::{RadixKey, Unsigned};
use super::order::Ranking;

/// With more, the cache would not hold a line for each value of a digit.
pub(super) const MAX_DIGIT_BITS: u32 = 11;

/// So many keys are sorted by insertion.
const SHORT: usize = 24;

/// Keys are first sorted by so many more leading bits than it takes to number them. If they are spread evenly,
/// few then have those bits in common.
const SURPLUS_BITS: u32 = 4;

/// A counter for each value of a digit.
pub(super) type Counters = [u32; 1 << MAX_DIGIT_BITS];

/// What one look at some keys tells of their ranks.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    least: u64,
    greatest: u64,
    /// The bits that are set in any rank, and those that are clear in any.
    set: u64,
    clear: u64,
    /// Whether any is less than the one before. It is a word, so that the type has no padding.
    falls: u64,
}

impl Survey {
    /// That of no keys.
    pub(super) const NONE: Self = Self { least: u64::MAX, greatest: 0, set: 0, clear: 0, falls: 0 };

    #[inline]
    pub(super) fn of<K: RadixKey>(keys: &[K], ranking: Ranking<K>) -> Self {
        let Some((&first, rest)) = keys.split_first() else { return Self::NONE };
        let first = ranking.rank(first);
        let (mut least, mut greatest, mut any, mut all, mut falls) =
            (first, first, first, first, 0u32);
        for (&before, &key) in keys.iter().zip(rest) {
            let rank = ranking.rank(key);
            (least, greatest) = (least.min(rank), greatest.max(rank));
            (any, all) = (any | rank, all & rank);
            falls |= u32::from(rank < ranking.rank(before));
        }
        let [least, greatest, set, clear] =
            [least.into(), greatest.into(), any.into(), (!all).into()];
        Self { least, greatest, set, clear, falls: falls.into() }
    }

    /// That of both, if one has the last key of the other.
    #[inline]
    pub(super) fn join(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            set: self.set | other.set,
            clear: self.clear | other.clear,
            falls: self.falls | other.falls,
        }
    }

    /// The bits of a rank's distance from the least that are left to sort by. Sorted keys have none.
    #[inline]
    pub(super) fn unsorted_bits(self) -> Range<u32> {
        if self.falls == 0 {
            return 0..0;
        }
        (self.set & self.clear).trailing_zeros()..64 - (self.greatest - self.least).leading_zeros()
    }

    /// Some of those bits, and at most [`MAX_DIGIT_BITS`].
    #[inline]
    pub(super) fn digit(self, first: u32, width: u32) -> Digit {
        Digit { least: self.least, first, mask: (1 << width.min(MAX_DIGIT_BITS)) - 1 }
    }
}

/// Some bits of a rank's distance from the least.
#[derive(Clone, Copy)]
pub(super) struct Digit {
    least: u64,
    first: u32,
    mask: u32,
}

impl Digit {
    /// How many values it has.
    #[inline]
    pub(super) fn values(self) -> usize {
        (self.mask as usize & (size_of::<Counters>() / 4 - 1)) + 1
    }

    #[inline]
    fn of<K: RadixKey>(self, key: K, ranking: Ranking<K>) -> usize {
        let distance = ranking.rank(key).wrapping_sub(K::Rank::truncate(self.least));
        distance.bits_from(self.first) as usize & (self.values() - 1)
    }

    /// Sets a counter for each value to the number of `keys` that have it.
    #[inline]
    pub(super) fn count<K: RadixKey>(
        self,
        keys: &[K],
        ranking: Ranking<K>,
        counters: &mut Counters,
    ) {
        if self.mask == 0 {
            counters[0] = keys.len() as u32;
            return;
        }
        counters[..self.values()].fill(0);
        for &key in keys {
            let counter = &mut counters[self.of(key, ranking)];
            *counter = counter.wrapping_add(1);
        }
    }
}

/// Keys and their values. Each method needs those that it reads to be initialised, and that no other work-item
/// writes those, or uses those that it writes.
pub(super) struct Memory<K, V> {
    pub(super) keys: *mut K,
    pub(super) values: *mut V,
}

impl<K, V> Clone for Memory<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Memory<K, V> {}

impl<K: RadixKey, V> Memory<K, V> {
    /// # Safety
    /// See the type. The keys do not change during `'a`.
    #[inline]
    pub(super) unsafe fn keys<'a>(self, range: &Range<usize>) -> &'a [K] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.keys.add(range.start), range.end - range.start) }
    }

    /// # Safety
    /// See the type.
    #[inline]
    unsafe fn copy_one(self, at: usize, to: Self, place: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            to.keys.add(place).write(self.keys.add(at).read());
            to.values.add(place).write(self.values.add(at).read());
        }
    }

    /// Copies `range` to the same places in other memory.
    ///
    /// # Safety
    /// See the type.
    #[inline]
    pub(super) unsafe fn copy(self, range: Range<usize>, to: Self) {
        // SAFETY: the caller's promise.
        range.for_each(|at| unsafe { self.copy_one(at, to, at) });
    }

    /// Copies each pair of `range` to other memory, at the place that the counter of its digit has reached.
    ///
    /// # Safety
    /// See the type. Each counter starts at a place with room for all that have its value.
    #[inline]
    pub(super) unsafe fn scatter(
        self,
        range: Range<usize>,
        to: Self,
        digit: Digit,
        ranking: Ranking<K>,
        counters: &mut Counters,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if digit.mask == 0 {
                return self.copy(range, to);
            }
            for at in range {
                let key = self.keys.add(at).read();
                let counter = &mut counters[digit.of(key, ranking)];
                let place = *counter as usize;
                *counter = counter.wrapping_add(1);
                to.keys.add(place).write(key);
                to.values.add(place).write(self.values.add(at).read());
            }
        }
    }

    /// Sorts `bucket` into the same places of `output`, and leaves its own in any order.
    ///
    /// It sorts by some leading bits, and then goes through the groups of keys that have those in common.
    ///
    /// # Safety
    /// See the type.
    #[inline]
    pub(super) unsafe fn sort(
        self,
        bucket: Range<usize>,
        output: Self,
        ranking: Ranking<K>,
        counters: &mut Counters,
    ) {
        let (mut group, mut leading, mut at) = (bucket.clone(), None, bucket.start);
        // SAFETY: the caller's promise, and each group is in the bucket.
        unsafe {
            let rank = |at: usize| ranking.rank(output.keys.add(at).read());
            loop {
                // With the pairs in both memories, any number of passes can end in the output.
                let (from, to) = if leading.is_none() { (self, output) } else { (output, self) };
                from.copy(group.clone(), to);
                let sorted = self.sort_digits(group, output, leading.is_none(), ranking, counters);
                let Some((least, first)) = leading.or(sorted) else { return };
                leading = Some((least, first));
                let prefix = |at| (rank(at).into() - least) >> first;
                loop {
                    at += 1;
                    while at < bucket.end && rank(at - 1) <= rank(at) {
                        at += 1;
                    }
                    if at >= bucket.end {
                        return;
                    }
                    group = at - 1..at + 1;
                    while group.start > bucket.start && prefix(group.start - 1) == prefix(at) {
                        group.start -= 1;
                    }
                    while group.end < bucket.end && prefix(group.end) == prefix(at) {
                        group.end += 1;
                    }
                    at = group.end;
                    if group.len() > SHORT {
                        break;
                    }
                    output.sort_by_insertion(group, ranking);
                }
            }
        }
    }

    /// Sorts `range`, which `output` has too, into that. If it `may_leave_bits` and does, it returns the least
    /// rank and the lowest bit that it has sorted by.
    #[inline]
    unsafe fn sort_digits(
        self,
        range: Range<usize>,
        output: Self,
        may_leave_bits: bool,
        ranking: Ranking<K>,
        counters: &mut Counters,
    ) -> Option<(u64, u32)> {
        // SAFETY: the promise of `sort`. The counters are the exclusive scan of the counts.
        unsafe {
            if range.len() <= SHORT {
                output.sort_by_insertion(range, ranking);
                return None;
            }
            let survey = Survey::of(self.keys(&range), ranking);
            let (bits, magnitude) = (survey.unsorted_bits(), range.len().ilog2());
            let all = bits.end - bits.start;
            let wanted = if may_leave_bits { all.min(magnitude + SURPLUS_BITS) } else { all };
            let widest = (magnitude + 1).min(MAX_DIGIT_BITS);
            let passes = wanted.div_ceil(widest);
            let width =
                all.div_ceil(passes.max(1)).min(widest).min(wanted.div_ceil(passes.max(1)) + 1);
            let first = bits.end.saturating_sub(passes * width).max(bits.start);
            let (mut from, mut to) = if passes % 2 == 1 { (self, output) } else { (output, self) };
            for pass in 0..passes {
                let digit = survey.digit(first + pass * width, width);
                digit.count(from.keys(&range), ranking, counters);
                let mut place = range.start as u32;
                for counter in &mut counters[..digit.values()] {
                    place = place.wrapping_add(std::mem::replace(counter, place));
                }
                from.scatter(range.clone(), to, digit, ranking, counters);
                (from, to) = (to, from);
            }
            (first > bits.start).then_some((survey.least, first))
        }
    }

    #[inline]
    unsafe fn sort_by_insertion(self, range: Range<usize>, ranking: Ranking<K>) {
        // SAFETY: the promise of `sort`.
        unsafe {
            for end in range.start + 1..range.end {
                let (key, value) = (self.keys.add(end).read(), ptr::read(self.values.add(end)));
                let mut at = end;
                while at > range.start
                    && ranking.rank(key) < ranking.rank(self.keys.add(at - 1).read())
                {
                    self.copy_one(at - 1, self, at);
                    at -= 1;
                }
                self.keys.add(at).write(key);
                self.values.add(at).write(value);
            }
        }
    }
}
