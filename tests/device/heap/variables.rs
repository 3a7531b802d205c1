//! Allocations that become variables.

use sycl_tests::prelude::*;

use super::{digest, numbers};

#[test]
fn blocks_of_known_size_need_no_heap() {
    agrees_with_host(0..40u32, |n| {
        sycl::heap_size::<0>();
        let mut counts = vec![0u32; 16];
        numbers(n, n).for_each(|value| counts[value as usize % 16] += 1);
        let nested = Box::new((Box::new(n), vec![n, 2, 3]));
        let squares: Vec<u32> = (0..12).map(|k| k * k + n).collect();
        let boxed = (0..n).map(|k| Box::new([k, n, 5])[k as usize % 3]);
        (
            digest(counts),
            *nested.0 + nested.1[n as usize % 3],
            squares[n as usize % 12],
            digest(boxed),
        )
    });
}

#[test]
fn pushes_within_a_known_capacity_need_no_heap() {
    agrees_with_host(0..40u32, |n| {
        sycl::heap_size::<0>();
        let mut values = Vec::with_capacity(8);
        for value in numbers(n, 8) {
            values.push(value);
        }
        values[n as usize % 8]
    });
}

#[test]
fn a_block_from_the_previous_iteration_is_still_live() {
    agrees_with_host(0..9u32, |n| {
        let mut last = Box::new([1, n]);
        for k in 0..n {
            let mut next = Box::new([k, 0]);
            next[(k % 2) as usize] += last[0] + last[(k % 2) as usize];
            last = next;
        }
        *last
    });
}
