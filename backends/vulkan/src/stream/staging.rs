//! A ring of mapped chunks through which data passes between the host and the device.

use std::collections::VecDeque;
use std::sync::Arc;

use sycl_hal::Result;

use super::pacer::Pacer;
use crate::device::Context;
use crate::memory::{Buffer, Place, Placement};

const CHUNK_BYTES: usize = 4 << 20;

/// With this many chunks in use the ring is full, and waits for the oldest.
const MAX_CHUNKS: usize = 16;

/// Pieces start on a cache line of their own.
const PIECE_ALIGNMENT: usize = 64;

pub(super) struct Staging {
    context: Arc<Context>,
    /// Oldest first; pieces are cut from the last.
    chunks: VecDeque<Chunk>,
    /// The bytes left in the last chunk.
    free: usize,
}

struct Chunk {
    buffer: Buffer,
    /// The last batch that uses it.
    batch: u64,
}

/// A part of a chunk, as the host and the device reach it.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) pointer: *mut u8,
    pub(super) place: Place,
    pub(super) bytes: usize,
}

impl Staging {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), chunks: VecDeque::new(), free: 0 }
    }

    /// Room for `bytes`, or for a chunk's worth of them. The next call leaves this piece alone, even if
    /// its batch is done.
    pub(super) fn take(&mut self, bytes: usize, pacer: &Pacer) -> Result<Piece> {
        let bytes = bytes.min(CHUNK_BYTES);
        if self.free < bytes {
            self.advance(pacer)?;
        }
        let start = CHUNK_BYTES - self.free;
        self.free -= bytes.next_multiple_of(PIECE_ALIGNMENT);
        let buffer = &self.chunks[self.chunks.len() - 1].buffer;
        let pointer = buffer.mapping().wrapping_add(start);
        Ok(Piece { pointer, place: buffer.at(start as u64), bytes })
    }

    /// Notes that `batch` uses the last piece taken.
    pub(super) fn keep_until(&mut self, batch: u64) {
        if let Some(chunk) = self.chunks.back_mut() {
            chunk.batch = batch;
        }
    }

    fn advance(&mut self, pacer: &Pacer) -> Result<()> {
        if self.chunks.len() == MAX_CHUNKS {
            pacer.wait(self.chunks[0].batch)?;
        }
        if self.chunks.len() > 1 && pacer.timeline.has_reached(self.chunks[0].batch)? {
            self.chunks.rotate_left(1);
        } else {
            let buffer = Buffer::new(&self.context, CHUNK_BYTES as u64, Placement::Host)?;
            self.chunks.push_back(Chunk { buffer, batch: 0 });
        }
        self.free = CHUNK_BYTES;
        Ok(())
    }
}
