//! Threads for the jobs that must wait for something, started as they are needed.

use std::cell::Cell;
use std::collections::VecDeque;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};
use sycl_hal::exit::{self, Rest};

use crate::error::{Result, error};

/// Put held commands on their devices. They wait only for devices, so no job waits for another.
pub(crate) static ISSUERS: Workers = Workers::new("sycl-issue", 16);
/// Run host tasks, which may block on anything.
pub(crate) static TASKS: Workers = Workers::new("sycl-task", 64);
/// Wait for devices on behalf of futures and paused jobs, as a rule one for each busy lane.
pub(crate) static WATCHERS: Workers = Workers::new("sycl-watch", usize::MAX);

/// A thread ends after so long without a job, unless it is the last.
const IDLE_TIME: Duration = Duration::from_secs(5);

/// How long an exiting process waits for a worker that is inside a driver.
const EXIT_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Workers {
    name: &'static str,
    most: usize,
    state: Mutex<State>,
    wake: Condvar,
}

struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    /// How many of them have no job.
    idle: usize,
    /// How many of them wait for other jobs, and so do not count against the limit.
    aside: usize,
}

impl Workers {
    const fn new(name: &'static str, most: usize) -> Self {
        let state = Mutex::new(State { jobs: VecDeque::new(), threads: 0, idle: 0, aside: 0 });
        Self { name, most, state, wake: Condvar::new() }
    }

    /// Makes sure that there is a thread, so that every later job will run.
    pub(crate) fn prepare(&'static self) -> Result<()> {
        let state = &mut *self.state.lock();
        if state.threads != 0 {
            return Ok(());
        }
        self.spawn(state).map_err(|cause| error!(OutOfMemory, "cannot start a thread: {cause}"))
    }

    pub(crate) fn run(&'static self, job: Job) {
        let state = &mut *self.state.lock();
        state.jobs.push_back(job);
        self.staff(state);
        self.wake.notify_one();
    }

    fn staff(&'static self, state: &mut State) {
        if state.jobs.len() > state.idle && state.threads - state.aside < self.most {
            // Without a new thread, the job waits for one of the others.
            let _ = self.spawn(state);
        }
    }

    fn spawn(&'static self, state: &mut State) -> io::Result<()> {
        thread::Builder::new().name(self.name.into()).spawn(|| self.serve())?;
        state.threads += 1;
        state.idle += 1;
        Ok(())
    }

    fn serve(&'static self) {
        EMPLOYER.set(Some(self));
        let mut state = self.state.lock();
        loop {
            if let Some(job) = state.jobs.pop_front() {
                state.idle -= 1;
                parking_lot::MutexGuard::unlocked(&mut state, job);
                state.idle += 1;
            } else if state.threads == 1 {
                self.wake.wait(&mut state);
            } else if self.wake.wait_for(&mut state, IDLE_TIME).timed_out()
                && state.jobs.is_empty()
                && state.threads > 1
            {
                state.threads -= 1;
                state.idle -= 1;
                return;
            }
        }
    }
}

thread_local! {
    static EMPLOYER: Cell<Option<&'static Workers>> = const { Cell::new(None) };
}

/// Whether this thread is a worker, and more than half of its kind are taken.
pub(crate) fn are_short() -> bool {
    EMPLOYER.get().is_some_and(|workers| {
        let state = workers.state.lock();
        state.threads - state.idle - state.aside > workers.most / 2
    })
}

/// A worker that is waiting for other jobs.
pub(crate) struct Absence(&'static Workers);

/// If this thread is a worker, lets another take its place, since it may be waiting for a queued job.
pub(crate) fn step_aside() -> Option<Absence> {
    let workers = EMPLOYER.get()?;
    let state = &mut *workers.state.lock();
    state.aside += 1;
    workers.staff(state);
    Some(Absence(workers))
}

impl Drop for Absence {
    fn drop(&mut self) {
        self.0.state.lock().aside -= 1;
    }
}

static GATE: RwLock<()> = RwLock::new(());

/// A worker holds this while it may call a driver. Once the process is exiting, it never gets it.
pub(crate) fn enter_drivers() -> RwLockReadGuard<'static, ()> {
    GATE.read()
}

/// Keeps workers out of the driver that has just been opened, when the process exits.
pub(crate) fn halt_at_exit() {
    struct Halt(AtomicBool);

    impl Rest for Halt {
        fn halt(&self) -> bool {
            self.0.swap(true, Ordering::Relaxed)
                || GATE.try_write_for(EXIT_PATIENCE).map(mem::forget).is_some()
        }

        fn rest(&self) {}
    }

    static HALT: LazyLock<Arc<Halt>> = LazyLock::new(|| Arc::new(Halt(AtomicBool::new(false))));
    exit::rest_at_exit(&HALT);
}
