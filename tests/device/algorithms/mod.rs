//! `sycl::algorithms`, and the parts of the device library that are there for its speed.
//!
//! Some algorithms have two implementations. Each is checked with the one that the device would choose,
//! and again in a child process with the other.

mod groups;
mod memory;
mod products;
mod reductions;
mod scans;
mod sorts;
mod tables;

use sycl_tests::prelude::*;

/// Nothing, less than a chunk, and more than a few tiles with a ragged end.
fn lengths(queue: &Queue) -> Vec<usize> {
    let large = queue.device().has(Aspect::Gpu).then_some(3_000_017);
    [0, 3, 17_003].into_iter().chain(large).collect()
}

fn random(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u32(..)).collect()
}

sycl_tests::in_each_strategy! {
    "algorithms":
    sorts::floats_descending, sorts::segments_by_comparison, sorts::greatest,
    tables::searches, tables::a_map_of_pairs, tables::a_group_by,
    reductions::map_and_reduce, reductions::histograms, scans::scans, scans::a_panic_ends_a_scan,
    scans::filters, scans::partitions, groups::by_key, groups::by_segments, sorts::floats_with_values, sorts::bytes_in_place, products::products
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    on_each_device(|queue| {
        let [two, three] = [2, 3].map(Buffer::<u32>::zeroed);
        let refused = |result, parts| drop(error_of(result, ErrorKind::InvalidAccess, parts));
        refused(scans::sum(queue, &two, &three), &["`exclusive_scan`", "have 2 and 3 elements"]);
        refused(scans::keep_odd(queue, &two, &three, &Buffer::zeroed(0)), &["count", "is empty"]);
        let [short, long] = [1, 1 << 32].map(Buffer::<u8>::zeroed);
        error_of(
            sycl::algorithms::sort(queue, &long, &short),
            ErrorKind::InvalidLaunch,
            &["at most"],
        );
        let [a, b, c] = [[2, 3], [2, 3], [2, 3]].map(Buffer::<f32, _>::zeroed);
        refused(
            sycl::algorithms::matrix_product(queue, &a, &b, &c),
            &["[2, 3], [2, 3] and [2, 3]"],
        );
        Ok(())
    });
}
