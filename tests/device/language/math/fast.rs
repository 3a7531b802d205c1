//! `sycl::math`: the hardware's approximations, and relaxed arithmetic.

use std::f32::consts::PI;

use sycl::math::{self, fast};
use sycl_tests::library;
use sycl_tests::prelude::*;

/// Pairs from (-π, π) and (0.01, 20).
fn arguments() -> Vec<(f32, f32)> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..2000).map(|_| ((2.0 * rng.f32() - 1.0) * PI, 0.01 + 20.0 * rng.f32())).collect()
}

/// At most so many ulp of an `f32` near `exact`.
fn ulp(count: f64, exact: f64) -> f64 {
    count * exact.abs() * f64::from(f32::EPSILON)
}

#[test]
fn approximations_keep_to_their_bounds() {
    let arguments = arguments();
    on_each_device(|queue| {
        let results =
            library::map(queue, &Buffer::from_slice(&arguments), |(x, y): (f32, f32)| {
                let direct = [fast::sin(x), fast::cos(x), fast::exp2(x), fast::log2(y)];
                let algebraic = [fast::sqrt(y), fast::inverse_sqrt(y), fast::divide(x, y)];
                (direct, algebraic, [fast::exp(x), fast::ln(y), fast::powf(y, x)])
            })?;
        for (&(x, y), (direct, algebraic, derived)) in arguments.iter().zip(results.to_vec()?) {
            let (x, y) = (f64::from(x), f64::from(y));
            let relative = |exact, count| (exact, ulp(count, exact));
            let logarithm = |exact, count| (exact, ulp(count, exact).max((-21f64).exp2()));
            let expected = [
                (x.sin(), (-11f64).exp2()),
                (x.cos(), (-11f64).exp2()),
                relative(x.exp2(), 3.0 + 2.0 * x.abs()),
                logarithm(y.log2(), 3.0),
                relative(y.sqrt(), 4.5),
                relative(y.sqrt().recip(), 2.0),
                relative(x / y, 2.5),
                relative(x.exp(), 16.0),
                logarithm(y.ln(), 4.0),
                relative(y.powf(x), 100.0),
            ];
            let found = [&direct[..], &algebraic, &derived].concat();
            for (index, (found, (exact, bound))) in found.into_iter().zip(expected).enumerate() {
                let error = (f64::from(found) - exact).abs();
                assert!(error <= bound, "function {index} of ({x}, {y}) is {found}, not {exact}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_relaxed_kernel_is_close_and_its_functions_stay_exact() {
    let arguments = arguments();
    on_each_device(|queue| {
        let results =
            library::map(queue, &Buffer::from_slice(&arguments), |(x, y): (f32, f32)| {
                math::relax();
                ([x * x + y, x / y, y.sqrt(), y / 3.0], (x * 1e6) % y)
            })?;
        for (&(x, y), (close, remainder)) in arguments.iter().zip(results.to_vec()?) {
            assert_eq!(remainder, (x * 1e6) % y);
            let (x, y) = (f64::from(x), f64::from(y));
            for (found, exact) in close.into_iter().zip([x * x + y, x / y, y.sqrt(), y / 3.0]) {
                let error = (f64::from(found) - exact).abs();
                assert!(error <= ulp(4.5, exact), "({x}, {y}) gives {found}, not {exact}");
            }
        }
        Ok(())
    });
}
