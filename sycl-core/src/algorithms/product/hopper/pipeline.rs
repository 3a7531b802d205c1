//! The ring of stages in work-group memory, which bulk tensor copies fill and the tensor cores drain.
//!
//! Each stage has two `mbarrier`s. *Full* completes a phase when the stage's bytes have arrived, and *empty* when
//! every consumer has read them. The producer and each consumer go round the ring at their own pace.

use sycl_abi::intrinsics;
use sycl_abi::sm90a::BOX_ROW_BYTES;

use super::tiling::{BOX_ALIGNMENT, MBARRIER_BYTES, Tiling};
use crate::unroll;

/// A warp's place in the ring.
#[derive(Clone, Copy)]
pub(in super::super) struct Ring<'a> {
    pub(super) tiling: &'a Tiling,
    /// The first stage.
    pub(super) start: *mut u8,
    /// The same, as PTX addresses it.
    address: u32,
    stage: u32,
    /// The parity of the lap.
    lap: u32,
}

impl<'a> Ring<'a> {
    /// # Safety
    /// This is an image for Hopper, and `memory` is [`Tiling::local_bytes`] of work-group memory. The other methods
    /// need a work-group barrier after [`initialise`](Self::initialise).
    #[inline]
    pub(super) unsafe fn new(tiling: &'a Tiling, memory: *mut u8) -> Self {
        // SAFETY: the caller's promise, and those bytes include the padding.
        unsafe {
            let address = intrinsics::shared_address(memory);
            let padding = address.wrapping_neg() % BOX_ALIGNMENT;
            let start = memory.add(padding as usize);
            Self { tiling, start, address: address + padding, stage: 0, lap: 0 }
        }
    }

    #[inline]
    fn full(&self) -> u32 {
        self.address + self.tiling.mbarriers_start() + 2 * MBARRIER_BYTES * self.stage
    }

    #[inline]
    fn empty(&self) -> u32 {
        self.full() + MBARRIER_BYTES
    }

    #[inline]
    fn offset(&self, factor: usize) -> u32 {
        self.stage * self.tiling.stage_bytes() + factor as u32 * self.tiling.tile[0] * BOX_ROW_BYTES
    }

    /// This stage's tile of a factor, as PTX addresses it.
    #[inline]
    pub(super) fn tile_address(&self, factor: usize) -> u32 {
        self.address + self.offset(factor)
    }

    /// This stage's tile of a factor.
    #[inline]
    pub(super) fn tile(&self, factor: usize) -> *const u8 {
        self.start.wrapping_add(self.offset(factor) as usize)
    }

    #[inline]
    pub(super) fn advance(&mut self) {
        let wraps = self.stage + 1 == self.tiling.stages;
        self.stage = if wraps { 0 } else { self.stage + 1 };
        self.lap ^= u32::from(wraps);
    }

    /// # Safety
    /// Each item of the work-group calls this once, with its id.
    #[inline]
    pub(super) unsafe fn initialise(&self, id: u32) {
        if id < self.tiling.stages {
            let own = Self { stage: id, ..*self };
            // SAFETY: no other item has this stage.
            unsafe {
                intrinsics::mbarrier_init(own.full(), 1);
                intrinsics::mbarrier_init(own.empty(), self.tiling.consumers());
            }
        }
    }

    /// Waits until this stage has been filled.
    ///
    /// # Safety
    /// The caller is a consumer, and the producer fills the stage in this lap.
    #[inline]
    pub(super) unsafe fn acquire(&self) {
        // SAFETY: the barrier is initialised, and cannot pass this phase until the caller releases the stage.
        unsafe { intrinsics::mbarrier_wait(self.full(), self.lap) }
    }

    /// Lets the producer fill this stage again.
    ///
    /// # Safety
    /// All lanes of a consumer call this, once for each [`acquire`](Self::acquire), after all have read the stage.
    #[inline]
    pub(super) unsafe fn release(&self, lane: u32) {
        if lane == 0 {
            // SAFETY: the barrier is initialised, and counts one arrival for each consumer.
            unsafe { intrinsics::mbarrier_arrive(self.empty()) }
        }
    }

    /// Starts the copies of one step of the tile with this corner, and advances. `T` is a factor's element.
    ///
    /// # Safety
    /// The caller is the group's one producer, and the boxes of `maps` are those of the tiling. The consumers
    /// acquire the stage before the group ends.
    #[inline]
    pub(super) unsafe fn fill<T>(
        &mut self,
        maps: [u64; 2],
        planes: [u32; 2],
        corner: [u32; 2],
        step: u32,
    ) {
        let (tiling, size) = (self.tiling, size_of::<T>() as u32);
        let depth = BOX_ROW_BYTES / size;
        // SAFETY: no consumer reads the stage, and the boxes cover it once.
        unsafe {
            // A new barrier counts as having completed a lap before the first.
            intrinsics::mbarrier_wait(self.empty(), self.lap ^ 1);
            intrinsics::mbarrier_expect(self.full(), tiling.stage_bytes());
            unroll(2, |factor| {
                let rows = tiling.box_rows(factor, depth);
                for index in 0..tiling.tile[factor] / rows {
                    let to = self.tile_address(factor) + index * rows * BOX_ROW_BYTES;
                    let (inner, outer) = (step * depth, corner[factor] + index * rows);
                    let (column, row) = if tiling.transposed[factor] != 0 {
                        (outer, inner)
                    } else {
                        (inner, outer)
                    };
                    intrinsics::copy_tensor(
                        to,
                        self.full(),
                        maps[factor],
                        column * size,
                        row,
                        planes[factor],
                    );
                }
            });
        }
        self.advance();
    }
}
