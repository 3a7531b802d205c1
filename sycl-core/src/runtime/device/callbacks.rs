//! Host callbacks that run when a submission completes. They wake futures and resume suspended
//! jobs.
//!
//! A stream completes in order, so one thread for each stream waits for the earliest submission
//! that has callbacks. No callback is delayed by another stream's work.

use std::collections::BTreeMap;
use std::mem;

use super::context::Context;
use super::sync_point::SyncPoint;
use crate::runtime::base::{CALLBACK_THREADS, Job, SubmissionIndex, ignore_panic, thread_pool};

/// The callbacks of one stream, by submission number. A thread is always waiting for the first
/// batch.
#[derive(Default)]
pub(crate) struct Callbacks(BTreeMap<u64, Batch>);

#[derive(Default)]
struct Batch {
    jobs: Vec<Job>,
    /// These run last, since they are user code and may wait for one of the jobs.
    wakers: Vec<Job>,
    has_thread: bool,
}

/// Runs `job`, which must be brief, once a wait for `sync_point` has ended or failed. The caller
/// has polled `sync_point`, so that it has a marker, and has prepared the [`CALLBACK_THREADS`].
pub(crate) fn add(sync_point: SyncPoint, job: Job) {
    register(sync_point, |batch| batch.jobs.push(job));
}

/// As [`add`], for a job that wakes a future.
pub(crate) fn add_waker(sync_point: SyncPoint, waker: Job) {
    register(sync_point, |batch| batch.wakers.push(waker));
}

fn register(SyncPoint { context, index }: SyncPoint, insert: impl FnOnce(&mut Batch)) {
    // All submissions before one marker share a batch.
    let checkpoint = context.lock_streams().checkpoint_after(index).ok().flatten();
    let number = checkpoint.map_or(index.number, |checkpoint| checkpoint.clock.0[index.stream]);
    let mut callbacks = context.lock_callbacks(index.stream);
    insert(callbacks.0.entry(number).or_default());
    callbacks.start_waiter(context, index.stream);
}

impl Callbacks {
    fn start_waiter(&mut self, context: &'static Context, stream: usize) {
        if let Some((&number, first)) = self.0.iter_mut().next()
            && !mem::replace(&mut first.has_thread, true)
        {
            CALLBACK_THREADS
                .run(Box::new(move || wait_and_run(context, SubmissionIndex { stream, number })));
        }
    }
}

fn wait_and_run(context: &'static Context, index: SubmissionIndex) {
    let driver_guard = thread_pool::driver_guard();
    // Each job gets the same error when it polls again.
    let _ = context.wait(index);
    drop(driver_guard);
    let mut callbacks = context.lock_callbacks(index.stream);
    let due = callbacks.0.remove(&index.number);
    callbacks.start_waiter(context, index.stream);
    drop(callbacks);
    let Batch { jobs, wakers, .. } = due.unwrap_or_default();
    jobs.into_iter().chain(wakers).for_each(ignore_panic);
}
