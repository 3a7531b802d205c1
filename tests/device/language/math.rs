//! Float functions that a device computes in software.

use sycl_tests::expect::host_comparison;
use sycl_tests::library;
use sycl_tests::prelude::*;

use super::{pairs, random_words};

macro_rules! math_tests {
    ($module:ident: $ty:ident, $aspects:expr) => {
        mod $module {
            use super::*;

            /// The OpenCL specification's bound for each of `functions`, in units in the last place.
            const BOUNDS: [(&str, u64); 8] = [
                ("sin", 4),
                ("cos", 4),
                ("exp", 3),
                ("exp2", 3),
                ("ln", 3),
                ("atan2", 6),
                ("powf", 16),
                ("tanh", 5),
            ];

            fn functions((x, y): ($ty, $ty)) -> [$ty; 8] {
                [
                    x.sin(),
                    x.cos(),
                    y.exp(),
                    y.exp2(),
                    x.ln(),
                    x.atan2(y),
                    x.abs().powf(y / 8.0),
                    y.tanh(),
                ]
            }

            #[test]
            fn functions_are_within_their_bounds() {
                let scaled =
                    |word: u64| (word as i32 as $ty / 65536.0, (word >> 48) as i16 as $ty / 2048.0);
                let inputs: Vec<_> =
                    random_words(500).map(scaled).chain([(0.0, 0.0), (1e10, 1.0)]).collect();
                on_devices_with($aspects, |queue| {
                    let found =
                        library::map(queue, &Buffer::from_slice(&inputs), functions)?.to_vec()?;
                    for (&input, found) in inputs.iter().zip(found) {
                        for ((name, bound), (found, expected)) in
                            BOUNDS.into_iter().zip(found.into_iter().zip(functions(input)))
                        {
                            let distance = u64::from(found.to_bits().abs_diff(expected.to_bits()));
                            let close = distance <= bound || found.is_nan() && expected.is_nan();
                            assert!(close, "{name} of {input:?} is {found}, not {expected}");
                        }
                    }
                    Ok(())
                });
            }

            #[test]
            fn the_remainder_is_exact() {
                let values = [1e10, 3.0, -7.5, 0.1, 1e-10, 1e30, 0.0, $ty::INFINITY];
                let test = host_comparison(pairs(&values), |(a, b): ($ty, $ty)| {
                    [a % b, a.rem_euclid(b)].map(|x| (!x.is_nan()).then_some(x.to_bits()))
                });
                on_devices_with($aspects, test);
            }
        }
    };
}

math_tests!(single: f32, &[]);
math_tests!(double: f64, &[Aspect::Fp64]);
