//! `num-complex`, `libm` and `sha2`.

use num_complex::Complex32;
use sha2::{Digest, Sha256, Sha512};
use sycl_tests::expect::host_comparison;
use sycl_tests::library;
use sycl_tests::prelude::*;

use crate::samples;

#[test]
fn complex_arithmetic_is_exact_and_its_functions_are_close() {
    fn compute([a, b, c, d]: [f32; 4]) -> ([Complex32; 3], [Complex32; 3]) {
        let (z, w) = (Complex32::new(a, b), Complex32::new(c, d));
        ([z * w + z.conj(), z / w, z.powi(5)], [z.exp(), z.sqrt(), w.sin()])
    }
    let inputs: Vec<_> = samples(200).collect();
    on_each_device(|queue| {
        let results = library::map(queue, &Buffer::from_slice(&inputs), compute)?.to_vec()?;
        for (&input, (exact, close)) in inputs.iter().zip(results) {
            let expected = compute(input);
            assert_eq!(exact, expected.0);
            for (found, expected) in close.into_iter().zip(expected.1) {
                assert!((found - expected).norm() < 1e-6 * expected.norm(), "{found}, {expected}");
            }
        }
        Ok(())
    });
}

/// `sqrt` is assembly on the host, and `fma` chooses its code at run time.
#[test]
fn libm_called_directly() {
    let test = host_comparison(samples::<3>(200), |[a, b, c]| {
        let (x, y) = (f64::from(a), f64::from(b));
        let single = [libm::sqrtf(a.abs()), libm::fmaf(a, b, c), libm::erff(c), libm::expf(a)];
        (single, [libm::sqrt(x.abs()), libm::fma(x, y / 3.0, 0.1), libm::erf(y)])
    });
    on_devices_with(&[Aspect::Fp64], test);
}

/// The host may have instructions for these, which `sha2` detects at run time.
#[test]
fn sha2_digests() {
    agrees_with_host(0..150u8, |len| {
        let message: [u8; 150] = std::array::from_fn(|i| i as u8 ^ len);
        let short: [u8; 32] = Sha256::digest(&message[..len.into()]).into();
        let long: [u8; 64] = Sha512::digest(short).into();
        (short, long)
    });
}
