//! A device's streams: choosing one for a submission, and retiring complete submissions.
//!
//! A submission stays on the stream of its latest unfinished dependency, so a chain of commands
//! needs no markers. An independent one takes an idle stream.

use std::collections::VecDeque;
use std::sync::Arc;

use sycl_hal::{Concurrency, Recording};

use super::context::Context;
use super::printing::Printer;
use super::status::StatusSlots;
use super::stream::{Checkpoint, StreamState};
use crate::runtime::base::{
    DOWNLOAD_STREAM, KERNEL_STREAMS, STREAMS, SubmissionIndex, UPLOAD_STREAM, VectorClock,
};

/// Every kernel that prints runs on this stream, so that text comes in the order of submission.
const PRINTING_STREAM: usize = 0;

/// Guides the choice of a stream, together with the submission's dependencies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StreamHint {
    /// Any kernel stream; this one if several are equally good.
    Prefer(usize),
    Printing,
    Upload,
    Download,
}

/// All that the device lock protects.
pub(crate) struct StreamSet {
    /// Each is opened when it is first chosen.
    pub(super) states: [Option<Box<StreamState>>; STREAMS],
    concurrency: Concurrency,
    pub(crate) slots: StatusSlots,
    pub(crate) printer: Printer,
    /// Driver recordings, each kept alive until the submission that replays it is retired.
    pub(super) replayed: [VecDeque<(u64, Arc<dyn Recording>)>; STREAMS],
    /// The number of the latest submission.
    pub(super) latest: u64,
    pub(super) retired: VectorClock,
}

impl StreamSet {
    pub(super) fn new(driver: &dyn sycl_hal::Device) -> sycl_hal::Result<Self> {
        let mut concurrency = driver.concurrency();
        concurrency.kernels = concurrency.kernels.clamp(1, KERNEL_STREAMS);
        Ok(Self {
            states: Default::default(),
            concurrency,
            slots: StatusSlots::new(driver)?,
            printer: Printer::default(),
            replayed: Default::default(),
            latest: 0,
            retired: VectorClock::default(),
        })
    }

    /// The two streams for copies are opened together, since a back end gives consecutive streams
    /// different queues.
    #[cold]
    pub(super) fn open(&mut self, context: &Context, index: usize) -> sycl_hal::Result<()> {
        let together =
            if index < KERNEL_STREAMS { index..index + 1 } else { KERNEL_STREAMS..STREAMS };
        for index in together {
            if self.states[index].is_none() {
                self.states[index] = Some(Box::new(StreamState::open(context.driver(), index)?));
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn stream(&mut self, index: usize) -> &mut StreamState {
        self.states[index].as_mut().expect("a stream is opened before it gets work")
    }

    /// The first checkpoint after `index`, or `None` if that is retired.
    pub(super) fn checkpoint_after(
        &mut self,
        index: SubmissionIndex,
    ) -> sycl_hal::Result<Option<Checkpoint>> {
        if self.retired.contains(index) {
            return Ok(None);
        }
        self.stream(index.stream).checkpoint_after(index.number).cloned().map(Some)
    }

    /// Retires the submissions in `done`, which are complete: prints their output, decides their
    /// outcomes and releases what they held.
    pub(super) fn retire(&mut self, context: &Context, done: &VectorClock) {
        self.retired.merge(done);
        let retired = &self.retired;
        self.printer.retire(retired.0[PRINTING_STREAM]);
        self.slots.retire(retired, context.device());
        self.states.iter_mut().flatten().for_each(|stream| stream.retire(retired));
        for (replayed, last) in self.replayed.iter_mut().zip(retired.0) {
            while replayed.pop_front_if(|(number, _)| *number <= last).is_some() {}
        }
        retired.indices().for_each(|index| context.retired().advance(index));
    }

    /// The stream for a submission with these dependencies.
    #[inline]
    pub(super) fn choose(&self, dependencies: &VectorClock, stream_hint: StreamHint) -> usize {
        let Concurrency { kernels, transfers } = self.concurrency;
        let preferred = match stream_hint {
            StreamHint::Prefer(stream) => stream,
            StreamHint::Printing => return PRINTING_STREAM,
            StreamHint::Upload if transfers => return UPLOAD_STREAM,
            StreamHint::Download if transfers => return DOWNLOAD_STREAM,
            StreamHint::Upload | StreamHint::Download => 0,
        };
        // Another stream gains nothing if it would have to wait for all of this one's work.
        let mut latest_dependency = SubmissionIndex::default();
        for (stream, &number) in dependencies.0[..kernels].iter().enumerate() {
            if number > self.retired.0[stream].max(latest_dependency.number)
                && self.states[stream]
                    .as_ref()
                    .is_some_and(|it| number == it.tail() || number > it.fork_point)
            {
                latest_dependency = SubmissionIndex { stream, number };
            }
        }
        if latest_dependency.number != 0 {
            return latest_dependency.stream;
        }
        // An idle stream, or else the least recently used.
        let unfinished = |stream: usize| {
            self.states[stream]
                .as_ref()
                .filter(|it| !it.has_run_dry())
                .map(|it| it.tail())
                .filter(|&tail| tail > self.retired.0[stream])
        };
        (0..kernels).min_by_key(|&stream| (unfinished(stream), stream != preferred)).unwrap_or(0)
    }

    /// Retires what is found to be complete. If `stream` is still full, or status slots are short,
    /// returns a checkpoint to wait for.
    #[cold]
    pub(super) fn make_room(
        &mut self,
        context: &Context,
        stream: usize,
    ) -> sycl_hal::Result<Option<Checkpoint>> {
        if self.stream(stream).needs_checkpoint() {
            let tail = self.stream(stream).tail();
            self.stream(stream).checkpoint_after(tail)?;
            while let Some(checkpoint) =
                self.stream(stream).oldest_checkpoint().filter(|it| it.clock.0[stream] != tail)
                && context.driver().query_marker(|| checkpoint.marker.is_reached())?
            {
                let done = checkpoint.clock;
                self.retire(context, &done);
            }
        }
        if self.stream(stream).is_full() {
            return Ok(self.stream(stream).oldest_checkpoint().cloned());
        }
        match self.slots.oldest().filter(|_| self.slots.are_exhausted()) {
            Some(oldest) => self.checkpoint_after(oldest),
            None => Ok(None),
        }
    }
}
