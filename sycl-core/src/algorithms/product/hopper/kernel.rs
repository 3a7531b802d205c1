//! The kernel: gives each warp its role.
//!
//! Its warps wait for each other at `mbarrier`s, which no vote on failure could end. So it must not fail, except in the
//! user's closure, where [`store`](super::store) catches that.

use std::mem::MaybeUninit;

use sycl_abi::sm90a::{BOX_ROW_BYTES, TensorMap};
use sycl_abi::{intrinsics, on_device};

use super::super::aligned::LocalChunks;
use super::super::element::Factor;
use super::super::epilogue::Finish;
use super::super::split::Sums;
use super::pipeline::Ring;
use super::schedule::Schedule;
use super::store::{RegisterSum, Storer};
use super::tiling::{LANES, Shape, Tiling};
use crate::tiling::partition::CHUNK;
use crate::{Element, NdItem, Specialised};

/// The registers of a producer's thread and of a consumer's, once those have moved. One warpgroup of the first kind and
/// two of the second have the 168 each with which they start.
const REGISTERS: [u32; 2] = [40, 232];

/// A type that Hopper's tensor cores multiply.
pub(in super::super) trait TensorElement: Factor<Sum: RegisterSum> {
    /// The terms of a sum that a stage holds.
    const DEPTH: u32 = BOX_ROW_BYTES / size_of::<Self>() as u32;
    /// The tiles that [`multiply`](Self::multiply) can take.
    const SHAPES: &[Shape];

    /// Adds so many steps from the ring to the warp's sums, and releases them.
    ///
    /// # Safety
    /// The tiling is of one of [`SHAPES`](Self::SHAPES). Every consumer calls this for each tile that the producer
    /// loads, with its steps.
    unsafe fn multiply(ring: &mut Ring<'_>, consumer: Consumer, steps: u32);
}

/// A thread that multiplies.
#[derive(Clone, Copy)]
pub(in super::super) struct Consumer {
    pub(super) warp: u32,
    pub(super) lane: u32,
    /// The first row and column of its warp's part of a tile.
    pub(super) corner: [u32; 2],
}

/// The kernel's arguments. The maps come first, so that they are parameters whatever the closure captures.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Kernel<'h, S, U, F> {
    pub(super) maps: [TensorMap; 2],
    pub(super) is_batch: [bool; 2],
    pub(super) tiling: Specialised<Tiling>,
    pub(super) schedule: Schedule,
    pub(super) memory: LocalChunks<'h, S, CHUNK>,
    pub(super) sums: Sums<S, U, F>,
}

impl<S: RegisterSum, U: Element, F: Finish<S, U>> Kernel<'_, S, U, F> {
    /// # Safety
    /// The maps, the schedule, the memory and the launch are those of the tiling, which is of one of `T`'s shapes.
    #[inline]
    pub(super) unsafe fn run<T: TensorElement<Sum = S>>(&self, it: &NdItem<'_, usize>) {
        // SAFETY: the first test is that this is an image.
        assert!(on_device() && unsafe { intrinsics::has_sm90a() }, "this kernel is for Hopper");
        let (tiling, id, group) = (&self.tiling.get(), it.local_id() as u32, it.group_id() as u32);
        // SAFETY: the caller's promise. Both roles take the same tiles, and each warpgroup has one role.
        unsafe {
            intrinsics::expect_residents(tiling.residents);
            let maps = [encoded(&self.maps[0]), encoded(&self.maps[1])];
            let ring = Ring::new(tiling, self.memory.start());
            ring.initialise(id);
            it.barrier();
            // After a shuffle the driver knows that the lanes agree, and keeps addresses in uniform registers.
            let warp = intrinsics::shuffle(MaybeUninit::new(id / LANES), 0).assume_init();
            if warp >= tiling.consumers() {
                if tiling.moves_registers != 0 {
                    intrinsics::set_registers(REGISTERS[0], false);
                }
                if warp == tiling.consumers() && intrinsics::elect() != 0 {
                    self.produce::<T>(ring, maps, group);
                }
            } else {
                if tiling.moves_registers != 0 {
                    intrinsics::set_registers(REGISTERS[1], true);
                }
                let across = tiling.tile[1] / tiling.part[1];
                let corner = [warp / across * tiling.part[0], warp % across * tiling.part[1]];
                self.consume::<T>(ring, Consumer { warp, lane: id % LANES, corner }, group);
            }
        }
    }

    /// # Safety
    /// One thread of each group calls this, with an initialised ring.
    #[inline]
    unsafe fn produce<T: TensorElement>(&self, mut ring: Ring<'_>, maps: [u64; 2], group: u32) {
        self.schedule.for_each(ring.tiling, group, |tile| {
            let plane = |factor: usize| if self.is_batch[factor] { tile.batch } else { 0 };
            let planes = [plane(0), plane(1)];
            for step in tile.steps {
                // SAFETY: the caller's promise.
                unsafe { ring.fill::<T>(maps, planes, tile.corner, step) };
            }
        });
    }

    /// # Safety
    /// Each consumer calls this, with an initialised ring.
    #[inline]
    unsafe fn consume<T: TensorElement<Sum = S>>(
        &self,
        mut ring: Ring<'_>,
        consumer: Consumer,
        group: u32,
    ) {
        let mut storer = Storer::new(&self.sums, &ring, consumer);
        // SAFETY: the caller's promise, and no other warp has this part of this tile.
        self.schedule.for_each(ring.tiling, group, |tile| unsafe {
            intrinsics::clear_sums();
            T::multiply(&mut ring, consumer, tile.steps.end - tile.steps.start);
            storer.store(&tile);
        });
    }
}

/// # Safety
/// `map` is in the arguments of a kernel for Hopper.
#[inline]
unsafe fn encoded(map: &TensorMap) -> u64 {
    let &TensorMap { address, extent: [bytes, rows, planes], strides: [row, plane], box_rows } =
        map;
    // SAFETY: the caller's promise.
    unsafe { intrinsics::tensor_map(address, bytes, rows, planes, row, plane, box_rows) }
}
