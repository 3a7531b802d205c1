//! Blocking copies between host and device. Each uses a spare stream and does not take the device
//! lock.
//!
//! A GPU copies only from and to pinned memory, and faster than one core can fill that. So a large
//! copy is split into chunks, which several threads stage through pinned blocks of their own.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::Mutex;
use sycl_hal::{Allocation, DeviceType, Marker, Stream};

use crate::runtime::driver::{Activity, Driver, Track};

const CHUNK_BYTES: usize = 2 << 20;

/// A thread would copy less than this in the time that it takes to start.
const BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;

const MAX_THREADS: usize = 8;

/// The staging streams of one device that no thread is using.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<Vec<StagingStream>>);

/// A stream for blocking copies, with its pinned blocks. It is idle while it is in the pool.
pub(crate) struct StagingStream {
    pub(crate) raw: Box<dyn Stream>,
    track: Track,
    /// A double buffer, allocated on first use: the host copies one block while the device copies
    /// the other.
    pinned_blocks: Vec<Box<dyn Allocation>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

/// One copy between device and host memory, which several threads may share.
struct Transfer<'a> {
    direction: Direction,
    allocation: &'a dyn Allocation,
    offset: u64,
    host: *mut u8,
    bytes: usize,
    /// The offset of the first chunk that no thread has taken.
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
        work: impl FnOnce(&mut StagingStream) -> sycl_hal::Result<R>,
    ) -> sycl_hal::Result<R> {
        let idle = self.0.lock().pop();
        let mut staging = idle.map_or_else(|| StagingStream::open(driver), Ok)?;
        let result = work(&mut staging).inspect_err(|_| _ = staging.synchronise());
        self.0.lock().push(staging);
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
            return self.with_stream(driver, |staging| unsafe { staging.copy_directly(transfer) });
        }
        let copy_chunks = || {
            // SAFETY: the caller's promise.
            self.with_stream(driver, |staging| unsafe { staging.copy_in_chunks(driver, transfer) })
        };
        thread::scope(|scope| {
            // A thread that cannot be started leaves its chunks to the others.
            let start = |_| {
                thread::Builder::new()
                    .name("sycl-transfer".into())
                    .spawn_scoped(scope, copy_chunks)
                    .ok()
            };
            let helpers: Vec<_> =
                (1..THREADS.min(bytes / BYTES_PER_THREAD)).filter_map(start).collect();
            let own = copy_chunks();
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
        self.with_stream(driver, |staging| {
            // SAFETY: the caller's promise, and the copy is waited for.
            let copy = |stream: &mut dyn Stream| unsafe { stream.copy(from, to, bytes) };
            staging.track.measure(&mut *staging.raw, Activity::Copy(bytes), copy)?;
            staging.synchronise()
        })
    }
}

impl StagingStream {
    fn open(driver: &Driver) -> sycl_hal::Result<Self> {
        let raw = driver.transfer_stream()?;
        Ok(Self { raw, track: Track::new(driver.device(), "transfers"), pinned_blocks: Vec::new() })
    }

    pub(crate) fn synchronise(&mut self) -> sycl_hal::Result<()> {
        self.raw.mark(false)?.wait()
    }

    /// Moves chunks of `transfer` until none is left.
    ///
    /// # Safety
    /// Both sides of the transfer are valid, and nothing else writes them or reads its target.
    unsafe fn copy_in_chunks(
        &mut self,
        driver: &Driver,
        transfer: &Transfer<'_>,
    ) -> sycl_hal::Result<()> {
        let &Transfer { direction, allocation, offset, host, bytes: total, ref taken } = transfer;
        while self.pinned_blocks.len() < 2 {
            self.pinned_blocks.push(driver.allocate_mapped(CHUNK_BYTES as u64)?);
        }
        let mut in_flight: [Option<Chunk>; 2] = [None, None];
        for side in (0..2).cycle() {
            let block = &*self.pinned_blocks[side];
            let pinned = block.host_pointer().expect("the memory is mapped").as_ptr();
            if let Some(Chunk { marker, at, bytes }) = in_flight[side].take() {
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
                self.track.measure(&mut *self.raw, direction.activity(bytes), |stream| {
                    // SAFETY: the caller's promise, and the marker is waited for.
                    unsafe { stream.copy(from, to, bytes as u64) }
                })?;
                in_flight[side] = Some(Chunk { marker: self.raw.mark(false)?, at, bytes });
            } else if in_flight.iter().all(Option::is_none) {
                break;
            }
        }
        Ok(())
    }

    /// Gives the whole of `transfer` to the back end in one call.
    ///
    /// # Safety
    /// As for [`copy_in_chunks`](Self::copy_in_chunks).
    unsafe fn copy_directly(&mut self, transfer: &Transfer<'_>) -> sycl_hal::Result<()> {
        let &Transfer { direction, allocation, offset, host, bytes, .. } = transfer;
        // SAFETY: the caller's promise.
        self.track.measure(&mut *self.raw, direction.activity(bytes), |stream| unsafe {
            match direction {
                Direction::ToDevice => stream.upload(host, allocation, offset, bytes),
                Direction::ToHost => stream.download(allocation, offset, host, bytes),
            }
        })?;
        if direction == Direction::ToDevice { self.synchronise() } else { Ok(()) }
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
