//! Blocking copies between host and device. Each uses a spare stream and does not take the device
//! lock.
//!
//! A GPU copies only from and to pinned memory. So a large copy is split into chunks, and the host stages
//! one in a pinned block while the device copies others.

use std::collections::VecDeque;

use parking_lot::Mutex;
use sycl_hal::{Allocation, DeviceType, Stream};

use super::parallel_copy;
use crate::runtime::driver::{Activity, Driver, Track};

/// Up to this size the back end stages a transfer itself.
const MAX_DIRECT_BYTES: usize = 256 << 10;

/// A transfer has so many chunks, if their size is then in the range below. Smaller chunks overlap
/// sooner, but each costs calls to the driver.
const CHUNKS: usize = 4;
const MIN_CHUNK_BYTES: usize = 512 << 10;
const MAX_CHUNK_BYTES: usize = 8 << 20;

/// One block for the host, one for the device, and one so that neither waits for the other's news.
const PINNED_BLOCKS: usize = 3;

/// The staging streams of one device that no thread is using.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<Vec<StagingStream>>);

/// A stream for blocking copies, with its pinned blocks. It is idle while it is in the pool.
pub(crate) struct StagingStream {
    pub(crate) raw: Box<dyn Stream>,
    track: Track,
    /// Allocated on first use, and again if a transfer has larger chunks. The last
    /// [`PINNED_BLOCKS`] are in use. The others stay, since CUDA waits for the device to free one.
    pinned_blocks: Vec<Box<dyn Allocation>>,
    block_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

/// One copy between device and host memory.
struct Transfer<'a> {
    direction: Direction,
    allocation: &'a dyn Allocation,
    offset: u64,
    host: *mut u8,
    bytes: usize,
}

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
        let transfer = &Transfer { direction, allocation, offset, host, bytes };
        let is_direct =
            bytes <= MAX_DIRECT_BYTES || driver.device().info.device_type == DeviceType::Cpu;
        // SAFETY: the caller's promise.
        self.with_stream(driver, |staging| unsafe {
            match is_direct {
                true => staging.copy_directly(transfer),
                false => staging.copy_in_chunks(driver, transfer),
            }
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
        Ok(Self {
            raw,
            track: Track::new(driver.device(), "transfers"),
            pinned_blocks: Vec::new(),
            block_bytes: 0,
        })
    }

    pub(crate) fn synchronise(&mut self) -> sycl_hal::Result<()> {
        self.raw.mark(false)?.wait()
    }

    /// Stages `transfer` through the pinned blocks.
    ///
    /// # Safety
    /// Both sides of the transfer are valid, and nothing else writes them or reads its target.
    unsafe fn copy_in_chunks(
        &mut self,
        driver: &Driver,
        transfer: &Transfer<'_>,
    ) -> sycl_hal::Result<()> {
        let &Transfer { direction, allocation, offset, host, bytes: total } = transfer;
        let chunk_bytes =
            (total / CHUNKS).next_power_of_two().clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        if self.block_bytes < chunk_bytes {
            let blocks = (0..PINNED_BLOCKS).map(|_| driver.allocate_mapped(chunk_bytes as u64));
            self.pinned_blocks.extend(blocks.collect::<Result<Vec<_>, _>>()?);
            self.block_bytes = chunk_bytes;
        }
        let pinned = |block: &dyn Allocation| block.host_pointer().expect("it is mapped").as_ptr();
        let blocks = self.pinned_blocks.iter().rev().take(PINNED_BLOCKS);
        let mut chunks = (0..total).step_by(chunk_bytes).zip(blocks.cycle());
        let mut in_flight = VecDeque::with_capacity(PINNED_BLOCKS);
        loop {
            while in_flight.len() < PINNED_BLOCKS
                && let Some((at, block)) = chunks.next()
            {
                let (block, bytes) = (&**block, chunk_bytes.min(total - at));
                let place = (allocation, offset + at as u64);
                let (from, to) = match direction {
                    Direction::ToHost => (place, (block, 0)),
                    Direction::ToDevice => {
                        parallel_copy::wake_helpers(total - at);
                        // SAFETY: the chunk is within the transfer, and the device is done with the block.
                        unsafe { parallel_copy::copy(host.add(at), pinned(block), bytes) };
                        ((block, 0), place)
                    }
                };
                self.track.measure(&mut *self.raw, direction.activity(bytes), |stream| {
                    // SAFETY: the caller's promise, and the marker is waited for.
                    unsafe { stream.copy(from, to, bytes as u64) }
                })?;
                in_flight.push_back((self.raw.mark(false)?, block, at, bytes));
            }
            let Some((marker, block, at, bytes)) = in_flight.pop_front() else { return Ok(()) };
            if direction == Direction::ToHost {
                // They wake while the device copies, but may sleep again if that takes long.
                parallel_copy::wake_helpers(total - at);
                marker.wait()?;
                parallel_copy::wake_helpers(total - at);
                // SAFETY: as above.
                unsafe { parallel_copy::copy(pinned(block), host.add(at), bytes) };
            } else {
                marker.wait()?;
            }
        }
    }

    /// Gives the whole of `transfer` to the back end in one call.
    ///
    /// # Safety
    /// As for [`copy_in_chunks`](Self::copy_in_chunks).
    unsafe fn copy_directly(&mut self, transfer: &Transfer<'_>) -> sycl_hal::Result<()> {
        let &Transfer { direction, allocation, offset, host, bytes } = transfer;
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
