//! The threads that run kernels, and the memory that each lends to its work-groups.

use std::num::NonZero;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, thread};

use memmap2::MmapMut;
use parking_lot::{Mutex, MutexGuard};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sycl_hal::{Error, Result};

use crate::memory::pages;

/// Enough pieces for each thread that work of uneven cost still balances.
const PIECES_PER_THREAD: u64 = 32;

/// Enough for nearly every kernel, since more can only be given to a thread between two pieces.
const FIRST_SCRATCH: u64 = 4 << 20;

/// It is not rayon's global pool, whose threads may all be waiting for a launch.
pub(crate) struct Pool {
    threads: ThreadPool,
    /// For each thread.
    scratch: Vec<Mutex<MmapMut>>,
    /// How many bytes each has at least.
    reserved: AtomicU64,
}

impl Pool {
    /// As many as rayon's global pool has by default.
    pub(crate) fn threads() -> usize {
        let asked = env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse().ok());
        asked.or(thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    pub(crate) fn get() -> Result<&'static Self> {
        static POOL: LazyLock<Result<Pool>> = LazyLock::new(Pool::start);
        POOL.as_ref().map_err(Clone::clone)
    }

    fn start() -> Result<Self> {
        let builder = ThreadPoolBuilder::new().num_threads(Self::threads());
        let threads = builder.thread_name(|index| format!("sycl-cpu-{index}")).build();
        let threads = threads.map_err(|cause| {
            Error::Unavailable(format!("the CPU device cannot start its threads: {cause}"))
        })?;
        let scratch =
            (0..threads.current_num_threads()).map(|_| pages(FIRST_SCRATCH).map(Mutex::new));
        let scratch = scratch.collect::<Result<_>>()?;
        Ok(Self { threads, scratch, reserved: FIRST_SCRATCH.into() })
    }

    /// Gives every thread at least so much scratch memory, for good. Only the pages that are used count.
    pub(crate) fn reserve(&self, bytes: u64) -> Result<()> {
        if bytes <= self.reserved.load(Ordering::Acquire) {
            return Ok(());
        }
        for scratch in &self.scratch {
            let mut scratch = scratch.lock();
            if (scratch.len() as u64) < bytes {
                *scratch = pages(bytes)?;
            }
        }
        self.reserved.fetch_max(bytes, Ordering::Release);
        Ok(())
    }

    /// The scratch memory of the calling thread, which is one of the pool's.
    pub(crate) fn scratch(&self) -> MutexGuard<'_, MmapMut> {
        self.scratch[self.threads.current_thread_index().expect("work runs in the pool")].lock()
    }

    pub(crate) fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.threads.spawn(work);
    }

    /// From one of the threads, has them all do `work` for pieces of `0..count` of at least `least`.
    pub(crate) fn share(&self, count: u64, least: u64, work: impl Fn(Range<u64>) + Sync) {
        let size = count.div_ceil(self.scratch.len() as u64 * PIECES_PER_THREAD).max(least);
        let pieces = (0..count.div_ceil(size) as usize).into_par_iter().with_max_len(1);
        let starts = pieces.map(|piece| piece as u64 * size);
        starts.for_each(|start| work(start..count.min(start.saturating_add(size))));
    }
}
