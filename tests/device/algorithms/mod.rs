//! `sycl::algorithms`, and the parts of the device library that are there for its speed.
//!
//! Some algorithms have two implementations. Each is checked with the one that the device would choose,
//! and again in a child process with the other.

mod memory;
mod products;
mod reductions;
mod scans;
mod sorts;

use sycl_tests::prelude::*;
use sycl_tests::{child, devices};

/// Nothing, less than a chunk, and more than a few tiles with a ragged end.
fn lengths(queue: &Queue) -> Vec<usize> {
    let large = queue.device().has(Aspect::Gpu).then_some(3_000_017);
    [0, 3, 17_003].into_iter().chain(large).collect()
}

fn random(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u32(..)).collect()
}

macro_rules! checks {
    ($($module:ident::$check:ident),*) => {
        $(
            #[test]
            fn $check() {
                on_each_device($module::$check);
            }
        )*

        #[test]
        #[ignore = "runs in a child"]
        fn in_a_child() {
            $($check();)*
        }
    };
}

checks! {
    reductions::map_and_reduce, reductions::histograms, scans::scans, scans::a_panic_ends_a_scan,
    scans::filters, sorts::floats_with_values, sorts::bytes_in_place, products::products
}

fn run_child(device: &Device, method: &str, mask: &str) {
    let selector = device.selector();
    let variables = [("SYCL_DEVICE", &*selector), ("SYCL_ALGORITHMS", method), ("SYCL_MASK", mask)];
    child::run_with("algorithms::in_a_child", &variables);
}

#[test]
fn the_implementations_that_a_device_would_not_choose_agree_too() {
    for device in devices::under_test() {
        if device.has(Aspect::Gpu) {
            run_child(device, "", "forward-progress");
            run_child(device, "", "sub-groups,work-group-size=64,local-memory=16384");
        } else {
            run_child(device, "tiles", "");
            if device.has(Aspect::ForwardProgress) {
                run_child(device, "tiles", "forward-progress");
            }
        }
    }
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    on_each_device(|queue| {
        let [two, three] = [2, 3].map(Buffer::<u32>::zeroed);
        let refused = |result, parts| drop(error_of(result, ErrorKind::InvalidAccess, parts));
        refused(scans::sum(queue, &two, &three), &["a scan", "have 2 and 3 elements"]);
        refused(scans::keep_odd(queue, &two, &three, &Buffer::zeroed(0)), &["count", "is empty"]);
        error_of(scans::sum(queue, &two, &two), ErrorKind::InvalidAccess, &[]);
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
