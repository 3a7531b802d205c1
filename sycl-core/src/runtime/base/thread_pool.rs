//! The runtime's thread pools, for jobs that may block. Threads start on demand.

use std::cell::Cell;
use std::collections::VecDeque;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};
use sycl_hal::exit::{self, Drain};

use crate::error::{Result, error};

/// Issues deferred commands. Its jobs wait only for devices, never for each other.
pub(crate) static ISSUE_THREADS: ThreadPool = ThreadPool::new("sycl-issue", 16);
/// Runs host tasks, which may block on anything.
pub(crate) static TASK_THREADS: ThreadPool = ThreadPool::new("sycl-task", 64);
/// Waits for devices and then runs callbacks, usually with one thread for each busy stream.
pub(crate) static CALLBACK_THREADS: ThreadPool = ThreadPool::new("sycl-watch", usize::MAX);
/// Compiles specialised kernels, in order, while launches go on without them.
pub(crate) static COMPILE_THREAD: ThreadPool = ThreadPool::new("sycl-compile", 1);
/// Helps with large copies between pageable and pinned memory.
pub(crate) static TRANSFER_THREADS: ThreadPool = ThreadPool::new("sycl-transfer", 8);

/// An idle thread ends after this time, unless it is its pool's last.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// How long an exiting process waits for a worker that is inside a driver.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct ThreadPool {
    name: &'static str,
    max_threads: usize,
    state: Mutex<State>,
    wake: Condvar,
}

struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    /// How many of them have no job.
    idle: usize,
    /// How many of them wait for other jobs. These do not count against `max_threads`.
    blocked: usize,
}

impl ThreadPool {
    const fn new(name: &'static str, max_threads: usize) -> Self {
        let state = Mutex::new(State { jobs: VecDeque::new(), threads: 0, idle: 0, blocked: 0 });
        Self { name, max_threads, state, wake: Condvar::new() }
    }

    /// Starts the first thread if there is none, so that [`run`](Self::run) cannot fail.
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
        self.spawn_if_needed(state);
        self.wake.notify_one();
    }

    fn spawn_if_needed(&'static self, state: &mut State) {
        if state.jobs.len() > state.idle && state.threads - state.blocked < self.max_threads {
            // Without a new thread, the job waits for one of the others.
            let _ = self.spawn(state);
        }
    }

    fn spawn(&'static self, state: &mut State) -> io::Result<()> {
        thread::Builder::new().name(self.name.into()).spawn(|| self.run_worker())?;
        state.threads += 1;
        state.idle += 1;
        Ok(())
    }

    fn run_worker(&'static self) {
        CURRENT_POOL.set(Some(self));
        let mut state = self.state.lock();
        loop {
            if let Some(job) = state.jobs.pop_front() {
                state.idle -= 1;
                parking_lot::MutexGuard::unlocked(&mut state, job);
                state.idle += 1;
            } else if state.threads == 1 {
                self.wake.wait(&mut state);
            } else if self.wake.wait_for(&mut state, IDLE_TIMEOUT).timed_out()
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
    static CURRENT_POOL: Cell<Option<&'static ThreadPool>> = const { Cell::new(None) };
}

/// Whether the calling thread is in a pool that is using more than half of its thread limit.
pub(crate) fn is_busy() -> bool {
    CURRENT_POOL.get().is_some_and(|pool| {
        let state = pool.state.lock();
        state.threads - state.idle - state.blocked > pool.max_threads / 2
    })
}

/// Counts its thread as blocked until it is dropped.
pub(crate) struct BlockedWorker(&'static ThreadPool);

/// If the calling thread is in a pool, lets the pool start another. Otherwise a job could wait for
/// ever for one that is queued behind it.
pub(crate) fn enter_blocking_wait() -> Option<BlockedWorker> {
    let pool = CURRENT_POOL.get()?;
    let state = &mut *pool.state.lock();
    state.blocked += 1;
    pool.spawn_if_needed(state);
    Some(BlockedWorker(pool))
}

impl Drop for BlockedWorker {
    fn drop(&mut self) {
        self.0.state.lock().blocked -= 1;
    }
}

static DRIVER_LOCK: RwLock<()> = RwLock::new(());

/// A pool's thread holds this while it may call a driver. Once the process is exiting, this blocks
/// for ever.
pub(crate) fn driver_guard() -> RwLockReadGuard<'static, ()> {
    DRIVER_LOCK.read()
}

/// Stops the pools from calling drivers when the process exits. Call it after opening each device,
/// so that it acts before that driver's own exit handlers.
pub(crate) fn halt_at_exit() {
    struct Halt(AtomicBool);

    impl Drain for Halt {
        fn halt(&self) -> bool {
            self.0.swap(true, Ordering::Relaxed)
                || DRIVER_LOCK.try_write_for(EXIT_TIMEOUT).map(mem::forget).is_some()
        }

        fn drain(&self) {}
    }

    static HALT: LazyLock<Arc<Halt>> = LazyLock::new(|| Arc::new(Halt(AtomicBool::new(false))));
    exit::drain_at_exit(&HALT);
}
