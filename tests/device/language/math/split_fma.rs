//! Results that depend on a fused multiply-add are right, even where the driver splits it into two
//! operations.

use sycl_tests::expect::host_comparison;
use sycl_tests::prelude::*;
use sycl_tests::{child, devices, library};

use super::random_words;

macro_rules! check {
    ($name:ident: $ty:ident, $aspects:expr) => {
        #[test]
        fn $name() {
            let mut any = random_words(9000).map(|word| $ty::from_bits(word as _));
            let mut inputs = Vec::new();
            while let (Some(a), Some(b), Some(c)) = (any.next(), any.next(), any.next()) {
                // Exponents that are far apart, then close, then a sum that cancels.
                let [x, y, z] = [a, b, c].map(|it| it.to_bits() as i32 as $ty / 3e8);
                inputs.extend([[a, b, c], [x, y, z], [x, y, -(x * y)]]);
            }
            let edges =
                [0.0, -0.0, 1.0, -3.0, $ty::MAX, $ty::INFINITY, $ty::NEG_INFINITY, $ty::NAN];
            inputs.extend(edges.map(|a| edges.map(|b| edges.map(|c| [a, b, c]))).concat().concat());
            inputs.retain(|&[a, b, c]| {
                ![a, b, c, a / b, a.mul_add(b, c)].into_iter().any($ty::is_subnormal)
            });
            // A driver may fold these, and must round no more often for it.
            let known = Specialised::new([1.0 + $ty::EPSILON, -1.0]);
            let exact = host_comparison(inputs, move |[a, b, c]: [$ty; 3]| {
                let [factor, term] = known.get();
                let folded = [factor.mul_add(factor, term - 2.0 * $ty::EPSILON), term / factor];
                let partly = factor.mul_add(factor, c);
                [a / b, a.sqrt(), a.mul_add(b, c), folded[0], folded[1], partly]
                    .map(|x| (!x.is_nan()).then_some(x.to_bits()))
            });
            // Next to a multiple of π, a rounded product leaves nothing of the sine.
            let angles = Vec::from_iter((1..1000).map(|n| n as $ty * std::$ty::consts::PI));
            on_devices_with($aspects, |queue| {
                let sines = library::map(queue, &Buffer::from_slice(&angles), $ty::sin)?;
                for (angle, sine) in angles.iter().zip(sines.to_vec()?) {
                    let error = (sine / angle.sin() - 1.0).abs();
                    assert!(error <= 5.0 * $ty::EPSILON, "sin({angle}) is not {sine}");
                }
                exact(queue)
            });
        }
    };
}

check!(singles: f32, &[]);
check!(doubles: f64, &[Aspect::Fp64]);

/// Lavapipe splits only some products, unless it is kept from the processor's fused instructions.
#[test]
#[cfg_attr(
    windows,
    ignore = "under Wine the driver is Linux's, and does not see a child's variables"
)]
fn on_a_driver_that_splits() {
    for device in devices::under_test().iter().filter(|it| it.name().starts_with("llvmpipe")) {
        let variables =
            [("SYCL_DEVICE", &*device.selector()), ("GALLIUM_OVERRIDE_CPU_CAPS", "sse4.1")];
        child::run_with("language::math::split_fma::in_a_child", &variables);
    }
}

#[test]
#[ignore = "runs in a child"]
fn in_a_child() {
    on_each_device(|queue| {
        // A relaxed kernel has the driver's own operation.
        let operands = Buffer::from_slice(&[[1.0 + f32::EPSILON, -1.0 - 2.0 * f32::EPSILON]]);
        let results = library::map(queue, &operands, |[a, c]: [f32; 2]| {
            sycl::math::relax();
            a * a + c
        })?;
        assert_holds(&results, [0.0])
    });
    singles();
    doubles();
}
