//! A stream: operations recorded into batches, each of which advances a timeline when it is done.

mod batches;
mod pacer;
mod staging;
mod timeline;

use std::any::Any;
use std::sync::{Arc, Once};

use ash::vk;
use sycl_hal::{Allocation, Kernel, Marker, NativeStream, Recording, Result, Stream, exit};

use self::pacer::Pacer;
use self::staging::{Piece, Staging};
use self::timeline::{Point, Timeline, Timestamp};
use crate::device::{Context, QueueIndex, raw};
use crate::memory::{Buffer, Place};
use crate::recording::{self, CommandList};

pub(crate) struct VulkanStream {
    timeline: Arc<Timeline>,
    pacer: Arc<Pacer>,
    staging: Staging,
}

impl VulkanStream {
    pub(crate) fn new(context: &Arc<Context>, queue: QueueIndex) -> Result<Self> {
        let timeline = Arc::new(Timeline::new(context, context.family(queue))?);
        let pacer = Pacer::start(&timeline, queue)?;
        exit::rest_at_exit(&pacer);
        Ok(Self { timeline, pacer, staging: Staging::new(context) })
    }

    /// Records a copy, and returns its batch.
    ///
    /// # Safety
    /// The ranges are within their buffers, do not overlap, and live until that batch is done.
    unsafe fn transfer(&self, from: Place, to: Place, size: u64) -> Result<u64> {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        // SAFETY: the caller vouches for the ranges.
        self.pacer.record(|device, commands| unsafe {
            device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
        })
    }
}

impl Stream for VulkanStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        let to: &Buffer = own(to);
        let mut done = 0;
        while done < bytes {
            let piece = self.staging.take(bytes - done, &self.pacer)?;
            // SAFETY: the piece is ours, and no longer than what is left of the caller's two ranges.
            let batch = unsafe {
                piece.pointer.copy_from_nonoverlapping(from.add(done), piece.bytes);
                self.transfer(piece.place, to.at(offset + done as u64), piece.bytes as u64)?
            };
            self.staging.keep_until(batch);
            done += piece.bytes;
        }
        Ok(())
    }

    unsafe fn download(
        &mut self,
        from: &dyn Allocation,
        offset: u64,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        let from: &Buffer = own(from);
        let mut requested = 0;
        // The host empties one piece while the device fills the next.
        let mut filling: Option<(Piece, usize, u64)> = None;
        while requested < bytes || filling.is_some() {
            let previous = filling.take();
            if requested < bytes {
                let piece = self.staging.take(bytes - requested, &self.pacer)?;
                let source = from.at(offset + requested as u64);
                // SAFETY: the piece is ours, and no longer than what is left of the caller's range.
                let batch = unsafe { self.transfer(source, piece.place, piece.bytes as u64) }?;
                self.staging.keep_until(batch);
                self.pacer.submit()?;
                filling = Some((piece, requested, batch));
                requested += piece.bytes;
            }
            if let Some((piece, start, batch)) = previous {
                self.timeline.wait(batch)?;
                // SAFETY: the piece is filled and outlives one `take`; `to` has room for all pieces.
                unsafe { to.add(start).copy_from_nonoverlapping(piece.pointer, piece.bytes) };
            }
        }
        Ok(())
    }

    unsafe fn copy(
        &mut self,
        from: (&dyn Allocation, u64),
        to: (&dyn Allocation, u64),
        bytes: u64,
    ) -> Result<()> {
        let (from, to) = (own::<Buffer>(from.0).at(from.1), own::<Buffer>(to.0).at(to.1));
        // SAFETY: the caller vouches for the ranges.
        unsafe { self.transfer(from, to, bytes) }.map(drop)
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        let to = own::<Buffer>(to).at(offset);
        // SAFETY: the caller vouches for the range and its alignment.
        self.pacer.record(|device, commands| unsafe {
            device.cmd_fill_buffer(commands, to.buffer, to.offset, bytes, word);
        })?;
        Ok(())
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the kernel, its parameters and the number of groups.
        self.pacer.record(|device, commands| unsafe {
            recording::dispatch(device, commands, kernel, groups, parameters);
        })?;
        // Layers register exit handlers on their first dispatch.
        static AGAIN: Once = Once::new();
        AGAIN.call_once(exit::register_again);
        Ok(())
    }

    unsafe fn replay(&mut self, recording: &dyn Recording) -> Result<()> {
        let list = own::<CommandList>(recording).commands;
        // SAFETY: the list is complete and for simultaneous use, and the caller vouches for its steps.
        self.pacer.record(|device, commands| unsafe {
            device.cmd_execute_commands(commands, &[list]);
        })?;
        Ok(())
    }

    fn lend(&mut self, user: &mut dyn FnMut(NativeStream)) -> Result<()> {
        self.pacer.record(|_, commands| user(NativeStream::Vulkan(raw(commands)))).map(drop)
    }

    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        let Point { timeline, batch, .. } = own(&**marker);
        self.pacer.wait_for(timeline, *batch)
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>> {
        let mut timestamp = if timed { Timestamp::new(&self.timeline)? } else { None };
        if let Some(timestamp) = &mut timestamp {
            // SAFETY: `commands` is recording, for this stream.
            timestamp.batch =
                self.pacer.record(|_, commands| unsafe { timestamp.record(commands) })?;
        }
        let batch = self.pacer.submit()?;
        Ok(Arc::new(Point { timeline: self.timeline.clone(), batch, timestamp }))
    }
}

impl Drop for VulkanStream {
    fn drop(&mut self) {
        self.pacer.finish();
    }
}

/// The resource behind a trait object, which the runtime got from this back end.
pub(crate) fn own<T: Any>(resource: &dyn Any) -> &T {
    resource.downcast_ref().expect("a resource of another back end reached Vulkan")
}
