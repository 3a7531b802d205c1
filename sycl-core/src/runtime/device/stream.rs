//! One of a device's streams, and what is known of its progress.
//!
//! A marker costs about a sixth of a launch, so one is placed only when a thread or another lane waits,
//! and now and then so that finished work is retired.

use std::collections::VecDeque;
use std::sync::Arc;

use sycl_hal::{Marker, Result, Stream};

use super::memory::Memory;
use crate::runtime::base::{Frontier, INBOUND_LANE, OUTBOUND_LANE, Stamp};
use crate::runtime::driver::{Activity, Driver, Track};

/// The most pieces of work between two markers.
const MARK_INTERVAL: u64 = 64;

/// The most pieces that are not retired. Beyond this, `submit` waits for the oldest.
const MAX_IN_FLIGHT: u64 = 1024;

pub(crate) struct Lane {
    index: usize,
    pub(crate) stream: Box<dyn Stream>,
    pub(crate) track: Track,
    /// Holds the arguments of a launch that spills. The stream is in order, so one is enough.
    pub(crate) spill: Option<Memory>,
    /// All that the next operation will follow: this lane's work, and what it has waited for.
    pub(crate) clock: Frontier,
    /// The last work that was given a marker so that other lanes can branch off after it.
    pub(crate) fork: u64,
    /// Whether its last command found it idle.
    pub(crate) has_just_started: bool,
    /// Oldest first.
    marks: VecDeque<Mark>,
    /// Counts of this lane's pieces of work.
    begun: u64,
    marked: u64,
    retired: u64,
}

#[derive(Clone)]
pub(crate) struct Mark {
    pub(crate) marker: Arc<dyn Marker>,
    /// All that is done when the marker is reached.
    pub(crate) clock: Frontier,
    count: u64,
}

impl Lane {
    #[cold]
    pub(crate) fn open(driver: &Driver, index: usize) -> Result<Self> {
        let (stream, name) = match index {
            INBOUND_LANE => (driver.transfer_stream()?, "copies in".into()),
            OUTBOUND_LANE => (driver.transfer_stream()?, "copies out".into()),
            _ => (driver.stream()?, format!("lane {index}")),
        };
        Ok(Self {
            index,
            stream,
            track: Track::new(driver.device(), &name),
            spill: None,
            clock: Frontier::default(),
            fork: 0,
            has_just_started: false,
            marks: VecDeque::new(),
            begun: 0,
            marked: 0,
            retired: 0,
        })
    }

    /// The number of its last work.
    #[inline]
    pub(crate) fn tail(&self) -> u64 {
        self.clock.0[self.index]
    }

    #[inline]
    pub(crate) fn begin(&mut self, number: u64) -> Stamp {
        self.clock.0[self.index] = number;
        self.begun += 1;
        Stamp { lane: self.index, number }
    }

    #[inline]
    pub(crate) fn is_due_a_mark(&self) -> bool {
        self.begun - self.marked >= MARK_INTERVAL
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.begun - self.retired >= MAX_IN_FLIGHT
    }

    pub(crate) fn oldest_mark(&self) -> Option<&Mark> {
        self.marks.front()
    }

    /// The first mark after the work `number`, which is this lane's and not retired.
    pub(crate) fn mark_after(&mut self, number: u64) -> Result<&Mark> {
        let at = self.marks.partition_point(|mark| mark.clock.0[self.index] < number);
        if at == self.marks.len() {
            let marker = self.stream.mark(false)?;
            self.marks.push_back(Mark { marker, clock: self.clock, count: self.begun });
            self.marked = self.begun;
        }
        Ok(&self.marks[at])
    }

    /// Lets other lanes wait for the work so far, and for no more than that.
    pub(crate) fn offer_fork(&mut self) -> Result<()> {
        self.fork = self.tail();
        self.mark_after(self.fork).map(drop)
    }

    /// Holds later work back until another lane has come to `mark`.
    pub(crate) fn follow(&mut self, mark: &Mark) -> Result<()> {
        self.stream.wait_for(&mark.marker).map(|()| self.clock.merge(&mark.clock))
    }

    pub(crate) fn retire(&mut self, done: &Frontier) {
        let index = self.index;
        while let Some(mark) = self.marks.pop_front_if(|mark| mark.clock.0[index] <= done.0[index])
        {
            self.retired = mark.count;
        }
    }

    /// Lends the stream for something that a profile shows.
    pub(crate) fn measure<R>(
        &mut self,
        activity: Activity<'static>,
        work: impl FnOnce(&mut dyn Stream) -> R,
    ) -> R {
        self.track.measure(&mut *self.stream, activity, work)
    }
}
