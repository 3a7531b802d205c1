//! The crate `libm`, in place of `long double`s. It judges `f32` as well as they do, and `f64` less strictly.

use super::Precise;

/// How many ulp of an `f64` the reference itself may be out.
pub(crate) const F64_ERROR: f64 = 2.0;

pub(crate) type Function = fn(f64, f64) -> f64;

pub(crate) use libm::{atan2 as atan2l, hypot as hypotl};

/// `libm` takes some large negative numbers for arguments in the domain.
pub(crate) fn acoshl(x: f64, _: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

/// Beyond this exponent `libm` changes its method, and is hundreds of ulp out. The system's library is not.
pub(crate) fn powl(x: f64, y: f64) -> f64 {
    if y.abs() > f64::from(i32::MAX) { x.powf(y) } else { libm::pow(x, y) }
}

macro_rules! of_one_argument {
    ($($name:ident = $function:ident),*) => {$(
        pub(crate) fn $name(x: f64, _: f64) -> f64 {
            libm::$function(x)
        }
    )*};
}

of_one_argument! {
    sinl = sin, cosl = cos, tanl = tan, asinl = asin, acosl = acos, atanl = atan, sinhl = sinh,
    coshl = cosh, tanhl = tanh, asinhl = asinh, atanhl = atanh, expl = exp,
    exp2l = exp2, expm1l = expm1, logl = log, log2l = log2, log10l = log10, log1pl = log1p,
    cbrtl = cbrt
}

pub(crate) fn evaluate(function: Function, x: f64, y: f64) -> Precise {
    Precise { head: function(x, y), tail: 0.0 }
}
