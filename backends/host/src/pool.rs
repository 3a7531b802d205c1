//! The thread pool that all streams of a device share. Unlike rayon's, it can replace a thread that is
//! stuck.

use std::cell::Cell;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, mem, thread};

use parking_lot::Mutex;

use crate::stacks;

/// A thread runs the kernels that need no fibers.
const STACK_BYTES: usize = stacks::bytes_for(stacks::MAX_PRIVATE_BYTES);

pub(crate) struct Pool {
    size: usize,
    tasks: Sender<Task>,
}

/// Some work, and a sender that is dropped when the work is over.
struct Task(&'static (dyn Fn() + Sync), Sender<Infallible>);

type Inbox = Arc<Mutex<Receiver<Task>>>;

thread_local! {
    static INBOX: Cell<Option<Inbox>> = const { Cell::new(None) };
    static UNFINISHED: Cell<Option<Sender<Infallible>>> = const { Cell::new(None) };
}

impl Pool {
    pub(crate) fn new(size: usize) -> io::Result<Self> {
        let (tasks, inbox) = mpsc::channel();
        let inbox = Arc::new(Mutex::new(inbox));
        (0..size).try_for_each(|_| start_thread(Arc::clone(&inbox)))?;
        Ok(Self { size, tasks })
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// Runs `work` so many `times` in parallel, and waits until each has returned or called
    /// [`park_forever`].
    pub(crate) fn run(&self, times: usize, work: &(dyn Fn() + Sync)) {
        // SAFETY: this waits below until no task can use `work` any more.
        let work: &'static (dyn Fn() + Sync) = unsafe { mem::transmute(work) };
        let (unfinished, finished) = mpsc::channel();
        for unfinished in std::iter::repeat_n(unfinished, times) {
            self.tasks.send(Task(work, unfinished)).expect("a thread leaves only once replaced");
        }
        let Err(mpsc::RecvError) = finished.recv();
    }
}

fn start_thread(inbox: Inbox) -> io::Result<()> {
    let serve = move || {
        // A kernel that calls rayon must not need its global threads, which may all be waiting for it.
        let _own = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        INBOX.set(Some(Arc::clone(&inbox)));
        let next = || inbox.lock().recv();
        while let Ok(Task(work, unfinished)) = next() {
            UNFINISHED.set(Some(unfinished));
            work();
            UNFINISHED.set(None);
        }
    };
    thread::Builder::new().name("sycl-kernel".into()).stack_size(STACK_BYTES).spawn(serve).map(drop)
}

/// Starts a thread to replace this one, which must then call [`park_forever`]. Returns whether it did.
pub(crate) fn replace_this_thread() -> bool {
    INBOX.take().is_some_and(|inbox| start_thread(inbox).is_ok())
}

/// Counts this thread's task as over, and never runs anything again.
pub(crate) fn park_forever() -> ! {
    UNFINISHED.set(None);
    loop {
        thread::park();
    }
}
