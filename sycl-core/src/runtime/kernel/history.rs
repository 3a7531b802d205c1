//! Finds the values of a kernel's specialisable arguments that recur from launch to launch.
//!
//! It compares two samples of consecutive launches. An argument is *steady* if it has few values, and the
//! second sample has none that the first lacks. The gap between the samples grows after each comparison,
//! so an argument that changes slowly is soon seen to change, and few launches are sampled in the long run.

use std::time::{Duration, Instant};

use smallvec::SmallVec;

/// The most arguments of one kernel that are specialised.
pub(super) const MAX_ARGUMENTS: usize = 16;

/// The most patterns that one comparison finds.
pub(super) const MAX_PATTERNS: usize = 8;

/// Launches in a sample, which has each value of a cycle of [`MAX_PATTERNS`] twice.
const SAMPLE: usize = 2 * MAX_PATTERNS;

/// A kernel's first two samples also end once they have this many launches and have taken this long.
const SLOW_SAMPLE: (usize, Duration) = (3, Duration::from_millis(2));

/// The most launches between two samples that are compared.
const MAX_GAP: u32 = 4096;

/// The specialisable arguments of one launch, and then zeros.
pub(super) type Values = [u64; MAX_ARGUMENTS];

pub(super) type Patterns = SmallVec<[Pattern; MAX_PATTERNS + 1]>;

/// Values for some of the arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Pattern {
    /// A bit for each argument that has one.
    chosen: u32,
    /// Zero for the others.
    values: Values,
}

impl Pattern {
    /// The first `count` of `values`, as far as they are `is_chosen`.
    pub(super) fn new(values: &Values, count: usize, is_chosen: impl Fn(usize) -> bool) -> Self {
        let mut pattern = Self { chosen: 0, values: Values::default() };
        for index in (0..count).filter(|&index| is_chosen(index)) {
            pattern.chosen |= 1 << index;
            pattern.values[index] = values[index];
        }
        pattern
    }

    /// How many arguments have a value.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.chosen.count_ones() as usize
    }

    /// The index and the value of each.
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, u64)> {
        let values = self.values.iter().copied().enumerate();
        let end = (u32::BITS - self.chosen.leading_zeros()) as usize;
        values.take(end).filter(|(index, _)| self.chosen >> index & 1 != 0)
    }

    #[inline]
    pub(super) fn matches(&self, values: &Values) -> bool {
        self.iter().all(|(index, value)| values[index] == value)
    }
}

/// The samples of one executable's launches. It allocates only when it is made.
pub(super) struct History {
    arguments: usize,
    samples: [Vec<Values>; 2],
    /// Which sample is being taken.
    current: usize,
    /// When that began, until the first comparison.
    began: Option<Instant>,
    gap: u32,
    /// Launches that are left of the gap.
    to_skip: u32,
}

impl History {
    pub(super) fn new(arguments: usize) -> Self {
        let samples = [(); 2].map(|()| Vec::with_capacity(SAMPLE * arguments.min(1)));
        Self { arguments, samples, current: 0, began: None, gap: 0, to_skip: 0 }
    }

    /// Notes a launch, and returns whether that completes the second sample.
    #[inline]
    pub(super) fn observe(&mut self, values: &Values) -> bool {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return false;
        }
        let sample = &mut self.samples[self.current];
        sample.push(*values);
        let (fewest, time) = SLOW_SAMPLE;
        let is_slow =
            self.gap == 0 && self.began.get_or_insert_with(Instant::now).elapsed() >= time;
        if sample.len() < if is_slow { fewest } else { SAMPLE } {
            return false;
        }
        (self.current, self.began) = (1 - self.current, None);
        self.to_skip = if self.current == 1 { self.gap } else { 0 };
        self.current == 0
    }

    /// Compares the samples, and starts again.
    #[cold]
    pub(super) fn take_patterns(&mut self) -> Patterns {
        let [first, second] = &self.samples;
        let patterns = recurring([first, second], self.arguments, MAX_PATTERNS);
        self.samples.iter_mut().for_each(Vec::clear);
        self.gap = (2 * self.gap).clamp(2 * SAMPLE as u32, MAX_GAP);
        patterns
    }
}

/// The combinations of steady arguments that both samples have. If there are more than `most`, it is only
/// the one pattern of the arguments that never change.
pub(super) fn recurring(
    [first, second]: [&[Values]; 2],
    arguments: usize,
    most: usize,
) -> Patterns {
    let patterns = |most_values| {
        let is_steady = |index: usize| {
            let values = distinct(first.iter().map(|launch| launch[index]), most_values)?;
            second.iter().all(|launch| values.contains(&launch[index])).then_some(())
        };
        let steady: [_; MAX_ARGUMENTS] =
            std::array::from_fn(|it| it < arguments && is_steady(it).is_some());
        let patterns = second.iter().map(|launch| Pattern::new(launch, arguments, |it| steady[it]));
        let mut patterns = distinct(patterns, most)?;
        patterns.retain(|it| it.len() > 0 && first.iter().any(|launch| it.matches(launch)));
        Some(patterns)
    };
    patterns(most).or_else(|| patterns(1)).unwrap_or_default()
}

/// `None` if there are more than `most`, which is at most [`MAX_PATTERNS`].
fn distinct<T: PartialEq>(
    items: impl Iterator<Item = T>,
    most: usize,
) -> Option<SmallVec<[T; MAX_PATTERNS + 1]>> {
    let mut found = SmallVec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
        if found.len() > most {
            return None;
        }
    }
    Some(found)
}
