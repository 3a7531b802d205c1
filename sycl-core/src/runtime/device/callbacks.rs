//! Jobs that are due when a device has done some work.
//!
//! A lane's work ends in order, so one thread waits for the earliest that is asked for, and the rest take
//! none. No job waits behind another lane's work.

use std::collections::BTreeMap;
use std::mem;

use super::context::Context;
use super::sync_point::Ticket;
use crate::runtime::base::{Job, Stamp, WATCHERS, shield, workers};

/// Those of one lane, by the number of the work. The first always has a thread.
#[derive(Default)]
pub(crate) struct Watches(BTreeMap<u64, Watch>);

#[derive(Default)]
struct Watch {
    jobs: Vec<Job>,
    /// They run last, since they are the user's and may wait for one of the jobs.
    wakers: Vec<Job>,
    has_thread: bool,
}

/// Runs `job`, which is brief, once a wait for `ticket` has ended or failed. The caller has polled the
/// work, so that it has a marker, and has prepared the [`WATCHERS`].
pub(crate) fn after(ticket: Ticket, job: Job) {
    join(ticket, |watch| watch.jobs.push(job));
}

/// As [`after`], for a job that wakes a future.
pub(crate) fn wake_after(ticket: Ticket, waker: Job) {
    join(ticket, |watch| watch.wakers.push(waker));
}

fn join(Ticket { context, stamp }: Ticket, add: impl FnOnce(&mut Watch)) {
    // All the work before one marker shares a watch.
    let mark = context.lock_streams().mark_after(stamp).ok().flatten();
    let number = mark.map_or(stamp.number, |mark| mark.clock.0[stamp.lane]);
    let mut watches = context.lock_callbacks(stamp.lane);
    add(watches.0.entry(number).or_default());
    watches.staff(context, stamp.lane);
}

impl Watches {
    fn staff(&mut self, context: &'static Context, lane: usize) {
        if let Some((&number, first)) = self.0.iter_mut().next()
            && !mem::replace(&mut first.has_thread, true)
        {
            WATCHERS.run(Box::new(move || serve(context, Stamp { lane, number })));
        }
    }
}

fn serve(context: &'static Context, stamp: Stamp) {
    let in_drivers = workers::enter_drivers();
    // Each job meets the same error when it polls again.
    let _ = context.wait(stamp);
    drop(in_drivers);
    let mut watches = context.lock_callbacks(stamp.lane);
    let due = watches.0.remove(&stamp.number);
    watches.staff(context, stamp.lane);
    drop(watches);
    let Watch { jobs, wakers, .. } = due.unwrap_or_default();
    jobs.into_iter().chain(wakers).for_each(|job| shield(job));
}
