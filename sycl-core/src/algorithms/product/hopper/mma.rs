//! Products of `f64`, by `mma`, for which each lane loads its elements of the factors from the stages.

use sycl_abi::intrinsics;
use sycl_abi::sm90a::BOX_ROW_BYTES;

use super::kernel::{Consumer, TensorElement};
use super::pipeline::Ring;
use super::tiling::Shape;
use crate::unroll;

/// The terms of a sum that a stage holds, and the side of a square box.
const DEPTH: u32 = BOX_ROW_BYTES / 8;
/// An instruction multiplies 16 × 8 by 8 × 8. A warp's part has at most so many of those each way.
const MOST: usize = 4;

const fn shape(
    tile: [u32; 2],
    part: [u32; 2],
    residents: u32,
    [together, alone]: [u32; 2],
) -> Shape {
    Shape { tile, part, residents, cycles: [together, alone, tile[0] * tile[1] / 4] }
}

impl TensorElement for f64 {
    const SHAPES: &[Shape] = &[
        shape([128, 128], [64, 32], 1, [2100, 2100]),
        shape([96, 128], [48, 32], 1, [1600, 1600]),
        shape([128, 64], [32, 32], 1, [1130, 1130]),
        shape([64, 64], [32, 16], 1, [590, 590]),
        shape([64, 32], [16, 16], 2, [325, 340]),
        shape([32, 64], [16, 16], 2, [325, 340]),
        shape([32, 32], [16, 16], 3, [195, 260]),
        shape([64, 16], [16, 16], 3, [210, 260]),
        shape([16, 64], [16, 16], 3, [210, 260]),
        shape([16, 16], [16, 16], 8, [100, 260]),
    ];

    #[inline]
    unsafe fn multiply(ring: &mut Ring<'_>, consumer: Consumer, steps: u32) {
        let ([rows, columns], transposed) = (ring.tiling.part, ring.tiling.transposed);
        let has_rows = |down: usize| 16 * (down as u32) < rows;
        let has_columns = |across: usize| 8 * (across as u32) < columns;
        // SAFETY: the warp runs this together, and loads only from its part of a stage that it has acquired.
        unsafe {
            for _ in 0..steps {
                ring.acquire();
                let load = |factor: usize, eighth: usize, slot: usize| {
                    let first =
                        ring.tile(factor).add((consumer.corner[factor] * BOX_ROW_BYTES) as usize);
                    let own =
                        offset(transposed[factor] != 0, consumer.lane, eighth as u32, slot as u32);
                    first.add(own as usize).cast::<f64>().read()
                };
                unroll(2, |half| {
                    let (low, high) = (2 * half, 2 * half + 1);
                    let mut of_b = [[0.0; 2]; MOST];
                    unroll(MOST, |across| {
                        if has_columns(across) {
                            of_b[across] = [load(1, across, low), load(1, across, high)];
                        }
                    });
                    unroll(MOST, |down| {
                        if has_rows(down) {
                            let (a0, a1) = (load(0, 2 * down, low), load(0, 2 * down + 1, low));
                            let (a2, a3) = (load(0, 2 * down, high), load(0, 2 * down + 1, high));
                            unroll(MOST, |across| {
                                let (first, [b0, b1]) =
                                    (4 * (down * MOST + across) as u32, of_b[across]);
                                if has_columns(across) {
                                    intrinsics::mma_f64(first, a0, a1, a2, a3, b0, b1);
                                }
                            });
                        }
                    });
                });
                intrinsics::sub_group_barrier();
                ring.release(consumer.lane);
                ring.advance();
            }
        }
    }
}

/// Where a lane's element lies in a factor's tile, for the rows or columns from `8 * eighth`, and one of the lane's four
/// terms of a step.
///
/// Both factors may take a step's terms in any one order. In this one, 16 lanes that load together use every bank of a
/// swizzled box once, whether or not it is transposed.
#[inline]
fn offset(is_transposed: bool, lane: u32, eighth: u32, slot: u32) -> u32 {
    let term = ((lane & 1) * 3 + (lane & 2) * 6) ^ ((slot & 1) + (slot & 2) * 2);
    let outer = eighth % 2 * 8 + lane / 4;
    let (row, column) = if is_transposed { (term, outer) } else { (outer, term) };
    (eighth / 2 * DEPTH + row) * BOX_ROW_BYTES + ((8 * column) ^ (row % 8 * 16))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::offset;

    #[test]
    fn the_lanes_load_each_element_of_a_box_once_and_share_no_bank() {
        for is_transposed in [false, true] {
            let mut elements = BTreeSet::new();
            for (half, eighth, slot) in (0..16).map(|it| (it % 2, it / 2 % 2, it / 4)) {
                let loaded =
                    (0..16).map(|lane| offset(is_transposed, 16 * half + lane, eighth, slot) / 8);
                assert_eq!(loaded.clone().map(|it| it % 16).collect::<BTreeSet<_>>().len(), 16);
                elements.extend(loaded);
            }
            assert!(elements.into_iter().eq(0..256));
        }
    }
}
