//! Functions that call themselves.

use sycl_tests::prelude::*;

use super::random_words;

#[test]
fn mutually_recursive_even_and_odd() {
    fn even(n: u32) -> bool {
        n == 0 || odd(n - 1)
    }
    fn odd(n: u32) -> bool {
        n != 0 && even(n - 1)
    }
    agrees_with_host(0..20, even);
}

#[test]
fn a_tree_of_calls_that_borrow_their_callers_variables() {
    fn paths(n: u32, calls: &mut u32) -> u32 {
        let mut below = 0;
        let count = if n < 2 { 1 } else { paths(n - 1, &mut below) + paths(n - 2, &mut below) };
        *calls += below + 1;
        count
    }
    agrees_with_host(0..12, |n| {
        let mut calls = 0;
        (paths(n, &mut calls), calls)
    });
}

#[test]
fn sorting_two_elements_and_more() {
    agrees_with_host(random_words(50), |word| {
        let (mut two, mut eight) = ([word as u32, (word >> 32) as u32], word.to_le_bytes());
        two.sort_unstable();
        eight[..word as usize % 9].sort_unstable();
        (two, eight)
    });
}
