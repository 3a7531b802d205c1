//! One submission while it is being enqueued: its stream, its index and its waits for other
//! streams.

use std::sync::Arc;

use parking_lot::MutexGuard;
use sycl_hal::Recording;

use super::context::Context;
use super::printing::Printer;
use super::status::StatusSlots;
use super::stream::StreamState;
use super::stream_set::{StreamHint, StreamSet};
use super::sync_point::SyncPoint;
use crate::error::Result;
use crate::runtime::base::{KERNEL_STREAMS, SubmissionIndex, VectorClock};
use crate::runtime::driver::{Activity, profile};

/// Access to a stream, for enqueuing operations under one submission index. It holds the device
/// lock.
pub(crate) struct Submission {
    pub(crate) streams: MutexGuard<'static, StreamSet>,
    pub(crate) sync_point: SyncPoint,
    /// Whether it had to wait for a large copy, so that it is likely a stage of a pipeline.
    pub(crate) follows_a_transfer: bool,
}

impl Submission {
    /// Chooses a stream, and makes it wait for those `dependencies` that are on other streams.
    #[inline]
    pub(crate) fn begin(
        context: &'static Context,
        dependencies: &VectorClock,
        stream_hint: StreamHint,
    ) -> Result<Self> {
        let streams = context.lock_streams();
        let index =
            SubmissionIndex { stream: streams.choose(dependencies, stream_hint), number: 0 };
        let mut submission =
            Self { streams, sync_point: SyncPoint { context, index }, follows_a_transfer: false };
        let started = submission.open_stream().and_then(|()| submission.take_index(dependencies));
        started.map_err(context.driver().lost_during("waiting for earlier work"))?;
        Ok(submission)
    }

    /// Begins a submission behind `earlier` on its stream, unless that would wait for more work than a
    /// wait for `earlier` does.
    pub(super) fn begin_behind(earlier: SyncPoint) -> Result<Option<Self>> {
        let mut streams = earlier.context.lock_streams();
        if streams.retired.contains(earlier.index) {
            return Ok(None);
        }
        let stream = streams.stream(earlier.index.stream);
        if !stream.has_run_dry() && stream.has_checkpoint_between(earlier.index.number) {
            return Ok(None);
        }
        stream.was_idle = false;
        let mut submission = Self { streams, sync_point: earlier, follows_a_transfer: false };
        submission.begin_next().map(|()| Some(submission))
    }

    /// Ends this submission and begins the next on the same stream. Others may be retired
    /// meanwhile.
    pub(crate) fn begin_next(&mut self) -> Result<()> {
        let context = self.context();
        self.take_index(&VectorClock::default())
            .map_err(context.driver().lost_during("waiting for earlier work"))
    }

    #[inline]
    pub(crate) fn context(&self) -> &'static Context {
        self.sync_point.context
    }

    #[inline]
    pub(crate) fn stream(&mut self) -> &mut StreamState {
        self.streams.stream(self.sync_point.index.stream)
    }

    /// Borrows the stream, the status slots and the printer at once.
    #[inline]
    pub(crate) fn launch_state(&mut self) -> (&mut StreamState, &mut StatusSlots, &mut Printer) {
        let StreamSet { states, slots, printer, .. } = &mut *self.streams;
        let stream =
            states[self.sync_point.index.stream].as_mut().expect("a submission's stream is open");
        (stream, slots, printer)
    }

    /// Keeps `recording` alive until this submission is retired.
    pub(crate) fn keep_alive(&mut self, recording: &Arc<dyn Recording>) {
        let SubmissionIndex { stream, number } = self.sync_point.index;
        self.streams.replayed[stream].push_back((number, Arc::clone(recording)));
    }

    /// Opens the stream if need be, and marks a fork point after the first command on an idle
    /// stream. Work often fans out from there, and the marker is free because the device is still
    /// starting up.
    #[inline]
    fn open_stream(&mut self) -> sycl_hal::Result<()> {
        let SyncPoint { context, index: SubmissionIndex { stream, .. } } = self.sync_point;
        if self.streams.states[stream].is_none() {
            self.streams.open(context, stream)?;
        }
        let is_idle = self.stream().tail() <= self.streams.retired.0[stream];
        match std::mem::replace(&mut self.stream().was_idle, is_idle) && !is_idle {
            true => self.stream().mark_fork_point(),
            false => Ok(()),
        }
    }

    #[inline]
    fn take_index(&mut self, dependencies: &VectorClock) -> sycl_hal::Result<()> {
        let context = self.context();
        if self.stream().needs_checkpoint()
            || self.stream().is_full()
            || self.streams.slots.are_exhausted()
        {
            self.wait_for_room()?;
        }
        let clock = &self.stream().clock;
        if dependencies.0.iter().zip(&clock.0).any(|(dependency, followed)| dependency > followed) {
            self.wait_for(dependencies)?;
        }
        self.streams.latest += 1;
        let number = self.streams.latest;
        self.sync_point.index = self.stream().begin(number);
        context.submitted().advance(self.sync_point.index);
        Ok(())
    }

    #[cold]
    fn wait_for_room(&mut self) -> sycl_hal::Result<()> {
        let SyncPoint { context, index } = self.sync_point;
        while let Some(checkpoint) = self.streams.make_room(context, index.stream)? {
            MutexGuard::unlocked(&mut self.streams, || {
                let _timer = profile::on_host(Activity::Wait);
                context.driver().query_marker(|| checkpoint.marker.wait())
            })?;
            self.streams.retire(context, &checkpoint.clock);
        }
        Ok(())
    }

    fn wait_for(&mut self, dependencies: &VectorClock) -> sycl_hal::Result<()> {
        for dependency in dependencies.indices() {
            if !self.stream().clock.contains(dependency)
                && let Some(checkpoint) = self.streams.checkpoint_after(dependency)?
            {
                self.stream().wait_for(&checkpoint)?;
                self.follows_a_transfer |= dependency.stream >= KERNEL_STREAMS;
            }
        }
        let retired = self.streams.retired;
        self.stream().clock.merge(&retired);
        Ok(())
    }
}
