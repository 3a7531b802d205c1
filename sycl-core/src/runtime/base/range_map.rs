//! An interval map over the bytes of a buffer.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;

use crate::error::Result;

/// Partitions `0..len` into parts, each with a value. It does not allocate while it has one part.
///
/// An empty range overlaps no part, unless `len` is zero.
pub(crate) struct RangeMap<V> {
    len: usize,
    first: V,
    /// The other parts, by their start.
    rest: BTreeMap<usize, V>,
}

impl<V: Clone> RangeMap<V> {
    pub(crate) fn new(len: usize, value: V) -> Self {
        Self { len, first: value, rest: BTreeMap::new() }
    }

    /// The value of all bytes, if there is one part.
    #[inline]
    pub(crate) fn only(&self) -> Option<&V> {
        self.rest.is_empty().then_some(&self.first)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        std::iter::once(&mut self.first).chain(self.rest.values_mut())
    }

    /// Calls `visitor` in order with each part that overlaps `range`, clipped to `range`.
    #[inline]
    pub(crate) fn try_visit<E>(
        &self,
        range: &Range<usize>,
        mut visitor: impl FnMut(Range<usize>, &V) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.misses(range) {
            return Ok(());
        }
        let (mut start, mut value) = (range.start, &self.first);
        if !self.rest.is_empty() {
            value = self.part_at(start).1;
            for (&next, following) in self.rest.range(start + 1..range.end) {
                visitor(start..next, value)?;
                (start, value) = (next, following);
            }
        }
        visitor(start..range.end, value)
    }

    #[inline]
    pub(crate) fn visit(&self, range: &Range<usize>, mut visitor: impl FnMut(Range<usize>, &V)) {
        let Ok(()) = self.try_visit::<Infallible>(range, |range, value| {
            visitor(range, value);
            Ok(())
        });
    }

    /// Changes the values of exactly `range`. Then merges each pair of adjacent parts in and around
    /// it for which `absorbs` is true, keeping the first one's value.
    #[inline]
    pub(crate) fn update(
        &mut self,
        range: &Range<usize>,
        mut change: impl FnMut(&mut V),
        absorbs: impl Fn(&V, &V) -> bool,
    ) {
        if self.rest.is_empty() && range.len() == self.len {
            change(&mut self.first);
        } else if !self.misses(range) {
            self.update_parts(range, &mut change, &absorbs);
        }
    }

    fn update_parts(
        &mut self,
        range: &Range<usize>,
        change: &mut dyn FnMut(&mut V),
        absorbs: &dyn Fn(&V, &V) -> bool,
    ) {
        self.cut(range.start);
        self.cut(range.end);
        if range.start == 0 {
            change(&mut self.first);
        }
        self.rest.range_mut(range.clone()).for_each(|(_, value)| change(value));

        let mut kept = self.part_at(range.start.saturating_sub(1)).1;
        let mut absorbed = Vec::new();
        for (&start, value) in self.rest.range(range.start..=range.end) {
            if absorbs(kept, value) { absorbed.push(start) } else { kept = value }
        }
        absorbed.iter().for_each(|start| drop(self.rest.remove(start)));
    }

    #[inline]
    fn misses(&self, range: &Range<usize>) -> bool {
        range.is_empty() && self.len != 0
    }

    fn part_at(&self, at: usize) -> (usize, &V) {
        self.rest
            .range(..=at)
            .next_back()
            .map_or((0, &self.first), |(&start, value)| (start, value))
    }

    fn cut(&mut self, at: usize) {
        let (start, value) = self.part_at(at);
        if start != at && at != self.len {
            self.rest.insert(at, value.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_an_array_and_keeps_no_needless_part() {
        const LEN: usize = 7;
        let ranges = || (0..=LEN).flat_map(|start| (start..=LEN).map(move |end| start..end));
        let (mut map, mut array) = (RangeMap::new(LEN, 0), [0; LEN]);
        for (step, range) in
            ranges().flat_map(|a| ranges().flat_map(move |b| [a.clone(), b])).enumerate()
        {
            let change = |value: &mut usize| *value = (*value * (step % 2) + step) % 3;
            map.update(&range, change, usize::eq);
            array[range.clone()].iter_mut().for_each(change);
            let mut seen = Vec::new();
            map.visit(&range, |part, &value| seen.extend(part.map(|at| (at, value))));
            assert!(seen.into_iter().eq(range.map(|at| (at, array[at]))));
            assert_eq!(map.rest.len() + 1, array.chunk_by(usize::eq).count());
        }
    }
}
