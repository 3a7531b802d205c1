//! Integers of 128 bits.

use sycl_tests::prelude::*;

use super::integers::every_operation;
use super::{pairs, random_words};

every_operation! {
    every_operation_on_u128: u128;
    every_operation_on_i128: i128;
}

#[test]
fn the_high_half_of_a_product_and_a_modular_one() {
    let words: Vec<u64> = random_words(12).chain([0, 1, u64::MAX]).collect();
    agrees_with_host(pairs(&words), |(a, b)| {
        let product = u128::from(a) * u128::from(b);
        let signed = i128::from(a as i64) * i128::from(b as i64);
        ((product >> 64) as u64, (signed >> 64) as i64, (product % u128::from(a ^ b | 1)) as u64)
    });
}

#[test]
fn conversions_to_and_from_floats() {
    let values = random_words(100).map(|word| u128::from(word) << (word % 65));
    let halfway = [(1 << 100) + (1 << 76), (1 << 100) + (1 << 76) + 1, (1 << 100) + (1 << 47)];
    let test = sycl_tests::expect::host_comparison(
        values.chain(halfway).chain([0, u128::MAX]),
        |x: u128| {
            let (single, double) = (x as f32, x as i128 as f64);
            (single, double, x as f64, (single * 3.0) as u128, double as i128, double as u128)
        },
    );
    on_devices_with(&[Aspect::Fp64], test);
}

#[test]
fn a_product_is_shifted_out_of_the_low_word_by_a_specialised_amount() {
    let amounts = Specialised::new([64, 65, 127]);
    agrees_with_host([1u64, 2, u64::MAX], move |x| {
        amounts.get().map(|amount| u128::from(x.wrapping_mul(3)).wrapping_shl(amount))
    });
}
