//! A stream: a queue of operations, which one of the pool's threads runs in order while it is not
//! empty.
//!
//! That thread also runs work-groups, so a small launch involves no other.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{ptr, slice};

use parking_lot::Mutex;
use sycl_hal::abi::table::MAX_PARAMETERS;
use sycl_hal::host_memory::{at, stage};
use sycl_hal::{Allocation, Kernel, Marker, Result, Stream, ThreadMarker, downcast};

use crate::kernel::CpuKernel;
use crate::pool::Pool;

/// The fewest bytes of a copy or a fill that are worth another thread.
const MIN_CHUNK_BYTES: u64 = 256 << 10;

/// Addresses are of memory that lives until a later marker is reached.
#[expect(clippy::large_enum_variant, reason = "a launch must not allocate")]
enum Operation {
    Launch { kernel: CpuKernel, groups: [u32; 3], parameters: [u64; MAX_PARAMETERS] },
    Upload { staged: Vec<MaybeUninit<u8>>, to: u64 },
    Copy { from: u64, to: u64, bytes: u64 },
    Fill { to: u64, words: u64, word: u32 },
    Mark(Arc<ThreadMarker>),
}

#[derive(Default)]
struct Queue {
    operations: VecDeque<Operation>,
    /// Whether a thread is running its operations, or is about to.
    is_busy: bool,
}

pub(crate) struct CpuStream {
    pool: &'static Pool,
    queue: Arc<Mutex<Queue>>,
}

impl CpuStream {
    pub(crate) fn new(pool: &'static Pool) -> Self {
        Self { pool, queue: Arc::default() }
    }

    fn is_idle(&self) -> bool {
        !self.queue.lock().is_busy
    }

    /// # Safety
    /// As for the method of [`Stream`] that makes `operation`.
    unsafe fn push(&self, operation: Operation) -> Result<()> {
        let was_busy = {
            let mut queue = self.queue.lock();
            queue.operations.push_back(operation);
            std::mem::replace(&mut queue.is_busy, true)
        };
        if !was_busy {
            let (pool, queue) = (self.pool, Arc::clone(&self.queue));
            let next = move || {
                let mut queue = queue.lock();
                queue.is_busy = !queue.operations.is_empty();
                queue.operations.pop_front()
            };
            // SAFETY: the promise of whoever pushed it, and no other thread has an operation of this stream.
            pool.spawn(move || std::iter::from_fn(next).for_each(|it| unsafe { it.run(pool) }));
        }
        Ok(())
    }
}

impl Operation {
    /// # Safety
    /// Its memory is alive, and no other operation is using it.
    unsafe fn run(self, pool: &Pool) {
        // SAFETY: the caller's promise; the chunks of a range do not overlap, and a fill's is aligned.
        unsafe {
            match self {
                Self::Launch { kernel, groups, parameters } => {
                    kernel.run(pool, groups, &parameters)
                }
                Self::Upload { staged, to } => {
                    ptr::copy_nonoverlapping(staged.as_ptr(), at(to), staged.len())
                }
                Self::Copy { from, to, bytes } => {
                    pool.parallel_for(bytes, MIN_CHUNK_BYTES, |chunk| {
                        let len = (chunk.end - chunk.start) as usize;
                        ptr::copy_nonoverlapping(
                            at::<u8>(from + chunk.start),
                            at(to + chunk.start),
                            len,
                        );
                    })
                }
                Self::Fill { to, words, word } => {
                    pool.parallel_for(words, MIN_CHUNK_BYTES / 4, |chunk| {
                        let len = (chunk.end - chunk.start) as usize;
                        slice::from_raw_parts_mut(at(to + 4 * chunk.start), len)
                            .fill(MaybeUninit::new(word));
                    })
                }
                Self::Mark(marker) => marker.reach(),
            }
        }
    }
}

impl Stream for CpuStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        let to = to.address() + offset;
        if self.is_idle() {
            // SAFETY: both ranges are valid, and no work is using the device's.
            unsafe { ptr::copy_nonoverlapping(from, at(to), bytes) };
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.push(Operation::Upload { staged: stage(from, bytes)?, to }) }
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        self.mark(false)?.wait()?;
        // SAFETY: both ranges are valid, and no work is using the device's.
        unsafe { ptr::copy_nonoverlapping(at(from.address() + offset), to, bytes) };
        Ok(())
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()> {
        let (from, to) = (from.0.address() + from.1, to.0.address() + to.1);
        // SAFETY: the caller's promise.
        unsafe { self.push(Operation::Copy { from, to, bytes }) }
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.push(Operation::Fill { to: to.address() + offset, words: bytes / 4, word }) }
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        given: &[u64],
    ) -> Result<()> {
        let kernel: &CpuKernel = downcast(kernel);
        let mut parameters = [0; MAX_PARAMETERS];
        parameters[..given.len()].copy_from_slice(given);
        // SAFETY: the caller's promise.
        unsafe { self.push(Operation::Launch { kernel: kernel.clone(), groups, parameters }) }
    }

    fn mark(&mut self, _timed: bool) -> Result<Arc<dyn Marker>> {
        let marker = Arc::new(ThreadMarker::default());
        if self.is_idle() {
            marker.reach();
        } else {
            // SAFETY: it touches no memory.
            unsafe { self.push(Operation::Mark(Arc::clone(&marker))) }?;
        }
        Ok(marker)
    }
}
