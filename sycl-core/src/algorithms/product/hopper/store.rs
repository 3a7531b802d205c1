//! Takes a warp's sums from its registers to the epilogue.
//!
//! In registers a lane has pairs of columns. So the sums pass through work-group memory a *block* at a time, and each
//! lane reads back 16 bytes of a row. That makes the stores wide, and lets a loop apply the user's closure.

use std::mem::MaybeUninit;

use sycl_abi::intrinsics;
use sycl_abi::sm90a::BOX_ROW_BYTES;

use super::super::aligned::{self, WIDEST};
use super::super::element::Sum;
use super::super::epilogue::Finish;
use super::super::grid::Place;
use super::super::split::Sums;
use super::kernel::Consumer;
use super::pipeline::Ring;
use super::schedule::Tile;
use super::tiling::{BLOCK_BYTES, BLOCK_ROWS, LANES};
use crate::iter::kernels::visit::unroll_if_short;
use crate::tiling::partition::CHUNK;
use crate::{Element, unroll};

/// The columns of sums that an instruction leaves in four of each lane's registers.
const FRAGMENT_COLUMNS: u32 = 8;

/// The type of sums that tensor cores leave in registers.
pub(in super::super) trait RegisterSum: Sum {
    /// The columns of a block.
    const COLUMNS: u32 = BOX_ROW_BYTES / size_of::<Self>() as u32;
    /// A warp's registers are eight blocks, in rows of so many.
    const BLOCKS_ACROSS: u32;

    /// # Safety
    /// As for [`intrinsics::sum_f32`].
    unsafe fn read(index: u32) -> Self;
}

impl RegisterSum for f32 {
    const BLOCKS_ACROSS: u32 = 8;

    #[inline]
    unsafe fn read(index: u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { intrinsics::sum_f32(index) }
    }
}

impl RegisterSum for f64 {
    const BLOCKS_ACROSS: u32 = 2;

    #[inline]
    unsafe fn read(index: u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { intrinsics::sum_f64(index) }
    }
}

/// One consumer's way to the output.
pub(super) struct Storer<'a, S, U, F> {
    sums: &'a Sums<S, U, F>,
    consumer: Consumer,
    /// The extent of its warp's part of a tile.
    part: [u32; 2],
    /// Its warp's block of work-group memory.
    block: *mut S,
    /// Whether the closure has panicked. The thread then only keeps pace with the others.
    has_failed: bool,
}

impl<'a, S: RegisterSum, U: Element, F: Finish<S, U>> Storer<'a, S, U, F> {
    #[inline]
    pub(super) fn new(sums: &'a Sums<S, U, F>, ring: &Ring<'_>, consumer: Consumer) -> Self {
        let offset = ring.tiling.blocks_start() + consumer.warp * BLOCK_BYTES;
        let block = ring.start.wrapping_add(offset as usize).cast();
        Self { sums, consumer, part: ring.tiling.part, block, has_failed: false }
    }

    /// # Safety
    /// The whole warp calls this, with the finished sums of its part of `tile`, which no other warp has.
    #[inline]
    pub(super) unsafe fn store(&mut self, tile: &Tile) {
        let [_, rows, columns] = self.sums.store.target.layout.extent;
        let first = |axis: usize| tile.corner[axis] + self.consumer.corner[axis];
        let (top, left) = (first(0), first(1));
        let down = self.part[0].min((rows as u32).saturating_sub(top)).div_ceil(BLOCK_ROWS);
        let across = self.part[1].min((columns as u32).saturating_sub(left)).div_ceil(S::COLUMNS);
        // Warps start at different columns, so that each waits only once for the cache to get a bias.
        let skipped = (self.consumer.warp % (self.part[1] / S::COLUMNS)).min(across);
        for row in 0..down {
            for index in skipped..skipped + across {
                let column = if index < across { index } else { index - across };
                let corner = [top + row * BLOCK_ROWS, left + column * S::COLUMNS];
                // SAFETY: the caller's promise. A barrier lies between the block's writes and its reads, both ways.
                unsafe {
                    self.write_block(row * S::BLOCKS_ACROSS + column);
                    intrinsics::sub_group_barrier();
                    if !self.has_failed {
                        self.has_failed = fails(|| self.finish_block(tile, corner));
                    }
                    intrinsics::sub_group_barrier();
                }
            }
        }
    }

    /// The sum at a place in the block. Its fragments are swizzled, so that no two lanes of an access share a bank.
    #[inline]
    fn at(&self, row: u32, column: u32) -> *mut S {
        let swizzled = column ^ (row * FRAGMENT_COLUMNS % S::COLUMNS);
        self.block.wrapping_add((row * S::COLUMNS + swizzled) as usize)
    }

    /// # Safety
    /// No lane is reading the block.
    #[inline]
    unsafe fn write_block(&self, index: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            match index {
                0 => self.write::<0>(),
                1 => self.write::<1>(),
                2 => self.write::<2>(),
                3 => self.write::<3>(),
                4 => self.write::<4>(),
                5 => self.write::<5>(),
                6 => self.write::<6>(),
                _ => self.write::<7>(),
            }
        }
    }

    /// # Safety
    /// As for [`write_block`](Self::write_block).
    #[inline]
    unsafe fn write<const INDEX: u32>(&self) {
        let (lane, pairs) = (self.consumer.lane, BLOCK_ROWS * S::COLUMNS / LANES / 2);
        unroll(pairs as usize, |pair| {
            let (pair, first) = (pair as u32, 2 * (INDEX * pairs + pair as u32));
            let to = self.at(pair % 2 * 8 + lane / 4, pair / 2 * FRAGMENT_COLUMNS + lane % 4 * 2);
            // SAFETY: the indices are constants, and each pair of the block is one lane's.
            unsafe { aligned::store(to.cast(), [S::read(first), S::read(first + 1)]) };
        });
    }

    /// The place and the sums of one of the lane's chunks of the block, which all have the same columns.
    ///
    /// # Safety
    /// No lane is writing the block.
    #[inline]
    unsafe fn chunk<const N: usize>(&self, pass: u32) -> ([u32; 2], [S; N]) {
        let (lane, per_row) = (self.consumer.lane, S::COLUMNS / N as u32);
        let (row, column) = (pass * (LANES / per_row) + lane / per_row, lane % per_row * N as u32);
        // SAFETY: the caller's promise, and a chunk lies within a fragment.
        ([row, column], unsafe { aligned::load(self.at(row, column).cast()) })
    }

    /// # Safety
    /// The block has the sums from `corner`, and the launch stores them only here.
    #[inline]
    unsafe fn finish_block(&self, tile: &Tile, corner: [u32; 2]) {
        let ([_, rows, columns], [top, left]) = (self.sums.store.target.layout.extent, corner);
        let is_whole = top + BLOCK_ROWS <= rows as u32 && left + S::COLUMNS <= columns as u32;
        // SAFETY: the caller's promise.
        unsafe {
            let is_done = is_whole
                && !self.sums.is_split.get()
                && match const { WIDEST / size_of::<S>() } {
                    2 => self.finish_whole::<2>(tile.batch, corner),
                    _ => self.finish_whole::<4>(tile.batch, corner),
                };
            if is_done {
                return;
            }
            let place = Place {
                batch: tile.batch as usize,
                tile: [0; 2],
                part: tile.part as usize,
                depths: 0..0,
            };
            for pass in 0..passes::<S>(CHUNK) {
                let ([row, column], sums) = self.chunk::<CHUNK>(pass);
                self.sums.set_chunk(
                    &place,
                    [(top + row) as usize, (left + column) as usize / CHUNK],
                    sums,
                );
            }
        }
    }

    /// Stores a block with no tests of its own, so that what the closure reads for a column is read once. Returns
    /// false, and does nothing, if the output has no chunks of `N`.
    ///
    /// # Safety
    /// As for [`finish_block`](Self::finish_block), and all of the block is in bounds.
    #[inline]
    unsafe fn finish_whole<const N: usize>(&self, batch: u32, [top, left]: [u32; 2]) -> bool {
        let store = &self.sums.store;
        if !store.target.has_chunks::<N>() {
            return false;
        }
        // SAFETY: the caller's promise.
        unroll_if_short(passes::<S>(N) as usize, |pass| unsafe {
            let ([row, column], sums) = self.chunk::<N>(pass as u32);
            let (batch, row, column) =
                (batch as usize, (top + row) as usize, (left + column) as usize);
            let mut values = [MaybeUninit::<U>::uninit(); N];
            unroll(N, |index| {
                values[index] =
                    MaybeUninit::new((store.finish)([batch, row, column + index], sums[index]))
            });
            aligned::store(store.target.chunk::<N>([batch, row, column / N]).cast(), values);
        });
        true
    }
}

/// How many chunks of so many sums each lane has in a block.
#[inline]
const fn passes<S>(chunk: usize) -> u32 {
    BLOCK_BYTES / LANES / (chunk * size_of::<S>()) as u32
}

/// Calls `body`, and returns whether it failed the launch.
///
/// # Safety
/// This is an image, and `body` has no barrier or collective.
#[inline]
unsafe fn fails(body: impl FnOnce()) -> bool {
    // SAFETY: the caller's promise, and the calls have the form that they must.
    unsafe {
        if intrinsics::catch_failure() {
            intrinsics::failure_caught();
            return true;
        }
    }
    body();
    false
}
