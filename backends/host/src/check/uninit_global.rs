//! Tracks the bytes of buffers that a `write_only` kernel has discarded and not written.
//!
//! They stay uninitialised from launch to launch, until something writes them, and a copy passes the
//! state on. The runtime orders all work on the same bytes, so the updates here come in the right
//! order.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;
use sycl_hal::{ClosureLaunch, Usage};

use super::CheckLevel;

/// The name of the kernel that left some bytes uninitialised.
pub(super) type KernelName = &'static str;

/// Disjoint ranges of addresses: the end and the kernel of each, by its start.
struct Ranges(BTreeMap<u64, (u64, KernelName)>);

static UNINIT: Mutex<Ranges> = Mutex::new(Ranges(BTreeMap::new()));

impl Ranges {
    /// Their intersections with `range`, the last first.
    fn within(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, KernelName)> {
        let Range { start, end } = *range;
        let overlaps = self.0.range(..end).rev();
        let overlaps = overlaps
            .map(move |(&from, &(to, discarded_by))| (from.max(start)..to.min(end), discarded_by));
        overlaps.take_while(|(overlap, _)| !overlap.is_empty())
    }

    /// Makes sure that no range has `at` inside it.
    fn split_at(&mut self, at: u64) {
        if let Some((_, (end, discarded_by))) = self.0.range_mut(..at).next_back()
            && *end > at
        {
            let rest = (std::mem::replace(end, at), *discarded_by);
            self.0.insert(at, rest);
        }
    }

    fn remove(&mut self, range: &Range<u64>) {
        self.split_at(range.start);
        self.split_at(range.end);
        self.0.extract_if(range.clone(), |_, _| true).for_each(drop);
    }

    fn insert(&mut self, range: &Range<u64>, discarded_by: KernelName) {
        if !range.is_empty() {
            self.remove(range);
            self.0.insert(range.start, (range.end, discarded_by));
        }
    }
}

/// Gives `step` the ranges, unless the checker is off.
fn with_ranges<R>(step: impl FnOnce(&mut Ranges) -> R) -> Option<R> {
    matches!(CheckLevel::requested(), Ok(Some(_))).then(|| step(&mut UNINIT.lock()))
}

pub(crate) fn note_write(start: u64, bytes: u64) {
    with_ranges(|ranges| ranges.remove(&(start..start + bytes)));
}

pub(crate) fn note_copy(from: u64, to: u64, bytes: u64) {
    with_ranges(|ranges| {
        let copied: Vec<_> = ranges.within(&(from..from + bytes)).collect();
        ranges.remove(&(to..to + bytes));
        for (Range { start, end }, discarded_by) in copied {
            ranges.insert(&(to + (start - from)..to + (end - from)), discarded_by);
        }
    });
}

/// The kernel that left some of these bytes uninitialised, if any are.
pub(crate) fn discarded_by(start: u64, bytes: u64) -> Option<KernelName> {
    with_ranges(|ranges| ranges.within(&(start..start + bytes)).next())?.map(|(_, name)| name)
}

/// A launch's copy of the state of its buffers, with a flag for each byte, which is quick to test and
/// to change.
pub(super) struct UninitBytes(Vec<Span>);

/// The range of an accessor that had uninitialised bytes at the start. Spans may overlap.
struct Span {
    start: usize,
    is_uninit: Vec<bool>,
}

impl Span {
    #[inline(always)]
    fn flags(&mut self, address: usize, bytes: usize) -> &mut [bool] {
        let place = |at: usize| at.saturating_sub(self.start).min(self.is_uninit.len());
        let places = place(address)..place(address + bytes);
        &mut self.is_uninit[places]
    }
}

impl UninitBytes {
    /// Fails if the launch reads uninitialised bytes without reporting the accesses.
    pub(super) fn begin(launch: &ClosureLaunch) -> Result<Self, KernelName> {
        let mut ranges = UNINIT.lock();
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
            let is_uninit = vec![false; (range.end - range.start) as usize];
            let mut span = Span { start: range.start as usize, is_uninit };
            for (Range { start, end }, _) in ranges.within(range) {
                span.flags(start as usize, (end - start) as usize).fill(true);
            }
            Some(span)
        };
        let accessors = launch.uses.iter().filter(|(_, usage)| matches!(usage, Usage::ByElement));
        Ok(Self(accessors.filter_map(|(range, _)| span(range)).collect()))
    }

    /// The kernel that left some of these bytes uninitialised, if any still are.
    #[inline(always)]
    pub(super) fn read(&mut self, address: usize, bytes: usize) -> Option<KernelName> {
        for span in &mut self.0 {
            if span.flags(address, bytes).contains(&true) {
                return discarded_by(address as u64, bytes as u64);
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

    /// Publishes the launch's writes for later work.
    pub(super) fn end(self) {
        let mut ranges = UNINIT.lock();
        for Span { mut start, is_uninit } in self.0 {
            for run in is_uninit.chunk_by(bool::eq) {
                if !run[0] {
                    ranges.remove(&(start as u64..(start + run.len()) as u64));
                }
                start += run.len();
            }
        }
    }
}
