//! A ring of host-visible staging buffers, for uploads and downloads.

use std::collections::VecDeque;
use std::sync::Arc;

use sycl_hal::Result;

use super::submit_thread::SubmitThread;
use crate::device::Context;
use crate::memory::{Buffer, BufferOffset, Placement};

const CHUNK_BYTES: usize = 4 << 20;

/// With this many chunks in use the ring is full, and waits for the oldest.
const MAX_CHUNKS: usize = 16;

/// Each slice starts on a cache line.
const SLICE_ALIGNMENT: usize = 64;

pub(super) struct Staging {
    context: Arc<Context>,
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
    pub(super) place: BufferOffset,
    pub(super) bytes: usize,
}

impl Staging {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), chunks: VecDeque::new(), free: 0 }
    }

    /// A slice of `bytes`, or of a whole chunk if that is less. The next call does not reuse it, even
    /// if its batch is done.
    pub(super) fn take(&mut self, bytes: usize, submitter: &SubmitThread) -> Result<StagingSlice> {
        let bytes = bytes.min(CHUNK_BYTES);
        if self.free < bytes {
            self.advance(submitter)?;
        }
        let start = CHUNK_BYTES - self.free;
        self.free -= bytes.next_multiple_of(SLICE_ALIGNMENT);
        let buffer = &self.chunks[self.chunks.len() - 1].buffer;
        let pointer = buffer.mapping().wrapping_add(start);
        Ok(StagingSlice { pointer, place: buffer.at(start as u64), bytes })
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
            let buffer = Buffer::new(&self.context, CHUNK_BYTES as u64, Placement::Host)?;
            self.chunks.push_back(Chunk { buffer, batch: 0 });
        }
        self.free = CHUNK_BYTES;
        Ok(())
    }
}
