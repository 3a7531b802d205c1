//! Transfers that a thread sees through to their end, beside the lanes and without the device's lock.
//!
//! A GPU moves only pinned memory, and faster than one core can copy to that. So a large transfer is cut
//! into chunks, which several threads pass through pinned blocks of their own.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::Mutex;
use sycl_hal::{Allocation, DeviceType, Marker, Stream};

use crate::runtime::driver::{Activity, Driver, Track};

const CHUNK_BYTES: usize = 2 << 20;

/// A smaller share is over before its thread has started.
const BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;

const MAX_THREADS: usize = 8;

/// The staging streams of one device that no thread is using.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<Vec<Porter>>);

/// A stream that has no unfinished work while it is not hired.
pub(crate) struct Porter {
    pub(crate) stream: Box<dyn Stream>,
    track: Track,
    /// Two, once it has staged a transfer: the host copies one while the device copies the other.
    blocks: Vec<Box<dyn Allocation>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

/// A range of a device's memory, and as many bytes on the host.
struct Transfer<'a> {
    direction: Direction,
    allocation: &'a dyn Allocation,
    offset: u64,
    host: *mut u8,
    bytes: usize,
    /// How much of it threads have taken on.
    taken: AtomicUsize,
}

/// A part of a transfer that the device is copying.
struct Chunk {
    marker: Arc<dyn Marker>,
    at: usize,
    bytes: usize,
}

// SAFETY: each thread touches only the chunks that it has taken.
unsafe impl Sync for Transfer<'_> {}

impl StagingPool {
    /// Runs `work` on an idle stream, or on a new one. Unless it fails, `work` must leave it idle.
    pub(crate) fn with_stream<R>(
        &self,
        driver: &Driver,
        work: impl FnOnce(&mut Porter) -> sycl_hal::Result<R>,
    ) -> sycl_hal::Result<R> {
        let idle = self.0.lock().pop();
        let mut porter = idle.map_or_else(|| Porter::open(driver), Ok)?;
        let result = work(&mut porter).inspect_err(|_| _ = porter.finish());
        self.0.lock().push(porter);
        result
    }

    /// Copies `bytes` between `host` and an offset in an allocation, and waits for the copy.
    ///
    /// # Safety
    /// Both sides are valid for `bytes`, and nothing else writes the source or uses the target.
    pub(crate) unsafe fn transfer(
        &self,
        driver: &Driver,
        direction: Direction,
        (allocation, offset): (&dyn Allocation, u64),
        host: *mut u8,
        bytes: usize,
    ) -> sycl_hal::Result<()> {
        static THREADS: LazyLock<usize> = LazyLock::new(|| {
            (thread::available_parallelism().map_or(1, NonZero::get) / 2).clamp(2, MAX_THREADS)
        });
        if bytes == 0 {
            return Ok(());
        }
        let _span = tracing::trace_span!("transfer", device = %driver.device(), bytes).entered();
        if let Some(start) = allocation.host_pointer() {
            let mapped = start.as_ptr().wrapping_add(offset as usize);
            let (from, to) =
                if direction == Direction::ToHost { (mapped, host) } else { (host, mapped) };
            // SAFETY: the caller's promise.
            unsafe { to.copy_from_nonoverlapping(from, bytes) };
            return Ok(());
        }
        let transfer = &Transfer { direction, allocation, offset, host, bytes, taken: 0.into() };
        if bytes <= CHUNK_BYTES || driver.device().info.device_type == DeviceType::Cpu {
            // SAFETY: the caller's promise.
            return self.with_stream(driver, |porter| unsafe { porter.carry(transfer) });
        }
        // SAFETY: the caller's promise.
        let share = || self.with_stream(driver, |porter| unsafe { porter.stage(driver, transfer) });
        thread::scope(|scope| {
            // A thread that cannot be started leaves its chunks to the others.
            let start = |_| {
                thread::Builder::new().name("sycl-transfer".into()).spawn_scoped(scope, share).ok()
            };
            let helpers: Vec<_> =
                (1..THREADS.min(bytes / BYTES_PER_THREAD)).filter_map(start).collect();
            let own = share();
            let join = |helper: thread::ScopedJoinHandle<'_, _>| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            helpers.into_iter().map(join).fold(own, sycl_hal::Result::and)
        })
    }

    /// Copies from another device's memory, and waits for the copy.
    ///
    /// # Safety
    /// As for [`Stream::copy`], and `driver` has peer access to the device of `from`.
    pub(crate) unsafe fn copy_from_peer(
        &self,
        driver: &Driver,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> sycl_hal::Result<()> {
        self.with_stream(driver, |porter| {
            // SAFETY: the caller's promise, and the copy is waited for.
            let copy = |stream: &mut dyn Stream| unsafe { stream.copy(from, to, bytes) };
            porter.track.measure(&mut *porter.stream, Activity::Copy(bytes), copy)?;
            porter.finish()
        })
    }
}

impl Porter {
    fn open(driver: &Driver) -> sycl_hal::Result<Self> {
        let stream = driver.transfer_stream()?;
        Ok(Self { stream, track: Track::new(driver.device(), "transfers"), blocks: Vec::new() })
    }

    pub(crate) fn finish(&mut self) -> sycl_hal::Result<()> {
        self.stream.mark(false)?.wait()
    }

    /// Moves chunks of `transfer` until none is left.
    ///
    /// # Safety
    /// Both sides of the transfer are valid, and nothing else writes them or reads its target.
    unsafe fn stage(&mut self, driver: &Driver, transfer: &Transfer<'_>) -> sycl_hal::Result<()> {
        let &Transfer { direction, allocation, offset, host, bytes: total, ref taken } = transfer;
        while self.blocks.len() < 2 {
            self.blocks.push(driver.allocate_mapped(CHUNK_BYTES as u64)?);
        }
        let mut moving: [Option<Chunk>; 2] = [None, None];
        for turn in (0..2).cycle() {
            let block = &*self.blocks[turn];
            let pinned = block.host_pointer().expect("the memory is mapped").as_ptr();
            if let Some(Chunk { marker, at, bytes }) = moving[turn].take() {
                marker.wait()?;
                if direction == Direction::ToHost {
                    // SAFETY: the chunk is within the transfer, and the device is done with the block.
                    unsafe { host.add(at).copy_from_nonoverlapping(pinned, bytes) };
                }
            }
            let at = taken.fetch_add(CHUNK_BYTES, Ordering::Relaxed);
            if at < total {
                let (bytes, place) =
                    (CHUNK_BYTES.min(total - at), (allocation, offset + at as u64));
                let (from, to) = match direction {
                    Direction::ToHost => (place, (block, 0)),
                    Direction::ToDevice => {
                        // SAFETY: as above.
                        unsafe { pinned.copy_from_nonoverlapping(host.add(at), bytes) };
                        ((block, 0), place)
                    }
                };
                self.track.measure(&mut *self.stream, direction.activity(bytes), |stream| {
                    // SAFETY: the caller's promise, and the marker is waited for.
                    unsafe { stream.copy(from, to, bytes as u64) }
                })?;
                moving[turn] = Some(Chunk { marker: self.stream.mark(false)?, at, bytes });
            } else if moving.iter().all(Option::is_none) {
                break;
            }
        }
        Ok(())
    }

    /// Leaves the whole of `transfer` to the back end.
    ///
    /// # Safety
    /// As for [`stage`](Self::stage).
    unsafe fn carry(&mut self, transfer: &Transfer<'_>) -> sycl_hal::Result<()> {
        let &Transfer { direction, allocation, offset, host, bytes, .. } = transfer;
        // SAFETY: the caller's promise.
        self.track.measure(&mut *self.stream, direction.activity(bytes), |stream| unsafe {
            match direction {
                Direction::ToDevice => stream.upload(host, allocation, offset, bytes),
                Direction::ToHost => stream.download(allocation, offset, host, bytes),
            }
        })?;
        if direction == Direction::ToDevice { self.finish() } else { Ok(()) }
    }
}

impl Direction {
    fn activity(self, bytes: usize) -> Activity<'static> {
        match self {
            Self::ToDevice => Activity::Upload(bytes as u64),
            Self::ToHost => Activity::Download(bytes as u64),
        }
    }
}
