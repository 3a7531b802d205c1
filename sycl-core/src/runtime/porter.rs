//! Transfers that a thread sees through to their end, beside the lanes and without the device's lock.
//!
//! A GPU moves only pinned memory, and faster than one core can copy to that. So a large transfer is cut
//! into chunks, which several threads pass through pinned blocks of their own.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;

use sycl_hal::{Allocation, DeviceType, Marker, Stream};

use super::Context;
use super::memory::Memory;
use super::profile::{Activity, Track};
use crate::Result;

const CHUNK_BYTES: usize = 2 << 20;

/// A smaller share is over before its thread has started.
const BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;

const MAX_THREADS: usize = 8;

/// A stream that has no unfinished work while it is not hired.
pub(super) struct Porter {
    pub(super) stream: Box<dyn Stream>,
    track: Track,
    /// Two, once it has staged a transfer: the host copies one while the device copies the other.
    blocks: Vec<Box<dyn Allocation>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    ToDevice,
    ToHost,
}

/// A range of a device's memory, and as many bytes on the host.
struct Transfer<'a> {
    direction: Direction,
    memory: &'a Memory,
    range: Range<usize>,
    host: *mut u8,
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

impl Porter {
    /// Lends a porter to `work`, which leaves nothing unfinished unless it fails.
    pub(super) fn hire<R>(
        context: &Context,
        work: impl FnOnce(&mut Self) -> sycl_hal::Result<R>,
    ) -> sycl_hal::Result<R> {
        let idle = context.porters.lock().pop();
        let mut porter = match idle {
            Some(porter) => porter,
            None => {
                let stream = context.driver.transfer_stream()?;
                Self { stream, track: Track::new(&context.device, "transfers"), blocks: Vec::new() }
            }
        };
        let result = work(&mut porter).inspect_err(|_| _ = porter.finish());
        context.porters.lock().push(porter);
        result
    }

    fn finish(&mut self) -> sycl_hal::Result<()> {
        self.stream.mark(false)?.wait()
    }

    /// Moves chunks of `transfer` until none is left.
    ///
    /// # Safety
    /// Both sides of the transfer are valid, and nothing else writes them or reads its target.
    unsafe fn stage(&mut self, transfer: &Transfer<'_>) -> sycl_hal::Result<()> {
        let &Transfer { direction, memory, ref range, host, ref taken } = transfer;
        while self.blocks.len() < 2 {
            self.blocks.push(memory.context.driver.allocate_mapped(CHUNK_BYTES as u64)?);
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
            if at < range.len() {
                let (bytes, place) =
                    (CHUNK_BYTES.min(range.len() - at), memory.at(range.start + at));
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
        let &Transfer { direction, memory, ref range, host, .. } = transfer;
        let ((allocation, offset), bytes) = (memory.at(range.start), range.len());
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

impl Transfer<'_> {
    /// # Safety
    /// As for [`Porter::stage`].
    unsafe fn run(&self) -> sycl_hal::Result<()> {
        static THREADS: LazyLock<usize> = LazyLock::new(|| {
            (thread::available_parallelism().map_or(1, NonZero::get) / 2).clamp(2, MAX_THREADS)
        });
        let (context, bytes) = (self.memory.context, self.range.len());
        let _span = tracing::trace_span!("transfer", device = %context.device, bytes).entered();
        if let Some(start) = self.memory.on_host() {
            let place = start.wrapping_add(self.range.start);
            let (from, to) = if self.direction == Direction::ToHost {
                (place, self.host)
            } else {
                (self.host, place)
            };
            // SAFETY: the caller's promise.
            unsafe { to.copy_from_nonoverlapping(from, bytes) };
            return Ok(());
        }
        if bytes <= CHUNK_BYTES || context.device.info().device_type == DeviceType::Cpu {
            // SAFETY: the caller's promise.
            return Porter::hire(context, |porter| unsafe { porter.carry(self) });
        }
        // SAFETY: the caller's promise.
        let share = || Porter::hire(context, |porter| unsafe { porter.stage(self) });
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
}

/// For each method: the range is within the memory, the host's side is valid for as many bytes, and no
/// unfinished work writes the source or uses the target.
impl Memory {
    pub(super) unsafe fn send(&self, range: &Range<usize>, from: *const u8) -> Result<()> {
        self.context.driver.note_host_write(self.address + range.start as u64, range.len() as u64);
        // SAFETY: the caller's promise; an upload only reads the host's side.
        unsafe { self.transfer(Direction::ToDevice, range, from.cast_mut()) }
            .map_err(self.context.lost("an upload"))
    }

    pub(super) unsafe fn receive(&self, range: &Range<usize>, to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(Direction::ToHost, range, to) }
            .map_err(self.context.lost("a download"))
    }

    /// Copies the same range of another device's memory, and says whether there is a direct path.
    pub(super) unsafe fn take_from(&self, other: &Self, range: &Range<usize>) -> Result<bool> {
        let (context, bytes) = (self.context, range.len() as u64);
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(from) = other.on_host() {
                self.send(range, from.add(range.start))?;
            } else if let Some(to) = self.on_host() {
                other.receive(range, to.add(range.start))?;
            } else if bytes != 0 && context.driver.reaches(&*other.context.driver) {
                let copy = |porter: &mut Porter| {
                    porter.track.measure(&mut *porter.stream, Activity::Copy(bytes), |stream| {
                        stream.copy(other.at(range.start), self.at(range.start), bytes)
                    })?;
                    porter.finish()
                };
                Porter::hire(context, copy).map_err(context.failed("a copy from a peer"))?;
            } else {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Sets all of it to zero.
    pub(super) unsafe fn clear(&self) -> Result<()> {
        if let Some(start) = self.on_host() {
            self.context.driver.note_host_write(self.address, self.bytes as u64);
            // SAFETY: the caller's promise.
            unsafe { start.write_bytes(0, self.bytes) };
            return Ok(());
        }
        let clear = |porter: &mut Porter| {
            // SAFETY: the caller's promise, and the fill is waited for.
            let filled = unsafe { self.fill(&mut *porter.stream, &(0..self.bytes), &[0]) };
            porter.finish().map(|()| filled)
        };
        Porter::hire(self.context, clear).map_err(self.context.failed("a fill"))?
    }

    unsafe fn transfer(
        &self,
        direction: Direction,
        range: &Range<usize>,
        host: *mut u8,
    ) -> sycl_hal::Result<()> {
        let transfer = Transfer {
            direction,
            memory: self,
            range: range.clone(),
            host,
            taken: AtomicUsize::new(0),
        };
        // SAFETY: the caller's promise.
        if range.is_empty() { Ok(()) } else { unsafe { transfer.run() } }
    }
}
