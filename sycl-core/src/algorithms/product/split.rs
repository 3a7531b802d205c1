//! Split-k: where the output has too few tiles to occupy a GPU, each work-group takes a part of `k`, and a second launch
//! adds the partial sums. It does so in a fixed order, which atomic additions would not.

use super::aligned::{self, LocalChunks};
use super::element::Sum;
use super::epilogue::{Finish, Store};
use super::grid::Place;
use super::operand::Product;
use crate::runtime::{AccessMode, InitialContents};
use crate::tiling::partition::CHUNK;
use crate::{Buffer, Command, Element, Handler, NdRange, Specialised, unroll};
use sycl_device_lib::kernel::Exclusive;

/// The most items that add the partial sums of one chunk.
const MAX_SHARERS: usize = 16;

/// The fewest partial sums that are worth an item of their own.
const MIN_SHARE: usize = 4;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Chunk<S>([S; CHUNK]);

/// Where a kernel's sums go: to the epilogue, or if `k` has several parts, to a temporary buffer.
#[derive(Clone, Copy)]
pub(super) struct Sums<S, U, F> {
    pub(super) store: Store<U, F>,
    pub(super) is_split: Specialised<bool>,
    /// The first of the batch's rows whose sums have several parts.
    first_row: usize,
    /// For each part, the sums from that row on. Rows are padded to whole chunks.
    partial: Exclusive<Chunk<S>>,
    parts: usize,
    /// The chunks in a row, and in a part.
    row: usize,
    part: usize,
}

impl<S: Sum, U: Element, F: Finish<S, U>> Sums<S, U, F> {
    /// With the same parts for the whole output.
    pub(super) fn bind<T>(
        h: &Handler<'_>,
        product: &Product<T>,
        parts: usize,
        store: Store<U, F>,
    ) -> Self {
        Self::bind_from(h, product, parts, 0, store)
    }

    /// With one part for the rows before `first_row`, which counts through the whole batch.
    pub(super) fn bind_from<T>(
        h: &Handler<'_>,
        product: &Product<T>,
        parts: usize,
        first_row: usize,
        store: Store<U, F>,
    ) -> Self {
        let row = product.n.div_ceil(CHUNK);
        let part = (product.batch * product.m - first_row) * row;
        let partial = match parts {
            // SAFETY: no element of it is used.
            1 => unsafe { Exclusive::new(0) },
            _ => {
                let buffer = Buffer::new(parts * part, InitialContents::Nothing);
                h.exclusive(&buffer, AccessMode::Replace).0
            }
        };
        Self { store, is_split: Specialised::new(parts > 1), first_row, partial, parts, row, part }
    }

    /// # Safety
    /// There are several parts, and both numbers are in bounds.
    #[inline]
    unsafe fn partial(&self, part: usize, position: usize) -> *mut [S; CHUNK] {
        // SAFETY: the caller's promise.
        unsafe { self.partial.element_at(usize::MAX, part * self.part + position).cast() }
    }

    /// As [`Store::set_chunk`], with the sums over the group's part of `k`.
    ///
    /// # Safety
    /// `place` is of a grid with these parts, and the launch stores each chunk once for each part.
    #[inline]
    pub(super) unsafe fn set_chunk(
        &self,
        place: &Place,
        [row, chunk]: [usize; 2],
        sums: [S; CHUNK],
    ) {
        let rows = self.store.target.layout.extent[1];
        let line = place.batch * rows + row;
        // SAFETY: the caller's promise, and a partial sum's place is tested.
        unsafe {
            if !self.is_split.get() || line < self.first_row {
                self.store.set_chunk([place.batch, row, chunk], sums);
            } else if row < rows && chunk < self.row {
                let position = (line - self.first_row) * self.row + chunk;
                aligned::store(self.partial(place.part, position), sums);
            }
        }
    }

    /// Ends the command, with a launch that adds the partial sums if there are any.
    ///
    /// # Safety
    /// An earlier launch of the command sets all sums. `items` is a power of two, and `memory` has so many chunks.
    pub(super) unsafe fn finish<'h>(
        self,
        h: Handler<'h>,
        memory: LocalChunks<'h, S, CHUNK>,
        items: usize,
    ) -> Command<'h> {
        if self.parts == 1 {
            return h.done();
        }
        let sharers = 1 << (self.parts / MIN_SHARE).clamp(1, MAX_SHARERS.min(items)).ilog2();
        let chunks = items / sharers;
        let range = NdRange::new([sharers, self.part.next_multiple_of(chunks)], [sharers, chunks]);
        h.parallel_for(range, move |it| {
            let ([sharer, position], [sharers, chunks]) = (it.global_id(), it.local_range());
            let (id, mut sums) = (it.local_linear_id(), [S::ZERO; CHUNK]);
            let mut part = sharer;
            while position < self.part && part < self.parts {
                // SAFETY: both are in bounds, and the earlier launch has set the chunk.
                add(&mut sums, unsafe { aligned::load(self.partial(part, position)) });
                part += sharers;
            }
            // SAFETY: each item has a chunk.
            unsafe { memory.set(id as u32, sums) };
            it.barrier();
            if sharer != 0 || position >= self.part {
                return;
            }
            for other in 1..sharers {
                // SAFETY: that is the chunk of the item so many rows below.
                add(&mut sums, unsafe { memory.get((id + other * chunks) as u32) });
            }
            let (rows, line) =
                (self.store.target.layout.extent[1], self.first_row + position / self.row);
            // SAFETY: each position has one item that gets here.
            unsafe { self.store.set_chunk([line / rows, line % rows, position % self.row], sums) };
        })
    }
}

#[inline]
pub(super) fn add<S: Sum>(sums: &mut [S; CHUNK], terms: [S; CHUNK]) {
    unroll(CHUNK, |index| sums[index] = sums[index] + terms[index]);
}
