//! The bytes of a view: equal runs at regular intervals, in up to three dimensions.

use std::ops::Range;

use smallvec::SmallVec;

/// A set of byte offsets. Each dimension repeats the *block* that those before it make, and no two
/// blocks interleave. That holds for every box, step and transposition of a row-major array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StridedRange {
    start: usize,
    /// The length of each contiguous run.
    run: usize,
    /// By ascending stride. Those from `rank` on are [`Dimension::ABSENT`].
    dimensions: [Dimension; 3],
    rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Dimension {
    count: usize,
    stride: usize,
}

impl Dimension {
    const ABSENT: Self = Self { count: 1, stride: 0 };
}

impl From<Range<usize>> for StridedRange {
    #[inline]
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, run: range.len(), dimensions: [Dimension::ABSENT; 3], rank: 0 }
    }
}

impl StridedRange {
    /// The bytes of elements of `size`, from `start`. No count is zero, and strides are in elements.
    pub(crate) fn new(start: usize, size: usize, counts: [usize; 3], strides: [usize; 3]) -> Self {
        let mut axes = [0, 1, 2];
        axes.sort_by_key(|&axis| strides[axis]);
        let mut bytes = Self::from(start..start + size);
        for axis in axes.into_iter().filter(|&axis| counts[axis] > 1) {
            let (count, stride) = (counts[axis], strides[axis] * size);
            match bytes.dimensions[..bytes.rank].last_mut() {
                None if stride == bytes.run => bytes.run *= count,
                Some(inner) if inner.stride.checked_mul(inner.count) == Some(stride) => {
                    inner.count *= count
                }
                _ => {
                    bytes.dimensions[bytes.rank] = Dimension { count, stride };
                    bytes.rank += 1;
                }
            }
        }
        bytes
    }

    #[inline]
    pub(crate) fn has_gaps(&self) -> bool {
        self.rank != 0
    }

    /// From its first byte to its last.
    #[inline]
    pub(crate) fn bounds(&self) -> Range<usize> {
        let last: usize = self.dimensions.iter().map(|it| (it.count - 1) * it.stride).sum();
        self.start..self.start + last + self.run
    }

    pub(crate) fn len(&self) -> usize {
        self.dimensions.iter().fold(self.run, |len, it| len * it.count)
    }

    /// Its contiguous runs, in ascending order.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        let Self { start, run, dimensions: [inner, middle, outer], .. } = *self;
        let starts =
            |from: usize, it: Dimension| (0..it.count).map(move |at| from + at * it.stride);
        starts(start, outer)
            .flat_map(move |from| starts(from, middle))
            .flat_map(move |from| starts(from, inner))
            .map(move |from| from..from + run)
    }

    fn outermost(&self) -> Dimension {
        self.dimensions[..self.rank].last().copied().unwrap_or(Dimension::ABSENT)
    }

    /// One block of the outermost dimension, which must exist.
    fn block(mut self, index: usize) -> Self {
        self.start += index * self.outermost().stride;
        self.rank -= 1;
        self.dimensions[self.rank] = Dimension::ABSENT;
        self
    }

    pub(crate) fn longest_gap(&self) -> usize {
        if !self.has_gaps() {
            return 0;
        }
        let block = self.block(0);
        block.longest_gap().max(self.outermost().stride - block.bounds().len())
    }

    /// Splits the outermost dimension, which must exist.
    pub(crate) fn halves(self) -> [Self; 2] {
        let Dimension { count, stride } = self.outermost();
        [0..count / 2, count / 2..count].map(|blocks| {
            let mut half = self.block(blocks.start);
            if blocks.len() > 1 {
                half.dimensions[half.rank] = Dimension { count: blocks.len(), stride };
                half.rank += 1;
            }
            half
        })
    }

    /// Splits it at the gaps of `gap` bytes or more, as far as that gives at most `most` parts.
    pub(crate) fn split(self, gap: usize, most: usize) -> SmallVec<[Self; 1]> {
        let (mut block, mut count, mut depth) = (self, 1usize, 0);
        for level in 1..=self.rank {
            let outer = block.outermost();
            (block, count) = (block.block(0), count.saturating_mul(outer.count));
            if count <= most && outer.stride - block.bounds().len() >= gap {
                depth = level;
            }
        }
        let blocks = |part: Self| (0..part.outermost().count).map(move |index| part.block(index));
        (0..depth).fold([self].into(), |parts, _| parts.into_iter().flat_map(blocks).collect())
    }

    /// How many bytes are in both.
    ///
    /// It visits one period of the two strides, so its time does not grow with the counts.
    pub(crate) fn common_len(&self, other: &Self) -> usize {
        let (ours, theirs) = (self.bounds(), other.bounds());
        let both = ours.start.max(theirs.start)..ours.end.min(theirs.end);
        let (outer, their_stride) = (self.outermost(), other.outermost().stride);
        if both.is_empty() || !(self.has_gaps() || other.has_gaps()) {
            return both.len();
        }
        if outer.stride < their_stride {
            return other.common_len(self);
        }
        let [first, last] = [both.start, both.end - 1].map(|at| (at - self.start) / outer.stride);
        let common = |index| self.block(index).common_len(other);
        if first == last {
            return common(first);
        }
        // The blocks between those two lie within the other's bounds, where it is periodic.
        let (between, period) =
            (last - first - 1, (their_stride / gcd(outer.stride, their_stride)).max(1));
        let repeated = |at: usize| common(first + 1 + at) * (between - at).div_ceil(period);
        common(first) + (0..period.min(between)).map(repeated).sum::<usize>() + common(last)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const BYTES: usize = 720;

    /// A stepped box of some row-major array within [`BYTES`], and its bytes one by one.
    fn random(rng: &mut fastrand::Rng) -> (StridedRange, BTreeSet<usize>) {
        let (size, width, height) = (rng.usize(1..=4), rng.usize(1..=12), rng.usize(1..=6));
        let (mut start, mut counts, mut strides) = (0, [0; 3], [1, width, width * height]);
        for (axis, len) in [width, height, BYTES / size / strides[2]].into_iter().enumerate() {
            let (first, step) = (rng.usize(..len) * rng.usize(..2), rng.usize(1..=3));
            let most = (len - first).div_ceil(step);
            counts[axis] = if rng.bool() { most } else { rng.usize(1..=most) };
            start += first * strides[axis] * size;
            strides[axis] *= step;
        }
        let mut bytes = BTreeSet::new();
        for at in 0..counts.iter().product() {
            let id = [at % counts[0], at / counts[0] % counts[1], at / counts[0] / counts[1]];
            let first = start + size * (0..3).map(|axis| id[axis] * strides[axis]).sum::<usize>();
            bytes.extend(first..first + size);
        }
        let turns = rng.usize(..3);
        [&mut counts, &mut strides].into_iter().for_each(|it| it.rotate_left(turns));
        (StridedRange::new(start, size, counts, strides), bytes)
    }

    #[test]
    fn it_agrees_with_a_set_of_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let ((a, in_a), (b, in_b)) = (random(&mut rng), random(&mut rng));
            assert!(a.runs().flatten().eq(in_a.iter().copied()), "{a:?}");
            assert_eq!((a.len(), a.has_gaps()), (in_a.len(), a.bounds().len() > in_a.len()));
            assert_eq!(a.common_len(&b), in_a.intersection(&in_b).count(), "{a:?} {b:?}");
            let gaps = a.runs().zip(a.runs().skip(1)).map(|(run, next)| next.start - run.end);
            assert_eq!(a.longest_gap(), gaps.max().unwrap_or(0));
            assert!(!a.has_gaps() || a.halves().iter().flat_map(StridedRange::runs).eq(a.runs()));
            let parts = a.split(rng.usize(1..20), 8);
            assert!(parts.len() <= 8 && parts.iter().flat_map(|it| it.runs().flatten()).eq(in_a));
        }
    }

    #[test]
    fn long_ranges_are_compared_by_their_periods() {
        let every = |start, step| StridedRange::new(start, 1, [1 << 50, 1, 1], [step, 0, 0]);
        assert_eq!(every(0, 2).common_len(&every(1, 2)), 0);
        assert_eq!(every(0, 4).common_len(&every(1, 6)), 0);
        assert_eq!(every(0, 4).common_len(&every(0, 2)), 1 << 49);
    }
}
