//! Compares outputs that may differ by rounding.

use rayon::prelude::*;
use sycl::bytemuck::cast_slice;

use crate::Result;

/// The type of the numbers in an output.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Scalar {
    U8,
    U32,
    F32,
    F64,
}

impl Scalar {
    /// The machine epsilon, which is zero for integers.
    pub fn epsilon(self) -> f64 {
        match self {
            Self::U8 | Self::U32 => 0.0,
            Self::F32 => f32::EPSILON.into(),
            Self::F64 => f64::EPSILON,
        }
    }
}

/// How far an output may be from the expected one. The default allows no difference.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// The error of a number, relative to the expected number, or to the root mean square of all of
    /// them if that is more. A sum that cancels is thus held to the size of its terms.
    pub error: f64,
    /// The share of the numbers that may have a larger error.
    pub outliers: f64,
}

impl Tolerance {
    /// Compares two arrays of `scalar`, which must be aligned for it.
    pub fn check(self, scalar: Scalar, output: &[u8], expected: &[u8]) -> Result<()> {
        match scalar {
            Scalar::U8 => self.check_numbers(output, expected),
            Scalar::U32 => self.check_numbers::<u32>(cast_slice(output), cast_slice(expected)),
            Scalar::F32 => self.check_numbers::<f32>(cast_slice(output), cast_slice(expected)),
            Scalar::F64 => self.check_numbers::<f64>(cast_slice(output), cast_slice(expected)),
        }
    }

    fn check_numbers<T: Copy + Into<f64> + Sync>(self, output: &[T], expected: &[T]) -> Result<()> {
        let len = expected.len();
        let pair = |i: usize| -> (f64, f64) { (output[i].into(), expected[i].into()) };
        let scale = (sum_in_parallel(len, |i| pair(i).1.powi(2)) / len as f64).sqrt();
        if !scale.is_finite() {
            return Err("the expected output is not finite".into());
        }
        let is_wrong = |&i: &usize| {
            let (output, expected) = pair(i);
            output.is_nan() || (output - expected).abs() > self.error * expected.abs().max(scale)
        };
        let wrong = sum_in_parallel(len, |i| is_wrong(&i).into());
        if wrong <= self.outliers * len as f64 {
            return Ok(());
        }
        let first = (0..len).find(is_wrong).unwrap_or_default();
        let (output, expected) = pair(first);
        Err(format!(
            "{wrong} of {len} numbers are wrong: number {first} is {output}, not {expected}"
        )
        .into())
    }
}

fn sum_in_parallel(len: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    const CHUNK: usize = 1 << 16;
    let chunk = |index: usize| (index * CHUNK..len.min((index + 1) * CHUNK)).map(&term).sum();
    // Behind `dyn`, rayon's code is compiled only once.
    let chunk: &(dyn Fn(usize) -> f64 + Sync) = &chunk;
    (0..len.div_ceil(CHUNK)).into_par_iter().map(chunk).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(error: f64, outliers: f64, output: [f32; 4]) -> Result<()> {
        Tolerance { error, outliers }.check_numbers(&output, &[0.0, 0.0, 0.0, 20.0])
    }

    #[test]
    fn an_error_is_relative_to_the_number_or_to_the_root_mean_square() {
        assert!(check(0.1, 0.0, [0.9, 0.0, 0.0, 21.9]).is_ok());
        assert!(check(0.1, 0.0, [1.1, 0.0, 0.0, 20.0]).is_err());
        assert!(check(0.1, 0.0, [0.0, 0.0, 0.0, 22.1]).is_err());
        assert!(check(0.0, 0.0, [0.0, 0.0, 1e-30, 20.0]).is_err());
    }

    #[test]
    fn only_the_stated_share_may_be_outliers() {
        assert!(check(0.0, 0.25, [0.0, 5.0, 0.0, 20.0]).is_ok());
        let error = check(0.0, 0.25, [0.0, f32::NAN, 5.0, 20.0]).unwrap_err();
        assert_eq!(error.to_string(), "2 of 4 numbers are wrong: number 1 is NaN, not 0");
    }
}
