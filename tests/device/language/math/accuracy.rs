//! The error of each float function that a device computes in software. `--nocapture` shows the table.

use std::f64::consts::FRAC_PI_2;

use sycl_device_lib::support;
use sycl_tests::library;
use sycl_tests::prelude::*;

use super::reference::{self, Function, Precise};
use crate::language::pairs;

/// How many random arguments there are of each kind, unless `SYCL_ACCURACY_SAMPLES` says.
const SAMPLES: usize = 2000;

/// The `f64` that is nearest to a multiple of π/2.
const HARDEST_ANGLE: f64 = 5.319372648326541e255;

/// Each method, the bound in ulp that the OpenCL specification sets it, and its three C functions.
macro_rules! functions {
    ($($method:ident($($y:ident)?) $bound:literal $single:ident $double:ident $reference:ident;)*) => {
        const FUNCTIONS: &[(&str, f64, Function)] =
            &[$((stringify!($method), $bound as f64, reference::$reference)),*];

        functions!(@all all_of_f32 supplied_for_f32 f32 $($method $single($($y)?))*);
        functions!(@all all_of_f64 supplied_for_f64 f64 $($method $double($($y)?))*);
    };
    (@all $name:ident $supplied:ident $ty:ident $($method:ident $function:ident($($y:ident)?))*) => {
        fn $supplied((x, second): ($ty, $ty)) -> [$ty; FUNCTIONS.len()] {
            [$(support::c::$function(x $(, { let $y = second; $y })?)),*]
        }

        fn $name((x, second): ($ty, $ty)) -> [$ty; FUNCTIONS.len()] {
            [$(x.$method($({ let $y = second; $y })?)),*]
        }
    };
}

functions! {
    sin() 4 sinf sin sinl;
    cos() 4 cosf cos cosl;
    tan() 5 tanf tan tanl;
    asin() 4 asinf asin asinl;
    acos() 4 acosf acos acosl;
    atan() 5 atanf atan atanl;
    atan2(y) 6 atan2f atan2 atan2l;
    sinh() 4 sinhf sinh sinhl;
    cosh() 4 coshf cosh coshl;
    tanh() 5 tanhf tanh tanhl;
    asinh() 4 asinhf asinh asinhl;
    acosh() 4 acoshf acosh acoshl;
    atanh() 5 atanhf atanh atanhl;
    exp() 3 expf exp expl;
    exp2() 3 exp2f exp2 exp2l;
    exp_m1() 3 expm1f expm1 expm1l;
    ln() 3 logf log logl;
    log2() 3 log2f log2 log2l;
    log10() 3 log10f log10 log10l;
    ln_1p() 2 log1pf log1p log1pl;
    powf(y) 16 powf pow powl;
    cbrt() 2 cbrtf cbrt cbrtl;
    hypot(y) 4 hypotf hypot hypotl;
}

/// `f32` or `f64`.
struct Format {
    name: &'static str,
    digits: u32,
    least_normal: f64,
    largest: f64,
    subnormals: Aspect,
    round: fn(f64) -> f64,
    /// How many ulp the reference may be out.
    slack: f64,
}

const SINGLE: Format = Format {
    name: "f32",
    digits: f32::MANTISSA_DIGITS,
    least_normal: f32::MIN_POSITIVE as f64,
    largest: f32::MAX as f64,
    subnormals: Aspect::Fp32Subnormals,
    round: |x| (x as f32).into(),
    slack: 0.0,
};

const DOUBLE: Format = Format {
    name: "f64",
    digits: f64::MANTISSA_DIGITS,
    least_normal: f64::MIN_POSITIVE,
    largest: f64::MAX,
    subnormals: Aspect::Fp64Subnormals,
    round: |x| x,
    slack: reference::F64_ERROR,
};

impl Format {
    fn epsilon(&self) -> f64 {
        (1.0 - f64::from(self.digits)).exp2()
    }

    fn arguments(&self) -> Vec<(f64, f64)> {
        let (epsilon, least, largest) = (self.epsilon(), self.least_normal, self.largest);
        let ends = [0.0, least * epsilon, least / 3.0, least, largest, f64::INFINITY, f64::NAN];
        let plain = [0.5, 1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 2.0, 3.0, 10.0, 1e5, 1e9];
        // Where exponentials overflow and underflow, and the floats nearest to a multiple of π/2.
        let limits = [largest.ln(), largest.log2(), least.ln(), (least * epsilon).log2()];
        let hardest = [16_367_173.0 * 72f64.exp2(), HARDEST_ANGLE];
        let edges = [&ends[..], &plain, &limits, &hardest].concat();
        let edges: Vec<_> = edges.into_iter().flat_map(|x| [x, -x]).collect();
        let mut all: Vec<_> = pairs(&edges).collect();

        let samples = std::env::var("SYCL_ACCURACY_SAMPLES");
        let samples = samples.map_or(SAMPLES, |count| count.parse().expect("a number of samples"));
        let mut rng = fastrand::Rng::with_seed(1);
        let mut within = |limit: f64| (2.0 * rng.f64() - 1.0) * limit;
        let range = largest.log2();
        for _ in 0..samples {
            let any = [(); 2].map(|()| within(range).exp2().copysign(within(1.0)));
            let near_one = 1.0 + within(1.0) * (-within(self.digits.into()).abs()).exp2();
            all.extend([
                (any[0], any[1]),
                (any[0], within(1.0)),
                (within(1.0), within(1.0)),
                (within(8.0), within(30.0).round()),
                (within(range), within(8.0)),
                (within(30.0).exp2().round() * FRAC_PI_2, within(4.0)),
                // The logarithm's error counts most where the power is nearly out of range.
                (near_one, within(range) / near_one.log2()),
                (-near_one, within(8.0)),
            ]);
        }
        all.into_iter().map(|(x, y)| ((self.round)(x), (self.round)(y))).collect()
    }

    /// The distance from `found` to `exact`, in the spacing of floats there. Infinity counts as the float
    /// after the largest, and a wrong NaN or sign as infinitely far.
    fn error(&self, found: f64, exact: Precise) -> f64 {
        let nearest = (self.round)(exact.head);
        if found.is_nan() || nearest.is_nan() {
            return if found.is_nan() == nearest.is_nan() { 0.0 } else { f64::INFINITY };
        } else if found.is_sign_negative() != nearest.is_sign_negative() {
            return f64::INFINITY;
        } else if found.is_infinite() && found == nearest {
            return 0.0;
        }
        let size = exact.head.abs().clamp(self.least_normal, self.largest);
        let ulp = f64::from_bits(size.to_bits() >> 52 << 52) * self.epsilon();
        let in_ulp = |x: f64| x.clamp(-self.largest, self.largest) / ulp;
        let beyond = |x: f64| if x.abs() > self.largest { x.signum() } else { 0.0 };
        let tail = if exact.tail.is_finite() { exact.tail / ulp } else { 0.0 };
        (in_ulp(found) - in_ulp(exact.head) + beyond(found) - beyond(exact.head) - tail).abs()
    }

    /// `std` has its own formulas for three functions, which overflow or cancel at the ends of their
    /// domains on the host too. And glibc is 14 ulp out at one angle.
    fn is_promised(&self, device: Option<&Device>, function: &str, x: f64) -> bool {
        let overflows = x.is_finite() && x.abs() > self.largest / 2.0;
        match function {
            "asinh" => !overflows,
            "acosh" => !(overflows || 1.0 < x && x < 1.1),
            "atanh" => !(-1.0 < x && x < -0.85),
            _ => {
                x.abs() != HARDEST_ANGLE
                    || device.is_none_or(|d| d.backend() != sycl::BackendKind::Host)
            }
        }
    }

    /// Prints the largest error of each function, and checks it. `results` has a row for each argument.
    fn judge(
        &self,
        device: Option<&Device>,
        arguments: &[(f64, f64)],
        results: &[[f64; FUNCTIONS.len()]],
    ) {
        let flushes = device.is_some_and(|device| !device.has(self.subnormals));
        let place = device.map_or("this processor, unfused".into(), Device::to_string);
        let is_lost = |x: f64| flushes && x != 0.0 && x.abs() < self.least_normal;
        let mut table = format!("{} on {place}, {} arguments\n", self.name, arguments.len());
        let mut beyond_bounds = Vec::new();
        for (column, &(name, bound, reference)) in FUNCTIONS.iter().enumerate() {
            let errors = arguments.iter().zip(results).filter_map(|(&(x, y), row)| {
                let exact = reference::evaluate(reference, x, y);
                let counts = ![x, y, exact.head].into_iter().any(is_lost)
                    && self.is_promised(device, name, x);
                counts.then(|| (self.error(row[column], exact), x, y, row[column]))
            });
            let (error, x, y, found) =
                errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("arguments");
            table +=
                &format!("  {name:7}{error:6.2} ulp of {bound:2}, at ({x:e}, {y:e}): {found:e}\n");
            beyond_bounds.extend((error > bound + self.slack).then_some(name));
        }
        println!("{table}");
        assert!(beyond_bounds.is_empty(), "{beyond_bounds:?} are beyond their bounds\n{table}");
    }
}

/// The devices' code with subnormals, which lavapipe flushes, and without fused products in polynomials.
#[test]
fn the_supplied_functions_on_the_host() {
    let arguments = SINGLE.arguments();
    let row = |&(x, y): &(f64, f64)| supplied_for_f32((x as f32, y as f32)).map(f64::from);
    SINGLE.judge(None, &arguments, &arguments.iter().map(row).collect::<Vec<_>>());
    let arguments = DOUBLE.arguments();
    let results: Vec<_> = arguments.iter().copied().map(supplied_for_f64).collect();
    DOUBLE.judge(None, &arguments, &results);
}

#[test]
fn every_function_of_f32() {
    let arguments = SINGLE.arguments();
    let input = Buffer::from_vec(arguments.iter().map(|&(x, y)| (x as f32, y as f32)).collect());
    on_each_device(|queue| {
        let results = library::map(queue, &input, all_of_f32)?.to_vec()?;
        let results: Vec<_> = results.into_iter().map(|row| row.map(f64::from)).collect();
        SINGLE.judge(Some(queue.device()), &arguments, &results);
        Ok(())
    });
}

#[test]
fn every_function_of_f64() {
    let arguments = DOUBLE.arguments();
    on_devices_with(&[Aspect::Fp64], |queue| {
        let results = library::map(queue, &Buffer::from_slice(&arguments), all_of_f64)?;
        DOUBLE.judge(Some(queue.device()), &arguments, &results.to_vec()?);
        Ok(())
    });
}
