//! A ring of host-visible staging buffers, for uploads and downloads, or for arguments that do not fit push constants.

use std::collections::VecDeque;
use std::sync::Arc;

use sycl_hal::{Allocation, Result, STAGED_ALIGNMENT};

use super::submit_thread::SubmitThread;
use crate::device::Context;
use crate::memory::{Buffer, BufferOffset, Placement};

const TRANSFER_CHUNK_BYTES: usize = 4 << 20;

/// A device may let the host map little of its own memory.
const ARGUMENT_CHUNK_BYTES: usize = 256 << 10;

/// With this many chunks in use the ring is full, and waits for the oldest.
const MAX_CHUNKS: usize = 16;

/// Each slice starts on a cache line.
const SLICE_ALIGNMENT: usize = STAGED_ALIGNMENT;

pub(super) struct Staging {
    context: Arc<Context>,
    placement: Placement,
    chunk_bytes: usize,
    /// Oldest first. Slices are taken from the last.
    chunks: VecDeque<Chunk>,
    /// The bytes left in the last chunk.
    free: usize,
}

struct Chunk {
    buffer: Buffer,
    /// The last batch that uses it.
    batch: u64,
}

/// A part of a chunk, with its addresses for the host and for the device.
#[derive(Clone, Copy)]
pub(super) struct StagingSlice {
    pub(super) pointer: *mut u8,
    pub(super) address: u64,
    pub(super) place: BufferOffset,
    pub(super) bytes: usize,
}

impl Staging {
    pub(super) fn for_transfers(context: &Arc<Context>) -> Self {
        Self::new(context, Placement::Host, TRANSFER_CHUNK_BYTES)
    }

    pub(super) fn for_arguments(context: &Arc<Context>) -> Self {
        Self::new(context, Placement::WrittenByHost, ARGUMENT_CHUNK_BYTES)
    }

    fn new(context: &Arc<Context>, placement: Placement, chunk_bytes: usize) -> Self {
        Self { context: context.clone(), placement, chunk_bytes, chunks: VecDeque::new(), free: 0 }
    }

    /// A slice of `bytes` for whatever is recorded before the next call, or `None` if a chunk has fewer.
    pub(super) fn lend(
        &mut self,
        bytes: usize,
        submitter: &SubmitThread,
    ) -> Result<Option<StagingSlice>> {
        if bytes > self.chunk_bytes {
            return Ok(None);
        }
        if self.free < bytes && !self.chunks.is_empty() {
            self.keep_until(submitter.submit()?);
        }
        self.take(bytes, submitter).map(Some)
    }

    /// A slice of `bytes`, or of a whole chunk if that is less. The next call does not reuse it, even
    /// if its batch is done.
    pub(super) fn take(&mut self, bytes: usize, submitter: &SubmitThread) -> Result<StagingSlice> {
        let bytes = bytes.min(self.chunk_bytes);
        if self.free < bytes {
            self.advance(submitter)?;
        }
        let start = self.chunk_bytes - self.free;
        self.free -= bytes.next_multiple_of(SLICE_ALIGNMENT);
        let buffer = &self.chunks[self.chunks.len() - 1].buffer;
        let pointer = buffer.mapping().wrapping_add(start);
        let address = buffer.address() + start as u64;
        Ok(StagingSlice { pointer, address, place: buffer.at(start as u64), bytes })
    }

    /// Notes that `batch` uses the last slice taken.
    pub(super) fn keep_until(&mut self, batch: u64) {
        if let Some(chunk) = self.chunks.back_mut() {
            chunk.batch = batch;
        }
    }

    fn advance(&mut self, submitter: &SubmitThread) -> Result<()> {
        if self.chunks.len() == MAX_CHUNKS {
            submitter.wait(self.chunks[0].batch)?;
        }
        if self.chunks.len() > 1 && submitter.timeline.has_reached(self.chunks[0].batch)? {
            self.chunks.rotate_left(1);
        } else {
            let buffer = Buffer::new(&self.context, self.chunk_bytes as u64, self.placement)?;
            self.chunks.push_back(Chunk { buffer, batch: 0 });
        }
        self.free = self.chunk_bytes;
        Ok(())
    }
}
