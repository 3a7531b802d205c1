//! Iterator chains, against the same chains in `std`.
//!
//! Most consumers have kernels on tiles and on runs. Each is checked with those that the device would
//! choose, and again in a child process with the others.

mod bad_input;
mod collecting;
mod reducing;
mod sources;

use sycl_tests::prelude::*;

/// Nothing, less than a chunk, around a work-group, and enough for batches and full tiles with a ragged end.
fn lengths(queue: &Queue) -> Vec<usize> {
    let large = queue.device().max_compute_units() * (16 << 10) + 4099;
    vec![0, 1, 257, if queue.device().has(Aspect::Gpu) { large } else { large.min(17_003) }]
}

fn random(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u32(..)).collect()
}

/// `x -> a * x + b`, with padding between its fields.
type Affine = (u32, u16);

const IDENTITY: Affine = (1, 0);

fn affine(bits: u32) -> Affine {
    (bits | 1, (bits >> 9) as u16)
}

/// The first and then the second, which does not commute.
fn compose((a, b): Affine, (c, d): Affine) -> Affine {
    (a.wrapping_mul(c), b.wrapping_mul(c as u16).wrapping_add(d))
}

sycl_tests::in_each_strategy! {
    "iterators":
    reducing::reductions_keep_the_order, reducing::sums_take_each_item_once, reducing::ties_go_as_in_std,
    reducing::searches_find_the_first,
    collecting::filters_run_once_and_keep_the_order, collecting::a_kernels_own_pointer_is_not_collected,
    collecting::large_items_are_filtered_and_reduced,
    collecting::items_are_numbered_and_scanned_after_a_filter, collecting::flat_maps_keep_the_order
}
