//! A stream. It records operations into command buffers, and submits them in batches that each signal
//! the next value of a timeline semaphore.

mod batches;
mod gpu_timer;
mod marker;
mod peek;
mod staging;
mod submit_thread;
#[cfg(test)]
mod tests;
mod timeline;

use std::sync::{Arc, Once};

use ash::vk;
use sycl_hal::{
    Allocation, Kernel, Marker, NativeStream, Peek, Recording, Result, Stream, downcast, exit,
};

use self::gpu_timer::{GpuTimer, QueryPair};
use self::marker::BatchEnd;
use self::peek::Peeker;
use self::staging::{Staging, StagingSlice};
use self::submit_thread::SubmitThread;
use self::timeline::{Timeline, Timestamp};
use crate::device::{Context, QueueIndex, raw};
use crate::estimate::{self, TimeEstimator};
use crate::kernel::{Pipeline, VulkanKernel};
use crate::memory::{Buffer, BufferOffset};
use crate::recording::{self, Operation, Part, VulkanRecording};
use crate::scratch::Scratch;

/// An upload up to this size, such as a kernel's arguments, travels in the command buffer. A copy from staging memory
/// would first have to cross the bus.
const MAX_INLINE_BYTES: usize = 1024;

pub(crate) struct VulkanStream {
    timeline: Arc<Timeline>,
    submitter: Arc<SubmitThread>,
    staging: Staging,
    /// A transfer between two dispatches takes NVIDIA's GPUs over 10 µs.
    arguments: Staging,
    scratch: Scratch,
    /// `None` if the queue has no timestamps. Each kernel then gets a batch of its own.
    gpu_timer: Option<GpuTimer>,
    /// Made on first use.
    peeker: Option<Arc<Peeker>>,
}

impl VulkanStream {
    pub(crate) fn new(context: &Arc<Context>, queue: QueueIndex) -> Result<Self> {
        let timeline = Arc::new(Timeline::new(context, context.family(queue))?);
        let gpu_timer = GpuTimer::new(&timeline)?;
        let submitter = SubmitThread::start(&timeline, queue)?;
        exit::drain_at_exit(&submitter);
        Ok(Self {
            timeline,
            submitter,
            staging: Staging::for_transfers(context),
            arguments: Staging::for_arguments(context),
            scratch: Scratch::new(context),
            gpu_timer,
            peeker: None,
        })
    }

    /// Records a copy, and returns its batch.
    ///
    /// # Safety
    /// The ranges are within their buffers, do not overlap, and live until that batch is done.
    unsafe fn transfer(&self, from: BufferOffset, to: BufferOffset, size: u64) -> Result<u64> {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        // SAFETY: the caller vouches for the ranges.
        self.submitter.record(estimate::of_transfer(size), |device, commands| unsafe {
            device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
        })
    }

    /// # Safety
    /// As for [`Stream::fill`].
    unsafe fn fill_at(&self, to: BufferOffset, bytes: u64, word: u32) -> Result<()> {
        // SAFETY: the caller vouches for the range and its alignment.
        self.submitter.record(estimate::of_transfer(bytes), |device, commands| unsafe {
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
            let finish = || self.timeline.wait(self.submitter.submit()?);
            return self.scratch.split_launch(groups, bytes, &finish)?.try_for_each(|grid| {
                // SAFETY: as below, and a barrier parts the operations that use the stream's memory.
                self.record_timed(
                    &pipeline.estimator,
                    size(grid.groups),
                    |device, commands| unsafe {
                        recording::dispatch_sub_grid(device, commands, pipeline, &grid, parameters);
                    },
                )
            });
        }
        // SAFETY: the caller vouches for the kernel, its parameters and the number of groups.
        self.record_timed(&pipeline.estimator, size(groups), |device, commands| unsafe {
            recording::dispatch(device, commands, pipeline, groups, parameters);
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

    /// Runs a part of a recording that is not known to be short, step by step.
    ///
    /// # Safety
    /// The recording is valid.
    unsafe fn run_steps(&mut self, part: &Part) -> Result<()> {
        let (_, pair) = self.estimate(&part.estimator, 1);
        // SAFETY: the caller's promise, and each closure gets a command buffer of this stream.
        unsafe {
            if let Some(pair) = &pair {
                self.submitter.record(0, |device, commands| pair.start(device, commands))?;
            }
            part.operations.iter().try_for_each(|operation| self.run(operation))?;
            if let Some((timer, pair)) = self.gpu_timer.as_mut().zip(pair) {
                self.submitter.record(0, |device, commands| pair.stop(device, commands))?;
                timer.expect(pair, &part.estimator, 1, self.submitter.submit()?);
            }
        }
        Ok(())
    }

    /// The expected time for this `size`, and now and then the queries with which to measure it.
    fn estimate(&mut self, estimator: &Arc<TimeEstimator>, size: u32) -> (u64, Option<QueryPair>) {
        let Some(timer) = &mut self.gpu_timer else { return (estimate::UNKNOWN, None) };
        timer.collect();
        let time = estimator.estimate(size);
        (time, estimator.should_measure(time).then(|| timer.take_pair(estimator)).flatten())
    }

    /// Records an operation whose time `estimator` keeps. The timestamps go in the same command buffer,
    /// or they would count the time between two submissions.
    fn record_timed(
        &mut self,
        estimator: &Arc<TimeEstimator>,
        size: u32,
        operation: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        let (time, pair) = self.estimate(estimator, size);
        let Some((timer, pair)) = self.gpu_timer.as_mut().zip(pair) else {
            return self.submitter.record(time, operation).map(drop);
        };
        // SAFETY: the command buffer is this stream's.
        let batch = self.submitter.record(time, |device, commands| unsafe {
            pair.start(device, commands);
            operation(device, commands);
            pair.stop(device, commands);
        })?;
        timer.expect(pair, estimator, size, batch);
        Ok(())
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
        let start = to.at(offset);
        if (1..=MAX_INLINE_BYTES).contains(&bytes)
            && (start.offset | bytes as u64).is_multiple_of(4)
        {
            // SAFETY: the caller vouches for both ranges, and the driver copies the bytes as it records.
            let update = |device: &ash::Device, commands| unsafe {
                (device.fp_v1_0().cmd_update_buffer)(
                    commands,
                    start.buffer,
                    start.offset,
                    bytes as u64,
                    from.cast(),
                );
            };
            return self.submitter.record(estimate::TRIVIAL, update).map(drop);
        }
        let mut done = 0;
        while done < bytes {
            let slice = self.staging.take(bytes - done, &self.submitter)?;
            // SAFETY: the slice is ours, and no longer than what is left of the caller's two ranges.
            let batch = unsafe {
                slice.pointer.copy_from_nonoverlapping(from.add(done), slice.bytes);
                self.transfer(slice.place, to.at(offset + done as u64), slice.bytes as u64)?
            };
            self.staging.keep_until(batch);
            done += slice.bytes;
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
        // The host empties one slice while the device fills the next.
        let mut filling: Option<(StagingSlice, usize, u64)> = None;
        while requested < bytes || filling.is_some() {
            let previous = filling.take();
            if requested < bytes {
                let slice = self.staging.take(bytes - requested, &self.submitter)?;
                let source = from.at(offset + requested as u64);
                // SAFETY: the slice is ours, and no longer than what is left of the caller's range.
                let batch = unsafe { self.transfer(source, slice.place, slice.bytes as u64) }?;
                self.staging.keep_until(batch);
                self.submitter.submit()?;
                filling = Some((slice, requested, batch));
                requested += slice.bytes;
            }
            if let Some((slice, start, batch)) = previous {
                self.timeline.wait(batch)?;
                // SAFETY: the slice is filled and outlives one `take`; `to` has room for all slices.
                unsafe { to.add(start).copy_from_nonoverlapping(slice.pointer, slice.bytes) };
            }
        }
        Ok(())
    }

    unsafe fn peek(&mut self, addresses: &[u64]) -> Result<Option<Box<dyn Peek>>> {
        if !self.timeline.family.computes {
            return Ok(None);
        }
        let peeker = match &mut self.peeker {
            Some(peeker) => peeker,
            none => none.insert(Peeker::new(&self.timeline.context)?),
        };
        // SAFETY: the caller's promise, and the stream waits for its work before it drops its fields.
        Ok(Some(Box::new(unsafe { peeker.start(&self.submitter, addresses) }?)))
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

    unsafe fn stage_arguments(&mut self, from: *const u8, bytes: usize) -> Result<Option<u64>> {
        let slice = self.arguments.lend(bytes + size_of::<u64>(), &self.submitter)?;
        // SAFETY: the slice is ours, and longer than the caller's range. A submission publishes the host's writes.
        Ok(slice.map(|slice| unsafe {
            slice.pointer.copy_from_nonoverlapping(from, bytes);
            slice.address
        }))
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
        static REREGISTER: Once = Once::new();
        REREGISTER.call_once(exit::reregister_handler);
        Ok(())
    }

    unsafe fn replay(&mut self, recording: &dyn Recording) -> Result<()> {
        for part in &downcast::<VulkanRecording>(recording).parts {
            self.gpu_timer.iter_mut().for_each(GpuTimer::collect);
            if part.estimator.estimate(1) == estimate::BUDGET {
                // SAFETY: the caller vouches for the steps.
                unsafe { self.run_steps(part) }?;
                continue;
            }
            // SAFETY: as above, and the buffer is complete and for simultaneous use.
            self.record_timed(&part.estimator, 1, |device, commands| unsafe {
                device.cmd_execute_commands(commands, &[part.commands]);
            })?;
        }
        Ok(())
    }

    fn with_native(&mut self, user: &mut dyn FnMut(NativeStream)) -> Result<()> {
        let record = |_: &_, commands| user(NativeStream::Vulkan(raw(commands)));
        self.submitter.record(estimate::UNKNOWN, record).map(drop)
    }

    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        let (timeline, batch) = downcast::<BatchEnd>(&**marker).signal()?;
        self.submitter.wait_for(timeline, batch)
    }

    fn flush(&mut self) -> Result<()> {
        self.submitter.submit().map(drop)
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>> {
        let mut timestamp = if timed { Timestamp::new(&self.timeline)? } else { None };
        if let Some(timestamp) = &mut timestamp {
            // SAFETY: `commands` is recording, for this stream.
            timestamp.batch = self
                .submitter
                .record(estimate::TRIVIAL, |_, commands| unsafe { timestamp.record(commands) })?;
        }
        let batch = self.submitter.submit()?;
        Ok(Arc::new(BatchEnd::Submitted { timeline: self.timeline.clone(), batch, timestamp }))
    }
}

impl Drop for VulkanStream {
    fn drop(&mut self) {
        self.submitter.finish();
    }
}
