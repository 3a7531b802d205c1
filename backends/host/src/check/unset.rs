//! Which bytes of buffers a `write_only` kernel has left unset.
//!
//! They stay so from launch to launch, until something writes them, and a copy passes the state on. The
//! runtime orders all work on the same bytes, so each change here comes in its turn.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;
use sycl_hal::{ClosureLaunch, Usage};

use super::CheckLevel;

/// The name of the kernel that has left some bytes unset.
pub(super) type Culprit = &'static str;

/// Ranges of addresses that do not overlap: the end and the culprit of each, by its start.
struct Ranges(BTreeMap<u64, (u64, Culprit)>);

static UNSET: Mutex<Ranges> = Mutex::new(Ranges(BTreeMap::new()));

impl Ranges {
    /// The shares that they have of `range`, the last first.
    fn within(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, Culprit)> {
        let Range { start, end } = *range;
        let shares = self.0.range(..end).rev();
        let shares =
            shares.map(move |(&from, &(to, culprit))| (from.max(start)..to.min(end), culprit));
        shares.take_while(|(share, _)| !share.is_empty())
    }

    /// Makes sure that no range has `at` inside it.
    fn cut(&mut self, at: u64) {
        if let Some((_, (end, culprit))) = self.0.range_mut(..at).next_back()
            && *end > at
        {
            let rest = (std::mem::replace(end, at), *culprit);
            self.0.insert(at, rest);
        }
    }

    fn remove(&mut self, range: &Range<u64>) {
        self.cut(range.start);
        self.cut(range.end);
        self.0.extract_if(range.clone(), |_, _| true).for_each(drop);
    }

    fn insert(&mut self, range: &Range<u64>, culprit: Culprit) {
        if !range.is_empty() {
            self.remove(range);
            self.0.insert(range.start, (range.end, culprit));
        }
    }
}

/// Gives `step` the ranges, unless the checker is off.
fn with_ranges<R>(step: impl FnOnce(&mut Ranges) -> R) -> Option<R> {
    matches!(CheckLevel::requested(), Ok(Some(_))).then(|| step(&mut UNSET.lock()))
}

pub(crate) fn note_write(start: u64, bytes: u64) {
    with_ranges(|ranges| ranges.remove(&(start..start + bytes)));
}

pub(crate) fn note_copy(from: u64, to: u64, bytes: u64) {
    with_ranges(|ranges| {
        let copied: Vec<_> = ranges.within(&(from..from + bytes)).collect();
        ranges.remove(&(to..to + bytes));
        for (Range { start, end }, culprit) in copied {
            ranges.insert(&(to + (start - from)..to + (end - from)), culprit);
        }
    });
}

/// Who has left some of these bytes unset, if any are.
pub(crate) fn culprit(start: u64, bytes: u64) -> Option<Culprit> {
    with_ranges(|ranges| ranges.within(&(start..start + bytes)).next())?.map(|(_, name)| name)
}

/// A launch's own account of its buffers' unset bytes, which is quick to ask and to change.
pub(super) struct UnsetBytes(Vec<Span>);

/// The range of an accessor, which had unset bytes at the start. Spans may overlap.
struct Span {
    start: usize,
    is_unset: Vec<bool>,
}

impl Span {
    #[inline(always)]
    fn flags(&mut self, address: usize, bytes: usize) -> &mut [bool] {
        let place = |at: usize| at.saturating_sub(self.start).min(self.is_unset.len());
        let places = place(address)..place(address + bytes);
        &mut self.is_unset[places]
    }
}

impl UnsetBytes {
    /// Fails if the launch reads unset bytes in a way that no event would tell of.
    pub(super) fn begin(launch: &ClosureLaunch) -> Result<Self, Culprit> {
        let mut ranges = UNSET.lock();
        for (range, usage) in &*launch.uses {
            match usage {
                Usage::ByElement => {}
                Usage::Discarded => ranges.insert(range, launch.name),
                Usage::AllWritten => ranges.remove(range),
                Usage::AllRead => ranges.within(range).next().map_or(Ok(()), |(_, it)| Err(it))?,
            }
        }
        let span = |range: &Range<u64>| {
            ranges.within(range).next()?;
            let is_unset = vec![false; (range.end - range.start) as usize];
            let mut span = Span { start: range.start as usize, is_unset };
            for (Range { start, end }, _) in ranges.within(range) {
                span.flags(start as usize, (end - start) as usize).fill(true);
            }
            Some(span)
        };
        Ok(Self(launch.uses.iter().filter_map(|(range, _)| span(range)).collect()))
    }

    /// Who has left some of these bytes unset, if any still are.
    #[inline(always)]
    pub(super) fn read(&mut self, address: usize, bytes: usize) -> Option<Culprit> {
        for span in &mut self.0 {
            if span.flags(address, bytes).contains(&true) {
                return culprit(address as u64, bytes as u64);
            }
        }
        None
    }

    #[inline(always)]
    pub(super) fn write(&mut self, address: usize, bytes: usize) {
        for span in &mut self.0 {
            span.flags(address, bytes).fill(false);
        }
    }

    /// Leaves what the launch has written for later work to see.
    pub(super) fn end(self) {
        let mut ranges = UNSET.lock();
        for Span { mut start, is_unset } in self.0 {
            for run in is_unset.chunk_by(bool::eq) {
                if !run[0] {
                    ranges.remove(&(start as u64..(start + run.len()) as u64));
                }
                start += run.len();
            }
        }
    }
}
