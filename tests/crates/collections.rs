//! `arrayvec` and `itertools`.

use arrayvec::{ArrayString, ArrayVec};
use itertools::{Itertools, izip};
use sycl_tests::prelude::*;

use crate::samples;

fn digits() -> impl Iterator<Item = [i32; 10]> {
    samples(200).map(|numbers| numbers.map(|x| x as i32))
}

#[test]
fn arrayvec_and_its_string() {
    agrees_with_host(digits(), |digits| {
        let mut kept: ArrayVec<i32, 12> = digits.into_iter().filter(|&digit| digit != 0).collect();
        kept.insert(0, 9);
        kept.retain(|digit| *digit != 2);
        let mut text = ArrayString::<6>::new();
        let letters = kept.drain(1..).map(|digit| if digit < 0 { 'é' } else { 'x' });
        let pushed = letters.take_while(|&letter| text.try_push(letter).is_ok()).count();
        (text, pushed, kept.pop())
    });
}

#[test]
fn itertools_adaptors() {
    agrees_with_host(digits(), |digits| {
        let all = || digits.iter().copied();
        let rises = all().tuple_windows().filter(|(a, b)| a < b).count();
        let table: i32 = all().take(3).cartesian_product(all().dedup()).map(|(a, b)| a * b).sum();
        let interleaved =
            all().interleave(all().rev()).fold(0i32, |sum, x| sum.wrapping_mul(3) ^ x);
        let zipped = izip!(all(), all().skip(1), 0..).map(|(a, b, i)| a * b + i).position_max();
        (rises, table, interleaved, zipped, all().minmax().into_option())
    });
}
