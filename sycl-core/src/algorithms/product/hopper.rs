//! Products on the tensor cores of NVIDIA's Hopper, under CUDA.
//!
//! The [kernel] is persistent and warp-specialised. One thread feeds a [pipeline] of bulk tensor copies, which fill in
//! zeros beyond a factor's edges. The other warps multiply, by [wgmma] or [mma], and then [store] their sums while the
//! next tile's factors arrive. The [tiling] is constant to the driver, so each closure adds only one kernel.

mod factor;
mod kernel;
mod mma;
mod pipeline;
mod plan;
mod schedule;
mod store;
mod tiling;
#[cfg(feature = "half")]
mod wgmma;

use sycl_abi::features::DeviceFeature;

use self::factor::Lines;
use self::kernel::{Kernel, TensorElement};
use self::plan::Plan;
use super::aligned::LocalChunks;
use super::epilogue::Epilogue;
use super::operand::Product;
use super::split::Sums;
use crate::tiling::partition::CHUNK;
use crate::{Aspect, NdRange, Queue, Result, Specialised};

/// The least of each extent for which these kernels repay a copy of a factor.
const MIN_TO_PACK: usize = 128;

/// The items of a group that adds partial sums.
const ADDERS: usize = 256;

/// Multiplies, or returns false if the device is another, or if the product is better left to another kernel.
pub(super) fn multiply<T: TensorElement>(
    queue: &Queue,
    product: &Product<T>,
    epilogue: &impl Epilogue<T::Sum>,
) -> Result<bool> {
    let device = queue.device();
    if !device.info().features.contains(DeviceFeature::Sm90a)
        || !device.has(Aspect::JointMatrices)
        || !device.has(Aspect::SubGroups)
    {
        return Ok(false);
    }
    let mut factors = [Lines::of(&product.a), Lines::of(&product.b.permute([0, 2, 1]))];
    let transposed = factors.each_ref().map(Lines::is_transposed);
    let Some(plan) = Plan::choose(device.info(), product, transposed) else { return Ok(false) };
    let mut has_maps = factors.each_ref().map(Lines::is_spaced_for_map);
    // A factor's address is known only inside a command, so a launch may find that it too must be packed.
    loop {
        if has_maps != [true; 2] && product.m.min(product.n).min(product.k) < MIN_TO_PACK {
            return Ok(false);
        }
        for (factor, _) in factors.iter_mut().zip(has_maps).filter(|&(_, has_map)| !has_map) {
            *factor = factor.packed(queue)?;
        }
        has_maps = launch(queue, product, &plan, &factors, epilogue)?;
        if has_maps == [true; 2] {
            return Ok(true);
        }
    }
}

/// Returns which factors have tensor maps, and does nothing unless both have.
fn launch<T: TensorElement>(
    queue: &Queue,
    product: &Product<T>,
    &Plan { tiling, schedule, parts }: &Plan,
    factors: &[Lines<T>; 2],
    epilogue: &impl Epilogue<T::Sum>,
) -> Result<[bool; 2]> {
    let mut has_maps = [false; 2];
    queue.submit(|h| {
        let maps = [0, 1].map(|index| factors[index].bind(&h, tiling.box_rows(index, T::DEPTH)));
        has_maps = maps.map(|map| map.is_some());
        let [Some(a), Some(b)] = maps else { return h.done() };
        let chunks = (tiling.local_bytes() as usize).div_ceil(size_of::<[T::Sum; CHUNK]>());
        let memory = LocalChunks::new(&h, chunks.max(ADDERS));
        let sums = Sums::bind(&h, product, parts, epilogue.bind(&h));
        let kernel = Kernel {
            maps: [a, b],
            is_batch: [a, b].map(|map| map.extent[2] > 1),
            tiling: Specialised::new(tiling),
            schedule,
            memory,
            sums,
        };
        let items = tiling.items() as usize;
        let range = NdRange::new(schedule.groups() as usize * items, items);
        // SAFETY: all of the kernel, and its launch, were made for one plan.
        let _ = h.earlier().parallel_for(range, move |it| unsafe { kernel.run::<T>(&it) });
        // SAFETY: the schedule has each part of each tile, and the memory has a chunk for each adder.
        unsafe { sums.finish(h, memory, ADDERS) }
    })?;
    Ok(has_maps)
}
