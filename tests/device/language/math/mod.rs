//! Float functions that a device computes in software, or approximates.

mod accuracy;
mod fast;
mod reference;
#[cfg(target_arch = "x86_64")]
mod split_fma;

use sycl_tests::expect::host_comparison;
use sycl_tests::library;
use sycl_tests::prelude::*;

use super::{pairs, random_words};

macro_rules! exact_tests {
    ($name:ident: $ty:ident, $powi:ident, $aspects:expr) => {
        #[test]
        fn $name() {
            let edges = [1e10, 3.0, -7.5, 0.1, 1e-10, 0.0, -0.0, $ty::MAX, $ty::INFINITY, $ty::NAN];
            let any = random_words(60).map(|word| $ty::from_bits(word as _));
            let values: Vec<_> = any.filter(|x| x.abs() > 1e-25).chain(edges).collect();
            let test = host_comparison(pairs(&values), |(a, b): ($ty, $ty)| {
                let (base, exponent) = (a % 2.0 + 3.0, (b % 20.0) as i32);
                // With MSVC the host calls `pow` for this, where all other systems and all devices multiply.
                let power = |exponent| match cfg!(target_env = "msvc") && !sycl_abi::on_device() {
                    true => sycl_device_lib::support::c::$powi(base, exponent),
                    false => base.powi(exponent),
                };
                [a % b, a.rem_euclid(b), power(exponent), power(3), a.midpoint(b)]
                    .map(|x| (!x.is_nan()).then_some(x.to_bits()))
            });
            on_devices_with($aspects, test);
        }
    };
}

exact_tests!(remainders_whole_powers_and_midpoints_of_f32: f32, powif, &[]);
exact_tests!(remainders_whole_powers_and_midpoints_of_f64: f64, powi, &[Aspect::Fp64]);

#[test]
fn results_that_people_know_by_heart_are_exact() {
    on_each_device(|queue| {
        let results = library::map(queue, &Buffer::from_vec((1..=10).collect()), |n: u32| {
            let (x, two_to_n, ten_to_n) = (n as f32, (1 << n) as f32, 10u64.pow(n) as f32);
            let logarithms = [two_to_n.log2(), ten_to_n.log10(), (x * x * x).cbrt()];
            (
                logarithms,
                [x.exp2(), 2f32.powf(x)],
                x.powf(two_to_n.min(2.0)),
                (3.0 * x).hypot(4.0 * x),
            )
        })?;
        let expected = (1..=10).map(|n| (n as f32, (1 << n) as f32));
        assert_holds(&results, expected.map(|(x, power)| ([x; 3], [power; 2], x * x, 5.0 * x)))
    });
}
