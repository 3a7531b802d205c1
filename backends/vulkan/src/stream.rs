//! A stream: operations recorded into batches, each of which advances a timeline when it is done.

mod batches;
mod pacer;
mod staging;
mod stopwatch;
#[cfg(test)]
mod tests;
mod timeline;

use std::sync::{Arc, Once};

use ash::vk;
use sycl_hal::{
    Allocation, Kernel, Marker, NativeStream, Recording, Result, Stream, downcast, exit,
};

use self::pacer::Pacer;
use self::staging::{Piece, Staging};
use self::stopwatch::Stopwatch;
use self::timeline::{Point, Timeline, Timestamp};
use crate::cost::{self, Cost};
use crate::device::{Context, QueueIndex, raw};
use crate::kernel::{Pipeline, VulkanKernel};
use crate::memory::{Buffer, Place};
use crate::recording::{self, CommandList, Operation};
use crate::scratch::Scratch;

pub(crate) struct VulkanStream {
    timeline: Arc<Timeline>,
    pacer: Arc<Pacer>,
    staging: Staging,
    scratch: Scratch,
    /// Without one, each kernel gets a batch of its own.
    stopwatch: Option<Stopwatch>,
}

impl VulkanStream {
    pub(crate) fn new(context: &Arc<Context>, queue: QueueIndex) -> Result<Self> {
        let timeline = Arc::new(Timeline::new(context, context.family(queue))?);
        let stopwatch = Stopwatch::new(&timeline)?;
        let pacer = Pacer::start(&timeline, queue)?;
        exit::rest_at_exit(&pacer);
        Ok(Self {
            timeline,
            pacer,
            staging: Staging::new(context),
            scratch: Scratch::new(context),
            stopwatch,
        })
    }

    /// Records a copy, and returns its batch.
    ///
    /// # Safety
    /// The ranges are within their buffers, do not overlap, and live until that batch is done.
    unsafe fn transfer(&self, from: Place, to: Place, size: u64) -> Result<u64> {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        // SAFETY: the caller vouches for the ranges.
        self.pacer.record(cost::of_transfer(size), |device, commands| unsafe {
            device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
        })
    }

    /// # Safety
    /// As for [`Stream::fill`].
    unsafe fn fill_at(&self, to: Place, bytes: u64, word: u32) -> Result<()> {
        // SAFETY: the caller vouches for the range and its alignment.
        self.pacer.record(cost::of_transfer(bytes), |device, commands| unsafe {
            device.cmd_fill_buffer(commands, to.buffer, to.offset, bytes, word);
        })?;
        Ok(())
    }

    /// # Safety
    /// As for [`Stream::launch`].
    unsafe fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        let size = |groups: [u32; 3]| groups.into_iter().fold(1, u32::saturating_mul);
        if let Some(bytes) = pipeline.scratch {
            let finish = || self.timeline.wait(self.pacer.submit()?);
            return self.scratch.share_out(groups, bytes, &finish)?.try_for_each(|piece| {
                self.timed(&pipeline.cost, size(piece.groups), |stream, estimate| {
                    // SAFETY: as below, and a barrier parts the operations that use the stream's memory.
                    stream.pacer.record(estimate, |device, commands| unsafe {
                        recording::dispatch_piece(device, commands, pipeline, &piece, parameters);
                    })?;
                    Ok(())
                })
            });
        }
        self.timed(&pipeline.cost, size(groups), |stream, estimate| {
            // SAFETY: the caller vouches for the kernel, its parameters and the number of groups.
            stream.pacer.record(estimate, |device, commands| unsafe {
                recording::dispatch(device, commands, pipeline, groups, parameters);
            })?;
            Ok(())
        })
    }

    /// # Safety
    /// The operation is of a recording that is valid.
    unsafe fn run(&mut self, operation: &Operation) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match *operation {
                Operation::Launch { ref pipeline, groups, ref parameters } => {
                    self.dispatch(pipeline, groups, parameters)
                }
                Operation::Copy { from, to, bytes } => self.transfer(from, to, bytes).map(drop),
                Operation::Fill { to, bytes, word } => self.fill_at(to, bytes, word),
            }
        }
    }

    /// Calls `record` with the time that `cost` gives for this `size`, and now and then measures what
    /// it records.
    fn timed(
        &mut self,
        cost: &Arc<Cost>,
        size: u32,
        record: impl FnOnce(&mut Self, u64) -> Result<()>,
    ) -> Result<()> {
        let Some(stopwatch) = &mut self.stopwatch else { return record(self, cost::UNKNOWN) };
        stopwatch.collect();
        let estimate = cost.estimate(size);
        let lap = if cost.is_due(estimate) { stopwatch.start(&self.pacer, cost)? } else { None };
        record(self, estimate)?;
        let lap = self.stopwatch.as_mut().zip(lap);
        lap.map_or(Ok(()), |(stopwatch, lap)| stopwatch.stop(&self.pacer, lap, cost, size))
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
        let to: &Buffer = downcast(to);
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
        let from: &Buffer = downcast(from);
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
        let (from, to) = (downcast::<Buffer>(from.0).at(from.1), downcast::<Buffer>(to.0).at(to.1));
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
        // SAFETY: the caller's promise.
        unsafe { self.fill_at(downcast::<Buffer>(to).at(offset), bytes, word) }
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        groups: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.dispatch(&downcast::<VulkanKernel>(kernel).pipeline, groups, parameters) }?;
        // Layers register exit handlers on their first dispatch.
        static AGAIN: Once = Once::new();
        AGAIN.call_once(exit::register_again);
        Ok(())
    }

    unsafe fn replay(&mut self, recording: &dyn Recording) -> Result<()> {
        for part in &downcast::<CommandList>(recording).parts {
            self.timed(&part.cost, 1, |stream, estimate| {
                if estimate == cost::BUDGET {
                    // SAFETY: the caller vouches for the steps.
                    return part.operations.iter().try_for_each(|it| unsafe { stream.run(it) });
                }
                // SAFETY: as above, and the buffer is complete and for simultaneous use.
                stream.pacer.record(estimate, |device, commands| unsafe {
                    device.cmd_execute_commands(commands, &[part.commands]);
                })?;
                Ok(())
            })?;
        }
        Ok(())
    }

    fn lend(&mut self, user: &mut dyn FnMut(NativeStream)) -> Result<()> {
        let lend = |_: &_, commands| user(NativeStream::Vulkan(raw(commands)));
        self.pacer.record(cost::UNKNOWN, lend).map(drop)
    }

    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        let Point { timeline, batch, .. } = downcast(&**marker);
        self.pacer.wait_for(timeline, *batch)
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>> {
        let mut timestamp = if timed { Timestamp::new(&self.timeline)? } else { None };
        if let Some(timestamp) = &mut timestamp {
            // SAFETY: `commands` is recording, for this stream.
            timestamp.batch = self
                .pacer
                .record(cost::LEAST, |_, commands| unsafe { timestamp.record(commands) })?;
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
