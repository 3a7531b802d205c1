//! Crates that use the heap: `smallvec`, and `num-bigint` and `serde_json` without `std`.

use num_bigint::BigUint;
use smallvec::SmallVec;
use sycl_tests::prelude::*;

#[test]
fn a_small_vector_spills() {
    agrees_with_host(0..20u32, |n| {
        let mut values: SmallVec<[u32; 8]> = (0..n).map(|k| k * k).collect();
        values.push(n);
        values.retain(|value| *value % 3 != 1);
        let spilled = values.spilled();
        values.shrink_to_fit();
        (spilled, values.spilled(), values.iter().rev().fold(0u32, |a, b| a.wrapping_mul(31) ^ b))
    });
}

#[test]
fn big_integers_multiply_and_divide() {
    agrees_with_host([0, 1, 20, 21, 35, 100, 300], |n: u32| {
        let mut factorial = BigUint::from(1u32);
        (1..=n).for_each(|k| factorial *= k);
        let odd = (&factorial >> factorial.trailing_zeros().unwrap_or(0)) + &factorial;
        let remainder = (&odd % 1_000_000_007u32).iter_u64_digits().next();
        (odd.bits(), odd.count_ones(), remainder)
    });
}

#[test]
fn json_is_written() {
    agrees_with_host(0..9i32, |n| {
        let record =
            (n, ["a\n", "é"][n as usize % 2], vec![Some(-n); n as usize % 3], n as f64 / 8.0);
        let text = serde_json::to_string(&record).unwrap_or_default();
        std::array::from_fn::<_, 32, _>(|at| text.as_bytes().get(at).copied())
    });
}
