//! What the host's peers share. Each cuts its input into a few pieces for each thread, and gives each to a plain loop.

use rayon::prelude::*;

/// The length of a piece.
pub(super) fn piece_of(len: usize) -> usize {
    len.div_ceil(4 * rayon::current_num_threads()).max(1)
}

/// Consecutive parts of `all`, of these lengths.
pub(super) fn split<T>(
    mut all: &mut [T],
    lengths: impl IntoIterator<Item = usize>,
) -> Vec<&mut [T]> {
    lengths.into_iter().map(|len| all.split_off_mut(..len).expect("the parts fit")).collect()
}

pub(super) fn sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

pub(super) fn sum_in_parallel(values: &[u32]) -> u32 {
    values.par_chunks(piece_of(values.len())).map(sum).reduce(|| 0, u32::wrapping_add)
}

pub(super) fn scan<const INCLUSIVE: bool>(values: &[u32], sums: &mut [u32], mut before: u32) {
    for (sum, &value) in sums.iter_mut().zip(values) {
        let through = before.wrapping_add(value);
        *sum = if INCLUSIVE { through } else { before };
        before = through;
    }
}

/// Sums the pieces, and then scans each from the sum of those before it.
pub(super) fn scan_in_two_passes<const INCLUSIVE: bool>(values: &[u32], sums: &mut [u32]) {
    let piece = piece_of(values.len());
    let totals: Vec<_> = values.par_chunks(piece).map(sum).collect();
    let mut starts = totals.clone();
    scan::<false>(&totals, &mut starts, 0);
    (values.par_chunks(piece), sums.par_chunks_mut(piece), starts)
        .into_par_iter()
        .for_each(|(values, sums, before)| scan::<INCLUSIVE>(values, sums, before));
}

/// Stores values in turn, and keeps those that it is told to. It does not branch on that.
pub(super) struct Appender<'a> {
    pub(super) slots: &'a mut [u32],
    pub(super) len: usize,
}

impl<'a> Appender<'a> {
    pub(super) fn new(slots: &'a mut [u32]) -> Self {
        Self { slots, len: 0 }
    }

    #[inline]
    pub(super) fn push_if(&mut self, value: u32, keeps: bool) {
        if let Some(slot) = self.slots.get_mut(self.len) {
            *slot = value;
        }
        self.len += usize::from(keeps);
    }
}
