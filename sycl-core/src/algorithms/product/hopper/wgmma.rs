//! Products of `f16` and `bf16`, by `wgmma`, which reads its factors straight from the stages.

use sycl_abi::intrinsics;
use sycl_abi::sm90a::BOX_ROW_BYTES;

use super::kernel::{Consumer, TensorElement};
use super::pipeline::Ring;
use super::tiling::{BOX_ALIGNMENT, Shape, WARPGROUP};
use crate::{bf16, f16, unroll};

/// The terms of a sum that one instruction takes, and that a stage holds.
const INSTRUCTION_DEPTH: u32 = 16;
const DEPTH: u32 = BOX_ROW_BYTES / 2;
/// The rows that a warpgroup multiplies.
const ROWS: u32 = 64;

/// Each warpgroup takes the whole width of a tile.
const fn shape(tile: [u32; 2], residents: u32, cycles: [u32; 3]) -> Shape {
    Shape { tile, part: [ROWS / WARPGROUP, tile[1]], residents, cycles }
}

/// The driver wants registers for the widest instruction even where it is dead code, so no shape may give a
/// multiprocessor more than twelve warps.
const SHAPES: &[Shape] = &[
    shape([128, 256], 1, [1024, 1024, 3072]),
    shape([128, 128], 1, [560, 560, 1536]),
    shape([128, 64], 1, [340, 340, 768]),
    shape([64, 64], 2, [270, 300, 512]),
];

macro_rules! elements {
    ($($element:ty: $is_bf16:literal),*) => {$(
        impl TensorElement for $element {
            const SHAPES: &[Shape] = SHAPES;

            #[inline]
            unsafe fn multiply(ring: &mut Ring<'_>, consumer: Consumer, steps: u32) {
                // SAFETY: the caller's promise.
                unsafe { multiply::<$is_bf16>(ring, consumer, steps) }
            }
        }
    )*};
}

elements!(f16: false, bf16: true);

/// A stage is released one step late, so that the tensor cores always have the next step's work.
///
/// # Safety
/// As for [`TensorElement::multiply`].
#[inline]
unsafe fn multiply<const IS_BF16: bool>(ring: &mut Ring<'_>, consumer: Consumer, steps: u32) {
    let ([of_a, of_b], columns) = (ring.tiling.transposed, ring.tiling.tile[1]);
    let skipped = consumer.corner[0] / ROWS * ROWS * BOX_ROW_BYTES;
    let mut previous = *ring;
    // SAFETY: the warpgroup runs this together. The descriptors name parts of a stage, which is released only
    // once the instructions that read it are done.
    unsafe {
        for step in 0..steps {
            ring.acquire();
            intrinsics::wgmma_fence();
            unroll((DEPTH / INSTRUCTION_DEPTH) as usize, |index| {
                let a = descriptor(ring.tile_address(0) + skipped, of_a, index as u32);
                let b = descriptor(ring.tile_address(1), of_b, index as u32);
                match columns {
                    256 => intrinsics::wgmma(a, b, 256, IS_BF16, of_a, of_b),
                    128 => intrinsics::wgmma(a, b, 128, IS_BF16, of_a, of_b),
                    _ => intrinsics::wgmma(a, b, 64, IS_BF16, of_a, of_b),
                }
            });
            intrinsics::wgmma_commit();
            intrinsics::wgmma_wait(1);
            if step > 0 {
                previous.release(consumer.lane);
            }
            previous = *ring;
            ring.advance();
        }
        intrinsics::wgmma_wait(0);
        previous.release(consumer.lane);
    }
}

/// PTX's matrix descriptor for the terms that the instruction `index` of a step takes from a tile.
#[inline]
fn descriptor(tile: u32, transposed: u32, index: u32) -> u64 {
    /// Addresses and offsets are in these units.
    const UNIT: u32 = 16;
    /// The bits of an address that count within one multiprocessor.
    const OWN_BITS: u32 = (1 << 18) - 1;
    const SWIZZLE_128: u32 = 1 << 30;
    // The leading offset is from a square box to the next, and has no meaning for a single box.
    let (term_bytes, leading) = match transposed {
        0 => (2, UNIT),
        _ => (BOX_ROW_BYTES, DEPTH * BOX_ROW_BYTES),
    };
    let start = (tile & OWN_BITS) / UNIT + index * INSTRUCTION_DEPTH * term_bytes / UNIT;
    let (low, high) = (start + ((leading / UNIT) << 16), SWIZZLE_128 | (BOX_ALIGNMENT / UNIT));
    u64::from(high) << 32 | u64::from(low)
}
