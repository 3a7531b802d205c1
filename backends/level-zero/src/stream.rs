//! A stream: an immediate command list, and for a compute stream a second one on the copy engine, for
//! large transfers.

mod command_list;
mod in_flight;

use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::ze_group_count_t;
use sycl_hal::exit::{self, Drain};
use sycl_hal::usm::{self, pointer};
use sycl_hal::{Allocation, Kernel, Marker, NativeStream, Result, Stream, downcast};

use self::command_list::CommandList;
pub(crate) use self::command_list::RoundRobinQueues;
use self::in_flight::InFlightResources;
use crate::api::call;
use crate::device::Context;
use crate::event::{Event, EventAllocator};
use crate::kernel::LevelZeroKernel;
use crate::memory::Memory;

/// Uploads and downloads are staged in blocks of host memory of this size.
const STAGING_BLOCK_BYTES: usize = 4 << 20;

/// When all blocks are in use, an upload waits for earlier work.
const MAX_STAGING_BLOCKS: usize = 16;

/// A smaller transfer takes less time than synchronising two engines does.
const MIN_COPY_ENGINE_BYTES: usize = 256 << 10;

/// The most that one command of a fill writes. Intel's driver may count its work-items in 32 bits.
const MAX_FILL_BYTES: usize = 1 << 30;

/// How much of a fill is uploaded before the device doubles it, if the bytes of its word differ.
const SEED_BYTES: usize = 64 << 10;

pub(crate) struct LevelZeroStream {
    context: Arc<Context>,
    events: Arc<EventAllocator>,
    main: Arc<CommandList>,
    /// The main list waits for each command of this one.
    copy: Option<CommandList>,
    in_flight: InFlightResources,
    /// A block that nothing else refers to is free.
    blocks: Vec<Arc<Memory>>,
    /// The staging block that small uploads share, and how many of its bytes they have taken.
    current_block: Option<(Arc<Memory>, usize)>,
}

impl LevelZeroStream {
    pub(crate) fn new(
        context: &Arc<Context>,
        main: &RoundRobinQueues,
        copy: Option<&RoundRobinQueues>,
    ) -> Result<Self> {
        let events = EventAllocator::new(context);
        let main = Arc::new(CommandList::new(context, &events, main)?);
        let copy = copy.map(|queues| CommandList::new(context, &events, queues)).transpose()?;
        exit::drain_at_exit(&main);
        let (context, (in_flight, blocks, current_block)) = (context.clone(), Default::default());
        Ok(Self { context, events, main, copy, in_flight, blocks, current_block })
    }

    fn marker(&mut self, timed: bool) -> Result<Arc<Event>> {
        self.in_flight.release()?;
        let event = self.events.take()?;
        self.in_flight.keep(&event);
        // SAFETY: the event, and so the word for its time, is kept until it is reached.
        unsafe {
            if timed {
                self.main.append_in_order(|api, list| {
                    let time = event.time();
                    call!(
                        api,
                        zeCommandListAppendWriteGlobalTimestamp(
                            list,
                            time,
                            null_mut(),
                            0,
                            null_mut()
                        )
                    )
                })?;
            }
            self.main.signal(&event)?;
        }
        self.in_flight.mark(&event);
        Ok(event)
    }

    fn free_block(&mut self) -> Result<Arc<Memory>> {
        loop {
            self.in_flight.release()?;
            if let Some(free) = self.blocks.iter().find(|block| Arc::strong_count(block) == 1) {
                return Ok(free.clone());
            }
            if self.blocks.len() < MAX_STAGING_BLOCKS {
                self.blocks.push(Arc::new(Memory::new(
                    &self.context,
                    usm::Kind::Host,
                    STAGING_BLOCK_BYTES,
                )?));
            } else {
                self.in_flight.oldest().map_or_else(|| self.marker(false), Ok)?.wait()?;
            }
        }
    }

    /// Staging memory for `bytes`, at most a block's worth. It is not reused before the next marker is
    /// reached.
    fn staging_space(&mut self, bytes: usize) -> Result<*mut u8> {
        let (block, taken) = match self.current_block.take() {
            Some((block, taken)) if taken + bytes <= STAGING_BLOCK_BYTES => (block, taken),
            full => {
                // A marker lets the full block be reused as soon as it has been read.
                full.map(|_| self.marker(false)).transpose()?;
                (self.free_block()?, 0)
            }
        };
        self.in_flight.keep(&block);
        let staging = pointer(&*block, taken as u64);
        self.current_block = Some((block, (taken + bytes).next_multiple_of(64)));
        Ok(staging)
    }

    /// Copies between the host's and the device's memory.
    ///
    /// # Safety
    /// As for [`Self::copy_in_order`].
    unsafe fn transfer(&mut self, from: *mut u8, to: *mut u8, bytes: usize) -> Result<()> {
        let Some(copy) = self.copy.as_ref().filter(|_| bytes >= MIN_COPY_ENGINE_BYTES) else {
            // SAFETY: the caller's promise.
            return unsafe { self.copy_in_order(from, to, bytes) };
        };
        let (ready, done) = (self.events.take()?, self.events.take()?);
        [&ready, &done].into_iter().for_each(|event| self.in_flight.keep(event));
        // SAFETY: the caller vouches for the ranges, and the next marker follows all these commands.
        unsafe {
            self.main.signal(&ready)?;
            copy.append(|api, list| {
                let (to, from, done, ready) =
                    (to.cast(), from.cast(), done.handle(), &mut ready.handle());
                call!(api, zeCommandListAppendMemoryCopy(list, to, from, bytes, done, 1, ready))
            })?;
            self.main.wait_for(&done)
        }
    }

    /// # Safety
    /// The ranges are of this context's memory, do not overlap, and live until the next marker.
    unsafe fn copy_in_order(&self, from: *mut u8, to: *mut u8, bytes: usize) -> Result<()> {
        let (from, to) = (from.cast(), to.cast());
        // SAFETY: the caller's promise.
        self.main.append_in_order(|api, list| unsafe {
            call!(
                api,
                zeCommandListAppendMemoryCopy(list, to, from, bytes, null_mut(), 0, null_mut())
            )
        })
    }

    /// Sets each of so many `bytes` to `value`.
    ///
    /// # Safety
    /// The range is of this context's memory, and lives until the next marker.
    unsafe fn memset(&mut self, to: *mut u8, bytes: usize, value: u8) -> Result<()> {
        // The specification does not say when the pattern is read, so it is staged like an upload.
        let pattern = self.staging_space(1)?;
        // SAFETY: no command uses the staging memory, and the caller vouches for the range.
        self.main.append_in_order(|api, list| unsafe {
            pattern.write(value);
            let (to, pattern, none) = (to.cast(), pattern.cast(), null_mut());
            call!(
                api,
                zeCommandListAppendMemoryFill(list, to, pattern, 1, bytes, none, 0, null_mut())
            )
        })
    }
}

/// The offset and size of each chunk of so many `bytes`, none larger than `most`.
fn chunks(bytes: usize, most: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..bytes).step_by(most).map(move |at| (at, most.min(bytes - at)))
}

impl Stream for LevelZeroStream {
    unsafe fn upload(
        &mut self,
        from: *const u8,
        to: &dyn Allocation,
        offset: u64,
        bytes: usize,
    ) -> Result<()> {
        for (at, size) in chunks(bytes, STAGING_BLOCK_BYTES) {
            let staging = self.staging_space(size)?;
            // SAFETY: the caller vouches for both ranges, and no command uses the staging memory.
            unsafe {
                staging.copy_from_nonoverlapping(from.add(at), size);
                self.transfer(staging, pointer(to, offset + at as u64), size)?;
            }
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
        // The device fills one block while the host empties another.
        let mut pending = VecDeque::new();
        for (at, size) in chunks(bytes, STAGING_BLOCK_BYTES) {
            let block = self.free_block()?;
            self.in_flight.keep(&block);
            // SAFETY: the caller vouches for the range, and no command uses the block.
            unsafe { self.transfer(pointer(from, offset + at as u64), pointer(&*block, 0), size) }?;
            pending.push_back((self.marker(false)?, block, at, size));
            let ahead = usize::from(at + size < bytes);
            for (filled, block, at, size) in pending.drain(..pending.len() - ahead) {
                filled.wait()?;
                // SAFETY: the caller vouches for the range, and the device is done with the block.
                unsafe { to.add(at).copy_from_nonoverlapping(pointer(&*block, 0), size) };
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
        let crosses = from.0.host_pointer().is_some() != to.0.host_pointer().is_some();
        let (from, to, bytes) = (pointer(from.0, from.1), pointer(to.0, to.1), bytes as usize);
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            if crosses {
                self.transfer(from, to, bytes)
            } else {
                self.copy_in_order(from, to, bytes)
            }
        }
    }

    unsafe fn fill(
        &mut self,
        to: &dyn Allocation,
        offset: u64,
        bytes: u64,
        word: u32,
    ) -> Result<()> {
        let (bytes, [byte, ..]) = (bytes as usize, word.to_ne_bytes());
        let place = |at: usize| pointer(to, offset + at as u64);
        if word == u32::from_ne_bytes([byte; 4]) {
            for (at, size) in chunks(bytes, MAX_FILL_BYTES) {
                // SAFETY: the caller vouches for the range.
                unsafe { self.memset(place(at), size, byte) }?;
            }
            return Ok(());
        }
        // Intel's driver keeps memory for each wider pattern until the list is waited for as a whole,
        // which ours never are, and a copy engine may take none. So a seed is uploaded and doubled.
        let mut done = bytes.min(SEED_BYTES);
        let seed = vec![word; done / size_of::<u32>()];
        // SAFETY: the caller vouches for the range, which is whole words.
        unsafe { self.upload(seed.as_ptr().cast(), to, offset, done) }?;
        while done < bytes {
            let more = done.min(bytes - done).min(MAX_FILL_BYTES);
            // SAFETY: the source ends where the target starts, or before, and that ends in the range.
            unsafe { self.copy_in_order(place(0), place(done), more) }?;
            done += more;
        }
        Ok(())
    }

    unsafe fn launch(
        &mut self,
        kernel: &dyn Kernel,
        [x, y, z]: [u32; 3],
        parameters: &[u64],
    ) -> Result<()> {
        let groups = ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z };
        downcast::<LevelZeroKernel>(kernel).with_arguments(parameters, |kernel| {
            // SAFETY: the caller vouches for the kernel, its arguments and the groups.
            self.main.append_in_order(|api, list| unsafe {
                call!(
                    api,
                    zeCommandListAppendLaunchKernel(
                        list,
                        kernel,
                        &groups,
                        null_mut(),
                        0,
                        null_mut()
                    )
                )
            })
        })
    }

    fn with_native(&mut self, user: &mut dyn FnMut(NativeStream)) -> Result<()> {
        self.main.append_in_order(|_, list| {
            user(NativeStream::LevelZero(list.cast()));
            Ok(())
        })
    }

    fn wait_for(&mut self, marker: &Arc<dyn Marker>) -> Result<()> {
        self.in_flight.keep(&Arc::new(Arc::clone(marker)));
        // SAFETY: the event is kept until this stream's next marker is reached.
        unsafe { self.main.wait_for(downcast(&**marker)) }
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Marker>> {
        Ok(self.marker(timed)?)
    }
}

impl Drop for LevelZeroStream {
    fn drop(&mut self) {
        self.main.drain();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_fill_is_cut_into_pieces_that_32_bits_can_count() {
        let all: Vec<_> = chunks((4 << 30) + 8, MAX_FILL_BYTES).collect();
        assert_eq!(all[3..], [(3 << 30, 1 << 30), (4 << 30, 8)]);
    }
}
