//! Runs the kernels on tiles and on runs that a device would not choose, in child processes.

use sycl::Aspect;

use crate::{child, devices};

/// Makes a test of each check in the module with this path, and one more that runs them all with each
/// device's other strategies.
#[macro_export]
macro_rules! in_each_strategy {
    ($path:literal: $($module:ident::$check:ident),*) => {
        $(
            #[test]
            fn $check() {
                $crate::devices::on_each_device($module::$check);
            }
        )*

        #[test]
        #[ignore = "runs in a child"]
        fn in_a_child() {
            $($check();)*
        }

        #[test]
        fn the_kernels_that_a_device_would_not_choose_agree_too() {
            $crate::strategies::run_others(concat!($path, "::in_a_child"));
        }
    };
}

#[doc(hidden)]
pub fn run_others(test: &str) {
    for device in devices::under_test() {
        let (is_gpu, selector) = (device.has(Aspect::Gpu), device.selector());
        let others = [
            (is_gpu, "", "forward-progress"),
            (is_gpu, "", "sub-groups,work-group-size=64,local-memory=16384"),
            (is_gpu, "runs", ""),
            (!is_gpu, "tiles", ""),
            (!is_gpu && device.has(Aspect::ForwardProgress), "tiles", "forward-progress"),
        ];
        for (_, method, mask) in others.into_iter().filter(|other| other.0) {
            let variables =
                [("SYCL_DEVICE", &*selector), ("SYCL_ALGORITHMS", method), ("SYCL_MASK", mask)];
            child::run_with(test, &variables);
        }
    }
}
