//! The thread pool that runs kernels. Each thread has scratch memory, which holds the work-group memory
//! and private memory of the group that it is running.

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

/// Enough chunks for each thread that work of uneven cost still balances.
const CHUNKS_PER_THREAD: u64 = 32;

/// Enough for nearly every kernel, since a thread's scratch can grow only between two chunks.
const INITIAL_SCRATCH_BYTES: u64 = 4 << 20;

/// It is not rayon's global pool, whose threads may all be waiting for a launch.
pub(crate) struct Pool {
    threads: ThreadPool,
    /// For each thread.
    scratch: Vec<Mutex<MmapMut>>,
    /// The size of the smallest scratch.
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
        let scratch = (0..threads.current_num_threads())
            .map(|_| pages(INITIAL_SCRATCH_BYTES).map(Mutex::new));
        let scratch = scratch.collect::<Result<_>>()?;
        Ok(Self { threads, scratch, reserved: INITIAL_SCRATCH_BYTES.into() })
    }

    /// Gives every thread at least so much scratch memory, for good. Only the pages that are used take
    /// physical memory, but Windows counts all of them against its commit limit.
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

    /// Runs `work` in parallel on chunks of `0..count`, each of at least `min_chunk`. Call it from one
    /// of the pool's threads.
    pub(crate) fn parallel_for(
        &self,
        count: u64,
        min_chunk: u64,
        work: impl Fn(Range<u64>) + Sync,
    ) {
        let size = count.div_ceil(self.scratch.len() as u64 * CHUNKS_PER_THREAD).max(min_chunk);
        let chunks = (0..count.div_ceil(size) as usize).into_par_iter().with_max_len(1);
        let starts = chunks.map(|chunk| chunk as u64 * size);
        starts.for_each(|start| work(start..count.min(start.saturating_add(size))));
    }
}
