//! Runs the kernels that the build script generated, on each device and on the host.

mod case;
#[allow(dead_code, reason = "a small batch of kernels may not use all of it")]
mod helpers;

macro_rules! random_kernel {
    ($name:ident, $seed:literal) => {
        #[allow(warnings, unused, arithmetic_overflow, unconditional_panic, clippy::all)]
        mod $name {
            use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
            use std::collections::{BinaryHeap, LinkedList, VecDeque};
            use std::rc::Rc;

            use sycl::prelude::*;

            use crate::case::{Case, Choice};
            use crate::helpers::*;

            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));

            #[test]
            fn agrees_with_the_host() {
                let source = include_str!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
                CASE.compare_with_host($seed, source);
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/index.rs"));

#[test]
fn images_are_valid() {
    sycl_tests::images::validate_own();
}

#[test]
fn the_checker_finds_nothing() {
    sycl_tests::checker::pass_all_but(&["images_are_valid"]);
}
